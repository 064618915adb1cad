"""The margin within which strategies tie, from a second, careful annotation of a few test images."""

import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from analysis.metrics import METRICS, choose_metric
from analysis.sources.load import Source, load_results
from search_spaces.dataset import DatasetSpec
from search_spaces.errors import InputError, counted
from trainables.datasets.dataset import Sample
from trainables.datasets.decoding.masks import read_mask
from trainables.datasets.files import RASTER_SUFFIXES, VECTOR_SUFFIXES, BadFile, File, list_files
from trainables.datasets.loading import load_dataset
from trainables.datasets.pairing.names import folded, stem, unmarked
from trainables.evaluation.objects import object_scores
from trainables.evaluation.pixels import Confusion


def _careful_files(careful: Path, samples: dict[str, Sample]) -> dict[str, File]:
    """By the name of their sample."""
    if not careful.is_dir():
        raise InputError(f"{careful} is not a folder of masks")
    found, problems = defaultdict(list), []
    for file in list_files(careful):
        if file.suffix in RASTER_SUFFIXES | VECTOR_SUFFIXES:
            name = folded(stem(file.name.name))
            name = name if name in samples else unmarked(name, "annotation")
            found[name].append(file)
            if name not in samples:
                problems.append(f"{file}   no scored image has this name")
            elif len(found[name]) > 1:
                problems.append(f"{file}   is for the same image as {found[name][0]}")
    if problems or not found:
        summary = (
            f"{counted(len(problems), 'file')} in {careful} cannot be used"
            if found
            else f"{careful} has no masks"
        )
        raise InputError(
            summary, problems, "It should hold one mask for each redrawn test image, named after it."
        )
    return {name: files[0] for name, files in found.items()}


def _shortfall(sample: Sample, file: File, metric: str, spec: DatasetSpec) -> float:
    """How far from perfect the test annotation would score, taken as a prediction of the careful one."""
    foreground = spec.foreground if isinstance(spec.foreground, tuple) else None
    careful = read_mask(file.path, size=(sample.height, sample.width), foreground=foreground)
    if careful.shape != (sample.height, sample.width):
        size = "×".join(map(str, careful.shape[::-1]))
        raise BadFile(f"{file}   {size}, but {sample.name} is {sample.width}×{sample.height}")
    annotated = sample.instances
    if metric.startswith("object_"):
        score = object_scores(annotated, careful)[metric]
        return score if METRICS[metric].lower_is_better else 1 - score
    return 1 - getattr(Confusion.of(annotated > 0, careful > 0), metric)


def annotation_margin(
    source: Source,
    careful: str | os.PathLike[str],
    data: str | os.PathLike[str] | None = None,
    metric: str | None = None,
) -> float:
    """The mean gap between the test annotations and the masks in `careful`, as a `margin` for `rank`.

    `data` is the dataset that `source` was scored on; a sweep folder knows it unless it has moved.
    """
    results = load_results(source)
    name = choose_metric(metric, results.scores).name
    if name not in METRICS:
        raise InputError(f"{name} cannot be computed from masks", advice="Give the margin with --margin.")
    if not results.sweep and data is None:
        raise InputError(f"{results.name} does not say where its test annotations are", advice="Pass --data.")
    settings = results.sweep.spec["dataset"] if results.sweep else {}
    spec = DatasetSpec.model_validate(settings | ({"path": Path(data).expanduser()} if data else {}))
    scored = set(map(folded, results.scores["image"].unique()))
    every = {folded(sample.name): sample for sample in load_dataset(spec, need_test=False).samples}
    samples = {image: sample for image, sample in every.items() if image in scored}
    shortfalls, problems = [], []
    for image, file in _careful_files(Path(careful).expanduser(), samples).items():
        try:
            shortfalls.append(_shortfall(samples[image], file, name, spec))
        except BadFile as error:
            problems.append(str(error))
    if problems:
        raise InputError(f"{counted(len(problems), 'file')} in {careful} cannot be used", problems)
    return float(np.mean(shortfalls))
