"""This module finds the question that a person wants to mend, and validates the mend."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from mtqa.audit.lookup import MATCHES_SHOWN
from mtqa.audit.overrides import FIELD_NAMES
from mtqa.audit.select_run import dataset_run
from mtqa.errors import InputError
from mtqa.questions.brief import question_id
from mtqa.questions.typed_answers import option_index, typed_answer
from mtqa.questions.writing import LABEL, text_faults
from mtqa.rules.group_parser import attributes_asked
from mtqa.rules.scales import SCALES
from mtqa.schemas.base import describe, printable, suggestion
from mtqa.schemas.mends import (
    CHANGEABLE,
    MAX_ANSWER_LENGTH,
    MAX_QUESTION_LENGTH,
    MAX_REASONING_LENGTH,
    Mend,
    MendRequest,
    mended,
)
from mtqa.schemas.question_spec import QuestionSpec
from mtqa.schemas.questions import Comparison, Question
from mtqa.schemas.reviews import ID_PREFIX
from mtqa.store import mends, runs
from mtqa.store.database import Connection
from mtqa.store.runs import StoredRun


@dataclass(frozen=True)
class Target:
    """This is the question to mend, and the run that has its pair."""

    run: StoredRun
    pair_id: str
    item_id: str  # as it was written
    written: Question | None  # None if it has been written anew since it was mended
    latest: Mend | None  # the latest entry on it in the log

    @property
    def current(self) -> Question | None:
        """This is the question as it stands after any earlier mend, or None if it is dropped or written anew."""
        return self.latest.applied_to(self.written) if self.latest and self.written else self.written


def find_question(connection: Connection, name: str, kind: str | None = None) -> Target:
    """Return the question that has, or once had, an id which begins with `name`.

    `name` may also be a pair's id, and `kind` then gives the question's type. The dataset is searched first, and then
    a later trial or unfinished build.
    """
    if not (start := name.strip().casefold().removeprefix(ID_PREFIX)):
        raise InputError("Give a question's id, or the start of one.")
    current, latest, log = runs.current_run(connection), runs.latest_run(connection), mends.mend_log(connection)
    is_later = latest and not (current and latest.run_id <= (current.refiltered_from or current.run_id))
    searched = list(filter(None, [current, latest if is_later else None])) or [dataset_run(connection)]
    logged = {(m.pair_id, m.item_id) for m in log for i in (m.item_id, m.mended_id) if i and i.startswith(start)}
    lapsed: Target | None = None
    for run in searched:
        written = run.as_written.question_pairs()
        questions = logged | {(pair_id, item_id) for item_id, pair_id in written.items() if item_id.startswith(start)}
        pairs = [pair_id for pair_id in run.makers("pair") if pair_id.startswith(start)]
        found = [*(f"question {item_id}" for _, item_id in sorted(questions)), *(f"pair {i}" for i in sorted(pairs))]
        if len(found) > 1:
            listed = "".join(f"\n  {line}" for line in found[:MATCHES_SHOWN])
            more = f"\n  and {len(found) - MATCHES_SHOWN:,} more" * (len(found) > MATCHES_SHOWN)
            raise InputError(f"{name!r} could be any of these. Give one's id:{listed}{more}")
        if pairs:
            return _target(run, pairs[0], _of_type(run, pairs[0], kind))
        if questions:
            target = _target(run, *questions.pop())
            if target.written and kind not in (None, target.written.type):
                raise InputError(f"The question {target.item_id} is of the type {target.written.type}, not {kind!r}.")
            if target.written:
                return target
            lapsed = lapsed or target
    if lapsed:
        return lapsed
    raise InputError(f"Run {searched[0].run_id} has no question or pair whose id begins {name!r}.")


def _of_type(run: StoredRun, pair_id: str, kind: str | None) -> str:
    written = run.as_written.some("compare", Comparison, [pair_id]).get(pair_id)
    ids = {question.type: question.item_id for question in (written.questions if written else ())}
    if not ids:
        raise InputError(f"The pair {pair_id} has no questions. mtqa explain says why.")
    if kind is None and len(ids) == 1:
        return ids.popitem()[1]
    if kind is None or kind not in ids:
        raise InputError(f"Choose one of the questions of the pair {pair_id} with --type: {', '.join(ids)}.")
    return ids[kind]


def _target(run: StoredRun, pair_id: str, item_id: str) -> Target:
    written = run.as_written.some("compare", Comparison, [pair_id]).get(pair_id)
    latest = mends.latest_mends(run.connection, pair_id).get(item_id)
    return Target(run, pair_id, item_id, mends.version_of(written, item_id) if written else None, latest)


def entry_for(target: Target, request: MendRequest) -> Mend:
    """Return the entry to add to the log, or raise InputError if the question cannot be mended in this way."""
    texts = (request.question, request.answer, request.reasoning)
    is_change = any(text is not None for text in texts) or bool(request.options or request.attributes)
    if is_change + request.drop + request.undo != 1:
        raise InputError(
            "Give either --drop, or --undo, or what to change: --question, --answer, --option, --reasoning or "
            "--attribute."
        )
    fields: dict[str, Any] = {"action": "drop" if request.drop else "undo"}
    if request.undo:
        if not target.latest or target.latest.action == "undo":
            raise InputError(f"The question {target.item_id} has no mend to undo.")
        kind = target.latest.type
    elif not target.written:
        raise InputError(
            f"The question {target.item_id} has been written anew, so its mend has lapsed. "
            f"`mtqa explain {target.pair_id}` shows the pair's questions, if the dataset still has it."
        )
    elif not request.note.strip():
        raise InputError("A mend needs a note that says why.")
    elif request.drop and not target.current:
        raise InputError(f"The question {target.item_id} is dropped already.")
    else:
        kind = target.written.type
        fields = _change(target, target.written, request) if is_change else fields
    about = {"item_id": target.item_id, "pair_id": target.pair_id, "type": kind}
    try:
        return Mend.model_validate(about | fields | {"person": request.person, "note": request.note})
    except ValidationError as error:
        raise InputError(describe(error, lambda path: FIELD_NAMES[str(path[0])])) from error


def _change(target: Target, written: Question, request: MendRequest) -> dict[str, Any]:
    """Return the log's fields for a changed question. Changing a dropped question brings it back."""
    spec, before = target.run.profile.question_spec, target.current or written
    after = _with_support(before, _with_texts(spec, before, request), request)
    fields = {name: getattr(after, name) for name in CHANGEABLE}
    if target.current and all(fields[name] == getattr(before, name) for name in CHANGEABLE):
        raise InputError("That would change nothing: the question is like that already.")
    # A question that is changed back gets its own reasoning back too, unless the person has asked for another.
    ignored = ("claims", "reasoning") if request.reasoning is None and not after.reasoning else ("claims",)
    if all(fields[name] == getattr(written, name) for name in CHANGEABLE if name not in ignored):
        return {"action": "undo"}
    # A fault that the question had before must not stand in the way of mending another.
    known = set(_faults(target, spec, before))
    if faults := [fault for fault in _faults(target, spec, after) if fault not in known]:
        raise InputError(f"The question cannot be mended like that: {'; '.join(dict.fromkeys(faults))}.")
    return fields | {"action": "change", "mended_id": question_id(target.pair_id, after)}


