"""An image file with its annotation file, before either is decoded."""

from dataclasses import dataclass

from trainables.datasets.dataset import Split
from trainables.datasets.files import File


@dataclass(frozen=True)
class Pair:
    image: File | None
    annotation: File | None
    drawing: int = 0  # which image of an annotation file that serves several
    name: str = ""
    split: Split | None = None  # None where the data does not say
    patient: str | None = None
    fault: str = ""  # why the two files could not be told
    legend: File | None = None  # names the values of a raster mask, one on each line

    @property
    def file(self) -> File:
        file = self.image or self.annotation
        assert file is not None
        return file

    @property
    def problem(self) -> str:
        if self.fault:
            return f"{self.file}   {self.fault}"
        if self.image is None:
            return f"{self.file}   has no image"
        if self.annotation is None and self.split != "unlabelled":
            return f"{self.file}   has no annotation (if it is meant to have none, put it in unlabelled/)"
        return ""
