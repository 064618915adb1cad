"""Ranking the strategies of a sweep or of any table of scores."""

import math
from collections import defaultdict
from typing import cast, get_args

import pandas as pd

from analysis.metrics import Metric, choose_metric
from analysis.names import in_order, listed
from analysis.ranking.contest import Rules, hold_contest
from analysis.ranking.ranking import League, Ranking, leagues_of
from analysis.ranking.runs import runs_by_setting
from analysis.sources.frame import numbers
from analysis.sources.load import Source, load_results
from analysis.statistics.critical import Posthoc
from search_spaces.errors import InputError, counted, unknown_name


def _value_notes(scores: pd.Series, strategies: pd.Series, metric: Metric) -> list[str]:
    notes = []
    if (blank := scores.isna()).any():
        whose = listed(in_order(strategies[blank].unique()))
        notes.append(f"The {metric.label} is missing in {counted(int(blank.sum()), 'row')}, of {whose}.")
    if outside := int(((scores < metric.lowest) | (scores > metric.highest)).sum()):
        notes.append(
            f"The {metric.label} is outside {metric.lowest:g} to {metric.highest:g} in "
            f"{counted(outside, 'row')}, and was ranked as it stands."
        )
    return notes


def _league_notes(leagues: list[League]) -> list[str]:
    """Each note once, with the places where it applies."""
    places = defaultdict(list)
    for league in leagues:
        for contest in league.contests:
            absent = in_order(set(league.scores) - set(contest.runs.rows))
            lacking = [f"No scores of {listed(absent)}, and so no points."] if absent else []
            for note in [*contest.notes, *lacking]:
                places[note].append(league.title(contest))
    return [f"{listed(titles)}: {note}" if any(titles) else note for note, titles in places.items()]


def rank(
    source: Source,
    metric: str | None = None,
    posthoc: str = "nemenyi",
    margin: float = 0,
    ignore_seeds: bool = False,
    lower_is_better: bool | None = None,
) -> Ranking:
    """Compare the strategies under each dataset, network and corruption.

    `source` is a sweep folder, a CSV, a data frame or `Results`. `metric` is dsc unless the table has only
    another. Strategies whose means differ by less than `margin` tie. With several seeds the verdict allows
    for seeds and images; `ignore_seeds` gives the thesis's tests on seed means instead. `lower_is_better`
    overrides the direction that the metric's name suggests.
    """
    if posthoc not in get_args(Posthoc):
        raise InputError(unknown_name("post-hoc test", posthoc, get_args(Posthoc)))
    if not 0 <= margin < math.inf:
        raise InputError(f"the margin must be 0 or more, not {margin}")
    results = load_results(source)
    table = results.scores
    rules = Rules(choose_metric(metric, table, lower_is_better), cast(Posthoc, posthoc), margin, ignore_seeds)
    scores = numbers(table[rules.metric.name])
    scored = scores.notna()
    if len(table) and not scored.any():
        raise InputError(f"the {rules.metric.name} column of {results.name} is empty")
    settings = runs_by_setting(table[scored], scores[scored])
    leagues = leagues_of([hold_contest(setting, runs, rules) for setting, runs in settings])
    notes = [*results.notes, *_value_notes(scores, table["strategy"], rules.metric), *_league_notes(leagues)]
    return Ranking(results.name, rules, leagues, notes)
