"""This module collects everything that led to one pair, question or track."""

from collections.abc import Iterable
from itertools import chain

from mtqa.audit.lookup import Found
from mtqa.schemas.calls import PERHAPS_BILLED
from mtqa.schemas.checks import ORDERS, CaptionCheck, Correction, PairCheck
from mtqa.schemas.explanation import Event, Explanation, PairAccount, Partnership, QuestionAccount, Step, TrackAccount
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.observations import TrackObservations
from mtqa.schemas.prices import total
from mtqa.schemas.questions import Comparison, Judgement, Pair, TrackQA
from mtqa.schemas.tracks import Caption, Track
from mtqa.store import history, reviews
from mtqa.store.runs import StoredRun


def explain(run: StoredRun, found: Found) -> Explanation:
    """Return the inputs, calls, verdicts, decision and cost behind a pair, a question or a track."""
    assert found.kind != "item"
    if found.pair_id:
        sides = run.artifact("pair", found.pair_id, Pair)
        tracks = _tracks(run, list(sides.track_ids))
        pair = _pair(run, found.pair_id)
        if found.kind == "question":
            pair = pair.model_copy(update={"questions": [q for q in pair.questions if q.question.item_id == found.id]})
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
    judgement = run.some("judge", Judgement, [pair_id]).get(pair_id)
    verdicts = {verdict.item_id: verdict for verdict in judgement.verdicts} if judgement else {}
    ratings, overrides = reviews.ratings(run.connection, pair_id), reviews.override_log(run.connection, pair_id)
    decision, steps = reviews.rulings(run, [pair_id]).get(pair_id), _steps(run, pair_id, "compare", *run.profile.judges)
    for question in comparison.questions if comparison and run.profile.checks.tables else ():
        for order in ORDERS:
            about = f"{question.type.replace('_', ' ')} question{', tracks swapped' * (order == 'swapped')}"
            own_steps = _steps(run, f"{question.item_id}:{order}", *run.profile.checks.tables)
            steps += (step.model_copy(update={"about": about}) for step in own_steps)
    others = {
        stage: {verdict.item_id: verdict for verdict in found.verdicts}
        for stage in list(run.profile.judges)[1:]
        for found in run.some(stage, Judgement, [pair_id]).values()
    }
    checks = {q.type: q for found in run.some("check", PairCheck, [pair_id]).values() for q in found.questions}
    return PairAccount(
        pair_id=pair_id,
        decision=decision,
        has_lapsed_override=bool(overrides and overrides[-1].outcome and decision and not decision.overridden_by),
        questions=[
            QuestionAccount(
                question=question,
                verdict=(verdict := verdicts.get(question.item_id)),
                missed=run.profile.thresholds.missed_by(verdict) if verdict else [],
                ratings=[rating for rating in ratings if rating.item_id == question.item_id],
                other_verdicts={s: own[question.item_id] for s, own in others.items() if question.item_id in own},
                findings=checks[question.type].findings if checks else [],
                flags=checks[question.type].flags if checks else [],
                evidence=checks[question.type].evidence if checks else "unchecked",
            )
            for question in (comparison.questions if comparison else ())
        ],
        steps=steps,
        history=history_of(run, pair_id),
        cost_usd=cost_of(steps),
    )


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
