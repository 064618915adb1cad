"""Handing a foreman's jobs to Ray Tune, and Tune's events back to the foreman."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ray import tune
from ray.tune.experiment import Trial
from ray.tune.search import Searcher

from orchestrator.scheduling.bookkeeping import ForgetfulScheduler, NoTrialLog
from orchestrator.scheduling.environment import environment
from orchestrator.scheduling.foreman import Foreman
from orchestrator.terminal import say
from search_spaces.store.records import FailureRecord
from trainables.plugins import installed_plugins
from trainables.trial import Orders, StageTrial
from trainables.trials.data import TrialData
from trainables.trials.job import Job
from trainables.trials.reports import Trouble

TUNE_SETTINGS = {
    # The store is the record: Tune's own logs and snapshots would only be thrown away.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    "RAY_AIR_NEW_OUTPUT": "0",  # the newer reporter prints to standard output even at verbose=0
    "TUNE_MAX_PENDING_TRIALS_PG": "1000000",  # an autoscaler must see the whole demand at once
    # A retry is a new trial. Tune's own cannot change a share, and hangs if a cached actor was dead.
    "RAY_TRAIN_COUNT_PREEMPTION_AS_FAILURE": "1",
}


class _Events(tune.Callback, tune.Stopper):
    def __init__(self, foreman: Foreman, each_step: Callable[[], None]) -> None:
        self._foreman, self._each_step = foreman, each_step
        self._jobs: dict[str, Job] = {}
        self.error: Exception | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its searcher and callbacks for `Tuner.restore`, which is never used here."""
        return {}

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Tune would blame the trial for an error of ours, or bury it. It ends the sweep instead."""
        try:
            yield
        except Exception as error:
            self.error = self.error or error

    def suggest(self, trial_id: str) -> Any:
        with self._guarded():
            if not self.error and (started := self._foreman.start()):
                job = self._jobs[trial_id] = started[0]
                # Plug-ins first: they install as they are unpickled, and the job may name their classes.
                return {"plugins": installed_plugins(), "job": job, **asdict(started[1])}
        return Searcher.FINISHED if self.error or self._foreman.agenda.finished else None

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        with self._guarded():
            self._foreman.began(self._jobs[trial.trial_id])

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        """Every report comes through here, and True stops its trial."""
        with self._guarded():
            return not self._foreman.reported(self._jobs[trial_id], result["report"])
        return False

    def stop_all(self) -> bool:
        return self.error is not None

    def on_trial_complete(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        with self._guarded():
            self._foreman.ended(self._jobs.pop(trial.trial_id), trial.last_result["report"])

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        with self._guarded():
            details = Path(trial.error_file).read_text().strip() if trial.error_file else ""
            trouble, cause = _loss(details)
            failure = FailureRecord(cause=cause, traceback=details)
            self._foreman.failed(self._jobs.pop(trial.trial_id), trouble, failure)

    def on_step_end(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        with self._guarded():
            self._each_step()


def _loss(details: str) -> tuple[Trouble, str]:
    if "OutOfMemoryError" in details or "running low on memory" in details:
        return Trouble.MEMORY, "its node ran out of memory"
    if "creation task" in details:
        return Trouble.ERROR, f"its worker could not start: {details.splitlines()[-1]}"
    return Trouble.LOST, "its worker died: it was killed, ran out of memory or lost its node"


class _Searcher(Searcher):
    def __init__(self, events: _Events) -> None:
        super().__init__()
        self._events = events

    def suggest(self, trial_id: str) -> Any:
        return self._events.suggest(trial_id)

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        """_Events hears of it with the trial at hand."""


def run_trials(foreman: Foreman, data: TrialData, orders: Orders, each_step: Callable[[], None]) -> None:
    """Return when every job has ended, or raise KeyboardInterrupt."""
    events = _Events(foreman, each_step)
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    with (
        tempfile.TemporaryDirectory(prefix="snowsweep-tune-") as scratch,
        environment(TUNE_SETTINGS),
        patch("ray.air._internal.usage.tag_callbacks"),  # imports W&B, for usage statistics that are off
    ):
        tune.Tuner(
            # The data goes into Ray's object store, from which it crosses to each node once.
            tune.with_parameters(StageTrial, data=data, orders=orders),
            tune_config=tune.TuneConfig(
                search_alg=_Searcher(events),
                scheduler=ForgetfulScheduler(),
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="snowsweep",
                storage_path=scratch,
                verbose=0,
                stop=events,
                callbacks=[events, NoTrialLog()],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
    if events.error:
        raise events.error
    if not foreman.agenda.finished:  # Tune swallows Ctrl-C
        say("Interrupted. Every finished stage is kept, and the same command goes on from here.")
        raise KeyboardInterrupt
