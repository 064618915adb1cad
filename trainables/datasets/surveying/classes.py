"""What a dataset's annotations hold, taken together, and whether its foreground is known."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from search_spaces.dataset import DatasetSpec
from trainables.datasets.labels.objects import BINARY, CLASSES, IDS, Content, Label

_RASTER_KINDS = (IDS, BINARY, CLASSES)
_ON = {"1", "255", "65535", "#ffffff"}  # the usual ways to save one and the same mask


@dataclass(frozen=True)
class Classes:
    files: Counter[Label]  # in how many annotations each occurs
    guessed: bool  # the foreground is only a guess, so training waits for the user to name it

    @property
    def foreground(self) -> list[str | int]:
        """As a spec would write it."""
        names = dict.fromkeys(label.name for label in self.files if label.taken)
        return [int(name) if name.isdecimal() and str(int(name)) == name else name for name in names]

    def listing(self) -> str:
        names = (f"{label.name} ({label.colour})" if label.colour else label.name for label in self.files)
        return ", ".join(dict.fromkeys(names))


def classes_of(contents: Sequence[Content], spec: DatasetSpec) -> Classes:
    many_ids = any(content.kind == IDS and not content.labels for content in contents)
    listed = [content for content in contents if not (many_ids and content.kind == IDS)]
    labels = sorted((label for content in listed for label in content.labels), key=_order)
    drawn = {
        label.name.casefold()
        for content in contents
        for label in content.labels
        if label.taken and content.kind not in _RASTER_KINDS
    }
    guessed = len(drawn) > 1 or any(content.guessed for content in contents) or _one_class_a_file(contents)
    return Classes(Counter(labels), guessed and spec.foreground is None)


def _one_class_a_file(contents: Sequence[Content]) -> bool:
    """Whether masks of one value each, such as 1 in some and 2 in others, disagree about that value."""
    if any(content.kind != BINARY for content in contents if content.kind in _RASTER_KINDS):
        return False
    binary = (content for content in contents if content.kind == BINARY)
    values = {label.colour or label.name for content in binary for label in content.labels if label.taken}
    colours = {value for value in values - _ON if value.startswith("#")}
    greys = {"on" if value in _ON else value for value in values - colours}
    return len(colours) > 1 or len(greys) > 1


def _order(label: Label) -> tuple[int, str]:
    return int(label.name) if label.name.isdecimal() else 2**32, label.name


def absent_classes(classes: Classes, spec: DatasetSpec) -> list[str]:
    """A problem for each class that the user named and no annotation holds."""
    if not isinstance(spec.foreground, tuple) or not classes.files:
        return []
    found = [label.name for label in classes.files]
    answered = {name for label in classes.files for name in label.answers}
    problems = []
    for name in spec.foreground:
        if name not in answered:
            nearest = get_close_matches(name, found, n=1)
            hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
            problems.append(
                f"dataset.foreground   no annotation holds {name!r}.{hint} Found: {classes.listing()}"
            )
    return problems
