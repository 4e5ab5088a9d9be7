"""This module warns when a prompt asks for, or a reply brings, something that the profile's design does not have.

The response schema comes from the profile. Whatever an edited prompt adds to it would otherwise be lost unnoticed.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from mtqa.engine.structured import strict_schema
from mtqa.questions.response_schemas import judge_reply, writer_reply
from mtqa.replies.text import json_objects, visible_text
from mtqa.schemas.question_spec import BUILT_IN_TYPES, DEFAULT_SPEC, QuestionSpec

MAX_WARNINGS = 5  # for one stage
REPLIES = {"compare": writer_reply, "judge": judge_reply}
_OPTIONS = re.compile(r"option|choice|distractor", re.IGNORECASE)
_FOR_OPTIONS = 'For multiple choice, add "multiple_choice" to [questions] types in the profile.'
FieldPath = tuple[str, ...]
Note = Callable[[str], None] | None  # the method `UnaskedFields.note`


def prompt_warnings(stage: str, prompt: str, spec: QuestionSpec) -> list[str]:
    """Return a warning on each JSON key that the prompt of the writer or a judge shows, and that no reply can have."""
    schemas = json.dumps([strict_schema(reply(own)) for reply in REPLIES.values() for own in (spec, DEFAULT_SPEC)])
    sent = {"caption", "notes", "partial", "brief", "prefer", "wanted_answer", *spec.track_keys}
    keys = [key for key in re.findall(r'"(\w{1,40})"\s*:', prompt) if f'"{key}":' not in schemas and key not in sent]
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


class UnaskedFields:
    """This class collects the fields that a stage's replies have beyond their response schema."""

    def __init__(self, stage: str, spec: QuestionSpec) -> None:
        self._stage, self._schema = stage, strict_schema(REPLIES[stage](spec))
        self._is_type: dict[str, bool] = {}  # by the field's name

    def note(self, reply: str) -> None:
        """Look through the text of a reply that is usable, but does not match the schema exactly."""
        objects = [value for value in json_objects(visible_text(reply)) if value.keys() & self._schema["properties"]]
        for path, value in _beyond(objects[-1] if objects else {}, self._schema, ()):
            if len(self._is_type) < MAX_WARNINGS:
                is_type = isinstance(value, dict) and path[:-1] == (("questions",) if self._stage == "compare" else ())
                self._is_type.setdefault(path[-1][:40], is_type)

    def warnings(self) -> list[str]:
        """Return a warning on each such field, which names the key of the profile that would keep it."""
        return [
            f'Replies have the field "{name}", which was not asked for and is left out. '
            f"{_advice(self._stage, name, is_type)}"
            for name, is_type in sorted(self._is_type.items())
        ]


def _beyond(value: Any, schema: dict[str, Any], path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    """Yield the path and value of each field of nested objects that their schema lacks."""
    fields = schema.get("anyOf", [schema])[0].get("properties")
    for name, inner in value.items() if fields and isinstance(value, dict) else ():
        yield from _beyond(inner, fields[name], (*path, name)) if name in fields else [((*path, name), inner)]


def _advice(stage: str, name: str, is_type: bool) -> str:
    if name in BUILT_IN_TYPES:
        return f'To get that type, add "{name}" to [questions] types in the profile.'
    if _OPTIONS.search(name):
        return _FOR_OPTIONS
    if is_type:
        return f"For a type of question, define [question_types.{name}] in the profile."
    if stage == "judge":
        return f"For a further criterion, define [criteria.{name}] in the profile."
    return "What the writer gives is set by [questions], [question_types.NAME] and [attributes.NAME] in the profile."
