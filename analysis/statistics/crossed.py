"""Uncertainty when both the seeds and the test images are samples.

The model is that of multi-reader multi-case studies (Dorfman, Berbaum and Metz; Hillis), a seed taking the
place of a reader. Its critical values are Dunnett's C: those of the parts, weighted by their variance.
"""

from dataclasses import dataclass, replace

import numpy as np

from analysis.statistics.critical import AT_ALPHA, Posthoc, critical_values, level_of
from analysis.statistics.pooling import pool, steady_strategies

_SEED_COUNTS = (3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 50, 100)
MOST_SEEDS = _SEED_COUNTS[-1]
_Z_FOR_80_PERCENT = 0.8416
_ROUNDING = 1e-12
_SEEDS_TO_TRUST_THE_POOL = 5


@dataclass(frozen=True)
class Uncertainty:
    """The variance of a mean or of a gap between two, in parts that seeds shrink and one that images do."""

    from_seeds: float  # pooled over the steady strategies
    from_images: float
    seeds: int
    images: int
    groups: int = 2  # how many strategies are compared at once; 2 gives plain t intervals
    posthoc: Posthoc = "nemenyi"
    steady: int = 2  # how many were pooled
    excess: float = 0  # from seeds, beyond the pool's

    @property
    def error(self) -> float:
        return (self.from_seeds + self.excess + self.from_images) ** 0.5

    def _critical(self) -> np.ndarray:
        # With few seeds an erratic strategy can pass for a steady one, so the pool counts for less.
        trust = min(1, (self.seeds - 1) / (_SEEDS_TO_TRUST_THE_POOL - 1))
        parts = (
            (self.from_seeds, (self.seeds - 1) * (self.steady - 1) ** trust),
            (self.excess, self.seeds - 1),
            (self.from_images, self.images - 1),
        )
        weighted = (
            variance * critical_values(self.groups, max(1, freedom), self.posthoc)
            for variance, freedom in parts
        )
        return np.add.reduce(list(weighted)) / self.error**2

    def half_width(self) -> float:
        """Of the 95% interval."""
        if self.seeds == self.images == 1:
            return np.nan
        return self.error and self.error * float(self._critical()[AT_ALPHA])

    def p(self, gap: float) -> float:
        if abs(gap) < _ROUNDING:
            return 1.0
        return level_of(abs(gap) / self.error, self._critical()) if self.error else 0.0

    def more_seeds(self, gap: float) -> float:
        """How many more would show a true gap of this size four times in five; infinite past MOST_SEEDS."""
        for seeds in (count for count in _SEED_COUNTS if count > self.seeds):
            share = self.seeds / seeds
            then = replace(self, seeds=seeds, from_seeds=self.from_seeds * share, excess=self.excess * share)
            if abs(gap) > then.half_width() + _Z_FOR_80_PERCENT * then.error + _ROUNDING:
                return seeds - self.seeds
        return np.inf


def _mean_products(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Strategies × strategies: the seed, image and residual mean squares, each over the number of scores."""
    strategies, seeds, images = scores.shape
    centred = scores - scores.mean(axis=(1, 2), keepdims=True)
    by_seed, by_image = centred.mean(axis=2), centred.mean(axis=1)
    residual = (centred - by_seed[:, :, None] - by_image[:, None, :]).reshape(strategies, -1)

    def products(effects: np.ndarray, freedom: int) -> np.ndarray:
        # Not a matrix product: BLAS threads stall on a machine that is busy training.
        return np.einsum("an,bn->ab", effects, effects) / (max(1, freedom) * effects.shape[1])

    return (
        products(by_seed, seeds - 1),
        products(by_image, images - 1),
        products(residual, (seeds - 1) * (images - 1)),
    )


def _of_gaps(products: np.ndarray) -> np.ndarray:
    own = np.diag(products)
    return np.maximum(own[:, None] + own - 2 * products, 0)


def of_mean(scores: np.ndarray) -> Uncertainty:
    """`scores` is seeds × images."""
    seeds, images, residual = (products.item() for products in _mean_products(scores[None]))
    return Uncertainty(seeds, max(images - residual, 0), *scores.shape)


class Gaps:
    """The uncertainty of the gap between any two strategies, from strategies × seeds × images."""

    def __init__(self, scores: np.ndarray, posthoc: Posthoc) -> None:
        strategies, seeds, images = scores.shape
        by_seed, by_image, residual = _mean_products(scores)
        over_seeds = _of_gaps(by_seed)
        steady = steady_strategies(over_seeds, seeds)
        self._pooled, self._excess = pool(over_seeds, steady)
        self._from_images = np.maximum(_of_gaps(by_image) - _of_gaps(residual), 0)
        self._design = (seeds, images, strategies, posthoc, int(steady.sum()))

    def between(self, a: int, b: int) -> Uncertainty:
        excess = float(self._excess[a] + self._excess[b])
        return Uncertainty(self._pooled, float(self._from_images[a, b]), *self._design, excess)
