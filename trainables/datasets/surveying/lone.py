"""Measuring a file whose partner is missing: an annotation without its image, or an image by itself."""

from dataclasses import dataclass

import numpy as np

from trainables.datasets.dataset import Instances, Pixels, values_in
from trainables.datasets.decoding.images import read_image
from trainables.datasets.decoding.rasters import decode
from trainables.datasets.files import VECTOR_SUFFIXES, blaming
from trainables.datasets.labels.interpret import interpret
from trainables.datasets.labels.objects import Choice, Content
from trainables.datasets.pairing.looks import looks_like_mask
from trainables.datasets.pairing.pair import Pair

_PREVIEW = 512


@dataclass(frozen=True)
class Lone:
    width: int | None  # None for shapes on a slide of unknown size
    height: int | None
    objects: int
    foreground_pixels: int
    content: Content | None  # None for an image
    image: Pixels | None = None  # this and `instances` may be shrunk
    instances: Instances | None = None


def measure_alone(pair: Pair, choice: Choice) -> Lone:
    from trainables.datasets.decoding.slides import Slide, is_slide

    file = pair.file
    with blaming(file):
        if file.suffix in VECTOR_SUFFIXES:
            return _shapes_alone(pair, choice)
        if pair.image and is_slide(file):
            with Slide(file) as slide:
                preview = slide.read(
                    0, 0, slide.width, slide.height, _PREVIEW / max(slide.width, slide.height)
                )
                return Lone(slide.width, slide.height, 0, 0, None, preview)
        if pair.image and not looks_like_mask(file):
            image = read_image(file)
            return Lone(image.shape[1], image.shape[0], 0, 0, None, image)
        objects = interpret(decode(file), choice)
        return _counted(objects.instances, objects.content)


def _counted(instances: Instances, content: Content) -> Lone:
    height, width = instances.shape
    objects, area = np.count_nonzero(values_in(instances)), np.count_nonzero(instances)
    return Lone(width, height, int(objects), int(area), content, None, instances)


def _shapes_alone(pair: Pair, choice: Choice) -> Lone:
    """Areas come from the geometry, since the image may be a slide of many gigapixels."""
    import shapely

    from trainables.datasets.vectors.painting import Window, paint
    from trainables.datasets.vectors.selection import select
    from trainables.datasets.vectors.shapes import Shape

    selection = select(pair.file, pair.drawing, choice)
    height, width = selection.size or (None, None)
    if height and width and any(shape.bitmaps for shape in selection.objects):
        return _counted(paint(selection.objects, Window(0, 0, width, height)), selection.content)
    outlines = np.array([shape.outline for shape in selection.objects], object)
    covered = shapely.disjoint_subset_union_all(outlines)
    if height and width:
        covered &= shapely.box(0, 0, width, height)
    preview = None
    if covered.area:
        bounds = np.reshape((0, 0, width, height) if width and height else covered.bounds, (2, 2))
        shrink = _PREVIEW / np.ptp(bounds, axis=0).max()
        small = shapely.transform(outlines, lambda points: (points - bounds[0]) * shrink)
        window = Window(0, 0, *np.ceil(np.ptp(bounds, axis=0) * shrink).astype(int))
        preview = paint([Shape("", outline) for outline in small], window)
    return Lone(width, height, len(outlines), round(covered.area), selection.content, None, preview)
