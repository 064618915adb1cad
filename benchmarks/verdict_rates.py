"""How often a ranking names a false winner, and how often it finds a true one, in seeded simulations."""

import sys
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from analysis.statistics.critical import ALPHA
from analysis.statistics.crossed import Gaps
from analysis.statistics.friedman import Friedman


class World(NamedTuple):
    """Standard deviations of the effects that differ between strategies."""

    seed: float
    image: float
    residual: float
    images: int = 80
    erratic: tuple[float, ...] = ()  # the first strategies' seed effects are this many times the others'


WORLDS = {
    "like GlaS": World(0.007, 0.02, 0.03),
    "no strategy × image effect": World(0.007, 0, 0.03),
    "large effects": World(0.02, 0.05, 0.05),
    "16 test images": World(0.02, 0.02, 0.03, images=16),
    "one erratic, 3×": World(0.007, 0.02, 0.03, erratic=(3,)),
    "one erratic, 7×": World(0.007, 0.02, 0.03, erratic=(7,)),
    "one erratic, 20×": World(0.007, 0.02, 0.03, erratic=(20,)),
    "two erratic, 7×": World(0.007, 0.02, 0.03, erratic=(7, 7)),
    "two erratic, 20×": World(0.007, 0.02, 0.03, erratic=(20, 20)),
    "three erratic, 20×, 7× and 3×": World(0.007, 0.02, 0.03, erratic=(20, 7, 3)),
}


class Rates(NamedTuple):
    default: float
    thesis: float


def simulate(random: np.random.Generator, world: World, strategies: int, seeds: int) -> np.ndarray:
    """Strategies × seeds × images, of equal strategies. Effects that they all share are drawn too."""

    def effect(deviation: float, *shape: int) -> np.ndarray:
        return random.normal(0, deviation, shape)

    by_seed = effect(world.seed, strategies, seeds, 1)
    for own, factor in zip(by_seed, world.erratic, strict=False):
        own *= factor
    scores = 0.7 + effect(0.01, seeds, 1) + effect(0.09, world.images) + effect(0.01, seeds, world.images)
    scores = scores + by_seed + effect(world.image, strategies, 1, world.images)
    return scores + effect(world.residual, *scores.shape)


def winner_rates(world: World, strategies: int, seeds: int, trials: int, gap: float = 0) -> Rates:
    """How often any pair is decided; or with the last `gap` seed s.d. ahead, it and the one before."""
    random, named = np.random.default_rng([strategies, seeds]), np.zeros(2)
    pairs = list(combinations(range(strategies), 2))[-1 if gap else 0 :]
    for _ in range(trials):
        scores = simulate(random, world, strategies, seeds)
        scores[-1] += gap * world.seed
        means, gaps = scores.mean(axis=(1, 2)), Gaps(scores, "nemenyi")
        rank_p = Friedman.of(scores.mean(axis=1)).pairwise_p("bonferroni")
        tested = [(a, b) for a, b in pairs if not gap or means[b] > means[a]]
        named += (
            any(abs(means[a] - means[b]) > gaps.between(a, b).half_width() for a, b in tested),
            any(rank_p[pair] < ALPHA for pair in tested),
        )
    return Rates(*named / trials)


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(trials: int) -> None:
    def rates(world: World, designs: Iterable[tuple[int, int, int]]) -> Iterable[str]:
        for strategies, seeds, gap in designs:
            if strategies < len(world.erratic) + (2 if gap else 1):
                yield ""
            else:
                yield "{:.1%} / {:.1%}".format(*winner_rates(world, strategies, seeds, trials, gap))

    counts = (2, 3, 4, 5, 7)
    print(f"False winners, default / thesis, in {trials:,} experiments each")
    _row("world", "seeds", *(f"{count} strategies" for count in counts))
    for name, world in WORLDS.items():
        for seeds in (2, 3, 4, 5, 10) if name == "like GlaS" else (3, 5):
            _row(name, seeds, *rates(world, ((count, seeds, 0) for count in counts)))
    designs = ((2, 5, 4), (2, 3, 4), (7, 5, 4), (7, 3, 4), (7, 3, 8), (3, 3, 8))
    print("\nA true gap between two steady strategies found, default / thesis")
    _row("world", *("{} strategies, {} seeds, {} s.d.".format(*design) for design in designs))
    for name, world in WORLDS.items():
        _row(name, *rates(world, designs))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
