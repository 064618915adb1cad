"""A dataset's files as named pairs. No pixels are decoded unless two files differ only by their ending."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from search_spaces.errors import InputError, counted
from search_spaces.outputs import own_files
from trainables.datasets.files import RASTER_SUFFIXES, TABLE_SUFFIXES, VECTOR_SUFFIXES, File, list_files
from trainables.datasets.pairing import names
from trainables.datasets.pairing.exports import labelme_exports, with_exports
from trainables.datasets.pairing.listed import apply_manifest
from trainables.datasets.pairing.manifest import Manifest, read_manifest
from trainables.datasets.pairing.matching import match, shared_depth
from trainables.datasets.pairing.pair import Pair
from trainables.datasets.pairing.unread import (
    QUPATH_ADVICE,
    QUPATH_SUFFIXES,
    unread_annotations,
    unread_slides,
)

_DATA_SUFFIXES = RASTER_SUFFIXES | VECTOR_SUFFIXES
_MANIFEST_NAME = re.compile(r"manifest|split|patient", re.IGNORECASE)
_WORKBOOKS = {".xlsx", ".xls", ".ods"}
_GLAS_NAME = re.compile(r"(train|testA|testB)_\d+_anno\.\w+")
NOTHING_DONE = "Nothing was trained. Fix or remove these files and run the same command again."


@dataclass
class Layout:
    name: str
    pairs: list[Pair] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_glas: bool = False
    states_patients: bool = False
    single_file: bool = False


def find_pairs(path: Path, manifest: Path | None = None) -> list[Pair]:
    """Each image with its annotation; one InputError names every file that lacks its partner."""
    layout = lay_out(path, manifest)
    if problems := [*layout.problems, *(pair.problem for pair in layout.pairs if pair.problem)]:
        raise refusal(path, problems)
    return layout.pairs


def refusal(path: Path, problems: list[str]) -> InputError:
    return InputError(f"{counted(len(problems), 'problem')} in {path}", problems, NOTHING_DONE)


def lay_out(path: Path, manifest: Path | None = None) -> Layout:
    """`path` is a folder, a zip archive, a manifest, or one image or annotation file."""
    path = path.expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist", advice="Give the folder or zip archive of your images.")
    if path.is_file() and path.suffix.lower() in TABLE_SUFFIXES:
        path, manifest = path.parent, path.absolute()
    if path.is_file() and path.suffix.lower() != ".zip":
        return _lay_out_one(path)

    everything = list_files(path)
    exports, rest = labelme_exports(everything)
    files, pairs, absent = _matched([file for file in rest if file.suffix in _DATA_SUFFIXES])
    pairs = with_exports(pairs, exports)
    files += [file for export in exports for file in (export.image, export.annotation) if file]
    layout = Layout(path.stem if path.is_file() else path.resolve().name, _with_split_prefixes(pairs))
    for file, count in absent.items():
        layout.notes.append(
            f"{file} also lists {counted(count, 'image')} not found here, which are left out."
        )
    layout.problems += unread_slides(everything)
    try:
        tables = [file for file in everything if file.suffix in TABLE_SUFFIXES]
        if table := _manifest(path, manifest, tables, shared_depth(files)):
            layout.pairs, problems, notes = apply_manifest(table, layout.pairs, files)
            layout.problems += problems
            layout.notes += notes
            layout.states_patients = "patient" in table.columns
        else:
            layout.problems += [
                f"{file}   is not read; save it as CSV if it gives splits or patients, or else move it away"
                for file in everything
                if file.suffix in _WORKBOOKS and _MANIFEST_NAME.search(file.name.stem)
            ]
    except InputError as error:
        layout.problems.append(str(error))
    layout.problems += unread_annotations(everything, layout.pairs)
    if not layout.pairs and not layout.problems:
        advice = "Expected images with masks or annotation files beside them, or images/ next to masks/."
        raise InputError(f"no images were found in {path}", advice=advice)
    layout.pairs = _named(layout.pairs)
    masks = [pair.annotation.name.name for pair in layout.pairs if pair.annotation]
    signed = any(file.name.name == "Grade.csv" for file in tables) or any("testA" in mask for mask in masks)
    if signed and masks and all(map(_GLAS_NAME.fullmatch, masks)):
        layout.name, layout.is_glas = "glas", True
    return layout


def _matched(files: list[File]) -> tuple[list[File], list[Pair], dict[File, int]]:
    """Masks and predictions that snowsweep wrote into the folder are data only if it needs them."""
    own = own_files(file.path for file in files if file.member is None)
    theirs = [file for file in files if file.path not in own]
    readings = [(kept, *match(kept)) for kept in ([theirs, files] if own and theirs else [files])]
    return min(readings, key=lambda reading: sum(bool(pair.problem) for pair in reading[1]))


def _lay_out_one(path: Path) -> Layout:
    """One file, with its partner if that lies beside it or in a neighbouring images/ or masks/ folder."""
    if path.suffix.lower() in QUPATH_SUFFIXES:
        raise InputError(f"{path} {QUPATH_ADVICE}")
    if path.suffix.lower() not in _DATA_SUFFIXES:
        valid = " ".join(sorted(_DATA_SUFFIXES | TABLE_SUFFIXES | {".zip"}))
        raise InputError(f"{path} is not a kind of file that is read. These are: {valid}")
    path = path.absolute()
    top, folders = path.parent, [path.parent]
    own_folder = names.read_folders((top.name,))
    if own_folder.role and len(own_folder.place) <= bool(own_folder.split):
        top = top.parent
        folders = [
            folder for folder in top.iterdir() if folder.is_dir() and names.read_folders((folder.name,)).role
        ]
    paths = {path, *(file for folder in folders for file in folder.glob("[!.]*") if file.is_file())}
    files = [File(PurePosixPath(file.relative_to(top).as_posix()), file) for file in sorted(paths)]
    pairs = match([file for file in files if file.suffix in _DATA_SUFFIXES])[0]
    own = next(file for file in files if file.path == path)
    pairs = [pair for pair in pairs if own in (pair.image, pair.annotation) and not pair.fault]
    alone = Pair(None, own) if own.suffix in VECTOR_SUFFIXES else Pair(own, None)
    return Layout(names.stem(path.name), _named(pairs or [alone]), single_file=True)


def _manifest(path: Path, named: Path | None, tables: list[File], depth: int) -> Manifest | None:
    if named is not None:
        named = path / named if (path / named).is_file() else named.expanduser()
        tables = [File(PurePosixPath(named.name), named.absolute())]
    tables = [file for file in tables if len(file.name.parts) <= depth + 1]
    tables = [file for file in tables if file.name.stem.lower() == "manifest"] or tables
    found = []
    for file in tables:
        if manifest := read_manifest(file):
            found.append(manifest)
        elif named or _MANIFEST_NAME.search(file.name.stem):
            raise InputError(
                f"{file}   needs a header with image and any of split, patient and mask, as CSV in UTF-8"
            )
    if len(found) > 1:
        listed = " and ".join(str(manifest.file) for manifest in found)
        raise InputError(f"{listed}   each could be the manifest; choose one with dataset.manifest")
    return found[0] if found else None


def _with_split_prefixes(pairs: list[Pair]) -> list[Pair]:
    """Names such as train_1 and testA_1 give the split if every image has one, and both kinds are there."""
    unsplit = [pair for pair in pairs if pair.image and not pair.split]
    prefixes = {pair.file: names.split_prefix(pair.name or pair.file.name.name) for pair in unsplit}
    labelled = {prefixes[pair.file] for pair in unsplit if pair.annotation}
    if None in labelled or len(labelled) < 2:
        return pairs
    return [replace(pair, split=pair.split or prefixes.get(pair.file)) for pair in pairs]


def _named(pairs: list[Pair]) -> list[Pair]:
    """Each is named by its stem, or where stems repeat by its path."""
    stems = [pair.name or names.stem(pair.file.name.name) for pair in pairs]
    repeats = Counter(
        names.folded(names.safe(stem)) for pair, stem in zip(pairs, stems, strict=True) if pair.image
    )
    depth = shared_depth([pair.file for pair in pairs])
    named, taken = [], Counter[str]()
    for pair, stem in zip(pairs, stems, strict=True):
        name = names.safe(stem)
        if pair.image and repeats[names.folded(name)] > 1:
            folders = [
                part for part in pair.file.name.parent.parts[depth:] if names.read_folders((part,)).place
            ]
            name = names.safe("_".join([*folders, stem]))
        while taken[names.folded(name)] and pair.image:
            taken[names.folded(name)] += 1
            name = f"{name}_{taken[names.folded(name)]}"
        taken[names.folded(name)] += bool(pair.image)
        named.append(replace(pair, name=name, patient=pair.patient or names.patient_in(stem)))
    return sorted(named, key=lambda pair: pair.name)