def _with_texts(spec: QuestionSpec, before: Question, request: MendRequest) -> Question:
    """Return the question with the person's wording, options, answer and attributes."""
    options, answer = list(before.options or ()), before.answer
    if request.options and not options:
        raise InputError(f"--option is for multiple choice, and a {before.type} question has no options.")
    right = options.index(answer) if options else None
    for letter, text in request.options.items():
        options[option_index(letter, len(options))] = _text("--option", text, MAX_QUESTION_LENGTH)
    if right is not None and request.answer is None:
        answer = _right_option(before, options, right)
    changes: dict[str, Any] = {"options": options or None, "answer": answer}
    if request.question is not None:
        changes["question"] = _text("--question", request.question, MAX_QUESTION_LENGTH)
    if request.answer is not None:
        typed = _text("--answer", request.answer, MAX_ANSWER_LENGTH)
        changes["answer"] = typed_answer(before.model_copy(update=changes), spec.tracks, typed)
    for name in (name for name in request.attributes if name not in spec.attributes):
        advice = suggestion(name, spec.attributes) or f" It has {', '.join(spec.attributes)}."
        raise InputError(f"The benchmark has no attribute called {name[:50]!r}.{advice}")
    after = before.model_copy(update=changes)
    return after.model_copy(update={"attributes": list(dict.fromkeys(request.attributes)) or _attributes(spec, after)})


