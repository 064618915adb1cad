"""What reading an annotation gives, whatever its format, and what the user may choose about it."""

from dataclasses import dataclass
from typing import Literal

from trainables.datasets.dataset import Instances


@dataclass(frozen=True)
class Choice:
    foreground: tuple[str, ...] | None = None  # None is every class but the background
    masks: Literal["auto", "ids", "classes"] = "auto"
    regions: str | None = None
    on_white: bool = False  # the dataset's masks have a white background, so one that is all white is empty
    framed: bool = False  # the dataset has frames, so one that is alone in its file is no object

    def naming(self, *names: str) -> tuple[str, ...]:
        """The entries of `foreground` that mean a class with these names."""
        return tuple(entry for entry in self.foreground or () if entry.casefold() in map(str.casefold, names))


@dataclass(frozen=True)
class Label:
    """One class, or one id, that an annotation holds."""

    name: str
    taken: bool  # as foreground
    answers: tuple[str, ...] = ()  # the user's names for it
    colour: str = ""  # of a palette entry


@dataclass(frozen=True)
class Content:
    """What an annotation was understood to hold."""

    kind: str  # "object ids", "binary masks", "class masks", or a vector format's name
    labels: tuple[Label, ...] = ()  # left empty for a long list of ids
    guessed: bool = False  # the file does not say which of its classes are foreground
    boxes: bool = False  # every object is a box
    on_white: bool = False  # a raster mask whose background is white
    frames: tuple[str, ...] = ()  # the classes of the shapes that frame regions
    unframed: int = 0  # objects outside every frame, which are left out


@dataclass(frozen=True)
class Objects:
    instances: Instances
    content: Content


IDS, BINARY, CLASSES = "object ids", "binary masks", "class masks"
