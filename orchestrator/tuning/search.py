"""One Optuna study: its trials, the jobs that each needs, and what their scores mean for it."""

from dataclasses import dataclass, field, replace
from statistics import fmean, stdev

import optuna
from optuna.trial import FrozenTrial, TrialState

from orchestrator.planning.graph import StageGraph
from orchestrator.tuning.proposals import propose
from orchestrator.tuning.pruning import CHECKS, REPORTS_PER_SEED, HopelessPruner
from orchestrator.tuning.space import Point, Space
from orchestrator.tuning.storage import resume_study
from search_spaces.choices import describe_options
from search_spaces.keys import key_of
from search_spaces.store.records import ScoresRecord, StudyRecord, TrialRecord
from trainables.trials.job import DataKeys, Job, Scoring

STATES = {
    TrialState.COMPLETE: "complete",
    TrialState.PRUNED: "pruned",
    TrialState.FAIL: "failed",
    TrialState.RUNNING: "running",
}


@dataclass(eq=False)
class Attempt:
    """A trial under way. Its seeds train one after another, so that a hopeless one stops after the first."""

    trial: optuna.Trial
    parents: list[Job]
    jobs: list[Job]  # one for each seed
    scores: list[list[float]] = field(default_factory=list)  # for each finished seed, by image

    @property
    def job(self) -> Job:
        return self.jobs[len(self.scores)]


class Search:
    def __init__(
        self, space: Space, dataset: str, data: DataKeys, storage: optuna.storages.BaseStorage
    ) -> None:
        self.space, self.tuning, self._dataset, self._data = space, space.tuning, dataset, data
        untuned = space.candidate({})
        identity = key_of(
            [untuned.setting(data, seed).key(untuned.strategy.stage) for seed in space.spec.seeds],
            data.validation,
            self._scoring,
            self.tuning.model_dump(include={"space", "metric"}),
        )
        name = f"{space.network_label} / {space.corruption_label} / {identity[:8]}"
        self.study = resume_study(storage, name, HopelessPruner())
        self.unstarted = max(0, self.tuning.trials - len(self.study.get_trials(deepcopy=False)))

    @property
    def _scoring(self) -> Scoring:
        evaluation = replace(self.space.spec.evaluation, objects=False)
        return Scoring("validation", evaluation, corrupted=self.tuning.validation_labels == "corrupted")

    def unfinished(self) -> list[Attempt]:
        """The trials that an earlier command left running or failed. They keep their numbers."""
        running = self.study.get_trials(states=[TrialState.RUNNING])
        return [self._attempt(optuna.Trial(self.study, trial._trial_id)) for trial in running]

    def ask(self) -> Attempt | None:
        point = propose(self.study, self.space.distributions, self.space.starts()) if self.unstarted else None
        if point is None:
            self.unstarted = 0
            return None
        self.unstarted -= 1
        self.study.enqueue_trial(dict(point))
        return self._attempt(self.study.ask(self.space.distributions))

    def checked(self, attempt: Attempt, step: int, value: float) -> bool:
        """Take an intermediate score, and say whether the trial goes on."""
        report = len(attempt.scores) * REPORTS_PER_SEED + attempt.job.checks.index(step)
        return self._goes_on(attempt, report, fmean([*map(fmean, attempt.scores), value]))

    def scored(self, attempt: Attempt, scores: ScoresRecord) -> bool:
        """Take one seed's final scores, and say whether another seed follows."""
        attempt.scores.append(scores.metrics[self.tuning.metric])
        values = [fmean(images) for images in attempt.scores]
        attempt.trial.set_user_attr("seed_values", values)
        goes_on = self._goes_on(attempt, len(values) * REPORTS_PER_SEED - 1, fmean(values))
        if len(values) < len(attempt.jobs):
            return goes_on
        by_image = [fmean(seeds) for seeds in zip(*attempt.scores, strict=True)]
        if len(by_image) > 1:
            attempt.trial.set_user_attr("image_error", stdev(by_image) / len(by_image) ** 0.5)
        self.study.tell(attempt.trial, fmean(values))
        return False

    def failed(self, attempt: Attempt, cause: str) -> None:
        attempt.trial.set_user_attr("cause", cause)
        self.study.tell(attempt.trial, state=TrialState.FAIL)

    def jobs_of(self, point: Point) -> tuple[list[Job], list[Job]]:
        """The parents that a point needs, and its own job for each seed."""
        space, candidate = self.space, self.space.candidate(point)
        graph = StageGraph(candidate.spec, self._dataset, self._data)
        name = f"{candidate.strategy.name} {describe_options(dict(point))}"
        own = []
        for seed in space.spec.seeds:
            setting = candidate.setting(self._data, seed)
            job = graph.add_stage(
                candidate.strategy.stage, setting, space.network_label, space.corruption_label, name
            )
            checks = sorted({max(1, round(share * job.steps)) for share in CHECKS} - {job.steps})
            own.append(replace(graph.jobs.pop(job.key), scoring=self._scoring, checks=tuple(checks)))
        return list(graph.jobs.values()), own

    def record(self, validation_images: int) -> StudyRecord:
        return StudyRecord(
            name=self.study.study_name,
            dataset=self._dataset,
            network=self.space.network_label,
            corruption=self.space.corruption_label,
            strategy=self.space.strategy.name,
            metric=self.tuning.metric,
            log_scaled=[name for name, span in self.tuning.space.items() if span.log],
            seeds=self.space.spec.seeds,
            validation_images=validation_images,
            trials=[_trial_record(trial) for trial in self.study.get_trials(deepcopy=False)],
        )

    def _attempt(self, trial: optuna.Trial) -> Attempt:
        attempt = Attempt(trial, *self.jobs_of(trial.params))
        trial.set_user_attr("stages", [job.key for job in attempt.jobs])
        return attempt

    def _goes_on(self, attempt: Attempt, report: int, value: float) -> bool:
        trial = attempt.trial
        if report in self.study.get_trials(deepcopy=False)[trial.number].intermediate_values:
            return True  # reported, and spared, before an interruption
        trial.report(value, report)
        spared = trial.number < len(self.space.starts()) or len(attempt.scores) == len(attempt.jobs)
        if self.tuning.prune and not spared and trial.should_prune():
            self.study.tell(trial, state=TrialState.PRUNED)
            return False
        return True


def _trial_record(trial: FrozenTrial) -> TrialRecord:
    notes = {"seed_values": [], "image_error": None, "stages": [], **trial.user_attrs}
    return TrialRecord.model_validate(
        {"number": trial.number, "params": trial.params, "state": STATES[trial.state], "value": trial.value}
        | notes
    )
