"""Files that hold slides or annotations in formats that are not read, and what to export instead."""

from collections.abc import Sequence

from search_spaces.errors import counted
from trainables.datasets.files import VECTOR_SUFFIXES, File
from trainables.datasets.pairing.names import stem
from trainables.datasets.pairing.pair import Pair

_SLIDES = {".ndpi", ".mrxs", ".scn", ".czi", ".vsi", ".bif", ".dcm", ".isyntax", ".qptiff"}
_ANNOTATIONS = {".roi", ".ndpa", ".mat", ".npy", ".npz", ".nrrd", ".xcf", ".psd"}
QUPATH_SUFFIXES = (".qpproj", ".qpdata")
QUPATH_ADVICE = (
    "is in QuPath's own format, which is not read. Export each image's annotations as GeoJSON beside the "
    "image, and give the folder of the images; docs/tutorial.md has a script for a whole project"
)


def unread_slides(files: Sequence[File]) -> list[str]:
    return [
        f"{file}   this slide format is not read; export it as OME-TIFF"
        for file in files
        if file.suffix in _SLIDES
    ]


def unread_annotations(files: Sequence[File], pairs: Sequence[Pair]) -> list[str]:
    """Where no image found an annotation, the likely reason."""
    if any((pair.image and pair.annotation) or pair.fault for pair in pairs):
        return []
    if qupath := [file for suffix in QUPATH_SUFFIXES for file in files if file.suffix == suffix]:
        return [f"{qupath[0]}   {QUPATH_ADVICE}"]
    if any(pair.annotation for pair in pairs) or not any(pair.problem for pair in pairs):
        return []
    images = {stem(pair.file.name.name) for pair in pairs}
    unread = [
        file
        for file in files
        if file.suffix in _ANNOTATIONS | VECTOR_SUFFIXES
        or (file.suffix in (".txt", ".zip") and file.name.stem in images)  # YOLO, and ImageJ's sets of ROIs
    ]
    if not unread:
        return []
    from trainables.datasets.vectors.registry import FORMATS

    others = f" (nor {counted(len(unread) - 1, 'other file')})" * (len(unread) > 1)
    return [f"{unread[0]}   is not read{others}; export masks as PNG, or one of: {', '.join(FORMATS)}"]
