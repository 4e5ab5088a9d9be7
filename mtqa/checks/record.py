"""This module stores the results of the checks on a run, and computes only those that it cannot take from elsewhere."""

from collections.abc import Iterable

from mtqa.checks.run import CHECKER, INPUTS, Checks, Members, members_of
from mtqa.engine.keys import digest
from mtqa.engine.run import Run
from mtqa.schemas.summary import TITLES
from mtqa.store import reuse, runs
from mtqa.store.runs import WRITTEN, StoredRun

STAGES = ("check", "caption_check")
Checked = tuple[str, str, str]  # one of these stages, the id of a pair or a track, and its result as JSON


def record_checks(run: Run, checked_ahead: Iterable[Checked] = ()) -> None:
    """Store the results of the checks on a run's captions and questions, all under one cache key.

    `checked_ahead` has results on questions as the writer wrote them, and before any ear had listened to them.
    """
    stored = run.stored
    key = digest([CHECKER, stored.fingerprint(*INPUTS)])
    if runs.reuse_output(stored, STAGES, key):
        return
    todo = {"check": set(stored.subjects_with("compare", "questions")), "caption_check": set(stored.makers("caption"))}
    with run.stage("check", TITLES["check"], len(todo["check"])) as stage:
        stages, pairs = {"check": stage, "caption_check": run.silent_stage("caption_check", 0)}, members_of(stored)
        source, unchanged = unchanged_since_checked(stored, pairs)
        for name in STAGES if source else ():
            assert source
            copied = reuse.copy_output(stored, source, name, todo[name] & unchanged, key)
            stages[name].count_done(len(copied))
            todo[name] -= copied
        outdated = stored.makers(WRITTEN).keys() | stored.makers("review").keys()
        for name, subject, body in checked_ahead if any(todo.values()) else ():
            if subject in todo[name] and subject not in outdated:
                todo[name].remove(subject)
                stages[name].succeed(subject, run.keep_json(body), CHECKER, key)
        for name, subject, body in compute_checks(stored, todo["check"], todo["caption_check"], pairs):
            stages[name].succeed(subject, run.keep_json(body), CHECKER, key)


def compute_checks(run: StoredRun, pair_ids: set[str], track_ids: set[str], pairs: Members) -> Iterable[Checked]:
    """Check the questions on these pairs, and the captions of these tracks."""
    if not (pair_ids or track_ids):
        return
    checks = Checks(run.within(track_ids.union(pair_ids, *(pairs[pair_id] for pair_id in pair_ids))))
    yield from (("caption_check", i, own.model_dump_json()) for i, own in checks.compute_captions() if i in track_ids)
    yield from (("check", pair_id, check.model_dump_json()) for pair_id, _, check in checks.compute_pairs())


def unchanged_since_checked(run: StoredRun, pairs: Members) -> tuple[StoredRun | None, set[str]]:
    """Return the last run that was checked as this one would be, and the tracks and pairs that are the same in both."""
    source = reuse.run_with_maker(run, "caption_check", CHECKER)
    if not source or len({own.profile.question_spec.may_repeat_attributes for own in (run, source)}) > 1:
        return None, set()
    changed = reuse.differing_subjects(run, source, INPUTS)
    same_pairs = (i for i, track_ids in pairs.items() if i not in changed and changed.isdisjoint(track_ids))
    return source, (run.makers("caption").keys() - changed).union(same_pairs)
