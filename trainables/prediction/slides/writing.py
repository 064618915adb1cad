"""From a slide to its files."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trainables.datasets.dataset import Pixels
from trainables.datasets.decoding.slides import Slide
from trainables.prediction.files import LARGEST_OVERLAY, Files, Options, Prediction
from trainables.prediction.model import Model
from trainables.prediction.slides.plane import Plane, Window
from trainables.prediction.slides.pyramid import write_pyramid
from trainables.prediction.slides.streaming import SlideProbabilities
from trainables.prediction.slides.tissue import TissueMap
from trainables.prediction.workers import side_by_side
from trainables.scaling import scaled_size, shrink

Track = Callable[[Iterable[Any], int], Iterable[Any]]  # passes on so many items, showing how far they are


def predict_slide(model: Model, source: Path, files: Files, options: Options, track: Track) -> Prediction:
    assert files.tiled_mask
    files.tiled_mask.parent.mkdir(parents=True, exist_ok=True)
    with Slide(source) as slide:
        size = scaled_size(slide.height, slide.width, model.card.scale)
        overview = _overview(slide)
        tissue = TissueMap.of(overview, size, model.tile)
        if not options.skip_glass:
            tissue.found[:] = True
        # Beside the results rather than in the temporary folder, which is often held in memory.
        with Plane(*size, np.uint16, files.tiled_mask.parent) as plane:
            probabilities = SlideProbabilities(model, slide, tissue, plane)
            blocks = probabilities.blocks()
            for _ in track(side_by_side(probabilities.fill, blocks), len(blocks)):
                pass
            microns = slide.microns_per_pixel
            write_pyramid(
                files.probabilities, size, probabilities.grey, microns and microns * probabilities.steps[1]
            )
            objects = files.write_objects(probabilities.objects(), options)
            foreground = _write_masks(probabilities, files)
    with Slide(files.tiled_mask) as mask:
        small = mask.read(0, 0, mask.width, mask.height, overview.shape[1] / mask.width)
    files.write_overlay(overview, shrink(small, *overview.shape[:2])[..., 0] > 127)
    return Prediction(source, files, objects, foreground)


def _overview(slide: Slide) -> Pixels:
    """A level of the pyramid if one is near the size of an overlay, as a finer one is slow to decode."""
    least = max(1, max(slide.width, slide.height) / LARGEST_OVERLAY)
    step = next((step for step in slide.downsamples if least <= step <= 2 * least), least)
    return slide.read(0, 0, slide.width, slide.height, 1 / step)


def _write_masks(probabilities: SlideProbabilities, files: Files) -> float:
    """Returns the share of foreground."""
    assert files.tiled_mask
    whole = np.zeros(probabilities.size, np.uint8) if files.mask else None
    counts = []

    def tile(window: Window) -> NDArray[np.uint8] | None:
        mask = probabilities.mask(window)
        if mask is not None:
            counts.append(int(np.count_nonzero(mask)))
            if whole is not None:
                whole[window] = mask
        return mask

    write_pyramid(files.tiled_mask, probabilities.size, tile, probabilities.slide.microns_per_pixel)
    if whole is not None:
        files.write_mask(whole)
    return sum(counts) / math.prod(probabilities.size)
