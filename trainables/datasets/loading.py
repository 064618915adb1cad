"""From the `dataset` part of a spec to checked samples."""

import json
import shlex
from pathlib import Path

from search_spaces.dataset import DatasetSpec
from search_spaces.errors import InputError
from search_spaces.store.files import Store
from trainables.datasets.dataset import Dataset
from trainables.datasets.pairing.layout import refusal
from trainables.datasets.surveying.classes import Classes
from trainables.datasets.surveying.survey import Survey, survey


def load_dataset(spec: DatasetSpec, *, need_test: bool = True, sweep: Store | None = None) -> Dataset:
    """The images and annotations at full resolution. One InputError names every bad file.

    With `need_test=False` no test split is made or checked. `sweep` is the folder in which
    `splits.keep_split` recorded the split that an earlier run made.
    """
    if spec.path is None:
        if spec.name != "synthetic":
            advice = "Pass --data with the folder or zip archive of its images."
            raise InputError(f"the dataset {spec.name + ' ' if spec.name else ''}has no path", advice=advice)
        from trainables.datasets.synthetic import synthetic_dataset

        return synthetic_dataset()
    found = survey(spec.path, spec, need_test=need_test, sweep=sweep)
    require_usable(found, spec.path, need_test)
    return Dataset(spec.name or found.layout.name, tuple(found.samples), tuple(found.notes), found.made_split)


def require_usable(found: Survey, path: Path, need_test: bool = True) -> None:
    if found.problems:
        raise refusal(path, found.problems)
    if found.classes.guessed:
        raise InputError(foreground_question(found.classes))
    if obstacle := obstacle_to_training(found, need_test):
        raise InputError(f"{path}: {obstacle}")


def foreground_question(classes: Classes) -> str:
    setting = shlex.quote(f"dataset.foreground={json.dumps(classes.foreground, ensure_ascii=False)}")
    return (
        f"the annotations hold several classes: {classes.listing()}\n"
        f"Name those to segment in dataset.foreground, or write all. "
        f"Add this option, less the classes that you do not want: --set {setting}"
    )


def obstacle_to_training(found: Survey, need_test: bool = True) -> str:
    """Why sound files still make no experiment, if so."""
    training = [sample for sample in found.samples if sample.split == "train"]
    if not training:
        return "there is no annotated training image."
    if need_test and not any(sample.objects for sample in training):
        return "no training image holds an object, so there is nothing to learn."
    if need_test and not any(sample.split == "test" for sample in found.samples):
        return (
            "nothing can be held out for testing, as all images are one image or one patient's. "
            "Add others, or give the split in a manifest or by train/ and test/ folders."
        )
    return ""
