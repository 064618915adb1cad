"""One annotation file as object ids."""

from collections.abc import Sequence
from pathlib import Path

from search_spaces.errors import InputError
from trainables.datasets.dataset import Instances
from trainables.datasets.decoding.rasters import decode
from trainables.datasets.files import VECTOR_SUFFIXES, File, blaming
from trainables.datasets.labels.interpret import interpret
from trainables.datasets.labels.objects import Choice


def read_mask(
    path: Path | str, *, size: tuple[int, int] | None = None, foreground: Sequence[str | int] | None = None
) -> Instances:
    """Height × width ids from a raster mask or from the vector annotations of one image; 0 is background.

    `size` is the image's height and width, which GeoJSON and XML files do not give.
    `foreground` names the classes to keep; the default is all but the background.
    """
    file = File.at(path)
    choice = Choice(tuple(map(str, foreground)) if foreground else None)
    with blaming(file):
        if file.suffix not in VECTOR_SUFFIXES:
            return interpret(decode(file), choice).instances

        from trainables.datasets.vectors.painting import Window, paint
        from trainables.datasets.vectors.registry import require_parsed
        from trainables.datasets.vectors.selection import select

        if len(require_parsed(file)[1]) != 1:
            raise InputError("does not describe exactly one image; read it as part of its dataset")
        selection = select(file, 0, choice)
        size = size or selection.size
        if size is None:
            raise InputError("does not give the size of its image")
        return paint(selection.objects, Window(0, 0, size[1], size[0]))
