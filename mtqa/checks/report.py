"""This module reports on the quality of a run's dataset, with its overrides applied. It calls no model."""

from collections.abc import Iterator

from mtqa.checks.judge_test import JudgeTester, judges_key
from mtqa.checks.label_scores import label_scores
from mtqa.checks.policy import closed_questions
from mtqa.checks.run import CHECKER, INPUTS, Checks, not_run, rules_not_run
from mtqa.checks.tallies import Tallies, shortcut_solvers
from mtqa.engine import keys
from mtqa.metrics.blind import MIN_QUESTIONS
from mtqa.metrics.closed import ClosedQuestion
from mtqa.rules.captions import CAPTIONER
from mtqa.schemas.checks import flag_rules
from mtqa.schemas.mends import MendCounts
from mtqa.schemas.profile import Chat, Measured
from mtqa.schemas.quality import PLANTED_TITLES, BlindTest, JudgeTest, Quality
from mtqa.schemas.question_spec import type_title
from mtqa.schemas.tracks import Split
from mtqa.store import cache, mends, reviews
from mtqa.store.runs import StoredRun

LEAKING_SHARE = 0.01  # of the questions; it is above zero because the wording checks raise a few false alarms
FEW_QUESTIONS = 100  # with fewer of a type, a solver could be right 60% of the time unnoticed
REPORTER = "quality report v3"  # raise the version whenever a figure can change
RULE_JUDGES_SAMPLE = 100  # pairs


def quality(run: StoredRun, may_store: bool = False) -> Quality:
    """Return a dataset's quality report, with any stored results of `mtqa check --judge` and `--blind`.

    `may_store` caches the report, which needs a database connection that may write.
    """
    rulings = reviews.rulings(run)
    kept = {pair_id for pair_id, ruling in rulings.items() if ruling.outcome == "kept"}
    made = run.fingerprint(*INPUTS, "split", "filter", *run.profile.judges)
    key = keys.digest([REPORTER, CHECKER, made, run.profile.thresholds.describe(), sorted(kept)])
    if body := cache.result_body(run.connection, key):
        found = Quality.model_validate_json(body)
    else:
        rebalanced = sum(ruling.rule == "rebalanced" for ruling in rulings.values())
        del rulings
        found = _compute_report(run, kept).model_copy(update={"rebalanced": rebalanced})
        if may_store:
            cache.keep_result(run.connection, REPORTER, key, keys.artifact_id(body := found.model_dump_json()), body)
    paid = cache.latest_bodies(run.connection, "judge_test", judges_key(run))
    judges = [JudgeTest.model_validate_json(body) for body in paid] or found.judges
    blind = list(map(BlindTest.model_validate_json, cache.latest_bodies(run.connection, "blind_test", blind_key(run))))
    return add_conclusions(found, judges, blind, list(_limits(run, bool(judges), bool(blind))))


def blind_key(run: StoredRun) -> str:
    """Return the key under which an LLM's accuracy without audio is stored for a run.

    It changes with the questions and the filter's decisions, but not with overrides.
    """
    return keys.digest(run.fingerprint("compare", "filter"))


def _compute_report(run: StoredRun, kept: set[str]) -> Quality:
    checks, tallies = Checks(run), Tallies()
    pairs, splits = run.pairs(), dict(run.artifacts("split", Split))
    with_options: list[ClosedQuestion] = []  # all that were written
    for pair_id, comparison, checked in checks.pairs():
        for question, check in zip(comparison.questions, checked.questions, strict=True):
            tallies.add(pair_id, question.question, question.attributes[0], check, pair_id in kept)
        if pair_id in kept or any(question.options for question in comparison.questions):
            closed = closed_questions(pairs[pair_id], comparison, splits)
            tallies.closed_questions += closed if pair_id in kept else []
            with_options += [question for question in closed if question.options]
    found = tallies.quality(run.profile.policy, (check for _, check in checks.captions()))
    leaks = [solver for solver in shortcut_solvers(with_options) if solver.is_above_chance]
    is_circular = not isinstance(run.profile.compare, Chat)
    own = {"against_labels": label_scores(run), "is_circular": is_circular, "written_leaks": leaks}
    # A flag that could not be raised must not be shown as one that was never found.
    unraised = rules_not_run(run.profile.question_spec.language)
    found = found.model_copy(update=own | {"flags": [flag for flag in found.flags if flag.rule not in unraised]})
    if any(isinstance(maker, Chat) for maker in run.profile.judges.values()):
        return found
    return found.model_copy(update={"judges": JudgeTester(run, RULE_JUDGES_SAMPLE, 0).test(None)})


