"""From a command's IMAGE arguments to images, each with the files that it will get."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from orchestrator.terminal import say
from search_spaces.errors import InputError, counted
from search_spaces.outputs import own_files
from trainables.datasets import limits
from trainables.datasets.decoding.slides import Slide, is_slide
from trainables.datasets.files import RASTER_SUFFIXES, File, list_files
from trainables.datasets.pairing.names import folded, read_folders, safe, stem, unmarked
from trainables.datasets.pairing.unread import unread_slides
from trainables.prediction.files import Files


def planned_files(sources: Sequence[Path], out: Path) -> dict[Path, Files]:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file", advice="Give --out a folder.")
    if absent := [str(source) for source in sources if not source.exists()]:
        raise InputError(f"{counted(len(absent), 'image')} not found", absent)
    found = (image for source in sources for image in (_images_in(source) if source.is_dir() else [source]))
    images = list({image.absolute(): image for image in found}.values())
    if not images:
        raise InputError("no image was given")
    _require_distinct_names(images)
    return {image: _files_of(image, out) for image in images}


def _images_in(folder: Path) -> list[Path]:
    """Not the masks of a dataset, nor earlier predictions."""
    everything = list_files(folder)
    for problem in unread_slides(everything):
        say(f"note: left out {problem}")
    rasters = [file for file in everything if file.suffix in RASTER_SUFFIXES]
    stems = {stem(file.name.name) for file in rasters}
    own = own_files(file.path for file in rasters)

    def is_mask(file: File) -> bool:
        name = stem(file.name.name)
        bare = unmarked(name, "annotation")
        return (bare != name and bare in stems) or read_folders(file.name.parts[:-1]).role == "annotation"

    if not (images := [file.path for file in rasters if file.path not in own and not is_mask(file)]):
        raise InputError(f"{folder} holds no image")
    return images


def _name(image: Path) -> str:
    return safe(stem(image.name))


def _require_distinct_names(images: Iterable[Path]) -> None:
    by_name = defaultdict(list)
    for image in images:
        by_name[folded(_name(image))].append(str(image))
    if clashes := [" and ".join(paths) for paths in by_name.values() if len(paths) > 1]:
        raise InputError(
            "these images have the same name, so one's prediction would replace the other's",
            clashes,
            "Nothing was written. Predict them into different --out folders.",
        )


def _files_of(image: Path, out: Path) -> Files:
    if not is_slide(image):
        return Files.named(out, _name(image))
    with Slide(image) as slide:
        return Files.named(out, _name(image), slide.width * slide.height <= limits.IMAGE_PIXELS, tiled=True)
