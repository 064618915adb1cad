"""How to decode one sample. A source holds only paths, so it is cheap to keep and to send to a worker."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from search_spaces.errors import InputError
from trainables.datasets.dataset import Instances, Pixels
from trainables.datasets.decoding.images import as_image
from trainables.datasets.decoding.rasters import decode, upright
from trainables.datasets.files import TIFF_SUFFIXES, VECTOR_SUFFIXES, BadFile, File, blaming
from trainables.datasets.labels.interpret import interpret, interpret_named
from trainables.datasets.labels.objects import Choice, Content, Objects

if TYPE_CHECKING:
    from trainables.datasets.vectors.painting import Window
    from trainables.datasets.vectors.selection import Selection


@dataclass(frozen=True)
class Source:
    image: File
    annotation: File | None
    drawing: int
    choice: Choice
    window: "Window | None" = None  # None is the whole image
    slide: bool = False
    legend: File | None = None

    @property
    def is_vector(self) -> bool:
        return self.annotation is not None and self.annotation.suffix in VECTOR_SUFFIXES

    def selection(self) -> "Selection":
        from trainables.datasets.vectors.selection import select

        assert self.annotation is not None
        return select(self.annotation, self.drawing, self.choice)

    def read_image(self) -> Pixels:
        return self._blanked(self._pixels()[0])

    def read_instances(self, size: tuple[int, int], orientation: int) -> Instances:
        return self._objects(size, orientation).instances

    def read(self) -> tuple[Pixels, Objects, int]:
        """The image, its objects and its EXIF orientation."""
        image, orientation = self._pixels()
        return self._blanked(image), self._objects(image.shape[:2], orientation), orientation

    def _pixels(self) -> tuple[Pixels, int]:
        if self.slide and self.window:
            from trainables.datasets.decoding.slides import Slide

            with Slide(self.image) as slide:
                return slide.read(*self.window), 1
        with blaming(self.image):
            raster = decode(self.image)
            image = as_image(raster)
        if self.window:
            left, top, width, height = self.window
            image = image[top : top + height, left : left + width].copy()
        return image, raster.orientation

    def _outside(self) -> np.ndarray | None:
        """The part of the window that no region covers. Nobody annotated it, so it must not teach."""
        if self.window is None or not (regions := self.selection().regions):
            return None
        from trainables.datasets.vectors.painting import paint

        return paint(regions, self.window) == 0

    def _blanked(self, image: Pixels) -> Pixels:
        if (outside := self._outside()) is not None:
            image[outside] = 255
        return image

    def _objects(self, size: tuple[int, int], orientation: int) -> Objects:
        if self.annotation is None:
            return Objects(np.zeros(size, np.uint8), Content(""))
        with blaming(self.annotation):
            if self.is_vector:
                objects = self._painted(size)
            elif self.legend:
                names = self.legend.read_annotation().decode("utf-8-sig", "backslashreplace").splitlines()
                objects = interpret_named(decode(self.annotation), names, self.choice)
            else:
                objects = interpret(decode(self.annotation), self.choice)
            height, width = objects.instances.shape
            if (height, width) == size:
                return objects
            if (width, height) == size and orientation > 4:  # drawn in a tool that ignores EXIF
                return replace(
                    objects, instances=np.ascontiguousarray(upright(objects.instances, orientation))
                )
            raise InputError(f"is for {width}×{height}, but {self.image} is {size[1]}×{size[0]}")

    def _painted(self, size: tuple[int, int]) -> Objects:
        from trainables.datasets.vectors.painting import Window, paint

        selection = self.selection()
        window = self.window or Window(0, 0, *(selection.size or size)[::-1])
        if not self.window and selection.objects and not any(map(window.meets, selection.objects)):
            raise InputError(f"all its objects lie outside {self.image}; were they drawn on the whole slide?")
        instances = paint(selection.objects, window)
        if (outside := self._outside()) is not None:
            instances[outside] = 0
        return Objects(instances, selection.content)


def pieces_of(source: Source) -> list[Source]:
    """The source itself, or one source for each piece of its annotated regions."""
    slide = False
    if source.image.suffix in TIFF_SUFFIXES:
        from trainables.datasets.decoding.slides import Slide, is_slide

        slide = is_slide(source.image)
    if slide and source.annotation is None:
        raise BadFile(f"{source.image}   is a whole slide without annotation; move it out, or export tiles")
    if not source.is_vector or not (slide or source.selection().regions):
        return [source]

    from trainables.datasets.decoding.regions import framed_pieces, pieces_around

    if slide:
        with Slide(source.image) as opened:
            size = opened.height, opened.width
    else:
        size = source.read_image().shape[:2]
    selection = source.selection()
    with blaming(source.annotation or source.image):
        if selection.size not in (None, size):
            raise InputError(f"is for another size than {source.image}, which is {size[1]}×{size[0]}")
        windows = (
            framed_pieces(selection.regions, *size)
            if selection.regions
            else pieces_around(selection.objects, *size)
        )
        if not windows and (selection.regions or selection.objects):
            raise InputError(f"all its shapes lie outside {source.image}")
    return [replace(source, window=window, slide=slide) for window in windows]
