"""This module lists and explains the items (questions or queries) of every recipe except the comparative one."""

from collections import Counter

from mtqa.audit.explain import cost_of, history_of
from mtqa.schemas.excerpts import ItemAccount
from mtqa.schemas.recipe import ItemDetails, recipe_named
from mtqa.schemas.summary import Items
from mtqa.store import items, reviews
from mtqa.store.runs import StoredRun


def list_items(run: StoredRun) -> list[tuple[str, str, str]]:
    """Return the id, kind and text of each question or query of a run."""
    return recipe_named(run.recipe).list_items(run)


def overview(run: StoredRun, is_export_behind: bool) -> Items:
    """Summarise a run's kept questions or queries: their number by kind, an example, and any agreement with people."""
    kept, align = items.kept_ids(run), recipe_named(run.recipe).alignment
    own = [item for item in list_items(run) if item[0] in kept]
    return Items(
        kinds=dict(sorted(Counter(kind for _, kind, _ in own).items())),
        clips=len(run.makers("clip")),
        example=(own[0][0], own[0][2]) if own else None,
        alignment=align(run) if align and own else None,
        is_export_behind=is_export_behind,
    )


def account(run: StoredRun, item_id: str) -> ItemAccount:
    """Return all that led to one question or query: its clips, its model calls, its decision and its cost."""
    ruling = reviews.rulings(run, [item_id]).get(item_id)
    if explain := recipe_named(run.recipe).explain_item:
        details = explain(run, item_id)
    else:
        kind, text = next((kind, text) for own_id, kind, text in list_items(run) if own_id == item_id)
        details = ItemDetails(kind, text, ruling.filter_reason if ruling else "")
    return ItemAccount(
        **details._asdict(),
        recipe=run.recipe,
        id=item_id,
        run_id=run.run_id,
        decision=ruling,
        history=history_of(run, item_id),
        cost_usd=cost_of([*details.steps, *(step for clip in details.clips for step in clip.steps)]),
    )
