"""This module serves the pages on which people hear and drop questions on how clips relate, and retrieval queries."""

import math

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from mtqa.audit import items
from mtqa.audit.overrides import override
from mtqa.audit.summary import is_export_behind
from mtqa.commands.export import export_current
from mtqa.schemas.base import Record
from mtqa.store import reviews
from mtqa.store.inbox import PendingEntry
from mtqa.store.items import clip_files
from mtqa.store.runs import StoredRun
from mtqa.web.search import PAGE_SIZE
from mtqa.web.site import Site, parameters, with_body
from mtqa.web.store_copy import Snapshot


class _Query(BaseModel):
    page: int = Field(1, ge=1, le=10**9)
    kind: str = ""


class _OverrideRequest(Record):
    action: str
    person: str
    note: str = ""


class ItemPages:
    def __init__(self, site: Site) -> None:
        self._site, self._store_copy = site, site.store_copy
        self.routes = [
            Route("/items/{recipe}", self.browse),
            Route("/items/{recipe}/{item_id}", self.item),
            Route("/items/{recipe}/{item_id}/override", with_body(self.override), methods=["POST"]),
            Route("/items/{recipe}/dataset", with_body(self.publish), methods=["POST"]),
            Route("/clips/{clip_id}", self.clip),
        ]

    def browse(self, request: Request) -> Response:
        query = parameters(request, _Query)
        with self._store_copy.snapshot(needs_pairs=False) as snapshot:
            run = _run(snapshot, request)
            listed, rulings, warnings = items.list_items(run), reviews.rulings(run), run.notes("warning")
            is_behind = is_export_behind(snapshot.connection, self._store_copy.workspace, run.recipe)
        shown = [item for item in listed if query.kind in ("", item[1])]
        return self._site.page(
            "items",
            recipe=run.recipe,
            query=query,
            total=len(shown),
            pages=math.ceil(len(shown) / PAGE_SIZE),
            shown=shown[(query.page - 1) * PAGE_SIZE :][:PAGE_SIZE],
            kinds=sorted({kind for _, kind, _ in listed}),
            rulings=rulings,
            warnings=warnings,
            is_export_behind=is_behind,
        )

    def item(self, request: Request) -> Response:
        item_id, kind = request.path_params["item_id"], parameters(request, _Query).kind
        with self._store_copy.snapshot(needs_pairs=False) as snapshot:
            run = _run(snapshot, request)
            ids = [own for own, own_kind, _ in items.list_items(run) if kind in ("", own_kind) or own == item_id]
            if item_id not in ids:
                raise HTTPException(404, f"The {run.recipe} dataset has no item {item_id}.")
            place, found = ids.index(item_id), items.account(run, item_id)
        return self._site.page("item", found=found, kind=kind, before=ids[:place][-1:], after=ids[place + 1 :][:1])

    def override(self, request: Request, body: bytes) -> Response:
        change = _OverrideRequest.model_validate_json(body)
        with self._store_copy.snapshot(needs_pairs=False) as snapshot:
            made = override(
                _run(snapshot, request), request.path_params["item_id"], change.action, change.person, change.note
            )
            self._store_copy.send(PendingEntry(override_log=[made]))
        return JSONResponse({"message": "Saved."})

    def publish(self, request: Request, _body: bytes) -> Response:
        with self._store_copy.snapshot(needs_pairs=False) as snapshot:
            recipe, workspace = _run(snapshot, request).recipe, self._store_copy.workspace
        export_current(workspace, workspace.export_folder(False, recipe).resolve(), recipe=recipe)
        return JSONResponse({"message": "The dataset's folder is up to date."})

    def clip(self, request: Request) -> Response:
        """Serve a clip only if it belongs to a dataset, so that a request cannot name a path."""
        with self._store_copy.snapshot(needs_pairs=False) as snapshot:
            if (clip_id := request.path_params["clip_id"]) not in snapshot.clips:
                raise HTTPException(404, "No dataset has such a clip.")
        return FileResponse(clip_files(self._store_copy.workspace, [clip_id])[clip_id], media_type="audio/wav")


def _run(snapshot: Snapshot, request: Request) -> StoredRun:
    if not (run := snapshot.others.get(request.path_params["recipe"])):
        raise HTTPException(404, "This workspace has no dataset of that recipe.")
    return run
