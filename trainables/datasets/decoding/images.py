"""One image file as 8-bit RGB."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from search_spaces.errors import InputError
from trainables.datasets.dataset import Pixels
from trainables.datasets.decoding.rasters import Raster, decode
from trainables.datasets.files import File, blaming


def read_image(path: Path | str | File) -> Pixels:
    """Height × width × 3, upright, from a grey, palette, RGB or RGBA file of any depth."""
    file = File.at(path)
    with blaming(file):
        return as_image(decode(file))


def as_image(raster: Raster) -> Pixels:
    values = raster.values
    return as_rgb(values if raster.palette is None else raster.palette[values[..., 0]])


def as_rgb(values: NDArray, white: float | None = None) -> Pixels:
    """`white` is the value of full intensity, for a piece of an image that cannot tell by itself."""
    has_alpha = values.shape[2] in (2, 4)
    colour = values[..., :-1] if has_alpha else values
    if colour.dtype != np.uint8:
        scaled = np.nan_to_num(colour.astype(np.float32))
        colour = np.rint(np.clip(scaled * (255 / (white or _white(scaled, values.dtype))), 0, 255))
    if has_alpha and values[..., -1].min() < values[..., -1].max():  # what is transparent looks like glass
        colour = np.rint(255 - (255 - colour) * (values[..., -1:] / np.float32(values[..., -1].max())))
    if colour.shape[2] == 1:
        colour = np.repeat(colour, 3, axis=2)
    return np.ascontiguousarray(colour, np.uint8)


def _white(values: NDArray[np.float32], stored_as: np.dtype) -> float:
    top = float(values.max())
    if stored_as.kind in "bf" and top < 2:
        return 1
    if stored_as.kind == "f" and top < 256:
        return 255
    if top > 65535:
        raise InputError(f"holds intensities up to {top:,.0f}; save it with 8 or 16 bits a channel")
    # Cameras put 8, 10 or 12 bits in 16. A bright-field image fills its range, so a dark one is left alone.
    mean = float(values.mean())
    return next((white for white in (255, 1023, 4095) if top <= white <= 4 * mean), 65535)
