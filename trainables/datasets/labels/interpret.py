"""Whether a mask's values are object ids or classes, and the objects that follow."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from search_spaces.errors import InputError
from trainables.datasets.dataset import narrowest
from trainables.datasets.decoding.rasters import Raster
from trainables.datasets.labels.codes import Codes, codes_of, visible
from trainables.datasets.labels.objects import BINARY, CLASSES, IDS, Choice, Content, Label, Objects

_FEW = 8  # values that are still worth listing, and that may be classes by their look alone
_MOST_CLASSES = 32
_LOSSY_TOLERANCE = 12
_INVERTING_LUT = np.arange(256)[::-1, None].repeat(3, axis=1)  # ImageJ's, which shows objects of 255 as black


def interpret(raster: Raster, choice: Choice) -> Objects:
    if raster.palette is not None and np.array_equal(raster.palette[:, :3], _INVERTING_LUT):
        raster = replace(raster, palette=None)
    values = visible(raster.values)
    codes = codes_of(values, raster.palette)
    if raster.lossy:
        return _as_classes(_sharp_codes(values), choice, blurred=True)
    used = [code for code in codes.present if code != codes.background]
    if choice.masks == "ids" and used != [255]:
        return _as_ids(codes, used, choice)
    if len(used) <= 1:
        return _as_classes(codes, choice)

    pieces, count = _pieces(codes.plane, codes.background)
    shades = values if raster.palette is None else visible(raster.palette[codes.plane])
    if len(used) >= 3 and (64 <= shades.max() <= 255 or shades.max() == 65535):
        from trainables.datasets.labels.soft import is_soft

        if is_soft(pieces, count, pieces > 0):
            shades = shades >> 8 if shades.max() > 255 else shades
            return _as_classes(_sharp_codes(shades), choice, blurred=True)
    if choice.masks == "classes" or choice.foreground or _looks_like_classes(codes, used, count):
        return _as_classes(codes, choice)
    return _as_ids(codes, used, choice)


def interpret_named(raster: Raster, names: Sequence[str], choice: Choice) -> Objects:
    """LabelMe numbers the classes afresh for each image, so only their names compare between masks."""
    codes = replace(codes_of(visible(raster.values)), names=tuple(names))
    if codes.present[-1] >= len(names):
        raise InputError(f"holds the value {codes.present[-1]}, which its label_names.txt does not name")
    objects = _as_classes(codes, choice)
    return replace(objects, content=Content("LabelMe export", objects.content.labels))


def _sharp_codes(values: NDArray) -> Codes:
    from trainables.datasets.labels.soft import sharpened

    return codes_of(visible(sharpened(values.astype(np.uint8))))


def _pieces(plane: NDArray, background: int) -> tuple[NDArray[np.integer], int]:
    """The 8-connected areas of equal value."""
    from skimage.measure import label

    return label(plane, background=background, return_num=True, connectivity=2)


def _looks_like_classes(codes: Codes, used: list[int], pieces: int) -> bool:
    if len(used) > _MOST_CLASSES:
        return False
    if pieces > 2 * len(used) or (codes.palette is not None and codes.background != 0):
        return True
    if codes.coloured:
        return len(used) <= _FEW and any(max(code.to_bytes(3)) >= 64 for code in used)
    # Grey levels chosen to be told apart by eye, such as 0, 128 and 255.
    spread = used[-1] == 255 or np.diff([0, *used]).min() >= 32
    return len(used) <= _FEW and codes.plane.dtype == np.uint8 and bool(spread)


def _labels(codes: Codes, choice: Choice, blurred: bool = False) -> dict[int, Label]:
    labels = {}
    for code in codes.present:
        name, colour = codes.name(code), codes.colour(code)
        answers = choice.naming(name, colour)
        if blurred:
            answers = tuple(wanted for wanted in choice.foreground or () if _is_near(wanted, colour))
        background = code == codes.background or (choice.on_white and colour == "#ffffff")
        taken = bool(answers) if choice.foreground else not background
        labels[code] = Label(name, taken, answers, colour if codes.palette is not None else "")
    return labels


def _is_near(wanted: str, colour: str) -> bool:
    """JPEG shifts a level a little."""
    try:
        rgb = bytes.fromhex(wanted[1:]) if wanted.startswith("#") else bytes([int(wanted)] * 3)
        return all(
            abs(a - b) <= _LOSSY_TOLERANCE for a, b in zip(rgb, bytes.fromhex(colour[1:]), strict=True)
        )
    except ValueError:
        return False


def _as_classes(codes: Codes, choice: Choice, blurred: bool = False) -> Objects:
    labels = _labels(codes, choice, blurred)
    taken = [code for code, label in labels.items() if label.taken]
    if len(taken) == 1:
        import cv2

        instances = cv2.connectedComponents((codes.plane == taken[0]).view(np.uint8))[1]
    else:
        kept = np.isin(codes.plane, taken)
        instances = _pieces(np.where(kept, codes.plane.astype(np.int64), -1), -1)[0] if taken else kept
    several = len(set(codes.present) - {codes.background}) > 1
    guessed = several or (codes.palette is not None and codes.on_white and codes.background != 0)
    kind = CLASSES if guessed else BINARY
    content = Content(kind, tuple(labels.values()), guessed, on_white=codes.on_white)
    return Objects(narrowest(instances), content)


def _as_ids(codes: Codes, used: list[int], choice: Choice) -> Objects:
    labels = _labels(codes, choice) if choice.foreground or len(used) <= _FEW else {}
    instances = codes.plane
    if codes.background != 0 or (codes.coloured and max(used, default=0) > 65535):
        instances = np.where(codes.plane == codes.background, 0, np.searchsorted(used, codes.plane) + 1)
    if choice.foreground:
        taken = [code for code, label in labels.items() if label.taken]
        instances = np.where(np.isin(codes.plane, taken), instances, 0)
    return Objects(narrowest(instances), Content(IDS, tuple(labels.values()), on_white=codes.on_white))
