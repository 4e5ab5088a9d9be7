"""This module decides which pairs are kept. A decision depends only on what the run stored."""

from collections.abc import Callable, Iterator

from mtqa.checks.run import Checks
from mtqa.metrics.balance import Group, rebalance
from mtqa.metrics.closed import ClosedQuestion, closed_question, link_of
from mtqa.metrics.running_balance import RunningBalance
from mtqa.schemas.benchmark import item_of
from mtqa.schemas.check_settings import CheckSettings
from mtqa.schemas.checks import PairCheck, flag_rules
from mtqa.schemas.profile import JUDGES, Thresholds, role
from mtqa.schemas.quality import group_title
from mtqa.schemas.question_spec import DEFAULT_SPEC, QuestionSpec
from mtqa.schemas.questions import Comparison, Decision, Judgement, Pair, Rank
from mtqa.schemas.summary import Problem
from mtqa.schemas.tracks import Split
from mtqa.store import reviews
from mtqa.store.runs import WRITTEN, StoredRun

PAPER_THRESHOLDS = Thresholds()
STAGE_TITLES = {"caption": "captioning", "track_qa": "single-track QA", "compare": "writing"}
STAGE_TITLES |= dict.fromkeys(JUDGES, "judging")


def decisions(run: StoredRun, pairs: dict[str, Pair]) -> dict[str, Decision]:
    """Return whether each pair is kept, rejected or failed, and why.

    Every judge must pass a pair. Under the `verified` policy, it must also pass the checks and not unbalance the
    answers. With --keep, only the first pairs that pass are kept.
    """
    decided, closed = _before_balance(run, pairs, Checks(run).pairs)
    if run.profile.policy == "verified" and (mended := {i: pairs[i] for i in run.makers(WRITTEN) if i in pairs}):
        # Mended pairs are balanced as they were written, so that a mend does not change which others are dropped.
        written = run.as_written.within({*mended, *(i for pair in mended.values() for i in pair.track_ids)})
        closed = {pair_id: questions for pair_id, questions in closed.items() if pair_id not in mended}
        closed |= _before_balance(written, mended, Checks(written).compute_pairs)[1]
    passed = {pair_id for pair_id, decision in decided.items() if decision.outcome == "kept"}
    if run.settings.keep:
        return decided | dict(_beyond_the_first(run, run.settings.keep, passed, closed))
    tilting = rebalance([question for pair_id in sorted(closed) for question in closed[pair_id]])
    return decided | {pair_id: _imbalance(group) for pair_id, group in tilting.items() if pair_id in passed}


def _before_balance(
    run: StoredRun, pairs: dict[str, Pair], checked: Callable[[], Iterator[tuple[str, Comparison, PairCheck]]]
) -> tuple[dict[str, Decision], dict[str, list[ClosedQuestion]]]:
    """Return each pair's decision by its judges and checks, and the questions to balance of those that pass."""
    decided, closed = judges_decisions(run, pairs), dict[str, list[ClosedQuestion]]()
    if run.profile.policy == "verified":
        splits = dict(run.artifacts("split", Split))
        for pair_id, comparison, check in checked():
            if pair_id not in decided or decided[pair_id].outcome != "kept":
                continue
            if rejection := flag_rejection(check, run.profile.checks):
                decided[pair_id] = rejection
            else:
                closed[pair_id] = closed_questions(pairs[pair_id], comparison, splits)
    return decided, closed


def kept_ids(run: StoredRun, decided: dict[str, Decision]) -> set[str]:
    """Return the ids of the pairs that these decisions keep, after people's overrides."""
    overridden = reviews.overrides_in_force(run)
    return {pair_id for pair_id, own in decided.items() if overridden.get(pair_id, own.outcome) == "kept"}


def _beyond_the_first(
    run: StoredRun, keep: int, passed: set[str], closed: dict[str, list[ClosedQuestion]]
) -> Iterator[tuple[str, Decision]]:
    """Take the pairs that passed in their order until there are `keep`, and reject those that are not taken.

    A pair that a person kept counts, and one that a person dropped does not. Both are balanced as if nobody had
    decided on them, so that an override changes no other pair but the last.
    """
    places = {pair_id: rank.place for pair_id, rank in run.artifacts("rank", Rank)}
    overridden, balance = reviews.overrides_in_force(run), RunningBalance()
    missing = keep - sum(outcome == "kept" for pair_id, outcome in overridden.items() if pair_id in places)
    reason = f"it is sound, but comes after the {keep:,} that --keep asks for"
    for pair_id in sorted(passed.union(closed), key=places.__getitem__):
        if pair_id not in passed:  # It passed until a person mended it.
            balance.take(closed[pair_id])
        elif missing <= 0:
            yield pair_id, Decision(outcome="rejected", rule="surplus", reason=reason)
        elif group := balance.take(closed.get(pair_id, [])):
            yield pair_id, _imbalance(group)
        else:
            missing -= pair_id not in overridden


def judges_decisions(run: StoredRun, pairs: dict[str, Pair]) -> dict[str, Decision]:
    """Return whether each pair is kept, rejected or failed by the scores of its judges alone."""
    decided = dict(_decide_by_scores(run, pairs))
    for number, stage in enumerate(list(run.profile.judges)[1:], start=2):
        for pair_id, comparison, judgement in run.beside(("compare", Comparison), (stage, Judgement)):
            if decided[pair_id].outcome == "kept":
                own = decide(comparison, judgement, run.profile.thresholds, run.profile.question_spec)
                dissent = {"rule": "judges_disagree", "reason": f"judge {number} disagrees: {own.reason}"}
                decided[pair_id] = own.model_copy(update=dissent) if own.outcome == "rejected" else own
    return decided


