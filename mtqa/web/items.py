"""This module serves the pages on which people find and hear questions on how clips relate, and retrieval queries."""

import math
from typing import Any

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from mtqa.audit import items
from mtqa.audit.summary import is_export_behind
from mtqa.commands.export import export_current
from mtqa.store import reviews
from mtqa.store.items import clip_files
from mtqa.store.runs import StoredRun
from mtqa.web import index, words
from mtqa.web.search import PAGE_SIZE, Search
from mtqa.web.site import Site, parameters, with_body
from mtqa.web.store_copy import Snapshot


class _Filters(Search):
    kind: str = ""


class _Query(BaseModel):
    page: int = Field(1, ge=1, le=10**9)


class ItemPages:
    def __init__(self, site: Site) -> None:
        self._site, self._store_copy = site, site.store_copy
        self.routes = [
            Route("/items/{recipe}", self.browse),
            Route("/items/{recipe}/{item_id}", self.item),
            Route("/items/{recipe}/dataset", with_body(self.publish), methods=["POST"]),
            Route("/clips/{clip_id}", self.clip),
        ]

    def browse(self, request: Request) -> Response:
        filters, page = parameters(request, _Filters), parameters(request, _Query).page
        with self._store_copy.snapshot(needs_pairs=False) as snapshot:
            run = recipe_run(snapshot, request)
            listed, warnings = _listed(run, filters), run.notes("warning")
            is_behind = is_export_behind(snapshot.connection, self._store_copy.workspace, run.recipe)
        shown = [item for item in listed if item["fits"]]
        pages = math.ceil(len(shown) / PAGE_SIZE)
        page = page if page <= pages else 1  # drops have shortened the list
        return self._site.page(
            "items",
            recipe=run.recipe,
            filters=filters,
            total=len(shown),
            page=page,
            pages=pages,
            shown=shown[(page - 1) * PAGE_SIZE :][:PAGE_SIZE],
            choices={name: sorted({item[name] for item in listed}) for name in ("kind", "outcome")},
            warnings=warnings,
            is_export_behind=is_behind,
        )

    def item(self, request: Request) -> Response:
        item_id, filters = request.path_params["item_id"], parameters(request, _Filters)
        with self._store_copy.snapshot(needs_pairs=False) as snapshot:
            run = recipe_run(snapshot, request)
            ids = [own["item_id"] for own in _listed(run, filters) if own["fits"] or own["item_id"] == item_id]
            if item_id not in ids:
                raise HTTPException(404, f"The {run.recipe} dataset has no item {item_id}.")
            place, found = ids.index(item_id), items.account(run, item_id)
            last_override = reviews.latest_override(snapshot.connection, item_id)
        before, after = ids[:place][-1:], ids[place + 1 :][:1]
        return self._site.page(
            "item", found=found, filters=filters, last_override=last_override, before=before, after=after
        )

    def publish(self, request: Request, _body: bytes) -> Response:
        with self._store_copy.snapshot(needs_pairs=False) as snapshot:
            recipe, workspace = recipe_run(snapshot, request).recipe, self._store_copy.workspace
        export_current(workspace, workspace.export_folder(False, recipe).resolve(), recipe=recipe)
        return JSONResponse({"message": "The dataset's folder is up to date."})

    def clip(self, request: Request) -> Response:
        """Serve a clip only if it belongs to a dataset, so that a request cannot name a path."""
        with self._store_copy.snapshot(needs_pairs=False) as snapshot:
            if (clip_id := request.path_params["clip_id"]) not in snapshot.clips:
                raise HTTPException(404, "No dataset has such a clip.")
        return FileResponse(clip_files(self._store_copy.workspace, [clip_id])[clip_id], media_type="audio/wav")


def recipe_run(snapshot: Snapshot, request: Request) -> StoredRun:
    """Return the dataset of the recipe that a request's path names."""
    if not (run := snapshot.others.get(request.path_params["recipe"])):
        raise HTTPException(404, "This workspace has no dataset of that recipe.")
    return run


def _listed(run: StoredRun, filters: _Filters) -> list[dict[str, Any]]:
    """Return all of a run's items with their decisions, and under "fits" whether each meets the filters."""
    terms = words.terms(filters.q)
    fits = " AND ".join(["$kind IN ('', kind)", "$outcome IN ('', outcome)", *map(words.has_term, terms)])
    decided = f"concat_ws(chr(10), words, words_of([{index.DECISION_FIELDS}])) AS words"
    source = f"{index.items_table(run)} JOIN decisions_of($run) ON pair_id = item_id"
    return index.rows(
        run.connection,
        f"SELECT item_id, kind, text, outcome, overridden_by, {fits} AS fits "
        f"FROM (SELECT * REPLACE ({decided}) FROM {source}) ORDER BY place",
        terms | {"kind": filters.kind, "outcome": filters.outcome, "run": run.run_id},
    )
