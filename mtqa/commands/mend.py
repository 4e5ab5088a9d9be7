"""This module runs `mtqa mend`, which changes or drops one question and decides its pair again. It calls no model."""

from collections.abc import Iterator
from contextlib import ExitStack

from mtqa.audit.diff import diff
from mtqa.audit.mending import Target, entry_for, find_question
from mtqa.checks.questions import names
from mtqa.errors import BusyError, InputError, StoppedError
from mtqa.export.dataset import Dataset
from mtqa.schemas.checks import PairCheck
from mtqa.schemas.explanation import Mended
from mtqa.schemas.mends import Mend, MendRequest
from mtqa.schemas.questions import Comparison, Pair, Question
from mtqa.schemas.tracks import Track
from mtqa.session.mending import with_mends
from mtqa.store import access, counts, inbox, mends, reviews, runs
from mtqa.store.database import Connection, fit_memory
from mtqa.store.runs import StoredRun
from mtqa.store.workspace import Workspace


def mend(
    workspace: Workspace, name: str, request: MendRequest, kind: str | None = None, exports: bool = True
) -> Mended:
    """Save a person's mend of one question, apply it to the dataset, and return what the checks and the filter say.

    `name` is a question's id, or a pair's id with the question's type as `kind`. While another process holds the
    workspace, the mend waits in the inbox, and its result is found in a copy of the store. `exports` says
    whether to write the dataset's folder too.
    """
    with ExitStack() as exits:
        try:
            connection, is_free = exits.enter_context(access.writing(workspace)), True
        except BusyError:
            connection, is_free = exits.enter_context(access.private_copy(workspace)), False
        fit_memory(connection)
        target, entry = checked_mend(connection, name, request, kind)
        inbox.post(workspace, pending := inbox.PendingEntry(mend_log=[entry]))
        if is_free:
            inbox.move_to_store(workspace, connection)
        else:
            inbox.insert(connection, [pending])
        after = entry.applied_to(target.written) if target.written else None
        unit = target.run.profile.question_spec.unit
        found = Mended(mend=entry, before=target.current, after=after, is_waiting=True, unit=unit)
        if target.run != (source := runs.current_run(connection)) or not source:
            return found.model_copy(update={"notes": [f"Only run {target.run.run_id} has this question so far."]})
        run = with_mends(source)
        found = _with_result(found, source, run)
        if not is_free:
            return found
        found = found.model_copy(update={"is_waiting": False, "run_id": run.run_id})
        return _exported(found, run, workspace) if exports else found


def checked_mend(
    connection: Connection, name: str, request: MendRequest, kind: str | None = None
) -> tuple[Target, Mend]:
    """Return the question to mend and the entry for the log, or raise InputError. Nothing is saved."""
    target = find_question(connection, name, kind)
    entry = entry_for(target, request)
    if entry.action == "change" and target.written and (after := entry.applied_to(target.written)):
        track_ids = target.run.artifact("pair", target.pair_id, Pair).track_ids
        tracks = target.run.some("scan", Track, track_ids).values()
        known = {words: own for track in tracks for words, own in names.names_of(track).items()}
        unchanged = _texts(target.current or target.written)
        for text in _texts(after) - unchanged:
            if named := names.mentioned(text, known):
                raise InputError(f'A question may name no title, artist or file, but this one names "{named}".')
    return target, entry


def _texts(question: Question) -> set[str]:
    return {question.question, *(question.options or [question.answer])}


def _with_result(found: Mended, source: StoredRun, run: StoredRun) -> Mended:
    """Add the checks' findings on the mended question, and the decisions before and after the mend."""
    pair_id = found.mend.pair_id
    checked = run.some("check", PairCheck, [pair_id]).get(pair_id)
    own = [check for check in (checked.questions if checked and found.after else ()) if check.type == found.mend.type]
    result = found.model_copy(
        update={
            "check": own[0] if own else None,
            "decision_before": reviews.rulings(source, [pair_id]).get(pair_id),
            "decision": reviews.rulings(run, [pair_id]).get(pair_id),
            "other_flips": [flip for flip in diff(source, run).flips if flip.pair_id != pair_id],
        }
    )
    return result.model_copy(update={"notes": list(_notes(result, run))})


def _notes(found: Mended, run: StoredRun) -> Iterator[str]:
    """Yield a sentence on each consequence of a mend that the person may not expect."""
    before, after, pair_id, unit = found.before, found.after, found.mend.pair_id, found.unit
    if found.mend.action == "change" and after and not after.reasoning and (not before or before.reasoning):
        yield "The old reasoning was removed, since it may not fit any more. --reasoning gives a new one."
    if before and after and before.question != after.question and found.check and found.check.evidence == "unchecked":
        answer = "is still " if before.answer == after.answer else "is "
        yield f"Nothing could check the new wording against the audio. Make sure that the answer {answer}{after.answer}"
    if found.decision_before and found.decision:
        if found.decision_before.overridden_by and not found.decision.overridden_by:
            yield f"The override that kept this {unit} has lapsed, since it was for other questions."
        elif found.decision.overridden_by and found.decision.outcome != found.decision.filter_outcome:
            yield f"An override decides this {unit}. `mtqa override {pair_id} undo` leaves it to the filter."
    if found.is_contradicted and run.profile.policy == "paper":
        yield "The policy paper only records the checks. `mtqa refilter --policy verified` acts on them."
    if run.settings.keep and (kept := counts.kept(run)) < run.settings.keep:
        yield f"Only {kept:,} of the {run.settings.keep:,} {unit}s that --keep asks for are kept. A build adds more."
    shown = run.some("compare", Comparison, [pair_id]).get(pair_id)
    if "listening_judge" in run.profile.checks.tables and shown and shown.questions:
        yield f"The next build asks the listening judge any of this {unit}'s questions that it has not answered."
    if lapsed := sum(state == "lapsed" for _, state in mends.mend_states(run, pair_id)):
        yield f"Earlier mends of this {unit} that have lapsed because their question was written anew: {lapsed}."


def _exported(found: Mended, run: StoredRun, workspace: Workspace) -> Mended:
    """Write the dataset's folder. If that fails, the mend is still applied in the store."""
    try:
        (dataset := Dataset(run, workspace)).write()
    except (InputError, StoppedError) as error:
        return found.model_copy(update={"notes": [*found.notes, f"The dataset's folder lacks this mend. {error}"]})
    return found.model_copy(update={"dataset": str(dataset.target)})
