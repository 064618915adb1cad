"""boto3, which is an extra, with its errors as messages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from search_spaces.errors import InputError, unknown_name

try:
    import boto3
    import botocore.session
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.validate import ParamValidator
except ModuleNotFoundError:
    raise InputError("a cluster on AWS needs boto3", advice="Run: pip install 'snowsweep[cluster]'") from None


@contextmanager
def aws_errors() -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise InputError("AWS could not be asked, or refused", [str(error)]) from None


@contextmanager
def unless(*codes: str) -> Iterator[None]:
    """Pass over the refusals that have one of these codes."""
    try:
        yield
    except ClientError as error:
        if error.response["Error"]["Code"] not in codes:
            raise


def client(service: str, region: str) -> Any:
    return boto3.client(service, region_name=region)


def request_faults(service: str, operation: str, request: dict[str, Any]) -> Iterator[str]:
    """Judged by botocore's own description of the service, without contacting it."""
    shape = botocore.session.get_session().get_service_model(service).operation_model(operation).input_shape
    for line in ParamValidator().validate(request, shape).generate_report().splitlines():
        unknown = re.match(r'Unknown parameter in .*: "(.*)", must be one of: (.*)', line)
        yield (
            unknown_name("key", unknown[1], unknown[2].split(", ")).partition(" Valid:")[0]
            if unknown
            else line
        )
