"""This recipe follows IncompeBench, which has text queries and a grade for each candidate clip."""

from collections.abc import Iterator
from pathlib import Path

from mtqa.audit.grades import align_grades
from mtqa.schemas.excerpts import ClipAccount, Excerpt
from mtqa.schemas.profile import Chat, Profile
from mtqa.schemas.recipe import ItemDetails, Recipe
from mtqa.schemas.retrieval import MIN_STRICT_GRADE, Pool, Query, Relevance
from mtqa.schemas.tracks import Track
from mtqa.store import history, items
from mtqa.store.runs import StoredRun


def _clip_accounts(run: StoredRun, query: Query) -> Iterator[ClipAccount]:
    """Describe each clip that was graded for a query: its source, its ranks and its grade, highest grade first."""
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
            is_right=numbers[clip_id] >= MIN_STRICT_GRADE,
            steps=list(filter(None, [history.step(run, "relevance", subjects[clip_id])] if is_by_model else [])),
        )


def _item_tracks(run: StoredRun) -> dict[str, set[str]]:
    """Return the tracks of the clip that each query was written from, and of the clips that are relevant to it."""
    excerpts, qrels, found = dict(run.artifacts("clip", Excerpt)), items.qrels(run), {}
    for query_id, query in items.queries(run).items():
        relevant = (clip_id for clip_id, grade in qrels.get(query_id, {}).items() if grade >= MIN_STRICT_GRADE)
        found[query_id] = {track_id for clip_id in (query.source, *relevant) for track_id in excerpts[clip_id].sources}
    return found


def _explain_item(run: StoredRun, query_id: str) -> ItemDetails:
    subject, query = next(found for found in run.artifacts("query", Query) if found[1].query_id == query_id)
    rule = "; ".join(f"{'without ' * condition.is_negated}{condition.text}" for condition in query.conditions)
    steps = filter(None, (history.step(run, "caption", query.source), history.step(run, "query", subject)))
    return ItemDetails(query.style, query.text, rule, list(_clip_accounts(run, query)), list(steps))


def _profile_fault(profile: Profile) -> str | None:
    if isinstance(profile.query, Chat) and not isinstance(profile.relevance, Chat):
        return "a rule cannot grade an LLM's queries. Give [relevance] an audio model."
    return None


def _write_demo(folder: Path) -> list[Path]:
    from mtqa.demo_library.songs import write_long_pieces

    return [write_long_pieces(folder)]


RECIPE = Recipe(
    steps="mtqa.flows.retrieval:steps",
    unit="queries",
    stages=("clip", "measure_clip", "caption", "query", "pool", "relevance"),
    export_format="incompebench",
    write_demo=_write_demo,
    model_stages=("caption", "query", "relevance"),
    prompts=("caption", "query", "relevance", "repair"),
    refused_options=("keep", "pairs_per_track", "pairs", "splits", "batch"),
    profile_fault=_profile_fault,
    uses_stems=True,
    rating_log="grade_log",
    list_items=lambda run: [(query_id, query.style, query.text) for query_id, query in items.queries(run).items()],
    kind_heading="Style",
    item_tracks=_item_tracks,
    explain_item=_explain_item,
    alignment=align_grades,
)
