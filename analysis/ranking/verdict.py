"""A ranking in plain words."""

import math

from analysis.metrics import Metric
from analysis.names import listed
from analysis.ranking.contest import Contest, Pair
from analysis.ranking.ranking import Ranking
from analysis.statistics.crossed import MOST_SEEDS
from search_spaces.errors import counted

_TESTS = {"nemenyi": "Nemenyi's test", "bonferroni": "Bonferroni-corrected z-tests"}
_ADJUSTMENTS = {"nemenyi": "the studentized range", "bonferroni": "Bonferroni's correction"}


def p_text(p: float) -> str:
    """Rounded down near 0.05, so that a significant p never reads 0.050."""
    return "<0.001" if p < 0.001 else f"{min(p, 0.049) if p < 0.05 else p:.3f}"


def p_clause(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p_text(p)}"


def leader_pairs(contest: Contest) -> dict[str, Pair]:
    """The leader's tested pairs, by rival."""
    leader = contest.leader.strategy
    pairs = {s.strategy: contest.pair(leader, s.strategy) for s in contest.standings}
    return {rival: pair for rival, pair in pairs.items() if pair}


def beaten_by_leader(contest: Contest) -> list[str]:
    leader = contest.leader.strategy
    return [s.strategy for s in contest.standings if contest.beats(leader, s.strategy)]


def _what_would_settle(unresolved: dict[str, Pair]) -> str:
    needs = sorted((pair.more_seeds, rival) for rival, pair in unresolved.items())
    if not needs or math.isnan(needs[0][0]):
        return ""
    if math.isinf(needs[0][0]):
        return f" Even {MOST_SEEDS} seeds would be unlikely to settle it on these test images."
    (fewest, nearest), *others = ((int(seeds), rival) for seeds, rival in needs[:3] if seeds < math.inf)
    seeds = counted(fewest, "more seed")
    if len(needs) == 1:
        return f" If the gap is real, about {seeds} would settle it."
    which = listed([nearest, *(f"{more} for {rival}" for more, rival in others)])
    return f" If the gaps are real, about {seeds} would settle it for {which}."


def verdict(contest: Contest) -> str:
    """Who leads, and how surely."""
    leader, pairs, beaten = contest.leader.strategy, leader_pairs(contest), beaten_by_leader(contest)
    if not pairs:
        return f"There is nothing to test {leader} against."
    unresolved = {rival: pair for rival, pair in pairs.items() if pair.outcome == "unresolved"}
    tied = [rival for rival, pair in pairs.items() if pair.outcome == "within margin"]
    clauses = []
    if beaten:
        whom = "every other strategy" if len(beaten) == len(contest.standings) - 1 > 1 else listed(beaten)
        worst = p_clause(max(pairs[rival].p for rival in beaten))
        clauses.append(f"beats {whom} ({worst.replace('=', '≤') if len(beaten) > 1 else worst})")
    if tied:
        clauses.append(f"is within the margin of {listed(tied)}")
    if unresolved:
        clauses.append(f"cannot be told from {listed(unresolved)}")
    if above := [rival for rival in pairs if contest.beats(rival, leader)]:
        clauses.append(f"scores below {listed(above)}")
    opening = "" if beaten else "No clear winner: "
    return f"{opening}{leader} {', and '.join(clauses)}.{_what_would_settle(unresolved)}"


def collapse_notes(contest: Contest) -> list[str]:
    return [
        f"{s.strategy} collapsed{f' in {s.collapsed_seeds} of {s.seeds} seeds' if s.seeds > 1 else ''}: "
        f"{s.collapse}."
        for s in contest.standings
        if s.collapse
    ]


def trivial_note(contest: Contest, metric: Metric) -> str:
    names = ("all foreground", "all background")
    known = [
        f"{n} {metric.text(v)}" for n, v in zip(names, contest.trivial, strict=True) if not math.isnan(v)
    ]
    return f"Trivial {metric.label}: {', '.join(known)}." if known else ""


def method_notes(ranking: Ranking) -> list[str]:
    """What the verdicts rest on, and so what they can be trusted for."""
    rules, bases = ranking.rules, {c.basis for c in ranking.contests if c.pairs}
    thesis = f"Friedman's test, then {_TESTS[rules.posthoc]}"
    notes = []
    if "seeds and images" in bases:
        notes.append(
            "Verdicts allow for both seeds and test images, and p is adjusted for all pairs by "
            f"{_ADJUSTMENTS[rules.posthoc]}. Mean ranks and Friedman's p describe the images alone."
        )
    if "one seed" in bases:
        notes.append(
            f"With one seed, the tests ({thesis}) compare these trained models, not the strategies: "
            "training again could reverse a verdict. Run 3 seeds or more to compare strategies."
        )
    if "seed means" in bases:
        notes.append(
            f"Seeds were averaged, and the tests ({thesis}) ignore how they vary. They compare these "
            "trained models, not the strategies, and often name false winners."
        )
    if rules.margin:
        notes.append(f"Means closer than the margin of {rules.margin:.3g} tie, whatever their p.")
    if rules.metric.name == "dsc" and any(math.isnan(c.trivial.all_foreground) for c in ranking.contests):
        notes.append(
            "The all-foreground and all-background DSC need a column called foreground: "
            "each image's share of foreground pixels."
        )
    return notes
