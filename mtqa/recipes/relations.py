"""This recipe follows STEMMA-Bench, whose questions ask how clips of songs and stems relate."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mtqa.schemas.benchmark import Item
from mtqa.schemas.excerpts import ClipAccount, Excerpt
from mtqa.schemas.recipe import ItemDetails, Recipe
from mtqa.schemas.relations import AUDIO_MARK, SLOTS, RelationItem, Row
from mtqa.store import items
from mtqa.store.runs import StoredRun


def _clip_accounts(item: RelationItem) -> Iterator[ClipAccount]:
    """Describe each clip of a question: its label, its source, and whether the relation holds for it."""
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


def _as_question(item: RelationItem) -> Item:
    clips = tuple(row.clip_id for row in item.clips)
    ids: dict[str, Any] = {"item_id": item.item_id, "pair_id": item.draw, "track_a": clips[0], "track_b": clips[1]}
    return Item(**ids, type=item.form, question=item.question, answer=item.answer, attribute=item.task, clips=clips)


def _list_items(run: StoredRun) -> list[tuple[str, str, str]]:
    found = run.artifacts("item", RelationItem)
    return [(i, item.task, f"{item.clips[0].name}: {item.question.splitlines()[-1]}") for i, item in found]


def _item_tracks(run: StoredRun) -> dict[str, set[str]]:
    found = run.artifacts("item", RelationItem)
    return {item_id: {track_id for row in item.clips for track_id in row.sources} for item_id, item in found}


def _explain_item(run: StoredRun, item_id: str) -> ItemDetails:
    item = run.artifact("item", item_id, RelationItem)
    text = f"{item.question.rpartition(AUDIO_MARK)[2].strip()} Answer: {item.answer}"
    return ItemDetails(item.task, text, item.condition, list(_clip_accounts(item)))


def _write_demo(folder: Path) -> list[Path]:
    from mtqa.demo_library import pieces, songs

    return [pieces.write_demo_library(folder), songs.write_songs(folder)]


RECIPE = Recipe(
    steps="mtqa.flows.relations:steps",
    unit="questions",
    stages=("sections", "item", "clip"),
    export_format="stemma",
    write_demo=_write_demo,
    refused_options=(*Recipe.refused_options, "limit"),
    uses_stems=True,
    questions=lambda run: list(map(_as_question, items.kept_relations(run))),
    list_items=_list_items,
    kind_heading="Task",
    item_tracks=_item_tracks,
    explain_item=_explain_item,
)
