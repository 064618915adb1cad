"""Regions of a whole slide (SVS, or any tiled or pyramidal TIFF), decoding only the tiles that they touch."""

import math
import re
import threading
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import tifffile

from search_spaces.errors import InputError
from trainables.datasets import limits
from trainables.datasets.dataset import Pixels
from trainables.datasets.decoding.images import as_rgb
from trainables.datasets.files import TIFF_SUFFIXES, File, blaming

_SMALL = 2048 * 2048  # pixels that are read whole, pyramid or not
_BAND = 2**24  # pixels of a level held at once while it is being shrunk
_MICRONS = {tifffile.RESUNIT.CENTIMETER: 10_000, tifffile.RESUNIT.INCH: 25_400}


def is_slide(path: Path | str | File) -> bool:
    """Whether a file should be read region by region. Decodes no pixels."""
    file = File.at(path)
    if file.suffix not in TIFF_SUFFIXES:
        return False
    try:
        with Slide(file) as slide:
            small = _SMALL if len(slide.downsamples) > 1 or file.suffix == ".svs" else limits.IMAGE_PIXELS
            return slide.width * slide.height > small
    except InputError:
        return False  # reading it as an image says what is wrong


class Slide:
    """An open slide. Use it in a `with` block; `read` may be called from several threads."""

    def __init__(self, path: Path | str | File) -> None:
        self._file = File.at(path)
        self._lock = threading.Lock()
        with blaming(self._file), ExitStack() as stack:
            self._tiff = stack.enter_context(tifffile.TiffFile(stack.enter_context(self._file.open())))
            series = max(self._tiff.series, key=lambda series: series.size)
            if series.axes not in ("YX", "YXS", "SYX"):
                raise InputError(f"has the axes {series.axes}; a slide must be one grey or RGB plane")
            self._levels: list[Any] = [level.keyframe for level in series.levels]
            for page in self._levels:
                limits.require_decodable(*_tile_size(page), page.samplesperpixel)
                page.decode  # noqa: B018 (builds the decoder now, which reads from the file)
            self._close = stack.pop_all().close
        self.width: int = self._levels[0].imagewidth
        self.height: int = self._levels[0].imagelength
        self.downsamples: list[float] = [self.width / page.imagewidth for page in self._levels]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._close()

    @property
    def microns_per_pixel(self) -> float | None:
        page = self._levels[0]
        if match := re.search(r'(?:MPP = |PhysicalSizeX=")(\d*\.?\d+)', page.description):
            return float(match[1])
        microns = _MICRONS.get(page.resolutionunit, 0) / (page.resolution[0] or math.inf)
        return microns if 0 < microns < 50 else None  # 72 or 300 dots an inch is no measurement

    def read(self, left: int, top: int, width: int, height: int, scale: float = 1.0) -> Pixels:
        """A region given in full-resolution pixels, shrunk by `scale`. Past the edge it is white."""
        across, down = max(1, round(width * scale)), max(1, round(height * scale))
        fine_enough = [index for index, factor in enumerate(self.downsamples) if factor * scale <= 1.01]
        page = self._levels[max(fine_enough, default=0)]
        x_ratio, y_ratio = page.imagewidth / self.width, page.imagelength / self.height
        x0, x1 = round(left * x_ratio), round((left + width) * x_ratio)
        with blaming(self._file):
            limits.require_decodable(down, across)
            region = np.empty((down, across, 3), np.uint8)
            rows = max(1, int(_BAND * down / (width * x_ratio * height * y_ratio)))
            for start in range(0, down, rows):
                band = region[start : start + rows]
                y0, y1 = (round((top + row * height / down) * y_ratio) for row in (start, start + len(band)))
                pixels = self._read_level(page, x0, y0, max(x1 - x0, 1), max(y1 - y0, 1))
                band[:] = cv2.resize(pixels, (across, len(band)), interpolation=cv2.INTER_AREA)
        return region

    def _read_level(self, page: Any, left: int, top: int, width: int, height: int) -> Pixels:
        white = 2**page.bitspersample - 1 if page.dtype.kind == "u" else 1
        values = np.full((height, width, page.samplesperpixel), white, page.dtype)
        tile_height, tile_width = _tile_size(page)
        per_row, per_column = (
            math.ceil(page.imagewidth / tile_width),
            math.ceil(page.imagelength / tile_height),
        )
        x0, x1 = max(left, 0), min(left + width, page.imagewidth)
        y0, y1 = max(top, 0), min(top + height, page.imagelength)
        if x0 >= x1 or y0 >= y1:
            return as_rgb(values, white)
        planes = range(len(page.dataoffsets) // (per_row * per_column))
        rows = range(y0 // tile_height, math.ceil(y1 / tile_height))
        columns = range(x0 // tile_width, math.ceil(x1 / tile_width))
        for plane, row, column in product(planes, rows, columns):
            tile = self._tile(page, (plane * per_column + row) * per_row + column)
            if tile is not None:
                x, y = column * tile_width, row * tile_height
                part = tile[0, max(y0 - y, 0) : y1 - y, max(x0 - x, 0) : x1 - x]
                target = values[max(y, y0) - top :, max(x, x0) - left :, plane:]
                target[: part.shape[0], : part.shape[1], : part.shape[2]] = part
        return as_rgb(values, white)

    def _tile(self, page: Any, index: int) -> Any:
        if not page.databytecounts[index]:  # scanners leave out tiles of bare glass
            return None
        with self._lock:
            self._tiff.filehandle.seek(page.dataoffsets[index])
            data = self._tiff.filehandle.read(page.databytecounts[index])
        if len(data) < page.databytecounts[index]:
            raise InputError("cannot be read: the file is truncated")
        return page.decode(data, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader)[0]


def _tile_size(page: Any) -> tuple[int, int]:
    """A strip is a tile as wide as the image."""
    return (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
