"""Annotations that are ambiguous by themselves, read again in the light of the rest of their dataset."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from trainables.datasets.labels.objects import BINARY, CLASSES, IDS, Choice, Content
from trainables.datasets.surveying.reading import Reader, Reading


def reread_doubtful(readings: list[Reading], reader: Reader, choice: Choice) -> list[Reading]:
    if choice.foreground:  # the user has said what is an object
        return readings
    contents = [reading.content for reading in readings]

    def again(doubtful: Callable[[Content], bool], settled: Choice) -> list[Reading]:
        pairs = dict.fromkeys(reading.pair for reading in readings if doubtful(reading.content))
        return [r for r in readings if r.pair not in pairs] + reader.read(list(pairs), settled)

    if choice.masks == "auto" and _mostly_ids(contents):
        readings = again(lambda content: content.kind == CLASSES, replace(choice, masks="ids"))
    if _mostly_on_white(contents):
        readings = again(_is_all_white, replace(choice, on_white=True))
    if frames := {name.casefold() for content in contents for name in content.frames}:
        readings = again(
            lambda content: any(label.name.casefold() in frames for label in content.labels),
            replace(choice, framed=True),
        )
    return readings


def _mostly_ids(contents: Sequence[Content]) -> bool:
    """Whether a few masks that look like classes are better taken as ids, like all the others."""
    kinds = Counter(content.kind for content in contents)
    many = any(content.kind == IDS and not content.labels for content in contents)
    return many and kinds[IDS] > 4 * kinds[CLASSES] > 0


def _mostly_on_white(contents: Sequence[Content]) -> bool:
    drawn = [content.on_white for content in contents if content.kind and not _is_all_white(content)]
    return sum(drawn) > len(drawn) / 2


def _is_all_white(content: Content) -> bool:
    if content.kind != BINARY or len(content.labels) != 1:
        return False
    return (content.labels[0].colour or content.labels[0].name) in ("255", "#ffffff")
