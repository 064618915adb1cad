"""Which shapes of a drawing are objects, and which frame the regions that were annotated."""

from dataclasses import dataclass
from functools import lru_cache

import shapely

from trainables.datasets.files import File, blaming
from trainables.datasets.labels.objects import Choice, Content, Label
from trainables.datasets.vectors.registry import require_parsed
from trainables.datasets.vectors.shapes import REGION, Shape

_REGION_NAMES = {"roi", "rois", "region", "regions"}


@dataclass(frozen=True)
class Selection:
    objects: list[Shape]
    regions: list[Shape]
    content: Content
    size: tuple[int, int] | None


def select(file: File, index: int, choice: Choice) -> Selection:
    """`index` picks the image in a file that serves several."""
    with blaming(file):
        return _select(file, file.version, index, choice)


@lru_cache(maxsize=16)  # each piece of a slide asks again
def _select(file: File, version: tuple[int, int], index: int, choice: Choice) -> Selection:
    format_name, drawings = require_parsed(file)
    shapes = [shape for shape in drawings[index].shapes() if shape.area]
    names = sorted({shape.label for shape in shapes})
    framing = _region_names(names, choice)
    # In QuPath a class that ends in an asterisk, such as Ignore*, is not measured.
    labels = tuple(
        Label(
            name,
            bool(choice.naming(name)) if choice.foreground else not name.endswith("*"),
            choice.naming(name),
        )
        for name in names
        if name not in framing
    )
    taken = {label.name for label in labels if label.taken}
    objects = [shape for shape in shapes if shape.label in taken]
    boxes = bool(objects) and all(shape.is_box for shape in objects)
    regions = [shape for shape in shapes if shape.label in framing]
    unframed = _outside(objects, regions) if objects and regions else 0
    content = Content(format_name, labels, boxes=boxes, frames=tuple(sorted(framing)), unframed=unframed)
    return Selection(objects, regions, content, drawings[index].size)


def _outside(objects: list[Shape], regions: list[Shape]) -> int:
    reached = shapely.STRtree([shape.extent for shape in objects]).query(
        [region.extent for region in regions], "intersects"
    )
    return len(objects) - len(set(reached[1]))


def _region_names(names: list[str], choice: Choice) -> set[str]:
    if choice.regions:
        return {name for name in names if name.casefold() == choice.regions.casefold()}
    names = [name for name in names if not choice.naming(name)]
    usual = {name for name in names if name.casefold() in _REGION_NAMES}
    # With nothing else in the dataset, "roi" is what this user calls an object.
    framing = choice.foreground or choice.framed or len(usual) < len(names)
    return ({REGION} & set(names)) | (usual if framing else set())
