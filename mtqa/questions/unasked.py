"""This module warns when a prompt asks for, or a reply brings, something that the profile's design does not have.

The response schema comes from the profile. Whatever an edited prompt adds to it would otherwise be lost unnoticed.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mtqa.engine.run import Stage
from mtqa.engine.structured import strict_schema
from mtqa.questions.response_schemas import judge_reply, writer_reply
from mtqa.replies.text import json_objects, visible_text
from mtqa.schemas.base import printable
from mtqa.schemas.design import plain_name
from mtqa.schemas.profile import role
from mtqa.schemas.question_spec import BUILT_IN_TYPES, DEFAULT_SPEC, QuestionSpec

MAX_WARNINGS = 5  # for one stage
REPLIES = {"compare": writer_reply, "judge": judge_reply}
_OPTIONS = re.compile(r"option|choice|distractor", re.IGNORECASE)
_FIELD = re.compile(r'"(\w{1,40})"\s*:|\b(?:field|key|criterion) (?:called|named) [`"\']?(\w{1,40})')
_FOR_OPTIONS = 'For multiple choice, add "multiple_choice" to [questions] types in the profile.'
FieldPath = tuple[str, ...]
Note = Callable[[str], None] | None  # takes the text of a reply that does not match its schema exactly


def prompt_warnings(stage: str, prompt: str, spec: QuestionSpec) -> list[str]:
    """Return a warning on each JSON key that the prompt of the writer or a judge shows, and that no reply can have."""
    schemas = json.dumps([strict_schema(reply(own)) for reply in REPLIES.values() for own in (spec, DEFAULT_SPEC)])
    sent = {"caption", "notes", "partial", "brief", "prefer", "wanted_answer", *spec.track_keys}
    shown = (quoted or named for quoted, named in _FIELD.findall(prompt))
    keys = [key for key in shown if f'"{key}":' not in schemas and key not in sent]
    has_options = "multiple_choice" in spec.forms.values()
    found = [
        f'{stage}.md shows the field "{key}", which replies cannot have. {_advice(stage, key, _is_type(key, prompt))}'
        for key in dict.fromkeys(keys)
        if not (has_options and _OPTIONS.search(key))
    ]
    asks_for_options = stage == "compare" and re.search(r"multiple[ -]choice", prompt, re.IGNORECASE)
    if asks_for_options and not has_options and not any(_FOR_OPTIONS in warning for warning in found):
        found.append(f"compare.md mentions multiple choice, but replies cannot have options. {_FOR_OPTIONS}")
    return found[:MAX_WARNINGS]


def _is_type(key: str, prompt: str) -> bool:
    """Return whether a prompt shows a key as it shows the question types: before an object, or Q or V for one."""
    return bool(re.search(rf'"{key}"\s*:\s*(?:\{{|[QV]\b)', prompt))


@contextmanager
def warning_of_unasked(stage: Stage, spec: QuestionSpec) -> Iterator[Note]:
    """Give a function that looks through a reply's text for fields beyond its schema, and warn of them at the end."""
    name = role(stage.name)
    schema, found = strict_schema(REPLIES[name](spec)), dict[str, bool]()  # whether each field is a type of question

    def note(reply: str) -> None:
        objects = [value for value in json_objects(visible_text(reply)) if value.keys() & schema["properties"]]
        for (*parents, field), value in _beyond(objects[-1] if objects else {}, schema, ()):
            if len(found) < MAX_WARNINGS:
                found.setdefault(field[:40], isinstance(value, dict) and parents == ["questions"] * (name == "compare"))

    try:
        yield note
    finally:
        for field, is_type in sorted(found.items()):
            advice = _advice(name, field, is_type)
            stage.warn(
                f'Replies have the field "{printable(field)}", which was not asked for and is left out. {advice}'
            )


def _beyond(value: Any, schema: dict[str, Any], path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    """Yield the path and value of each field of nested objects that their schema lacks."""
    fields = schema.get("anyOf", [schema])[0].get("properties")
    for name, inner in value.items() if fields and isinstance(value, dict) else ():
        yield from _beyond(inner, fields[name], (*path, name)) if name in fields else [((*path, name), inner)]


def _advice(stage: str, field: str, is_type: bool) -> str:
    name = re.sub(r"\W", "", plain_name(field), flags=re.ASCII) or "NAME"
    if name in BUILT_IN_TYPES:
        return f'To get that type, add "{name}" to [questions] types in the profile.'
    if _OPTIONS.search(name):
        return _FOR_OPTIONS
    if is_type:
        return f"For a type of question, define [question_types.{name}] in the profile."
    if stage == "judge":
        return f"For a further criterion, define [criteria.{name}] in the profile."
    return "What the writer gives is set by [questions], [question_types.NAME] and [attributes.NAME] in the profile."
