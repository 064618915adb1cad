"""The annotated parts of a slide, cut into pieces that serve as images."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np
import shapely

from search_spaces.errors import InputError
from trainables.datasets import limits
from trainables.datasets.vectors.painting import Window
from trainables.datasets.vectors.shapes import Shape

PIECE = 2048  # the longest side of a piece
_MARGIN = 256  # of background around objects that no region frames


def framed_pieces(regions: Sequence[Shape], height: int, width: int) -> list[Window]:
    """Regions that overlap are joined first, so that no tissue is used twice."""
    joined = shapely.union_all([region.extent for region in regions])
    return _capped(_cut(area, height, width) for area in shapely.get_parts(joined))


def pieces_around(objects: Sequence[Shape], height: int, width: int) -> list[Window]:
    """For each square of a fixed grid, the box around the objects that reach it."""
    boxes = defaultdict(list)
    for shape in objects:
        grown = np.add(shape.bounds, [-_MARGIN, -_MARGIN, _MARGIN, _MARGIN])
        left, top, right, bottom = np.clip(grown, 0, [width, height, width, height]).astype(int).tolist()
        columns, rows = (
            range(left // PIECE, math.ceil(right / PIECE)),
            range(top // PIECE, math.ceil(bottom / PIECE)),
        )
        _require_few(len(columns) * len(rows))
        for x, y in product(columns, rows):
            square = shapely.box(x * PIECE, y * PIECE, (x + 1) * PIECE, (y + 1) * PIECE)
            if shape.bitmaps or square.intersects(shape.outline):
                boxes[x, y].append(square & shapely.box(left, top, right, bottom))
    return _capped(
        _cut(shapely.GeometryCollection(parts).envelope, height, width) for parts in boxes.values()
    )


def _cut(area: shapely.Geometry, height: int, width: int) -> Iterator[Window]:
    left, top, right, bottom = np.clip(np.rint(area.bounds), 0, [width, height, width, height]).tolist()
    xs, ys = (
        np.linspace(start, end, math.ceil((end - start) / PIECE) + 1).astype(int).tolist()
        for start, end in ((left, right), (top, bottom))
    )
    for (y0, y1), (x0, x1) in product(pairwise(ys), pairwise(xs)):
        if (area & shapely.box(x0, y0, x1, y1)).area:
            yield Window(x0, y0, x1 - x0, y1 - y0)


def _capped(groups: Iterator[Iterator[Window]]) -> list[Window]:
    pieces = []
    for group in groups:
        for piece in group:
            pieces.append(piece)
            _require_few(len(pieces))
    return sorted(set(pieces))


def _require_few(pieces: int) -> None:
    if pieces > limits.SLIDE_PIECES:
        raise InputError(f"its annotations cover more than the limit of {limits.SLIDE_PIECES:,} pieces")
