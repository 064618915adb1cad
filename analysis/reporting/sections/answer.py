"""The opening: which strategy for which imperfection, how sure, and how much of the loss it wins back."""

from dataclasses import dataclass

from analysis.metrics import Metric
from analysis.names import BASELINE, listed
from analysis.ranking.contest import Contest
from analysis.ranking.layout import cost_table
from analysis.ranking.ranking import League
from analysis.ranking.verdict import beaten_by_leader, collapse_notes, leader_pairs, verdict
from analysis.reporting.study import Section, Study
from search_spaces.errors import counted

_NOTABLE = 0.02  # of the baseline's score; a smaller loss or lead is not worth a sentence
_STEPS = {
    "remove": "{:.0%} of objects missed",
    "sigma": "outlines off by about {:g} pixels",
    "simplify": "one outline point in {:g} kept",
    "box": "boxes for outlines",
    "add": "{:.0%} false objects added",
}


@dataclass(frozen=True)
class Answer:
    corruption: str
    imperfection: str
    headline: str
    sureness: str
    settled: bool
    leader: str
    recovery: str
    won_back: float | None
    verdict: str
    warnings: list[str]


def imperfection(steps: dict[str, float] | None) -> str:
    if steps == {}:
        return "annotations as given"
    return ", ".join(
        _STEPS.get(step, f"{step} {{:g}}").format(value) for step, value in (steps or {}).items()
    )


def _unconfirmed_headline(contest: Contest) -> str:
    leader, baseline = contest.leader.strategy, contest.standing(BASELINE)
    if not baseline:
        return "No clear winner"
    pair = contest.pair(leader, BASELINE)
    if (
        pair
        and pair.outcome == "unresolved"
        and pair.ahead == leader
        and pair.gap > _NOTABLE * abs(baseline.mean)
    ):
        return f"{leader} leads, unconfirmed"
    return "Nothing clearly beats the baseline"


def _as_good_as_the_leader(contest: Contest) -> list[str]:
    """Those that nothing sound beats, and that beat the baseline if the leader does."""
    leader, sound = contest.leader.strategy, [s.strategy for s in contest.standings if not s.collapse]
    return [
        name
        for name in sound
        if contest.pair(name, leader)
        and not any(contest.beats(other, name) for other in (leader, *sound))
        and (contest.beats(name, BASELINE) or not contest.beats(leader, BASELINE))
    ]


def _headline(contest: Contest) -> tuple[str, bool]:
    """And whether a test supports it. A strategy is recommended only if it beats the baseline."""
    leader, beaten = contest.leader.strategy, beaten_by_leader(contest)
    if contest.leader.mostly_collapsed:
        return "Every strategy collapsed", False
    if not contest.pairs:
        return f"Nothing to test {leader} against", False
    to_beat = (
        leader_pairs(contest).keys() if leader == BASELINE else leader_pairs(contest).keys() & {BASELINE}
    )
    if not beaten or not to_beat <= set(beaten):
        return _unconfirmed_headline(contest), False
    best = [leader, *_as_good_as_the_leader(contest)]
    if contest.basis != "seeds and images":
        return f"{listed(best, 4)} ranked best", True
    return "Keep the baseline" if leader == BASELINE else f"Use {listed(best, 4, 'or')}", True


def _sureness(contest: Contest, supported: bool) -> str:
    if contest.basis != "seeds and images":
        return f"Provisional: {contest.basis}"
    evidence = f"{contest.seeds} seeds and {counted(len(contest.runs.images), 'image')}"
    return f"Holds over {evidence}" if supported else f"No verdict from {evidence}"


def _recovery(contest: Contest, clean: Contest | None, metric: Metric) -> tuple[str, float | None]:
    """In words, and the share of the baseline's loss that the leader wins back."""
    leader, damaged = contest.leader, contest.standing(BASELINE)
    scores = f"{leader.strategy} scores {metric.text(leader.mean)} {metric.label}"
    reference = clean.standing(BASELINE) if clean and clean is not contest else None
    if not damaged or not reference:
        beside = (
            f", and the baseline {metric.text(damaged.mean)}" if damaged and damaged is not leader else ""
        )
        return f"{scores}{beside}.", None
    loss = metric.sign * (reference.mean - damaged.mean)
    change = f"{metric.text(reference.mean)} to {metric.text(damaged.mean)}"
    if loss <= _NOTABLE * abs(reference.mean):
        return f"These annotations cost the baseline little or nothing ({metric.label} {change}).", None
    cost = f"These annotations take the baseline's {metric.label} from {change}."
    share = metric.sign * (leader.mean - damaged.mean) / loss
    if share <= 0 or leader.mostly_collapsed:
        return cost + " No strategy wins it back." * bool(contest.pairs), None
    wins = "wins" if contest.beats(leader.strategy, BASELINE) else "appears to win"
    amount = "all" if share >= 0.995 else f"{share:.0%}"
    gain = f"{leader.strategy} {wins} back {amount} of that loss, scoring {metric.text(leader.mean)}."
    return f"{cost} {gain}", min(share, 1)


def _answer(study: Study, league: League, contest: Contest) -> Answer:
    headline, supported = _headline(contest)
    return Answer(
        contest.setting.corruption,
        imperfection(study.steps(contest)),
        headline,
        _sureness(contest, supported),
        supported and contest.basis == "seeds and images",
        contest.leader.strategy,
        *_recovery(contest, study.clean(league), study.metric),
        verdict(contest) if contest.pairs else "",
        collapse_notes(contest),
    )


def answer(study: Study) -> Section:
    leagues = [
        (league.label, [_answer(study, league, contest) for contest in league.contests])
        for league in study.ranking.leagues
        if not league.alone
    ]
    costs = [cost_table(league, study.metric) for league in study.ranking.leagues if league.alone]
    introduction = "" if study.ranking.leagues else "No cell has scores yet."
    content = {"leagues": leagues, "costs": costs}
    return Section("answer", "The answer", introduction, template="answer.html", content=content)
