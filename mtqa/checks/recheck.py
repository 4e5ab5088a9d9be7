"""This module checks only those pairs of a run whose questions differ from an earlier run's, as after a mend."""

from mtqa.checks.run import CHECKER, INPUTS, Checks, checks_key, record_checks
from mtqa.engine.run import Run
from mtqa.schemas.questions import Pair
from mtqa.store import runs
from mtqa.store.runs import StoredRun

PAIR_INPUTS = ("compare", "review")  # the stages that a mend changes


def record_changed_checks(run: Run, earlier: StoredRun) -> None:
    """Store the results that `record_checks` would, copying from `earlier` those whose input is the same."""
    stored, others = run.stored, [stage for stage in INPUTS if stage not in PAIR_INPUTS]
    if not Checks(earlier).are_stored or stored.fingerprint(*others) != earlier.fingerprint(*others):
        return record_checks(run)
    key, changed = checks_key(stored), runs.differing_subjects(stored, earlier, PAIR_INPUTS)
    tracks = {i for pair in stored.some("pair", Pair, changed).values() for i in pair.track_ids}
    stage = run.silent_stage("check", len(changed))
    for pair_id, _, check in Checks(stored.within(changed | tracks)).pairs():
        stage.succeed(pair_id, check, CHECKER, key)
    runs.copy_output(stored, earlier, ("caption_check", "check"), key, but=changed)
    return run.writer.flush()
