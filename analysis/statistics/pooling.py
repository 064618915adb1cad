"""Sharing what a few seeds say about variance among the strategies that vary alike.

Both functions take strategies × strategies: the variance over seeds of the gap between each two.
"""

from math import comb

import numpy as np
from scipy.special import fdtrc

from analysis.statistics.critical import ALPHA

_ROUNDING = 1e-24


def steady_strategies(variances: np.ndarray, seeds: int) -> np.ndarray:
    """A mask of the fewest strategies that are significantly steadier than the next most erratic, or of all.

    The search goes on past a step that is not significant, since erratic strategies mask each other.
    """
    count = len(variances)
    left = np.ones(count, bool)
    steady, squares = left.copy(), variances.sum() / count
    for size in range(count - 1, 1, -1):
        left[np.argmax(np.where(left, variances[left].sum(axis=0), -1))] = False
        rest = variances[left][:, left].sum() / size
        if rest < _ROUNDING:  # copies, or models that all predict nothing, are no guide to the others
            break
        p = fdtrc(seeds - 1, (seeds - 1) * (size - 1), (squares - rest) * (size - 1) / rest)
        if p * comb(count, size) < ALPHA:  # the steadiest of many subsets is steady by luck
            steady = left.copy()
        squares = rest
    return steady


def pool(variances: np.ndarray, steady: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean variance of a gap between steady strategies, and how much each strategy adds to that."""
    to_steady = variances[steady].sum(axis=0) / (steady.sum() - steady)
    pooled = float(to_steady[steady].mean())
    return pooled, np.maximum(to_steady - pooled, 0)
