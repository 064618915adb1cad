"""Decodes every pair in threads, keeping the pixels only while a memory budget lasts."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from search_spaces.errors import InputError
from trainables.datasets.dataset import Sample
from trainables.datasets.decoding.rasters import decode
from trainables.datasets.decoding.sources import Source, pieces_of
from trainables.datasets.files import BadFile, blaming
from trainables.datasets.labels.objects import Choice, Content
from trainables.datasets.pairing.pair import Pair

_MOST_THREADS = 8
_DARK = 32

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Reading:
    sample: Sample
    content: Content
    pair: Pair
    source: Source
    brightest: int
    blank: bool  # one colour throughout, as a tile of bare glass may be

    @property
    def dark(self) -> bool:
        return self.brightest < _DARK


class Reader:
    def __init__(self, budget: float) -> None:
        self.problems: list[str] = []
        self.bare_slides: set[str] = set()  # with no object and no frame, so they give no image
        self._budget = budget
        self._lock = threading.Lock()

    def read(self, pairs: list[Pair], choice: Choice) -> list[Reading]:
        groups = self._map(lambda pair: [(pair, piece) for piece in self._pieces(pair, choice)], pairs)
        return self._map(lambda piece: self._read(*piece), [piece for group in groups for piece in group])

    def _pieces(self, pair: Pair, choice: Choice) -> list[Source]:
        pieces = pieces_of(Source(pair.file, pair.annotation, pair.drawing, choice, legend=pair.legend))
        if not pieces:
            self.bare_slides.add(str(pair.file))
        return pieces

    def _map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        def attempt(item: Item) -> list[Result]:
            try:
                return [work(item)]
            except InputError as error:
                self.problems.append(str(error))
                return []

        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        with ThreadPoolExecutor(min(cores, _MOST_THREADS)) as pool:
            return [result for results in pool.map(attempt, items) for result in results]

    def _read(self, pair: Pair, source: Source) -> Reading:
        try:
            image, objects, orientation = source.read()
        except BadFile:
            self._check_annotation(source)
            raise
        name, patient = pair.name, pair.patient
        if source.window and (source.slide or any(source.window[:2]) or len(source.selection().regions) > 1):
            name = f"{name}_x{source.window.left}_y{source.window.top}"
        if source.window:
            patient = patient or pair.name
        sample = Sample(name, pair.split or "train", image, objects.instances, patient)
        with self._lock:
            self._budget -= image.nbytes + objects.instances.nbytes
            fits = self._budget >= 0
        if not fits:
            sample = sample.released(
                source.read_image, partial(source.read_instances, image.shape[:2], orientation)
            )
        rows = image[:: max(1, len(image) // 32)]
        return Reading(
            sample, objects.content, pair, source, int(rows.max()), bool((rows == rows[0, 0]).all())
        )

    def _check_annotation(self, source: Source) -> None:
        """A damaged image must not hide that its mask is damaged too."""
        if source.annotation and not source.is_vector:
            try:
                with blaming(source.annotation):
                    decode(source.annotation)
            except BadFile as error:
                self.problems.append(str(error))
