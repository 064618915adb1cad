"""The per-image scores that can be ranked."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from analysis.results import KEY_COLUMNS
from search_spaces.errors import InputError, unknown_name


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    lowest: float = -math.inf
    highest: float = math.inf
    lower_is_better: bool = False
    digits: int = 3

    @property
    def sign(self) -> int:
        """Multiply a score by this, and more is better."""
        return -1 if self.lower_is_better else 1

    def text(self, value: float, sign: str = "") -> str:
        return "-" if math.isnan(value) else f"{value:{sign}z.{self.digits}f}"


METRICS = {
    metric.name: metric
    for metric in (
        Metric("dsc", "DSC", 0, 1),
        Metric("mcc", "MCC", -1, 1),
        Metric("object_f1", "object F1", 0, 1),
        Metric("object_dice", "object Dice", 0, 1),
        Metric("object_hausdorff", "object Hausdorff", 0, lower_is_better=True, digits=1),
    )
}
SHARES = ("foreground", "predicted")  # columns that describe an image or a prediction, and score nothing

_DISTANCE = re.compile(r"hausdorff|distance|error|loss|(?<![a-z])(hd|m?as?sd|msd|mae|r?mse)(?![a-z])")
_DICE = re.compile(r"(dice|dsc)(_score|_coefficient)?(_?[(\[]?%[)\]]?)?")


def column_name(header: object) -> str:
    """' Object F1' is object_f1, and 'Dice (%)' is dsc."""
    name = re.sub(r"[\s_-]+", "_", str(header).strip().lower())
    return "dsc" if _DICE.fullmatch(name) else name


def choose_metric(name: str | None, columns: Iterable[str], lower_is_better: bool | None = None) -> Metric:
    """The metric called `name`. Without a name: DSC, or else the only metric that the table has."""
    available = [column for column in columns if column not in (*KEY_COLUMNS, *SHARES)]
    if name is None:
        candidates = [column for column in available if column in METRICS] or available
        if "dsc" not in candidates and len(candidates) > 1:
            raise InputError(
                f"the scores have no dsc column, but {', '.join(candidates)}",
                advice="Choose one with --metric.",
            )
        name = candidates[0] if len(candidates) == 1 else "dsc"
    name = column_name(name)
    if name not in available:
        if name in METRICS and name.startswith("object_"):
            raise InputError(
                f"these scores have no {name}",
                advice="Add `evaluation: {objects: true}` to the spec and run it again: "
                "the models are rescored, and nothing is retrained.",
            )
        raise InputError(unknown_name("metric", name, available))
    metric = METRICS.get(name) or Metric(name, name, lower_is_better=bool(_DISTANCE.search(name)))
    return metric if lower_is_better is None else replace(metric, lower_is_better=lower_is_better)
