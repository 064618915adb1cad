"""The pixel values of one raster file, before they are taken as an image or as labels."""

import logging
import warnings
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from search_spaces.errors import InputError
from trainables.datasets import limits
from trainables.datasets.files import File

_PILLOW_FORMATS = ["PNG", "JPEG", "BMP", "GIF", "WEBP", "JPEG2000", "PPM"]
_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

# Pillow warns from 89 million pixels on; the limit here is our own.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# These log remarks on colour profiles and odd tags, without naming the file. Real faults are raised.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Raster:
    stored: NDArray  # height × width × channels (grey, grey and alpha, RGB or RGBA), as on disk
    palette: NDArray[np.uint8] | None = None  # entries × RGBA, if `stored` holds indices
    lossy: bool = False
    orientation: int = 1

    @property
    def values(self) -> NDArray:
        return upright(self.stored, self.orientation)


def upright(array: NDArray, orientation: int) -> NDArray:
    """Turn and mirror an array as its EXIF orientation asks."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        array = array[:, ::-1]
    return array[::-1] if orientation in (3, 4, 7, 8) else array


def decode(file: File) -> Raster:
    with file.open() as stream:
        head = stream.read(32)
        stream.seek(0)
        if not head:
            raise InputError("cannot be read: the file is empty")
        return _decode_tiff(stream) if head.startswith(_TIFF_MAGIC) else _decode_other(stream, head)


def _decode_other(stream: IO[bytes], head: bytes) -> Raster:
    try:
        image: Image.Image = Image.open(stream, formats=_PILLOW_FORMATS)
    except UnidentifiedImageError:
        raise InputError("cannot be read: it is damaged, or not an image") from None
    except Image.DecompressionBombError:
        raise InputError(f"is past the limit of {limits.IMAGE_PIXELS:,} pixels for one image") from None
    limits.require_decodable(image.height, image.width)
    lossy = image.format in ("JPEG", "MPO") or head[8:16] == b"WEBPVP8 "
    # The base class reads only the header; the PNG class would decode the pixels to look behind them.
    orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    palette = None
    if image.format == "PNG" and head[24] >= 8 and image.mode != "P":
        stream.seek(0)
        return Raster(_decode_png(stream.read()), None, lossy, orientation)
    if image.mode == "P":
        image.apply_transparency()
        palette = np.zeros((256, 4), np.uint8)
        palette[:, 3] = 255
        entries = np.reshape(image.getpalette("RGBA") or [], (-1, 4))
        palette[: len(entries)] = entries
    elif image.mode in ("CMYK", "YCbCr", "PA"):
        image = image.convert("RGB")
    return Raster(np.atleast_3d(np.array(image)), palette, lossy, orientation)


def _decode_png(content: bytes) -> NDArray:
    """libpng is faster than Pillow, which would also keep only 8 bits of 16."""
    import imagecodecs

    if content.rfind(b"IEND") < 0:
        raise InputError("cannot be read: the file is truncated")
    return np.atleast_3d(imagecodecs.png_decode(content))


def _decode_tiff(stream: IO[bytes]) -> Raster:
    import tifffile

    with tifffile.TiffFile(stream) as tiff:
        if not tiff.pages:
            raise InputError("cannot be read: the file is truncated")
        series = tiff.series[0]
        page: Any = series.keyframe
        limits.require_decodable(page.imagelength, page.imagewidth, series.size // max(page.size, 1))
        limits.require_decodable(page.imagelength, page.imagewidth, page.samplesperpixel)
        ends = (offset + count for offset, count in zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > tiff.filehandle.size:
            raise InputError("cannot be read: the file is truncated")
        values = _channels_last(series.asarray(maxworkers=1), series.axes)
        palette = None
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            palette = np.pad(colours, ((0, 0), (0, 1)), constant_values=255).astype(np.uint8)
        elif page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            values = np.array(Image.frombytes("CMYK", values.shape[1::-1], values.tobytes()).convert("RGB"))
        lossy = page.compression in (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)
        return Raster(values, palette, lossy, int(page.tags.valueof("Orientation", 1)))


def _channels_last(values: NDArray, axes: str) -> NDArray:
    if values.ndim == 3 and axes[0] == "Q" and values.shape[2] <= 4:  # H×W×C saved without saying so
        axes = "YXS"
    values = np.moveaxis(values, [axes.index("Y"), axes.index("X")], [0, 1])
    planes = {
        axis
        for axis, size in zip(axes.replace("Y", "").replace("X", ""), values.shape[2:], strict=True)
        if size > 1
    }
    values = values.reshape(*values.shape[:2], -1)
    if (planes - {"S"} and (values.shape[2] != 3 or planes & {"Z", "T"})) or values.shape[2] > 4:
        raise InputError(f"holds {values.shape[2]} planes or channels; save one grey or RGB picture a file")
    return values
