"""This module applies people's mends: within a run, or to the current dataset as a new run that calls no model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from mtqa.checks.policy import decisions
from mtqa.checks.record import record_checks
from mtqa.checks.report import blind_key
from mtqa.engine.budget import Budget
from mtqa.engine.progress import Progress
from mtqa.engine.run import Run
from mtqa.schemas.checks import PairReview
from mtqa.schemas.mends import MendCounts
from mtqa.schemas.questions import Comparison
from mtqa.session.workspace import running
from mtqa.store import mends, runs
from mtqa.store.database import Connection
from mtqa.store.runs import StoredRun


def apply_mends(run: Run) -> None:
    """Put the questions as people have mended them in place of a run's own. Doing so again changes nothing.

    What an ear found when it listened to a question is left out once that question's wording or answer is another.
    """
    run.writer.flush()
    if not (outdated := list(mends.outdated_pairs(run.stored))):
        return
    reviews = run.stored.some("review", PairReview, [pair_id for pair_id, *_ in outdated])
    questions, remaining = {}, {}
    for pair_id, shown, wanted in outdated:
        questions[pair_id] = run.keep(wanted)
        if review := reviews.get(pair_id):
            same = {kind for kind, *_ in _asked(shown) & _asked(wanted)}
            findings = {kind: found for kind, found in review.findings.items() if kind in same}
            remaining[pair_id] = run.keep(review.model_copy(update={"findings": findings}))
    run.writer.flush()
    mends.put_mended(run.stored, questions, remaining)


def _asked(comparison: Comparison) -> set[tuple[str, ...]]:
    return {(q.type, q.question, q.answer, *(q.options or ())) for q in comparison.questions}


def with_mends(source: StoredRun) -> StoredRun:
    """Return the dataset's run if no mend waits for it, and otherwise a new, finished run that has applied them all.

    The store must be open for writing. The dataset's folder is not written.
    """
    if not any(mends.outdated_pairs(source)):
        return source
    settings = source.settings.model_copy(update={"batch": False, "budget": None})
    stored = runs.start_refilter(source, settings, source.profile, is_mend=True)
    with rerunning(stored) as run:
        decide_again(run)
        # Like an override, a mend does not discard what an LLM scored without audio, which was paid for.
        runs.copy_latest(stored, "blind_test", blind_key(source), blind_key(stored))
        runs.end_run(stored, "finished")
    return replace(stored, state="finished")


def warn_of_unapplied_mends(connection: Connection) -> None:
    """Print a warning if mends of the current dataset's questions wait or have lapsed."""
    if run := runs.current_run(connection):
        counts = mends.count_mends(run)
        unapplied = MendCounts(waiting=counts.waiting, lapsed=counts.lapsed)
        Progress(quiet=False).warn_once(unapplied.lines())


@contextmanager
def rerunning(stored: StoredRun) -> Iterator[Run]:
    """Give the `with` block a silent Run that may spend nothing, for a refilter or a mend."""
    with running(stored, Progress(quiet=True), Budget(None, [])) as run:
        yield run


def decide_again(run: Run) -> None:
    """Apply the mends, check what has changed, and decide each pair, in a run from `start_refilter`."""
    apply_mends(run)
    record_checks(run)
    pairs = run.stored.pairs()
    stage = run.silent_stage("filter", len(pairs))
    for pair_id, decision in decisions(run.stored, pairs).items():
        stage.succeed(pair_id, decision, run.stored.profile.policy)
    run.writer.flush()
