"""Which mends are accepted, and what they keep of the writer's reasoning and claims."""

import pytest

from mtqa.commands.mend import checked_mend
from mtqa.errors import InputError
from mtqa.schemas.mends import MendRequest
from mtqa.store import access
from mtqa.store.workspace import Workspace

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def attempt(demo):
    """Gives a function that checks a mend of the demo's first pair, and returns the question and the entry."""
    with access.private_copy(Workspace(demo.root)) as connection:
        [(pair_id, name)] = connection.execute(
            "SELECT pair_id, name FROM benchmark JOIN tracks ON track_id = track_a ORDER BY 1 LIMIT 1"
        ).fetchall()

        def check(kind="yes_no", id=pair_id, **changes):
            old = checked_mend(connection, pair_id, MendRequest(person="p", note="n", drop=True), "yes_no")[0].written
            other = {"yes": "no", "no": "yes"}[old.answer]
            values = {"name": name, "other": other, "shouted": old.question.upper(), **dict(old)}
            given = {key: own.format(**values) if isinstance(own, str) else own for key, own in changes.items()}
            request = MendRequest(**{"person": "synthetic mender", "note": "why"} | given)
            return old, checked_mend(connection, id, request, kind)[1]

        yield check


@pytest.mark.parametrize(
    ("changes", "is_supported"),
    [
        ({"answer": "{other}"}, False),
        ({"question": "Is Track A slower than Track B?"}, False),
        ({"question": "Is Track A slower than Track B?", "keep_reasoning": True}, True),
        ({"question": "{shouted}"}, True),
    ],
)
def test_the_old_reasoning_and_claims_stay_only_if_the_meaning_does(attempt, changes, is_supported):
    old, entry = attempt(**changes)
    assert old.claims
    assert (entry.reasoning, entry.claims) == ((old.reasoning, old.claims) if is_supported else ("", []))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "Give either --drop"),
        ({"drop": True, "answer": "no"}, "Give either --drop"),
        ({"undo": True}, "no mend to undo"),
        ({"drop": True, "note": " "}, "needs a note"),
        ({"drop": True, "person": ""}, r"The name \(--by\)"),
        ({"drop": True, "kind": None}, "--type: yes_no, short_answer, sentence"),
        ({"drop": True, "id": "zz"}, "no question or pair"),
        ({"drop": True, "id": "1"}, "could be any of these"),
        ({"answer": "{answer}"}, "change nothing"),
        ({"answer": "{other}", "keep_reasoning": True}, "argues for the old answer"),
        ({"answer": "{other}", "reasoning": "{reasoning}"}, "argues for the old answer"),
        ({"question": "Do both captions agree?"}, "only the audio"),
        ({"question": "Is Track C louder than both?"}, "there is no Track C"),
        ({"question": "Is {name} the faster of the two tracks?"}, "may name no title"),
        ({"question": "Are both " + "very " * 300 + "loud?"}, "1 to 1,000 printable"),
        ({"question": "Are both \x1b[31mloud?"}, "printable"),
        ({"options": {"A": "Faster"}}, "has no options"),
        ({"attributes": ["tempi"]}, "Did you mean tempo"),
        ({"kind": "sentence", "answer": "Track A is louder."}, "must name both"),
        ({"kind": "short_answer", "question": "{question}"}, "has that question already"),
    ],
)
def test_a_mend_that_would_spoil_the_question_is_refused_with_the_reason(attempt, changes, message):
    with pytest.raises(InputError, match=message):
        attempt(**changes)
