"""Reads a dataset the way a run would, and reports in place of refusing."""

import os
from collections import Counter
from pathlib import Path

from orchestrator.inspection.findings import ImageRow, Inspection
from orchestrator.inspection.proposal import DataSource, proposal, surveyed
from search_spaces.errors import InputError, counted
from search_spaces.outputs import require_replaceable, write_output
from trainables.datasets.labels.objects import Content
from trainables.datasets.loading import obstacle_to_training
from trainables.datasets.pairing.pair import Pair
from trainables.datasets.surveying.classes import classes_of
from trainables.datasets.surveying.lone import measure_alone
from trainables.datasets.surveying.survey import Survey

_SHEET_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


def inspect(data: DataSource, sheet: str | os.PathLike[str] | None = None) -> Inspection:
    """What is in a folder, a zip archive, or one image or annotation file, with every problem at once.

    `sheet` is a PNG or JPEG file to draw a contact sheet in. Memory does not grow with the dataset.
    """
    if sheet is not None:
        _check_sheet(Path(sheet))
    spec, found = surveyed(data)
    rows, contents = _paired_rows(found), [reading.content for reading in found.readings]
    alone = [] if rows else [pair for pair in found.layout.pairs if pair.problem and not pair.fault]
    problems = list(found.problems)
    notes = list(found.notes)
    if found.layout.single_file:  # then nobody expects a whole dataset
        unpaired = {pair.problem for pair in alone}
        problems = [problem for problem in problems if problem not in unpaired]
        notes = ["No partner was found beside this file, so it was read by itself."] * bool(alone)
    elif rows and not problems and (obstacle := obstacle_to_training(found)):
        notes.append(f"Not enough for a run: {obstacle}")
    measured = _measure_alone(alone, found, rows, contents, problems)

    classes = classes_of(contents, spec)
    proposed = None
    if any(sample.split == "train" for sample in found.samples) and not found.layout.single_file:
        proposed = proposal(spec, found)
    if classes.guessed:
        notes.append(
            f"There are several classes: {classes.listing()}. Taking all but the background is a guess, "
            "so a run needs --foreground. Try a choice here first."
        )
        if proposed:
            proposed["dataset"]["foreground"] = classes.foreground
    annotated = [content for content in contents if content.labels]
    if annotated and sum(content.boxes for content in annotated) > len(annotated) / 2:
        notes.append(
            "The objects are boxes. Scores against boxes flatter; outline the test images if you can."
        )
    if sheet is not None and rows:
        _draw(Path(sheet), found, rows, measured)
    return Inspection(
        spec.name or found.layout.name,
        rows,
        dict(Counter(content.kind for content in contents if content.kind)),
        [{"name": label.name, "colour": label.colour, "foreground": label.taken} for label in classes.files],
        problems,
        notes,
        proposed,
    )


def _paired_rows(found: Survey) -> list[ImageRow]:
    pairs = {reading.sample.name: reading.pair for reading in found.readings}
    return [
        ImageRow(
            s.name,
            s.split,
            s.width,
            s.height,
            s.objects,
            s.foreground_pixels,
            pairs[s.name].patient,
            *_files(pairs[s.name]),
        )
        for s in found.samples
    ]


def _files(pair: Pair) -> tuple[str | None, str | None]:
    return str(pair.file), str(pair.annotation) if pair.annotation else None


def _measure_alone(
    pairs: list[Pair], found: Survey, rows: list[ImageRow], contents: list[Content], problems: list[str]
) -> list[Pair]:
    """Adds to the three lists, and gives the pairs that could be read."""
    measured = []
    for pair in pairs:
        try:
            lone = measure_alone(pair, found.choice)
        except InputError as error:
            problems += [str(error)] * (str(error) not in problems)
            continue
        files = (None, str(pair.file)) if lone.content else (str(pair.file), None)
        rows.append(
            ImageRow(
                pair.name, None, lone.width, lone.height, lone.objects, lone.foreground_pixels, None, *files
            )
        )
        contents += [lone.content] if lone.content else []
        measured.append(pair)
    return measured


def _check_sheet(sheet: Path) -> None:
    if sheet.suffix.lower() not in _SHEET_FORMATS:
        raise InputError(f"the contact sheet {sheet} must end in .png or .jpg")
    require_replaceable([sheet])


def _draw(sheet: Path, found: Survey, rows: list[ImageRow], alone: list[Pair]) -> None:
    from orchestrator.inspection.sheet import contact_sheet, spread, tile

    tiles = []
    for index in spread(range(len(rows))):
        row = rows[index]
        shown = measure_alone(alone[index], found.choice) if alone else found.samples[index]
        detail = ", ".join(filter(None, [row.split, counted(row.objects, "object")]))
        tiles.append(tile(row.name, detail, shown.image, shown.instances))
    write_output(sheet, contact_sheet(tiles, _SHEET_FORMATS[sheet.suffix.lower()]))
