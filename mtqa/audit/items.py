"""All that led to a question on a relation, or to a query."""

from collections import Counter
from collections.abc import Iterator

from mtqa.audit.explain import cost_of, history_of
from mtqa.audit.grades import align_grades
from mtqa.schemas.excerpts import ClipAccount, Excerpt, ItemAccount
from mtqa.schemas.explanation import Step
from mtqa.schemas.relations import AUDIO_MARK, SLOTS, RelationItem, Row
from mtqa.schemas.retrieval import STRICT, Pool, Query, Relevance
from mtqa.schemas.summary import Items
from mtqa.schemas.tracks import Track
from mtqa.store import history, items, reviews
from mtqa.store.runs import StoredRun


def listed(run: StoredRun) -> list[tuple[str, str, str]]:
    """Each item's id, kind and words."""
    if run.recipe == "retrieval":
        return [(query_id, query.style, query.text) for query_id, query in items.queries(run).items()]
    found = run.artifacts("item", RelationItem)
    return [(i, item.task, f"{item.clips[0].name}: {item.question.splitlines()[-1]}") for i, item in found]


def overview(run: StoredRun, is_export_behind: bool) -> Items:
    kept = items.kept_ids(run)
    own = [item for item in listed(run) if item[0] in kept]
    return Items(
        kinds=dict(sorted(Counter(kind for _, kind, _ in own).items())),
        clips=len(run.makers("clip")),
        example=(own[0][0], own[0][2]) if own else None,
        alignment=align_grades(run) if run.recipe == "retrieval" and own else None,
        is_export_behind=is_export_behind,
    )


def account(run: StoredRun, item_id: str) -> ItemAccount:
    steps: list[Step] = []
    if run.recipe == "retrieval":
        subject, query = next(found for found in run.artifacts("query", Query) if found[1].query_id == item_id)
        kind, text, clips = query.style, query.text, list(_graded(run, query))
        rule = "; ".join(f"{'without ' * condition.is_negated}{condition.text}" for condition in query.conditions)
        steps += filter(None, (history.step(run, "caption", query.source), history.step(run, "query", subject)))
    else:
        item = run.artifact("item", item_id, RelationItem)
        kind, rule, clips = item.task, item.condition, list(_placed(item))
        text = f"{item.question.rpartition(AUDIO_MARK)[2].strip()} Answer: {item.answer}"
    return ItemAccount(
        recipe=run.recipe,
        id=item_id,
        run_id=run.run_id,
        kind=kind,
        text=text,
        rule=rule,
        clips=clips,
        steps=steps,
        decision=reviews.rulings(run, [item_id]).get(item_id),
        history=history_of(run, item_id),
        cost_usd=cost_of([*steps, *(step for clip in clips for step in clip.steps)]),
    )


def _placed(item: RelationItem) -> Iterator[ClipAccount]:
    for label, row in zip(("A", *SLOTS), item.clips, strict=False):
        is_right = label != "A" and item.answer in (label, "yes")
        verdict = "the anchor" if label == "A" else "the relation holds" if is_right else "the relation does not hold"
        excerpt = Excerpt(**row.model_dump(include=set(Excerpt.model_fields)))
        yield ClipAccount(label=label, excerpt=excerpt, source=_source(row), verdict=verdict, is_right=is_right)


def _source(row: Row) -> str:
    section = f"section {row.section + 1}{f' ({row.label})' if row.label else ''}"
    facts = (row.bpm and f"{row.bpm:.0f} BPM", row.key, *row.genres, *(() if row.stem else row.instruments))
    place = f"{row.name}, {row.stem or 'mix'}, {section}, {row.start:g} to {row.end:g} s"
    return "; ".join(str(fact) for fact in (place, *facts) if fact)


def _graded(run: StoredRun, query: Query) -> Iterator[ClipAccount]:
    ranks = run.artifact("pool", query.query_id, Pool).ranks
    subjects = {clip_id: f"{query.query_id}:{clip_id}" for clip_id in ranks}
    excerpts, grades = run.some("clip", Excerpt, ranks), run.some("relevance", Relevance, subjects.values())
    tracks = run.some("scan", Track, (excerpt.sources[0] for excerpt in excerpts.values()))
    is_by_model = run.profile.relevance.maker != "rules"
    found = {clip_id: grades.get(subject) for clip_id, subject in subjects.items()}
    numbers = {clip_id: -1 if not own or own.grade is None else own.grade for clip_id, own in found.items()}
    for clip_id in sorted(ranks, key=lambda clip_id: -numbers[clip_id]):
        excerpt, own = excerpts[clip_id], found[clip_id]
        placed = ", ".join(f"{name} {rank}" for name, rank in ranks[clip_id].items())
        track = tracks[excerpt.sources[0]]
        name = track.path.parent.name if excerpt.sources[1:] else track.name
        span = f"{excerpt.start:g} to {excerpt.end:g} s"
        source = "; the query was written from it" * (clip_id == query.source)
        yield ClipAccount(
            label=str(numbers[clip_id]) if numbers[clip_id] >= 0 else "?",
            excerpt=excerpt,
            source=f"{name}, {span}; ranks: {placed}{source}",
            verdict=f"{own.reason}{' (it has what is excluded)' * own.breaks_negation}" if own else "the grader failed",
            is_right=numbers[clip_id] >= STRICT,
            steps=list(filter(None, [history.step(run, "relevance", subjects[clip_id])] if is_by_model else [])),
        )