def _attributes(spec: QuestionSpec, reworded: Question) -> list[str]:
    """Return a question's attributes, which follow its words if those have moved from one measurement to another."""
    asked = attributes_asked(reworded, spec.labels)
    is_measured = set(reworded.attributes) <= {*SCALES, "key"}
    is_moved = not set(asked) <= set(reworded.attributes) and set(asked) <= set(spec.attributes)
    return asked if is_measured and is_moved else reworded.attributes


def _right_option(before: Question, options: list[str], right: int) -> str:
    """Return the right one of the reworded options: the old answer wherever it now stands, or else its new wording."""
    if moved := [option for option in options if _words(option) == _words(before.answer)]:
        return moved[0]
    if _words(options[right]) in map(_words, before.options or ()):
        raise InputError("That puts a wrong option in the place of the right one. Say which is right with --answer.")
    return options[right]


def _with_support(before: Question, after: Question, request: MendRequest) -> Question:
    """Return the changed question with only those claims and that reasoning which can still be trusted to support it.

    One changed word can turn a question round, so only the person can say that a new wording means the same.
    """
    is_reworded = any(_words(getattr(before, name)) != _words(getattr(after, name)) for name in ("question", "answer"))
    given = None if request.reasoning is None else _text("--reasoning", request.reasoning, MAX_REASONING_LENGTH, True)
    is_repeated = bool(given) and _words(given or "") == _words(before.reasoning)
    if request.keep_reasoning and given is not None:
        raise InputError("Give either --reasoning or --keep-reasoning.")
    if (request.keep_reasoning or is_repeated) and before.reasoning and _is_other_choice(before, after):
        raise InputError("The old reasoning argues for the old answer. Give a new one, or none.")
    if given is None and (request.keep_reasoning or not is_reworded) and not _is_other_choice(before, after):
        return after
    # The checks read the values in a new reasoning, such as a tempo, from its own words.
    claims = [c for c in before.claims if is_repeated or c.relation != "is"]
    is_other = is_reworded or _is_other_choice(before, after)
    return after.model_copy(update={"reasoning": given or "", "claims": [] if is_other else claims})


def _is_other_choice(before: Question, after: Question) -> bool:
    """Return whether another of the possible answers is now right, and not just the same one moved or reworded."""
    if before.form == "sentence" or _words(before.answer) == _words(after.answer):
        return False
    if not (before.options and after.options):
        return True
    is_in_place = before.options.index(before.answer) == after.options.index(after.answer)
    return not is_in_place or _words(after.answer) in map(_words, before.options)


def _words(text: str) -> list[str]:
    """Return a text's words and signs, without the case, spacing and final punctuation that cannot change its sense."""
    return re.findall(r"\w+|[^\w\s]", text.casefold().rstrip(".?! "))


def _text(flag: str, typed: str, limit: int, may_be_empty: bool = False) -> str:
    text = " ".join(unicodedata.normalize("NFC", typed).split())
    if not (text or may_be_empty) or len(text) > limit or printable(text) != text:
        raise InputError(f"{flag} takes a text of 1 to {limit:,} printable characters.")
    return text


def _faults(target: Target, spec: QuestionSpec, question: Question) -> Iterator[str]:
    """Yield the faults for which a writer's question would be refused."""
    yield from text_faults(spec, question)
    shown = " ".join([question.question, question.answer, question.reasoning, *(question.options or ())])
    yield from (f"there is no {label}" for label in sorted(set(LABEL.findall(shown)) - set(spec.labels)))
    written = target.run.as_written.artifact("compare", target.pair_id, Comparison)
    others = mended(written, mends.latest_mends(target.run.connection, target.pair_id).values()).questions
    if any(own.type != question.type and _words(own.question) == _words(question.question) for own in others):
        yield f"the {spec.unit} has that question already"
