"""Pairs as a manifest describes them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from search_spaces.errors import InputError, counted, unknown_name
from trainables.datasets.files import VECTOR_SUFFIXES, File
from trainables.datasets.pairing.manifest import Manifest, Row
from trainables.datasets.pairing.names import SPLIT_WORDS, folded, split_named, stem
from trainables.datasets.pairing.pair import Pair

_LEFT_OUT = {"skip", "exclude", "excluded", "ignore"}


class _NotFound(InputError):
    pass


class _Lookup:
    """Finds a file by any tail of its path, with or without its ending."""

    def __init__(self, files: Iterable[File]) -> None:
        self._files = defaultdict(list)
        for file in files:
            *folders, name = folded(str(file.name)).split("/")
            for last in {name, stem(name), _as_number(stem(name))}:
                for start in range(len(folders) + 1):
                    self._files[(*folders[start:], last)].append(file)

    def find(self, text: str) -> list[File]:
        *folders, name = PurePosixPath(folded(text).replace("\\", "/")).parts or [""]
        # A manifest from another machine has other outer folders.
        starts = range(len(folders) + 1) if folders and folders[0].endswith(("/", ":")) else [0]
        keys = [(*folders[start:], last) for start in starts for last in (name, stem(name), _as_number(name))]
        return next((self._files[key] for key in keys if key in self._files), [])


def _as_number(text: str) -> str:
    """A spreadsheet saves 007 as 7."""
    return f"={int(text)}" if text.isdecimal() else text


def _one(text: str, found: list[File], manifest: Manifest) -> File:
    if len(found) > 1:
        found = [file for file in found if folded(str(file.name)) == folded(text)] or found
    if len(found) > 1:
        raise InputError(f"{text!r} could be {found[0]} or {found[1]}; write its path")
    outside = manifest.file.path.parent / text.replace("\\", "/")
    if not found and not (manifest.file.member is None and outside.is_file()):
        raise _NotFound(f"no file is named {text!r}")
    return found[0] if found else File(PurePosixPath(Path(text).as_posix()), outside)


def apply_manifest(
    manifest: Manifest, pairs: Sequence[Pair], files: Sequence[File]
) -> tuple[list[Pair], list[str], list[str]]:
    """The pairs, problems and notes."""
    matched = {pair.image: pair for pair in pairs if pair.image}
    images, everything = _Lookup(matched), _Lookup(files)
    rows: dict[File, Row] = {}
    listed, problems, absent = [], [], 0
    for row in manifest.rows:
        try:
            if not row.image:
                raise InputError("the image is missing")
            found = images.find(row.image) or (everything.find(row.image) if row.mask else [])
            image = _one(row.image, found, manifest)
            first = rows.setdefault(image, row)
            if first is not row and replace(first, line=row.line, image=row.image) != row:
                raise InputError(f"{row.image!r} is also on line {first.line}, with other values")
            if first is row and folded(row.split) not in _LEFT_OUT:
                listed.append(_described(matched.get(image, Pair(image, None)), row, everything, manifest))
        except InputError as error:
            if isinstance(error, _NotFound) and manifest.columns == {"image", "patient"}:
                absent += 1  # a table of patients may cover more than this folder
            else:
                problems.append(f"{manifest.file}   line {row.line}: {error}")

    notes = [f"{counted(absent, 'row')} of {manifest.file} name no image that is here."] if absent else []
    used = {pair.annotation for pair in listed}
    rest = [pair for pair in pairs if pair.file not in rows and pair.file not in used]
    if "mask" in manifest.columns:
        if unlisted := [pair for pair in rest if pair.image]:
            notes.append(
                f"{manifest.file} leaves out {counted(len(unlisted), 'file')}, such as {unlisted[0].file}."
            )
        return listed, problems, notes
    fault = f"is not in {manifest.file}; add a row for it (the split skip leaves it out)"
    rest = [
        replace(pair, fault=fault) if pair.image and pair.split != "unlabelled" else pair for pair in rest
    ]
    return [*listed, *rest], problems, notes


def _described(pair: Pair, row: Row, everything: _Lookup, manifest: Manifest) -> Pair:
    if row.split:
        split = split_named(row.split)
        if split is None:
            raise InputError(unknown_name("split", row.split, [*dict.fromkeys(SPLIT_WORDS.values()), "skip"]))
        pair = replace(pair, split=split)
    if pair.split == "unlabelled":
        pair = replace(pair, annotation=None, fault="")
    elif row.mask:
        mask = _one(row.mask, [file for file in everything.find(row.mask) if file != pair.image], manifest)
        if mask != pair.annotation:
            pair = replace(pair, annotation=mask, drawing=_drawing_of(pair.file, mask), fault="", legend=None)
    return replace(pair, patient=_as_number(row.patient.removesuffix(".0")).lstrip("=") or None)


def _drawing_of(image: File, annotation: File) -> int:
    if annotation.suffix not in VECTOR_SUFFIXES:
        return 0
    from trainables.datasets.vectors.registry import require_parsed

    names = [folded(stem(drawing.image or "")) for drawing in require_parsed(annotation)[1]]
    if len(names) != 1 and names.count(folded(stem(image.name.name))) != 1:
        raise InputError(f"{annotation} does not list {image.name.name} exactly once")
    return 0 if len(names) == 1 else names.index(folded(stem(image.name.name)))
