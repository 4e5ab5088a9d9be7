"""Decide each pair from what is stored. No call is made here."""

from mtqa.schemas.questions import CRITERIA, QUESTION_TYPES, Comparison, Decision, Judgement, Pair
from mtqa.schemas.summary import Problem
from mtqa.tasks.build import Build
from mtqa.tasks.stage import stage_task

TOP_SCORE = 5
STAGE_TITLES = {"caption": "captioning", "track_qa": "single-track QA", "compare": "writing", "judge": "judging"}


@stage_task
def filter_pairs(build: Build) -> None:
    stored = build.run.stored
    pairs = dict(build.pairs)
    failures = {problem.subject: problem for problem in stored.notes("problem") if problem.stage in STAGE_TITLES}
    with build.run.stage("filter", "Filter", len(pairs)) as stage:
        for pair_id, comparison, judgement in stored.beside(("compare", Comparison), ("judge", Judgement)):
            decision = _failure(pairs.pop(pair_id), failures) or decide(comparison, judgement)
            stage.succeed(pair_id, decision, build.profile.policy)
        for pair_id, unwritten in pairs.items():
            stage.succeed(pair_id, _failure(unwritten, failures) or decide(None, None), build.profile.policy)


def _failure(pair: Pair, failures: dict[str, Problem]) -> Decision | None:
    for subject in (pair.track_a, pair.track_b, pair.pair_id):
        if failure := failures.get(subject):
            what = "" if subject == pair.pair_id else f" of track {subject}"
            reason = f"{STAGE_TITLES[failure.stage]}{what} failed: {failure.message}"
            return Decision(outcome="failed", rule=f"{failure.stage}_failed", reason=reason)
    return None


def decide(comparison: Comparison | None, judgement: Judgement | None) -> Decision:
    """The paper's rule: keep a pair only if all three of its questions score 5/5/5."""
    if comparison and comparison.declined:
        return Decision(outcome="rejected", rule="declined", reason=f"the writer declined: {comparison.declined}")
    verdicts = {verdict.item_id: verdict for verdict in judgement.verdicts} if judgement else {}
    questions = comparison.questions if comparison else []
    judged = {question.type: verdicts[question.item_id] for question in questions if question.item_id in verdicts}
    if missing := [kind for kind in QUESTION_TYPES if kind not in judged]:
        return Decision(outcome="failed", rule="no_verdict", reason=f"no verdict on {', '.join(missing)}")
    low = [(c, kind, score) for c in CRITERIA for kind, v in judged.items() if (score := getattr(v, c)) < TOP_SCORE]
    if low:
        reason = "; ".join(f"{kind} scored {score} for {criterion.replace('_', ' ')}" for criterion, kind, score in low)
        return Decision(outcome="rejected", rule=f"low_{low[0][0]}", reason=reason)
    return Decision(outcome="kept", rule="all_top_scores", reason="all three questions scored 5/5/5")
