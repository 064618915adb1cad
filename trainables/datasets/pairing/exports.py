"""The folders that LabelMe exports, one for each image: img.png, label.png and label_names.txt."""

from collections.abc import Sequence

from trainables.datasets.files import RASTER_SUFFIXES, VECTOR_SUFFIXES, File
from trainables.datasets.pairing.matching import shared_depth
from trainables.datasets.pairing.names import folded, read_folders, stem
from trainables.datasets.pairing.pair import Pair


def labelme_exports(files: Sequence[File]) -> tuple[list[Pair], list[File]]:
    """A pair for each such folder, and the files that are no part of one."""
    by_name = {file.name: file for file in files}
    depth = shared_depth([file for file in files if file.suffix in RASTER_SUFFIXES | VECTOR_SUFFIXES])
    pairs, used = [], set()
    for legend in (file for file in files if file.name.name == "label_names.txt"):
        folder = legend.name.parent
        image, mask, picture = (by_name.get(folder / f"{n}.png") for n in ("img", "label", "label_viz"))
        if image and mask:
            name, split = folder.name.removesuffix("_json"), read_folders(folder.parts[depth:-1]).split
            pairs.append(Pair(image, mask, name=name, split=split, legend=legend))
            used |= {image, mask, picture, legend}
    return pairs, [file for file in files if file not in used]


def with_exports(pairs: list[Pair], exports: list[Pair]) -> list[Pair]:
    """An export stands in for an original that lacks its image or JSON file, and is else a mere copy."""
    whole = {_key(pair) for pair in pairs if pair.image and pair.annotation}
    needed = [export for export in exports if _key(export) not in whole]
    replaced = set(map(_key, needed))
    return [*(pair for pair in pairs if _key(pair) not in replaced), *needed]


def _key(pair: Pair) -> tuple[str, str | None]:
    """LabelMe writes a_1_json for a.1.json."""
    return folded(pair.name or stem(pair.file.name.name)).replace(".", "_"), pair.split