def _limits(run: StoredRun, has_judge_test: bool, has_blind_test: bool) -> Iterator[str]:
    """Yield a sentence on each thing that the report could not check."""
    yield from MendCounts(waiting=mends.count_mends(run).waiting).lines()
    yield from not_run(run.profile.question_spec.language)
    if isinstance(run.profile.caption, Measured) and CAPTIONER.maker in run.makers("caption").values():
        yield "Measured captions were written from the measurements that check them, so that check is not independent."
    if isinstance(run.profile.compare, Chat):
        yield from _limits_of_ears(run)
    if "tagger" in run.profile.checks.tables:
        yield "The tagger's accuracy is known only from this library's labels, and its confirmations may be wrong."
    if corrected := len(run.subjects_with("correct", "removed")):
        yield f"Captions that the writer and the judge got without their contradicted statements: {corrected:,}."
    if not isinstance(run.profile.judge, Chat):
        yield "The rule judge reads closed questions and claims, and no prose. Errors were planted in its claims too."
    if not has_judge_test:
        yield "The judge has not been tested with planted errors: `mtqa check --judge` does that, with paid calls."
    if not has_blind_test:
        yield "No LLM has tried the questions without audio: `mtqa check --blind MODEL` does that, with paid calls."


def _limits_of_ears(run: StoredRun) -> Iterator[str]:
    """Yield a sentence on each ear that the profile could turn on."""
    tables, labelled = run.profile.checks.tables, " but for any labels of the library" * bool(run.makers("observe"))
    if "singing" not in tables:
        yield f"Voices, languages and lyrics are not checked{labelled}. [checks.singing] in the profile does that."
    if "tagger" not in tables:
        yield f"Instruments and styles are not checked{labelled}. [checks.tagger] in the profile does that."
    if "listening_judge" not in tables:
        yield "Mood, production and structure are not checked. [checks.listening_judge] in the profile does that."


def add_conclusions(found: Quality, judges: list[JudgeTest], blind: list[BlindTest], limits: list[str]) -> Quality:
    """Complete a quality report with the judge tests, the tests without audio, and its faults and limits in words."""
    solvers = [*found.solvers, *(one for test in blind for one in test.solvers)]
    kept = {flag.rule: flag.kept for flag in found.flags if flag.kept and flag.kept.count}
    leaks = [
        f"Without audio, {s.name} gets {s.right.share:.0%} of the {type_title(s.type).lower()} questions right."
        for s in solvers
        if s.is_above_chance
    ]
    leaning = [lean for lean in found.balance if lean.leans and lean.kind != "all"]
    leaks += [lean.describe() for lean in leaning[:2]]
    words_leak = any(kept[rule].share >= LEAKING_SHARE for rule in ("name_in_question", "gives_away") if rule in kept)
    is_leaky = bool(leaks or words_leak)
    faults = ["The benchmark is leaky."] * is_leaky + leaks
    rejecting = (rule for rule in flag_rules().values() if rule.fault and rule.name in kept)
    faults += [f"Questions {rule.fault}: {kept[rule.name].count:,}." for rule in rejecting]
    faults += filter(None, map(_judge_fault, judges))
    limits = limits + [f"The LLM gave no answer to {test.unanswered:,} questions." for test in blind if test.unanswered]
    if (fewest := min((lean.firsts.of for lean in found.balance if lean.kind == "all"), default=0)) < FEW_QUESTIONS:
        limits.append(
            f"With only {fewest} questions of a type, only a large leak can be detected."
            + f" The text classifier needs at least {MIN_QUESTIONS}." * (fewest < MIN_QUESTIONS)
        )
    conclusions = {"is_leaky": is_leaky, "faults": faults, "limits": limits}
    return found.model_copy(update={"solvers": solvers, "judges": judges} | conclusions)


def _judge_fault(test: JudgeTest) -> str | None:
    tried = {kind: share for kind, share in test.caught.items() if share}
    if tried and not any(share.count for share in tried.values()):
        planted = sum(share.of for share in tried.values())
        return f"The judge ({test.judge}) catches nothing: it passed all {planted:,} planted errors."
    missed = [PLANTED_TITLES[kind] for kind, share in tried.items() if share.high < 0.5]
    return f"The judge ({test.judge}) mostly misses {', '.join(missed)}." if missed else None
