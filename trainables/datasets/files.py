"""The files of a folder or a zip archive, behind one type."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO

from search_spaces.errors import InputError
from trainables.datasets import limits

TIFF_SUFFIXES = {".tif", ".tiff", ".btf", ".tf8", ".svs"}
RASTER_SUFFIXES = TIFF_SUFFIXES | {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".jp2", ".pgm", ".ppm"}
VECTOR_SUFFIXES = {".json", ".geojson", ".xml", ".annotations"}
TABLE_SUFFIXES = {".csv", ".tsv"}
_SWEEP_FILES = {"sweep.json", "stages.csv"}  # a sweep folder inside the data is not data
_QUPATH_ENTRY = {"server.json", "data.qpdata"}  # in a project's folder for one image


@dataclass(frozen=True)
class File:
    name: PurePosixPath  # from the top of the dataset; what messages show
    path: Path  # the file itself, or the archive that holds it
    member: str | None = None

    @classmethod
    def at(cls, path: "Path | str | File") -> "File":
        if isinstance(path, File):
            return path
        return cls(PurePosixPath(Path(path).as_posix()), Path(path).absolute())

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    @property
    def version(self) -> tuple[int, int]:
        """Changes when the file does."""
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def open(self) -> IO[bytes]:
        if self.member is None:
            return self.path.open("rb")
        return _archive(self.path, self.version, os.getpid()).open(self.member)

    def read_annotation(self) -> bytes:
        size = self.version[0]
        if self.member is not None:
            size = _archive(self.path, self.version, os.getpid()).getinfo(self.member).file_size
        if size > limits.ANNOTATION_BYTES:
            raise InputError(f"{size:,} bytes is past the limit of {limits.ANNOTATION_BYTES:,} for text")
        with self.open() as stream:
            return stream.read()

    def __str__(self) -> str:
        return str(self.name)


class BadFile(InputError):
    """A fault in one file, which the message starts with."""


@contextmanager
def blaming(file: File) -> Iterator[None]:
    """Name `file` in whatever goes wrong. Decoders raise errors of every type on damaged input."""
    try:
        yield
    except BadFile:
        raise
    except InputError as error:
        raise BadFile(f"{file}   {error}") from error
    except KeyError as error:
        raise BadFile(f"{file}   cannot be read: it lacks {error}") from error
    except Exception as error:
        raise BadFile(f"{file}   cannot be read: {getattr(error, 'strerror', None) or error}") from error


@lru_cache(maxsize=4)
def _archive(path: Path, version: tuple[int, int], process: int) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path, metadata_encoding="utf-8")  # macOS writes UTF-8 without saying so
    except UnicodeDecodeError:
        raise InputError("has file names that are not in UTF-8. Unpack it and pass the folder") from None


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "@eaDir")


def _in_archive(path: Path) -> Iterator[File]:
    with blaming(File.at(path)):
        members = _archive(path, File.at(path).version, os.getpid()).infolist()
        sizes = [member.file_size for member in members]
        if sum(sizes) > limits.ARCHIVE_BYTES or max(sizes, default=0) > limits.ARCHIVE_MEMBER_BYTES:
            raise InputError(
                f"unpacks past the limit of {limits.ARCHIVE_MEMBER_BYTES >> 30} GiB for one file or "
                f"{limits.ARCHIVE_BYTES >> 30} GiB in all. Unpack it and pass the folder"
            )
    for member in members:
        name = PurePosixPath(member.filename.replace("\\", "/").lstrip("/"))
        if not member.is_dir() and not any(map(_is_clutter, name.parts)):
            yield File(name, path, member.filename)


def _in_folder(folder: Path, name: PurePosixPath, above: frozenset[Path]) -> Iterator[File]:
    real = folder.resolve()
    if real in above:  # a link back to a parent
        return
    with blaming(File(name, folder)), os.scandir(folder) as listing:
        entries = [entry for entry in listing if not _is_clutter(entry.name)]
    if above and any(entry.name in _SWEEP_FILES for entry in entries):
        return
    for entry in entries:
        if entry.is_dir():
            yield from _in_folder(folder / entry.name, name / entry.name, above | {real})
        elif entry.is_file() or entry.is_symlink():  # a broken link is reported when it is read
            yield File(name / entry.name, folder / entry.name)


def list_files(path: Path) -> list[File]:
    """Every file under a folder or in a zip archive, without what systems and QuPath leave behind."""
    found = _in_folder(path, PurePosixPath(), frozenset()) if path.is_dir() else _in_archive(path)
    files = []
    for file in found:
        files.append(file)
        if len(files) > limits.FILES:
            raise InputError(f"{path} holds more than the limit of {limits.FILES:,} files")
    thumbnails = {file.name.with_name("thumbnail.jpg") for file in files if file.name.name in _QUPATH_ENTRY}
    return sorted((file for file in files if file.name not in thumbnails), key=lambda file: file.name.parts)
