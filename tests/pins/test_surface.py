"""The public surface only grows. If a test here fails, mend the code and not the test."""

import json

import httpx
import pytest

import mtqa
import mtqa.api
from mtqa.schemas import models
from mtqa.schemas.profile import load_profile
from tests.pins import surface
from tests.pins.common import PINS, lost, read_json

PINNED, SETTINGS, ROUTES = (read_json(PINS / f"{name}.json") for name in ("surface", "settings", "routes"))


def newly_required(pinned, found):
    return [name for name, own in found.items() if name not in pinned and own.get("default") == surface.REQUIRED]


def write_toml(file, settings):
    def spelt(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f'"{name}" = {spelt(inner)}' for name, inner in value.items()) + "}"
        return f"[{', '.join(map(spelt, value))}]" if isinstance(value, list) else json.dumps(value)

    file.write_text("".join(f"{name} = {spelt(value)}\n" for name, value in settings.items()))
    return str(file)


@pytest.mark.parametrize("name", PINNED["functions"])
def test_each_function_takes_what_it_took(name):
    pinned, found = PINNED["functions"][name], surface.functions()[name]
    assert getattr(mtqa.api, name) is getattr(mtqa, name)
    assert lost(pinned, found) == []
    assert newly_required(pinned, found) == []
    named = [parameter for parameter, own in pinned.items() if "default" in own]
    assert [parameter for parameter in found if parameter in named] == named


def test_each_command_takes_the_flags_and_arguments_that_it_took():
    found = surface.commands()
    assert lost(PINNED["commands"], found) == []
    assert [flag for name, pinned in PINNED["commands"].items() for flag in newly_required(pinned, found[name])] == []


def test_a_deployment_still_finds_each_flow():
    found = surface.flows()
    assert lost(PINNED["flows"], found) == []
    for name, pinned in PINNED["flows"].items():
        assert newly_required(pinned["parameters"], found[name]["parameters"]) == []


def test_each_public_type_keeps_its_fields_methods_and_properties():
    found = {path: surface.described_type(surface.find(path)) for path in PINNED["types"]}
    assert lost(PINNED["types"], found) == []


@pytest.mark.parametrize("name", ["BuildOptions", "EvaluateOptions"])
def test_the_options_of_a_flow_gain_no_required_field(name):
    surface.find(f"mtqa.schemas.options:{name}")()


def test_each_error_keeps_its_kind_and_exit_status():
    assert lost(PINNED["errors"], surface.errors()) == []


def test_the_names_that_the_developers_guide_gave_can_be_imported():
    for path in PINNED["names"]:
        surface.find(path)


def test_the_script_the_extras_and_the_make_targets_stay():
    assert lost(PINNED["project"], surface.project()) == []


@pytest.mark.parametrize("name", SETTINGS["built_in"])
def test_each_built_in_profile_keeps_its_makers_and_its_policy(name):
    assert lost(SETTINGS["built_in"][name], load_profile(name).model_dump(mode="json")) == []


@pytest.mark.parametrize("name", SETTINGS["profiles"])
def test_a_profile_takes_every_key_and_maker_that_it_took(name, tmp_path):
    given = SETTINGS["profiles"][name]
    found = load_profile(write_toml(tmp_path / "own.toml", given)).model_dump(mode="json")
    assert lost({key: value for key, value in given.items() if key != "extends"}, found) == []


@pytest.mark.parametrize("name", SETTINGS["models"])
def test_a_models_file_takes_every_key_and_maker_that_it_took(name, tmp_path):
    given = SETTINGS["models"][name]
    assert lost(given, models.tested_model(write_toml(tmp_path / "own.toml", given)).model_dump(mode="json")) == []


@pytest.mark.slow
@pytest.mark.parametrize("made", ["new", "upgraded"])
def test_the_views_tables_and_macro_keep_their_columns_in_order(made, request):
    """An upgraded store keeps a view that is no longer defined, so only a new one shows that loss."""
    found = surface.columns(request.getfixturevalue(made).user.workspace)
    assert lost(PINNED["store"], found) == []
    for name, columns in PINNED["store"].items():
        assert [column for column in found[name] if column in columns] == list(columns), name


@pytest.fixture(scope="module")
def page(upgraded):
    """Give a client of the running page, and an id of each kind for its paths."""
    [ids] = upgraded.user.sql(
        "SELECT (SELECT min(pair_id) FROM pairs), (SELECT min(track_id) FROM tracks), "
        "(SELECT min(item_id) FROM relation_items), (SELECT min(query_id) FROM queries), "
        "(SELECT min(clip_id) FROM qrels)"
    )
    ids = dict(zip(("pair", "track", "item", "query", "clip"), ids, strict=True)) | {"too_long": "x" * 1000}
    with mtqa.audit_page(upgraded.user.workspace, port=0) as served:
        assert not served.is_shared
        assert callable(served.wait)
        with httpx.Client(base_url=served.url, trust_env=False, timeout=60) as client:
            yield client, ids


@pytest.mark.slow
def test_the_audit_page_answers_on_each_route(page):
    client, ids = page
    assert {path: client.get(path.format(**ids)).status_code for path in ROUTES["GET"]} == dict.fromkeys(
        ROUTES["GET"], 200
    )
    # An empty body is refused with 400, where an unknown path gives 404 and an unknown method 405.
    assert {path: client.post(path.format(**ids), json={}).status_code for path in ROUTES["POST"]} == ROUTES["POST"]


@pytest.mark.slow
def test_the_audit_page_reads_each_query_parameter(page):
    client, ids = page
    for path, name, *values in ROUTES["checked parameters"]:
        statuses = [client.get(path.format(**ids), params={name: value.format(**ids)}).status_code for value in values]
        assert statuses == [200, 400], (path, name)
    for path, name, listed in ROUTES["filters"]:
        assert listed.format(**ids) in client.get(path).text
        filtered = client.get(path, params={name: "nonesuch"})
        assert filtered.status_code == 200
        assert listed.format(**ids) not in filtered.text, (path, name)
