"""What was read without fault, but may not be what the user meant."""

from collections.abc import Iterator, Sequence

from search_spaces.errors import counted
from trainables.datasets.surveying.classes import Classes
from trainables.datasets.surveying.reading import Reading


def remarks(readings: Sequence[Reading], classes: Classes, bare_slides: set[str]) -> Iterator[str]:
    if bare_slides:
        yield (
            f"Left out for having no object: {counted(len(bare_slides), 'slide')}, such as "
            f"{min(bare_slides)}. To train on its tissue as background, frame some with the class Region*."
        )
    if dark := [reading.pair.file for reading in readings if reading.dark]:
        yield f"Nearly black: {counted(len(dark), 'image')}, such as {dark[0]}. Is the bit depth right?"
    drawn = {reading.pair.file: reading for reading in readings if reading.source.is_vector}
    if unframed := [file for file, r in drawn.items() if r.source.slide and not r.content.frames]:
        yield (
            f"No region is marked on {counted(len(unframed), 'slide')}, such as {unframed[0]}, so the tissue "
            "around the objects counts as background. Frame what you annotated with the class Region*."
        )
    if lost := {file: r.content.unframed for file, r in drawn.items() if r.content.unframed}:
        yield (
            f"Left out for lying outside every frame: {counted(sum(lost.values()), 'object')}, as on "
            f"{min(lost, key=str)}. An unclassified rectangle around other shapes is a frame too."
        )
    if empty := [file for file, r in drawn.items() if not r.content.labels and not r.content.frames]:
        yield (
            f"Nothing is drawn on {counted(len(empty), 'image')}, such as {empty[0]}, so all its tissue "
            "counts as background. Move those that are yet to be annotated to unlabelled/."
        )
    taken = tuple(f"{label.name}: " for label in classes.files if label.taken)
    if derived := [label.name for label in classes.files if not label.taken and label.name.startswith(taken)]:
        yield f"Subclasses count as background until dataset.foreground names them: {', '.join(derived)}."
