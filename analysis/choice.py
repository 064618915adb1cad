"""Which of a sweep's models to use on new images."""

from dataclasses import dataclass
from statistics import fmean

from analysis.names import listed
from analysis.ranking.contest import Contest
from analysis.ranking.rank import rank
from analysis.ranking.ranking import Ranking
from analysis.ranking.trivial import collapses
from analysis.results import CellResult, Results
from search_spaces.errors import InputError, counted, unknown_name
from search_spaces.store.records import CellRecord


@dataclass(frozen=True)
class CellFilter:
    """Narrows the choice to the cells that have these labels."""

    network: str | None = None
    corruption: str | None = None
    strategy: str | None = None
    seed: int | None = None


@dataclass(frozen=True)
class ChosenModel:
    cell: CellRecord
    reasons: list[str]  # sentences: why this one, and what to expect of it
    collapsed: bool


def best_model(
    results: Results, within: CellFilter | None = None, ranking: Ranking | None = None
) -> ChosenModel:
    """The least corrupted labels, the strategy and network that lead under them, and their first seed.

    Corruptions are an experiment, and a model that lost labels on purpose can lead only by luck. Seeds
    differ by luck too, so scores do not choose among them. `ranking` defaults to that of DSC.
    """
    candidates = _matching(results, within or CellFilter())
    corruption = min(candidates, key=_damage).cell.corruption
    cells = [result.cell for result in candidates if result.cell.corruption == corruption]
    ranking = ranking or rank(results)
    metric = ranking.rules.metric
    contests = {c.setting.network: c for c in ranking.contests if c.setting.corruption == corruption}

    def merit(cell: CellRecord) -> tuple[bool, bool, float]:
        contest = contests[cell.network]
        standing = contest.standing(cell.strategy)
        assert standing
        sound = not standing.mostly_collapsed and not _collapse(contest, cell)
        return sound, standing is contest.leader, metric.sign * standing.mean

    cell = max(sorted(cells, key=lambda cell: cell.seed), key=merit)
    standing, collapse = (
        contests[cell.network].standing(cell.strategy),
        _collapse(contests[cell.network], cell),
    )
    assert standing
    reasons = [
        f"{cell.strategy} scores a mean test {metric.label} of {metric.text(standing.mean)} "
        f"over {counted(standing.seeds, 'seed')}."
    ]
    if (rivals := len({(other.network, other.strategy) for other in cells})) > 1:
        reasons.append(f"It was picked from {rivals} by those scores, so expect a little less on new images.")
    if cell.corruption_settings:
        reasons.append(
            f"Its training labels were corrupted on purpose ({corruption}); `original` leaves them whole."
        )
    elif any(result.cell.corruption_settings for result in candidates):
        reasons.append("Models of labels that were corrupted on purpose were passed over.")
    if collapse:
        reasons.append(f"This model collapsed: {collapse}.")
    if waiting := sum(result.status in ("pending", "running") for result in results.cells):
        reasons.append(f"The choice may change: the sweep has {counted(waiting, 'cell')} still to run.")
    return ChosenModel(cell, reasons, bool(collapse))


def _matching(results: Results, within: CellFilter) -> list[CellResult]:
    cells = results.cells
    for axis, wanted in vars(within).items():
        if wanted is not None:
            labels = dict.fromkeys(str(getattr(result.cell, axis)) for result in cells)
            cells = [result for result in cells if getattr(result.cell, axis) == wanted]
            if not cells:
                raise InputError(f"{results.name}: {unknown_name(axis, wanted, labels)}")
    if not (scored := [result for result in cells if result.scores]):
        states = listed(sorted({result.status for result in cells}))
        raise InputError(
            f"{results.name} has no scored model to choose" + f": the cells are {states}" * bool(cells),
            advice="Finish the sweep, or give the path of a weights.safetensors file.",
        )
    return scored


def _damage(result: CellResult) -> tuple[bool, float]:
    return bool(result.cell.corruption_settings), -fmean(result.damage.dsc) if result.damage else 0


def _collapse(contest: Contest, cell: CellRecord) -> str:
    return collapses(contest.runs)[contest.runs.rows[cell.strategy][str(cell.seed)]]
