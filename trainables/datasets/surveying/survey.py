"""Everything that was understood of a dataset, with every problem. Bad files raise nothing here."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from search_spaces.dataset import DatasetSpec
from search_spaces.errors import counted
from search_spaces.store.files import Store
from trainables.datasets.dataset import Sample
from trainables.datasets.labels.objects import Choice
from trainables.datasets.pairing.layout import Layout, lay_out
from trainables.datasets.splits import KeptSplit, groups_of, hold_out
from trainables.datasets.surveying.classes import Classes, absent_classes, classes_of
from trainables.datasets.surveying.reading import Reader, Reading
from trainables.datasets.surveying.remarks import remarks
from trainables.datasets.surveying.rereading import reread_doubtful


@dataclass
class Survey:
    layout: Layout
    choice: Choice
    readings: list[Reading]
    classes: Classes
    samples: list[Sample]  # with their final splits
    problems: list[str]
    notes: list[str] = field(default_factory=list)
    made_split: str | None = None


def survey(path: Path, spec: DatasetSpec, *, need_test: bool = True, sweep: Store | None = None) -> Survey:
    layout = lay_out(path, spec.manifest)
    masks = "ids" if layout.is_glas and spec.masks == "auto" else spec.masks
    choice = Choice(spec.foreground if isinstance(spec.foreground, tuple) else None, masks, spec.regions)
    reader = Reader(spec.memory_gb * 2**30)
    readings = reader.read([pair for pair in layout.pairs if not pair.problem], choice)
    readings = sorted(reread_doubtful(readings, reader, choice), key=lambda reading: reading.sample.name)

    classes = classes_of([reading.content for reading in readings], spec)
    unpaired = [pair.problem for pair in layout.pairs if pair.problem]
    problems = [*layout.problems, *sorted({*unpaired, *reader.problems}), *absent_classes(classes, spec)]
    samples = [reading.sample for reading in readings]
    problems += [
        f"{name}   names two images" for name, n in Counter(s.name for s in samples).items() if n > 1
    ]
    if spec.regions and readings and not any(reading.source.window for reading in readings):
        problems.append(
            f"dataset.regions   no shape has the class {spec.regions!r}. Found: {classes.listing()}"
        )
    notes = [*layout.notes, *remarks(readings, classes, reader.bare_slides)]
    found = Survey(layout, choice, readings, classes, samples, problems, notes)
    if need_test:
        _settle_splits(found, spec, sweep)
        _check_leaks(found)
    return found


def _settle_splits(found: Survey, spec: DatasetSpec, sweep: Store | None) -> None:
    given = {pair.split for pair in found.layout.pairs}
    blank = {reading.sample.name for reading in found.readings if reading.blank}
    moved: set[str] = set()
    if "test" in given:
        unstated = {reading.sample.name for reading in found.readings if not reading.pair.split}
        for group in groups_of(found.samples, blank=blank).values() if unstated else ():
            if any(sample.split == "test" for sample in group):
                moved.update(sample.name for sample in group if sample.name in unstated)
        if unstated:
            found.notes.append(
                f"No split is given for {counted(len(unstated), 'image')}, such as {min(unstated)}. "
                "Those of a test patient are tested on, and the others trained on."
            )
    elif "validation" in given:
        moved = {sample.name for sample in found.samples if sample.split == "validation"}
        found.notes.append("There is no test split, so the validation images serve as one.")
    else:
        _make_split(found, spec, sweep, blank)
    found.samples = [sample.moved_to("test") if sample.name in moved else sample for sample in found.samples]


def _make_split(found: Survey, spec: DatasetSpec, sweep: Store | None, blank: set[str]) -> None:
    labelled = [sample for sample in found.samples if sample.split == "train"]
    groups = groups_of(labelled, blank=blank)
    by_patient = len(groups) > 1 or found.layout.states_patients
    if not by_patient:  # all from one slide, or one patient by their names
        groups = groups_of(labelled, by_patient=False, blank=blank)
    kept = KeptSplit(sweep, spec.test_share, spec.split_seed)
    held = hold_out(groups, spec.test_share, spec.split_seed, kept.settled(groups))
    test = {sample.name for key in held for sample in groups[key]}
    if not test:
        return
    beside_test = [
        group
        for group in groups_of(found.samples, by_patient, blank).values()
        if test & {s.name for s in group}
    ]
    unused = {sample.name for group in beside_test for sample in group if sample.split == "unlabelled"}
    found.samples = [
        s.moved_to("test") if s.name in test else s for s in found.samples if s.name not in unused
    ]
    found.made_split = kept.updated([sample for sample in found.samples if sample.split != "unlabelled"])
    if not by_patient:
        how = ". All come from one patient or slide, so they could not be kept together."
    elif all(reading.pair.patient for reading in found.readings if reading.sample.split == "train"):
        how = ", keeping each patient's or slide's together."
    else:
        how = ". If some files share a patient, say so in a manifest, or scores will be too high."
    found.notes.append(
        f"No test split is given, so one was drawn: {len(test):,} of {len(labelled):,} images{how}"
    )
    if unused:
        found.notes.append(
            f"Left out for belonging with test images: {counted(len(unused), 'unlabelled image')}."
        )


def _check_leaks(found: Survey) -> None:
    files = {reading.sample.name: reading.pair.file for reading in found.readings if not reading.blank}
    test = [sample for sample in found.samples if sample.split == "test"]
    tested = {sample.image_digest: sample.name for sample in test if sample.name in files}
    for sample in found.samples:
        if sample.split != "test" and sample.image_digest in tested:
            twin = files[tested[sample.image_digest]]
            found.problems.append(
                f"{twin}   is a test image, and the same as {files[sample.name]} ({sample.split})"
            )
    trained = {(sample.patient or "").casefold() for sample in found.samples if sample.split == "train"}
    if shared := [sample for sample in test if sample.patient and sample.patient.casefold() in trained]:
        found.notes.append(
            f"{len(shared):,} of {len(test):,} test images share a patient or slide with a training image, "
            "so scores will be higher than on new patients."
        )
