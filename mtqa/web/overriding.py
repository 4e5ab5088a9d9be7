"""This module takes the overrides that people make on the page of a pair, a relations question or a retrieval query."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from mtqa.audit.overrides import override, why_no_keep
from mtqa.errors import InputError
from mtqa.schemas.base import Record
from mtqa.schemas.reviews import Override
from mtqa.store import reviews
from mtqa.store.inbox import PendingEntry
from mtqa.store.runs import StoredRun
from mtqa.web.items import recipe_run
from mtqa.web.site import Site, in_the_forms_words, with_body

FIELDS = {" (--by)": "", " (--note)": ""}  # the flags that the messages of `mtqa override` name
DEEDS = {"kept": "kept this", "rejected": "dropped this", None: "undid the override"}


class _OverrideForm(Record):
    action: str
    person: str
    note: str = ""
    seen: str | None = None  # the id of the last override that the page showed, or ""; a program may leave it out


class _PairOverrideForm(_OverrideForm):
    item_ids: str  # the questions that the page showed, to detect a build that changed them


class OverridePages:
    def __init__(self, site: Site) -> None:
        self._store_copy = site.store_copy
        self.routes = [
            Route("/pairs/{pair_id}/override", with_body(self.override_pair), methods=["POST"]),
            Route("/items/{recipe}/{item_id}/override", with_body(self.override_item), methods=["POST"]),
        ]

    def override_pair(self, request: Request, body: bytes) -> Response:
        form, pair_id = _PairOverrideForm.model_validate_json(body), request.path_params["pair_id"]
        self._store_copy.refresh()
        with self._store_copy.snapshot() as snapshot:
            made = _override(snapshot.shown, pair_id, form)
            if made.item_ids != form.item_ids:
                raise HTTPException(409, "These questions have changed meanwhile. Reload the page, and look again.")
            if made.outcome == "kept" and (why := why_no_keep(snapshot.shown, pair_id)):
                raise InputError(f"Nothing was saved. {why}")
            self._store_copy.send(PendingEntry(override_log=[made]))
            told = {} if snapshot.is_dataset else {"message": _effect(snapshot.dataset, pair_id)}
        return JSONResponse(made.model_dump(mode="json") | told)

    def override_item(self, request: Request, body: bytes) -> Response:
        form = _OverrideForm.model_validate_json(body)
        self._store_copy.refresh()
        with self._store_copy.snapshot(needs_pairs=False) as snapshot:
            made = _override(recipe_run(snapshot, request), request.path_params["item_id"], form)
            self._store_copy.send(PendingEntry(override_log=[made]))
        return JSONResponse({"message": "Saved."})


def _override(run: StoredRun, subject: str, form: _OverrideForm) -> Override:
    """Return the override to store. Refuse it if someone has made one that the person's page did not show."""
    latest = reviews.latest_override(run.connection, subject)
    if latest and form.seen not in (None, latest.entry_id):
        note = f' ("{latest.note}")' * bool(latest.note)
        advice = "Copy what you typed, reload the page, and look again."
        raise HTTPException(
            409, f"{latest.person} {DEEDS[latest.outcome]} meanwhile{note}, so nothing was saved. {advice}"
        )
    try:
        return override(run, subject, form.action, form.person, form.note)
    except InputError as error:
        raise InputError(in_the_forms_words(str(error), FIELDS)) from error


def _effect(dataset: StoredRun | None, pair_id: str) -> str:
    """Say what an override on the page of another run has done to the dataset."""
    if dataset and (ruling := reviews.rulings(dataset, [pair_id]).get(pair_id)):
        return f"Saved. In the dataset, which is run {dataset.run_id}, this is now {ruling.outcome}."
    return "Saved. This is not in the dataset now, so the override changes nothing until a build includes it."
