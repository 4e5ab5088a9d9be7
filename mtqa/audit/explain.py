"""This module collects everything that led to one pair, question or track."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from mtqa.audit.lookup import Found
from mtqa.schemas.calls import PERHAPS_BILLED
from mtqa.schemas.checks import ORDERS, CaptionCheck, Correction, PairCheck
from mtqa.schemas.explanation import Event, Explanation, PairAccount, Partnership, QuestionAccount, Step, TrackAccount
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.mends import Mend
from mtqa.schemas.observations import TrackObservations
from mtqa.schemas.prices import total
from mtqa.schemas.questions import Comparison, Judgement, Pair, Question, TrackQA, Verdict
from mtqa.schemas.tracks import Caption, Track
from mtqa.store import history, mends, reviews
from mtqa.store.runs import StoredRun


def explain(run: StoredRun, found: Found) -> Explanation:
    """Return the inputs, calls, verdicts, decision and cost behind a pair, a question or a track."""
    assert found.kind != "item"
    if found.pair_id:
        sides = run.artifact("pair", found.pair_id, Pair)
        tracks = _tracks(run, list(sides.track_ids))
        pair = _pair(run, found.pair_id)
        if found.kind == "question":
            lists = {"questions": pair.questions, "dropped": pair.dropped}
            pair = pair.model_copy(update={name: [q for q in own if q.had_id(found.id)] for name, own in lists.items()})
    else:
        tracks, pair = _tracks(run, [found.id]), None
    return Explanation(
        kind=found.kind,
        id=found.id,
        run_id=run.run_id,
        policy=run.profile.policy,
        thresholds=run.profile.thresholds,
        tracks=tracks,
        pair=pair,
        pairs=[] if pair else _partnerships(run, found.id),
        cost_usd=cost_of(step for account in (*tracks, pair) if account for step in account.steps),
        unit=run.profile.question_spec.unit,
        keep=run.settings.keep,
    )


def _tracks(run: StoredRun, ids: list[str]) -> list[TrackAccount]:
    tracks, measurements = run.some("scan", Track, ids), run.some("measure", Measurement, ids)
    captions, answers = run.some("caption", Caption, ids), run.some("track_qa", TrackQA, ids)
    checks = run.some("caption_check", CaptionCheck, ids)
    observed, corrections = run.some("observe", TrackObservations, ids), run.some("correct", Correction, ids)
    return [
        TrackAccount(
            track=tracks[i].model_copy(update={"caption": None}),
            measurement=measurements.get(i),
            caption=captions.get(i),
            track_qa=answers[i].items if i in answers else [],
            steps=steps,
            cost_usd=cost_of(steps),
            findings=checks[i].findings if i in checks else [],
            ears=observed[i].spelt() if i in observed else {},
            correction=corrections[i] if i in corrections and corrections[i].removed else None,
        )
        for i in ids
        for steps in [_steps(run, i, "caption", "track_qa")]
    ]


def _pair(run: StoredRun, pair_id: str) -> PairAccount:
    comparison = run.some("compare", Comparison, [pair_id]).get(pair_id)
    overrides, log = reviews.override_log(run.connection, pair_id), history.mends_until(run, pair_id)
    decision, steps = reviews.rulings(run, [pair_id]).get(pair_id), _steps(run, pair_id, "compare", *run.profile.judges)
    for question in comparison.questions if comparison and run.profile.checks.tables else ():
        turned = ", tracks swapped" if run.profile.question_spec.tracks == 2 else ", tracks in another order"
        for order in ORDERS:
            about = f"{question.type.replace('_', ' ')} question{turned * (order == 'swapped')}"
            own_steps = _steps(run, f"{question.item_id}:{order}", *run.profile.checks.tables)
            steps += (step.model_copy(update={"about": about}) for step in own_steps)
    written = run.as_written.some("compare", Comparison, [pair_id]).get(pair_id)
    accounts = _questions(run, pair_id, written, comparison, log) if written and comparison else []
    dropped = comparison.dropped if comparison else []
    gone = {mend.item_id: mend for mend in log if not any(own.had_id(mend.item_id) for own in accounts)}
    return PairAccount(
        pair_id=pair_id,
        decision=decision,
        has_lapsed_override=bool(overrides and overrides[-1].outcome and decision and not decision.overridden_by),
        questions=[account for account in accounts if account.question.item_id not in dropped],
        steps=steps,
        history=history_of(run, pair_id),
        cost_usd=cost_of(steps),
        dropped=[account for account in accounts if account.question.item_id in dropped],
        lapsed_mends=[mend for mend in gone.values() if mend.action != "undo"],
    )


def _questions(
    run: StoredRun, pair_id: str, written: Comparison, shown: Comparison, log: list[Mend]
) -> list[QuestionAccount]:
    """Return an account of each question that was written on a pair, in the version that the run has, if any."""
    verdicts: dict[str, dict[str, Verdict]] = defaultdict(dict)  # by question and judge
    for stage in run.profile.judges:
        for judgement in run.some(stage, Judgement, [pair_id]).values():
            for verdict in judgement.verdicts:
                verdicts[verdict.item_id][stage] = verdict
    ratings, drafts = reviews.ratings(run.connection, pair_id), reviews.drafts(run.connection, pair_id)
    checks = {q.type: q for found in run.some("check", PairCheck, [pair_id]).values() for q in found.questions}

    def scored(question: Question) -> QuestionAccount:
        verdict = verdicts[question.item_id].get("judge")
        return QuestionAccount(
            question=question,
            verdict=verdict,
            missed=run.profile.thresholds.missed_by(verdict) if verdict else [],
            ratings=[rating for rating in ratings if rating.item_id == question.item_id],
            drafts=[draft for draft in drafts if draft.item_id == question.item_id and draft.has_remark],
            other_verdicts={stage: own for stage, own in verdicts[question.item_id].items() if stage != "judge"},
        )

    def account(original: Question) -> QuestionAccount:
        current, own = mends.version_of(shown, original.item_id), [m for m in log if m.item_id == original.item_id]
        check = checks.get(original.type) if current else None
        checked = {name: getattr(check, name) for name in ("findings", "flags", "evidence", "not_run")} if check else {}
        mended = {
            "mends": own,
            "is_waiting": bool(own) and own[-1].applied_to(original) != current,
            "written": scored(original) if current and current.mended_from else None,
        }
        return scored(current or original).model_copy(update=checked | mended)

    return [account(question) for question in written.questions]


def history_of(run: StoredRun, subject: str) -> list[Event]:
    """Return every decision and override on a pair, a relations question or a retrieval query, oldest first."""
    log = reviews.override_log(run.connection, subject)
    overridden = [Event(at=o.made_at, run_id=None, by=o.person, outcome=o.outcome, reason=o.note) for o in log]
    return sorted([*history.decisions(run, subject), *overridden], key=lambda event: event.at)


def _partnerships(run: StoredRun, track_id: str) -> list[Partnership]:
    partners = {
        pair_id: [i for i in pair.track_ids if i != track_id]
        for pair_id, pair in run.artifacts("pair", Pair)
        if track_id in pair.track_ids
    }
    tracks, rulings = run.some("scan", Track, chain.from_iterable(partners.values())), reviews.rulings(run, partners)
    return [
        Partnership(pair_id=pair_id, partner=", ".join(tracks[i].name for i in ids), decision=rulings.get(pair_id))
        for pair_id, ids in partners.items()
    ]


def _steps(run: StoredRun, subject: str, *stages: str) -> list[Step]:
    return [step for stage in stages if (step := history.step(run, stage, subject))]


def cost_of(steps: Iterable[Step]) -> float | None:
    """Return the cost in US dollars of the model calls in these stages' records, counting a shared call once.

    Like `mtqa status`, this leaves out the calls that brought no reply and no bill.
    """
    calls = {call.call_id: call for step in steps for call in step.calls}.values()
    return total(c.cost_usd for c in calls if c.cost_usd or not (c.reason or "").startswith(PERHAPS_BILLED))
