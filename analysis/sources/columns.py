"""What the columns of an outside table mean, whatever its author called them."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from analysis.metrics import METRICS, SHARES, column_name
from analysis.names import listed
from analysis.results import KEY_COLUMNS
from search_spaces.errors import InputError

# The first that a table has is taken, so the finest unit comes before the patient.
NAMES = {
    "strategy": ("strategy", "method", "algorithm", "approach", "model"),
    "image": (
        *("image", "image_id", "image_name", "filename", "file", "case", "case_id", "slide", "slide_id"),
        *("sample", "sample_id", "patient", "patient_id", "subject", "subject_id", "id"),
    ),
}
_NO_STRATEGY = ("fold", *NAMES["image"])
_SCORES = {*METRICS, *SHARES, "iou", "jaccard", "f1", "precision", "recall", "accuracy", "hausdorff", "hd95"}
SHAPE = (
    "A table of scores has the columns strategy, image and a metric such as dsc; "
    "or image, and one column for each strategy."
)


def key_columns(headers: Iterable[object]) -> dict[str, str]:
    """For each key that the table has, the `column_name` that holds it."""
    present = set(map(column_name, headers))
    found = {key: [name for name in NAMES.get(key, (key,)) if name in present] for key in KEY_COLUMNS}
    return {key: names[0] for key, names in found.items() if names}


def long_form(frame: pd.DataFrame, name: str) -> tuple[pd.DataFrame, list[str]]:
    """The table under our column names, a row for each strategy and image; and notes on how it was read."""
    headers = [(column_name(header), str(header).strip()) for header in frame.columns]
    frame = frame.rename(columns=column_name)
    frame = frame.loc[:, (frame.columns != "") & ~frame.columns.str.startswith("unnamed:")]
    if twice := [column for column, number in Counter(frame.columns).items() if number > 1]:
        raise InputError(f"{name} has more than one column called {', '.join(twice)}")
    keys, written = key_columns(frame.columns), dict(headers)
    others = [column for column in frame if column not in keys.values()]
    strategies = {column: written[column] for column in others if column not in _NO_STRATEGY}
    wide = "strategy" not in keys and len(others) > 1 and strategies and _SCORES.isdisjoint(others)
    if missing := [key for key in NAMES if key not in keys and not (wide and key == "strategy")]:
        found = [f"it has {', '.join(written[column] for column in frame)}"]
        raise InputError(f"{name} has no {' or '.join(missing)} column", found, SHAPE)
    if not others:
        raise InputError(f"{name} has no metric column, such as dsc or mcc")
    frame = frame.rename(columns={column: key for key, column in keys.items()})
    readings = [f"{written[column]} as the {key}" for key, column in keys.items() if column != key]
    if wide:
        readings.append(f"each of {listed(strategies.values())} as a strategy")
        parts = {shown: frame[list(keys)].assign(score=frame[column]) for column, shown in strategies.items()}
        frame = pd.concat(parts, names=["strategy", None]).reset_index("strategy")
    return frame, [f"Read {', and '.join(readings)}."] if readings else []
