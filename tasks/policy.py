"""The filter's rule: a pure function of what a run stored."""

from collections.abc import Iterator

from mtqa.schemas.profile import Thresholds
from mtqa.schemas.questions import CRITERIA, QUESTION_TYPES, Comparison, Decision, Judgement, Pair
from mtqa.schemas.summary import Problem
from mtqa.store.runs import StoredRun

PAPERS = Thresholds()
STAGE_TITLES = {"caption": "captioning", "track_qa": "single-track QA", "compare": "writing", "judge": "judging"}


def decisions(run: StoredRun, pairs: dict[str, Pair]) -> Iterator[tuple[str, Decision]]:
    unwritten = dict(pairs)
    failures = {problem.subject: problem for problem in run.notes("problem") if problem.stage in STAGE_TITLES}
    for pair_id, comparison, judgement in run.beside(("compare", Comparison), ("judge", Judgement)):
        yield (
            pair_id,
            _failure(unwritten.pop(pair_id), failures) or decide(comparison, judgement, run.profile.thresholds),
        )
    for pair_id, pair in unwritten.items():
        yield pair_id, _failure(pair, failures) or decide(None, None)


def _failure(pair: Pair, failures: dict[str, Problem]) -> Decision | None:
    for subject in (pair.track_a, pair.track_b, pair.pair_id):
        if failure := failures.get(subject):
            what = "" if subject == pair.pair_id else f" of track {subject}"
            reason = f"{STAGE_TITLES[failure.stage]}{what} failed: {failure.message}"
            return Decision(outcome="failed", rule=f"{failure.stage}_failed", reason=reason)
    return None


def decide(comparison: Comparison | None, judgement: Judgement | None, thresholds: Thresholds = PAPERS) -> Decision:
    """Keep a pair only if all three of its questions reach the thresholds: in the paper, 5/5/5."""
    if comparison and comparison.declined:
        return Decision(outcome="rejected", rule="declined", reason=f"the writer declined: {comparison.declined}")
    verdicts = {verdict.item_id: verdict for verdict in judgement.verdicts} if judgement else {}
    questions = comparison.questions if comparison else []
    judged = {question.type: verdicts[question.item_id] for question in questions if question.item_id in verdicts}
    if missing := [kind for kind in QUESTION_TYPES if kind not in judged]:
        return Decision(outcome="failed", rule="no_verdict", reason=f"no verdict on {', '.join(missing)}")
    scores = ((c, kind, getattr(verdict, c)) for c in CRITERIA for kind, verdict in judged.items())
    if low := [(c, kind, score) for c, kind, score in scores if score < getattr(thresholds, c)]:
        reason = "; ".join(f"{kind} scored {score} for {criterion.replace('_', ' ')}" for criterion, kind, score in low)
        return Decision(outcome="rejected", rule=f"low_{low[0][0]}", reason=reason)
    if thresholds == PAPERS:
        return Decision(outcome="kept", rule="all_top_scores", reason="all three questions scored 5/5/5")
    reason = f"all three questions scored at least {thresholds.describe()}"
    return Decision(outcome="kept", rule="meets_thresholds", reason=reason)
