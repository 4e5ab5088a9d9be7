"""This module holds the database copy, HTML templates, and request and error handling that all routes share."""

import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from mtqa.audit.select_run import NoRunError
from mtqa.engine.keys import short_id
from mtqa.errors import InputError
from mtqa.schemas.alignment import percent
from mtqa.schemas.base import describe
from mtqa.schemas.checks import flag_rules, rejects, rule_title
from mtqa.schemas.drafts import milliseconds
from mtqa.schemas.languages import language_tag
from mtqa.schemas.prices import dollars
from mtqa.schemas.question_spec import LABELS, OPTION_LETTERS, type_title
from mtqa.schemas.recipe import MAIN_RECIPE, recipe_named
from mtqa.schemas.relations import task_title
from mtqa.schemas.reviews import MAX_NAME_LENGTH, MAX_NOTE_LENGTH
from mtqa.schemas.summary import TITLES
from mtqa.web.model_answers import LIST_TITLES
from mtqa.web.store_copy import StoreCopy

M = TypeVar("M", bound=BaseModel)
MAX_BODY_BYTES = 100_000

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "percent": percent,
    "dollars": dollars,
    "number": "{:,}".format,
    "moment": "{:%Y-%m-%d %H:%M} UTC".format,
    "milliseconds": milliseconds,
    "label": lambda name: type_title(task_title(name)),
    "language_tag": language_tag,
}
_templates.globals |= {
    "SIDES": [label[-1] for label in LABELS],
    "OPTION_LETTERS": OPTION_LETTERS,
    "TITLES": TITLES,
    "LIST_TITLES": LIST_TITLES,
    "rule_title": rule_title,
    "recipe_named": recipe_named,
    "REJECTING": list(filter(rejects, flag_rules())),
    "MAX_NAME_LENGTH": MAX_NAME_LENGTH,
    "MAX_NOTE_LENGTH": MAX_NOTE_LENGTH,
}


class Site:
    """This renders the pages for one kind of visitor: auditors, or with `is_rate_only` raters."""

    def __init__(self, store_copy: StoreCopy, is_rate_only: bool) -> None:
        self.store_copy, self.is_rate_only = store_copy, is_rate_only

    def page(self, name: str, status: int = 200, **values: Any) -> Response:
        """Return the HTML page that the template `name` renders from `values`."""
        workspace = self.store_copy.workspace
        html = _templates.get_template(f"{name}.html").render(
            is_rate_only=self.is_rate_only,
            workspace=workspace.root,
            workspace_id=short_id(str(workspace.root)),
            is_building=workspace.is_locked(),
            recipes=(recipes := self.store_copy.recipes),
            item_pages=[
                (f"/items/{name}", _templates.filters["label"](name)) for name in recipes if name != MAIN_RECIPE
            ],
            sync_error=self.store_copy.sync_error,
            **values,
        )
        # Without this header, the Back button would show the page as it was before a rating or an override.
        return HTMLResponse(html.encode(errors="replace"), status, {"Cache-Control": "no-store"})

    def error_response(self, request: Request, error: Exception) -> Response:
        """Show an error as a page if a browser navigated here, and otherwise as JSON."""
        if isinstance(error, HTTPException):
            status, message = error.status_code, error.detail
        else:
            is_user_error = isinstance(error, InputError | ValidationError) and not isinstance(error, NoRunError)
            status = 400 if is_user_error else 503
            message = describe(error) if isinstance(error, ValidationError) else str(error)
        if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
            return self.page("error", status, message=message, is_temporary=status == 503)
        return JSONResponse({"error": message.encode(errors="replace").decode()}, status)


def parameters(request: Request, kind: type[M]) -> M:
    """Parse a request's query parameters into the pydantic model `kind`. Empty ones count as not given."""
    return kind.model_validate({name: value for name, value in request.query_params.items() if value})


def in_the_forms_words(message: str, fields: dict[str, str]) -> str:
    """Replace each flag that a command's message names by the words for that field of the page's form."""
    return re.sub("|".join(map(re.escape, fields)), lambda flag: fields[flag[0]], message)


def with_body(
    handler: Callable[[Request, bytes], Response], max_bytes: int = MAX_BODY_BYTES
) -> Callable[[Request], Awaitable[Response]]:
    """Make an endpoint that reads a request's body, up to `max_bytes`, and runs `handler` in a thread."""

    async def endpoint(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > max_bytes:
                raise HTTPException(413, f"The upload is larger than the limit of {max_bytes:,} bytes.")
        return await run_in_threadpool(handler, request, bytes(body))

    return endpoint
