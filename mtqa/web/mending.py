"""This module takes the mends that people make on a pair's page, and says what came of each."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field, model_validator
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from mtqa.commands.mend import mend
from mtqa.errors import InputError
from mtqa.schemas.base import Record
from mtqa.schemas.explanation import Mended
from mtqa.schemas.mends import MendRequest
from mtqa.schemas.questions import Comparison
from mtqa.store import mends
from mtqa.store.inbox import PendingEntry
from mtqa.web.site import Site, in_the_forms_words, with_body
from mtqa.web.store_copy import Snapshot

# The messages of `mtqa mend` name its flags. The form has these fields in their place.
FIELDS = {
    "--question": '"Question"',
    "--answer": '"Answer"',
    "--option": "An option",
    "--reasoning": '"New reasoning"',
    "--keep-reasoning": '"Keep the old reasoning"',
    " (--by)": "",
    " (--note)": "",
}


class _MendForm(Record):
    """These are the fields of the form under a question."""

    action: Literal["change", "drop", "undo"]
    item_id: str  # the question's id as it was written
    seen: str = ""  # the id of the last entry on it in the log of mends that the page showed
    question: str | None = None
    answer: str | None = None
    options: dict[str, str] = Field(default_factory=dict)  # sent as option_A, option_B and so on
    reasoning: str = ""
    keep_reasoning: bool = False
    attribute: str = ""
    person: str
    note: str = ""

    @model_validator(mode="before")
    @classmethod
    def _gather_options(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        options = {name.removeprefix("option_"): text for name, text in fields.items() if name.startswith("option_")}
        return {"options": options} | {name: text for name, text in fields.items() if not name.startswith("option_")}

    def request(self) -> MendRequest:
        if self.action != "change":
            return MendRequest(
                drop=self.action == "drop", undo=self.action == "undo", person=self.person, note=self.note
            )
        return MendRequest(
            **self.model_dump(include={"question", "answer", "options", "keep_reasoning", "person", "note"}),
            reasoning=self.reasoning.strip() or None,
            attributes=[self.attribute] if self.attribute else [],
        )


class MendPages:
    def __init__(self, site: Site) -> None:
        self._store_copy = site.store_copy
        self.routes = [Route("/pairs/{pair_id}/mend", with_body(self.mend), methods=["POST"])]

    def mend(self, request: Request, body: bytes) -> Response:
        form = _MendForm.model_validate_json(body)
        with self._store_copy.changing_the_dataset():
            with self._store_copy.snapshot() as snapshot:
                _require_as_shown(snapshot, request.path_params["pair_id"], form)
                unit = snapshot.shown.profile.question_spec.unit
            try:
                found = mend(self._store_copy.workspace, form.item_id, form.request())
            except InputError as error:
                raise InputError(in_the_forms_words(str(error), FIELDS)) from error
            self._store_copy.apply([PendingEntry(mend_log=[found.mend])])
        return JSONResponse({"message": " ".join(_results(found, unit)), "is_warning": found.is_contradicted})


def _require_as_shown(snapshot: Snapshot, pair_id: str, form: _MendForm) -> None:
    """Refuse a mend of a question that is no longer the one that the person saw, or that is not the dataset's."""
    run = snapshot.shown
    if not snapshot.can_mend:
        raise InputError(
            f"Run {run.run_id} is not the dataset, so it cannot be mended. Start mtqa audit without --run."
        )
    written = run.as_written.some("compare", Comparison, [pair_id]).get(pair_id)
    if not written or not mends.version_of(written, form.item_id):
        raise HTTPException(409, "A build has replaced this question, so nothing was saved. Reload the page.")
    latest = mends.latest_mends(snapshot.connection, pair_id).get(form.item_id)
    if latest and latest.entry_id != form.seen:
        advice = "Copy what you typed, reload the page, and look again."
        raise HTTPException(409, f"{latest.person} {latest.describe()} meanwhile, so nothing was saved. {advice}")


def _results(found: Mended, unit: str) -> Iterator[str]:
    """Yield a sentence on each result of a mend: the check, the decision, and whether it waits."""
    yield f"You {found.mend.describe().replace('_', ' ')}."
    if found.is_contradicted:
        yield "The audio contradicts this question. Listen again, or undo the mend."
    elif found.check:
        yield f"Evidence: {found.check.evidence}."
    if found.decision:
        yield f"The {unit} {'will be' if found.is_waiting else 'is'} {found.decision.outcome}."
    if found.other_flips:
        yield f"Other {unit}s whose decision changes with it: {len(found.other_flips):,}."
    yield from (in_the_forms_words(note, FIELDS).replace("`", "") for note in found.notes)
    if found.is_waiting:
        yield "The mend is saved, and waits for " + (
            "the workspace to be free." if found.decision else "the next build."
        )
