"""One integer for each pixel of a mask, whether it was saved as grey, palette, RGB or RGBA."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from search_spaces.errors import InputError
from trainables.datasets.dataset import values_in

_WHITE = 0xFFFFFF


@dataclass(frozen=True)
class Codes:
    plane: NDArray[np.integer]  # height × width: a grey level, a palette index, or R + 256 G + 65536 B
    present: list[int]
    background: int
    palette: NDArray[np.uint8] | None = None
    coloured: bool = False
    names: tuple[str, ...] = ()  # by code, where a file gives them

    def colour(self, code: int) -> str:
        if self.palette is not None:
            return "#" + self.palette[code, :3].tobytes().hex()
        if self.coloured:
            return "#" + code.to_bytes(3, "little").hex()
        return "#" + f"{code:02x}" * 3 if code < 256 else ""

    @property
    def on_white(self) -> bool:
        return self.colour(self.background) == "#ffffff"

    def name(self, code: int) -> str:
        if self.names:
            return self.names[code]
        return self.colour(code) if self.coloured else str(code)


def visible(values: NDArray) -> NDArray:
    """Height × width × 1 or 3, in integers, with what is transparent made black."""
    if values.dtype == bool:
        values = values.astype(np.uint8)
    if values.dtype.kind == "f":
        values = np.nan_to_num(values)
        if not np.array_equal(values, np.rint(values)):
            if values.min() < 0 or values.max() > 255:
                raise InputError("holds fractions, which are neither ids nor shades between 0 and 1")
            values = np.rint(values * (255 if values.max() <= 1 else 1)).astype(np.uint8)
    if values.min() < 0 or values.max() >= 2**32:
        raise InputError(f"holds values from {values.min():g} to {values.max():g}; ids run from 0 to 2³² − 1")
    if values.dtype.kind != "u":
        values = values.astype(np.uint32)
    if values.shape[2] in (2, 4):
        values, alpha = values[..., :-1], values[..., -1:]
        if alpha.min() < alpha.max():
            values = values * (alpha > alpha.max() // 2)
            values = values if values.any() else alpha  # drawn in black on a transparent layer
        elif not alpha.any() and values.min() == values.max():  # an empty layer
            values = alpha
    if values.shape[2] == 3:
        if np.array_equal(values[..., 0], values[..., 1]) and np.array_equal(values[..., 0], values[..., 2]):
            return values[..., :1]
        return (values >> 8 if values.max() > 255 else values).astype(np.uint8)
    return values


def codes_of(values: NDArray, palette: NDArray[np.uint8] | None = None) -> Codes:
    plane = values[..., 0]
    coloured = values.shape[2] == 3
    if coloured:
        plane = plane | values[..., 1].astype(np.uint32) << 8 | values[..., 2].astype(np.uint32) << 16
    present = values_in(plane).tolist()
    if palette is not None:
        return Codes(plane, present, _palette_background(palette, present), palette)
    on_white = coloured and 0 not in present and _WHITE in present
    return Codes(plane, present, _WHITE if on_white else 0, coloured=coloured)


def _palette_background(palette: NDArray[np.uint8], present: list[int]) -> int:
    """The transparent entry, else the black one, else a white one among the first few, else entry 0."""
    black = palette[:, :3].max(axis=1) == 0
    white = (palette[:, :3] == 255).all(axis=1)
    candidates = [
        *(index for index in present if palette[index, 3] == 0),
        *(index for index in [0, *present] if black[index]),
        *np.flatnonzero(white[:16] & (palette[0, :3].min() < palette[0, :3].max())).tolist(),
    ]
    return candidates[0] if candidates else 0
