"""A mistake in a profile, a model's file, an option or a query is explained in plain words."""

import json
import random
import re

import pytest
import typer.main
from pydantic import BaseModel, TypeAdapter, ValidationError

import mtqa
from mtqa.api.arguments import validate_options
from mtqa.cli.app import app
from mtqa.errors import InputError
from mtqa.schemas import models
from mtqa.schemas.base import describe, describe_for_model
from mtqa.schemas.options import BuildOptions, CheckOptions, EvaluateOptions
from mtqa.schemas.profile import load_profile
from tests.support.page import visiting

# Pydantic's own phrases, and the names that it gives to the branches of a union.
RAW = re.compile(
    r"(Input|String|List|Value|Dictionary) (should|is not)|Field required|Extra inputs|Input tag|Unable to|Value error"
    r"|Invalid JSON|discriminator|validation error|pydantic|\w\[|\] (str|int|float|path)\b|\^"
)
WRONG = ["", "x", "x" * 200, True, 0, -1, 2.5, 10**30, float("nan"), float("inf"), [], ["x"], [1] * 9, {}, {"x": 1}]
MODELS = ["openai:a", "qwen2-audio", "flamingo", "a.b:C", "random"]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {toml(inner)}' for key, inner in value.items() if inner is not None) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return str(value) if isinstance(value, float) else json.dumps(value)


def write_toml(file, table):
    file.write_text("".join(f"{key} = {toml(value)}\n" for key, value in table.items() if value is not None))
    return str(file)


def mistakes(table, chance):
    """Yield copies of a table in which one key, at any depth, is wrong, missing or misspelt."""
    for key, value in table.items():
        rest = {name: kept for name, kept in table.items() if name != key}
        yield rest
        yield table | {"".join(chance.sample(key, len(key))) + "x": 1}
        yield from (rest | {key: wrong} for wrong in [*WRONG, chance.randint(-(10**6), 10**6)])
        if isinstance(value, dict):
            yield from (rest | {key: inner} for inner in mistakes(value, chance))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield from (rest | {key: [inner]} for inner in mistakes(value[0], chance))


def assert_plain(read, valid):
    messages = []
    for wrong in mistakes(valid, random.Random(0)):
        try:
            read(wrong)
        except InputError as error:
            messages.append(str(error))
    assert len(messages) > 5 * len(valid)
    assert [message for message in messages if RAW.search(message) or not message.endswith((".", "?"))] == []


def test_every_key_of_a_profile(tmp_path):
    valid = load_profile("paper").model_dump(mode="json")
    price = dict.fromkeys(("input", "output", "cached_input", "audio_input", "cache_write"), 1)
    valid |= {"other_judges": [valid["judge"]], "prices": {"gpt-5.1": price}}
    valid |= {"track_qa": {"maker": "library", "table": "qa.csv"}, "query": {"maker": "rules"}}
    assert_plain(lambda wrong: load_profile(write_toml(tmp_path / "own.toml", wrong)), valid)


@pytest.mark.parametrize("spec", MODELS)
def test_every_key_of_a_models_file(tmp_path, spec):
    valid = models.tested_model(spec).model_dump(mode="json")
    assert_plain(lambda wrong: models.tested_model(write_toml(tmp_path / "own.toml", wrong)), valid)


@pytest.mark.parametrize("kind", [BuildOptions, CheckOptions, EvaluateOptions])
def test_every_option_of_a_function(kind):
    assert_plain(lambda wrong: validate_options(kind, wrong), kind().model_dump())


def test_every_flag_that_takes_a_number(workspace):
    commands = typer.main.get_command(app).commands
    commands = {(name,): command for name, command in commands.items()}
    commands |= {("ratings", name): command for name, command in commands["ratings",].commands.items()}
    flags = [
        (*words, parameter.opts[0])
        for words, command in commands.items()
        for parameter in command.params
        if parameter.param_type_name == "option" and parameter.metavar in ("N", "K", "S", "USD", "1-5")
    ]
    assert len(flags) > 30
    for words in flags:
        result = workspace.cli(*words, "many")
        assert (result.exit_code, words[-1] in result.stderr, "'many'" in result.stderr) == (2, True, True)
        assert not RAW.search(result.stderr)
    assert "at most 65535, but it is '70000'" in workspace.cli("audit", "--port", "70000").stderr


def test_every_query_of_the_page(built):
    queries = {"/pairs": "page type criterion score q", "/leaderboard": "matching", "/rate": "at rater"}
    with visiting(built) as client:
        replies = {
            name: client.get(path, params={name: "x" * 600}) for path in queries for name in queries[path].split()
        }
        replies["item_id"] = client.post("/ratings", json={})
        replies["The text"] = client.post("/ratings", content="{", headers={"Content-Type": "application/json"})
    for name, reply in replies.items():
        assert (reply.status_code, reply.json()["error"].startswith(name)) == (400, True)
        assert not RAW.search(reply.json()["error"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[alignment]\nsample = 'ten'", "[alignment] sample must be a whole number, but it is 'ten'."),
        ("[alignment]\nmin_kappa = 80", "[alignment] min_kappa must be at most 1, but it is 80."),
        ("[alignment]\nkappa = 1", "[alignment] kappa is not a known name. Did you mean min_kappa?"),
        ("[prices.'gpt-5.1']\ninput = 1", '[prices."gpt-5.1"] output is missing.'),
        ("licences = ['CC BY', 4]", "licences (entry 2) must be text, but it is 4."),
        (
            "[judge]\nmaker = 'rules'\nmodel = 'a'",
            'model cannot be used with this maker. To use an LLM, set maker = "openai" there, or extends = "paper".',
        ),
    ],
)
def test_a_message_names_the_key_the_value_and_what_is_allowed(profile, text, message):
    with pytest.raises(InputError, match=f"{re.escape(message)}$"):
        load_profile(str(profile(text)))


def test_a_function_names_the_flag_or_the_unknown_keyword(workspace):
    with pytest.raises(InputError, match=r"^bugdet is not a known name\. Did you mean budget\?$"):
        mtqa.check(workspace=workspace.root, bugdet=1)
    with pytest.raises(InputError, match=r"^--pairs must be text, but it is 5\.$"):
        workspace.build(pairs=5)
    with pytest.raises(InputError, match=r"^--policy must be 'paper' or 'verified', but it is 'lax'\.$"):
        mtqa.refilter(workspace.root, policy="lax")


@pytest.mark.parametrize(
    "line", ["api_key = 'sk-secret'", "api_key_env = 'sk-secret'", "base_url = 'http://me:secret@127.0.0.1/v1'"]
)
def test_a_secret_in_the_wrong_place_is_not_repeated(profile, line):
    with pytest.raises(InputError) as raised:
        load_profile(str(profile(f"[judge]\n{line}")))
    assert "secret" not in str(raised.value).rpartition("own.toml")[2]


def test_an_unforeseen_kind_of_error_is_plain_too():
    with pytest.raises(ValidationError) as raised:
        TypeAdapter(dict[str, complex]).validate_python({"size": "x"})
    assert describe(raised.value) == "size cannot be 'x'."


def test_a_model_is_still_told_of_its_faults_in_the_released_words():
    class Reply(BaseModel):
        why: str
        scores: list[int]

    with pytest.raises(ValidationError) as raised:
        Reply.model_validate({"scores": [None]})
    assert describe_for_model(raised.value) == "why: Field required; scores.0: Input should be a valid integer"
