"""Storing a run's checks. They are made under every policy, so that `paper` records what `verified` rejects."""

from mtqa.engine.keys import digest
from mtqa.engine.run import Run
from mtqa.schemas.summary import TITLES
from mtqa.store import runs
from mtqa.tasks.checks.pairs import CHECKER, INPUTS, Checks


def record_checks(run: Run) -> None:
    """Cached as a whole: a key for each pair would cost as much as its checks."""
    key = digest([CHECKER, run.stored.fingerprint(*INPUTS)])
    if runs.take_over(run.stored, ("caption_check", "check"), key):
        return
    checks = Checks(run.stored)
    with run.stage("check", TITLES["check"], len(run.stored.subjects_with("compare", "questions"))) as stage:
        for pair_id, _, check in checks.pairs():
            stage.succeed(pair_id, check, CHECKER, key)
        of_captions = run.silent_stage("caption_check", 0)
        for track_id, found in checks.captions():
            of_captions.succeed(track_id, found, CHECKER, key)
