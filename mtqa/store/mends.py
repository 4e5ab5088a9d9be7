"""This module reads people's mends, and finds which of them a run has applied.

In a run, the stage "compare" holds the questions as people mended them. The stage "written" holds the writer's own
version of each pair that was mended, and `StoredRun.as_written` reads the run with those in place.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from mtqa.schemas.mends import Mend, MendCounts, MendState, mended
from mtqa.schemas.questions import Comparison, Question
from mtqa.store.database import Connection, records
from mtqa.store.runs import WRITTEN, StoredRun


def mend_log(connection: Connection, pair_id: str | None = None) -> list[Mend]:
    """Return every mend and undo, oldest first, for one pair or for all."""
    return records(connection, Mend, "mend_log WHERE coalesce(pair_id = ?, true) ORDER BY made_at, entry_id", pair_id)


def latest_mends(connection: Connection, pair_id: str | None = None) -> dict[str, Mend]:
    """Return the latest entry on each question, which may be an undo, by the id that the question was written with."""
    return {mend.item_id: mend for mend in mend_log(connection, pair_id)}


def mend_states(run: StoredRun, pair_id: str | None = None) -> list[tuple[Mend, MendState]]:
    """Return the latest entry on each of a run's questions, and whether it is applied, waiting or lapsed in the run.

    An undo is listed only while it waits.
    """
    latest = latest_mends(run.connection, pair_id).values()
    pair_ids = {mend.pair_id for mend in latest}
    if not pair_ids:
        return []
    written, shown = (own.some("compare", Comparison, pair_ids) for own in (run.as_written, run))
    states = [(m, _state(m, written[m.pair_id], shown[m.pair_id])) for m in latest if m.pair_id in written]
    return [(mend, state) for mend, state in states if mend.action != "undo" or state == "waiting"]


def _state(mend: Mend, written: Comparison, shown: Comparison) -> MendState:
    if not (original := version_of(written, mend.item_id)):
        return "lapsed"
    return "applied" if mend.applied_to(original) == version_of(shown, mend.item_id) else "waiting"


def version_of(comparison: Comparison, item_id: str) -> Question | None:
    """Return the question that was written with this id, mended or not, or None if it is not among these."""
    return next((q for q in comparison.questions if (q.mended_from or q.item_id) == item_id), None)


def count_mends(run: StoredRun) -> MendCounts:
    """Count the changed and the dropped questions of a run, and the mends that wait or have lapsed."""
    states = Counter(state for _, state in mend_states(run))
    shown = run.some("compare", Comparison, run.makers(WRITTEN)).values()
    return MendCounts(
        changed=sum(bool(question.mended_from) for comparison in shown for question in comparison.questions),
        dropped=sum(len(comparison.dropped) for comparison in shown),
        waiting=states["waiting"],
        lapsed=states["lapsed"],
    )


def outdated_pairs(run: StoredRun) -> Iterator[tuple[str, Comparison, Comparison]]:
    """Yield each pair that a mend waits for, with its questions as the run has them and as they should be."""
    by_pair: dict[str, list[Mend]] = defaultdict(list)
    for mend in latest_mends(run.connection).values():
        by_pair[mend.pair_id].append(mend)
    shown = run.some("compare", Comparison, by_pair)
    for pair_id, written in run.as_written.some("compare", Comparison, by_pair).items():
        if (wanted := mended(written, by_pair[pair_id])) != shown[pair_id]:
            yield pair_id, shown[pair_id], wanted


def put_mended(run: StoredRun, questions: dict[str, str], reviews: dict[str, str]) -> None:
    """Put stored artifacts, given by pair id, in place of a run's questions and of the ears' findings on them.

    The writer's own questions move to the stage "written", and leave it again once no mend of them stands.
    """
    ids = {"written": WRITTEN, "pairs": list(questions)}
    of_pairs = "run_id = $run AND subject IN (SELECT unnest($pairs))"
    run.connection.begin()
    try:
        run.query(
            f"INSERT INTO run_artifacts SELECT * REPLACE ($written AS stage) FROM run_artifacts WHERE {of_pairs} AND "
            "stage = 'compare' AND subject NOT IN (SELECT subject FROM run_artifacts WHERE run_id = $run "
            "AND stage = $written)",
            **ids,
        )
        for stage, artifact_ids in (("compare", questions), ("review", reviews)):
            run.query(
                "UPDATE run_artifacts SET artifact_id = new_id "
                "FROM (SELECT unnest($pairs::VARCHAR[]) AS pair_id, unnest($ids::VARCHAR[]) AS new_id) "
                "WHERE run_id = $run AND stage = $stage AND subject = pair_id",
                stage=stage,
                pairs=list(artifact_ids),
                ids=list(artifact_ids.values()),
            )
        run.query(
            f"DELETE FROM run_artifacts WHERE {of_pairs} AND stage = $written AND artifact_id IN (SELECT unnest($ids))",
            **ids,
            ids=list(questions.values()),
        )
    except BaseException:
        run.connection.rollback()
        raise
    run.connection.commit()