def closed_questions(pair: Pair, comparison: Comparison, splits: dict[str, Split]) -> list[ClosedQuestion]:
    """Return a pair's questions but for its sentences, to test their balance and whether they need the audio."""
    split = splits[pair.track_a].name if splits else None
    asked = (question for question in comparison.questions if question.form != "sentence")
    found = (closed_question(item_of(pair, own), split, link=link_of(own, len(pair.track_ids))) for own in asked)
    return list(filter(None, found))


def flag_rejection(check: PairCheck, settings: CheckSettings) -> Decision | None:
    """Return the rejection of a pair for its flags, or None. A doubt rejects only if the profile says so."""
    rules = [name for name, rule in flag_rules().items() if rule.fault]
    flags = [(q.type, flag) for rule in rules for q in check.questions for flag in q.flags if flag.rule == rule]
    doubts = [(q.type, flag) for q in check.questions for flag in q.flags if flag.rule == "doubted"]
    flags += [(kind, flag) for kind, flag in doubts if settings.rejects_doubt_of(flag.ear)]
    reason = "; ".join(f"{kind}: {flag.reason}" for kind, flag in flags)
    return Decision(outcome="rejected", rule=flags[0][1].rule, reason=f"a check failed on {reason}") if flags else None


def _imbalance(group: Group) -> Decision:
    """Return the rejection of a pair because a group of questions has an answer too often or too seldom."""
    key, count, answer = group.key, group.count, group.key.answer
    if len(key.choices) == 2:
        count, answer = max(zip((count, group.size - count), key.choices, strict=True))
    which = "" if key.kind in ("all", "shortcut") else f" {group_title(key.kind, key.label)}"
    reason = (
        f"it is sound, but would tilt the answers: {count:,} of {group.size:,} {key.type} questions{which} had {answer}"
    )
    return Decision(outcome="rejected", rule="rebalanced", reason=reason)


def _decide_by_scores(run: StoredRun, pairs: dict[str, Pair]) -> Iterator[tuple[str, Decision]]:
    """Decide each pair from the first judge's scores, or from the failure that left it without any."""
    unwritten = dict(pairs)
    failures = {problem.subject: problem for problem in run.notes("problem") if problem.stage in STAGE_TITLES}
    for pair_id, comparison, judgement in run.beside(("compare", Comparison), ("judge", Judgement)):
        failure = _failure(unwritten.pop(pair_id), failures)
        yield pair_id, failure or decide(comparison, judgement, run.profile.thresholds, run.profile.question_spec)
    for pair_id, pair in unwritten.items():
        yield pair_id, _failure(pair, failures) or decide(None, None)


def _failure(pair: Pair, failures: dict[str, Problem]) -> Decision | None:
    for subject in (*pair.track_ids, pair.pair_id):
        if failure := failures.get(subject):
            what = "" if subject == pair.pair_id else f" of track {subject}"
            reason = f"{STAGE_TITLES[failure.stage]}{what} failed: {failure.message}"
            return Decision(outcome="failed", rule=f"{role(failure.stage)}_failed", reason=reason)
    return None


def min_scores(spec: QuestionSpec, thresholds: Thresholds) -> dict[str, int]:
    """Return the lowest score that passes, for each criterion."""
    return {own.name: dict(thresholds).get(own.name, own.min_score) for own in spec.criteria}


def decide(
    comparison: Comparison | None,
    judgement: Judgement | None,
    thresholds: Thresholds = PAPER_THRESHOLDS,
    spec: QuestionSpec = DEFAULT_SPEC,
) -> Decision:
    """Keep a pair only if all of its questions reach the thresholds: in the paper, 5/5/5.

    The judge never saw a question as a person mended it, so that person vouches for it. Its difficulty is still
    that of the question as it was written.
    """
    if comparison and comparison.declined:
        return Decision(outcome="rejected", rule="declined", reason=f"the writer declined: {comparison.declined}")
    verdicts = {verdict.item_id: verdict for verdict in judgement.verdicts} if judgement else {}
    questions, is_mended = (comparison.questions, comparison.is_mended) if comparison else ([], False)
    if is_mended and not questions:
        return Decision(outcome="rejected", rule="all_dropped", reason="people dropped each of its questions")
    judged = {question.type: verdicts[question.item_id] for question in questions if question.item_id in verdicts}
    expected = [question.type for question in questions if not question.mended_from] if is_mended else spec.forms
    if missing := [kind for kind in expected if kind not in judged]:
        return Decision(outcome="failed", rule="no_verdict", reason=f"no verdict on {', '.join(missing)}")
    needed = min_scores(spec, thresholds) | dict(thresholds)
    written = {own.type: verdicts[own.mended_from] for own in questions if own.mended_from in verdicts}
    scored = {c: judged | written if c == "difficulty" else judged for c in needed}
    scores = ((c, kind, verdict.score(c)) for c in needed for kind, verdict in scored[c].items())
    if low := [(c, kind, score) for c, kind, score in scores if score and score < needed[c]]:
        reason = "; ".join(f"{kind} scored {score} for {criterion.replace('_', ' ')}" for criterion, kind, score in low)
        return Decision(outcome="rejected", rule=f"low_{low[0][0]}", reason=reason)
    if is_mended and not judged:
        return Decision(outcome="kept", rule="meets_thresholds", reason="a person mended each of its questions")
    which = {1: "its question", 2: "both questions"}.get(len(spec.types), f"all {spec.count} questions")
    which = "each question that no person mended" if is_mended else which
    if set(needed.values()) == {5}:
        return Decision(outcome="kept", rule="all_top_scores", reason=f"{which} scored {thresholds.describe()}")
    return Decision(outcome="kept", rule="meets_thresholds", reason=f"{which} scored at least {thresholds.describe()}")
