"""A mistake in the set-up gives one message with the way out, before any long or paid work."""

import socket
import sys

import duckdb
import pytest

from mtqa.schemas.profile import load_profile
from tests.standin.refusals import MODELS
from tests.standin.server import BAD_KEY
from tests.support.music import captioned_rows, tone, write_manifest, write_wav


def refused(workspace, *arguments):
    result = workspace.cli("build", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.count("Error:") == 1
    return result.stderr


def nothing_was_done(workspace, server):
    return not server.counts and workspace.sql("FROM results") == []


def test_a_missing_key(workspace, server, library, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    message = refused(workspace, library, "--profile", "paper")
    assert "OPENAI_API_KEY is not set" in message
    assert "--profile offline" in message
    assert nothing_was_done(workspace, server)


def test_a_bad_key(workspace, server, library, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", BAD_KEY)
    message = refused(workspace, library, "--profile", "paper")
    assert "refused the key in OPENAI_API_KEY" in message
    assert BAD_KEY not in message
    assert nothing_was_done(workspace, server)


@pytest.mark.slow
def test_a_retired_judge_is_warned_of_at_the_start_and_its_first_call_decides(workspace, server, library, profile):
    own = profile('[judge]\nmodel = "gpt-5-mini"')
    result = workspace.cli("build", library, "--profile", own, "--concurrency", 1)

    warning, _, rest = result.stderr.partition("Read files")
    assert "does not list a model gpt-5-mini" in warning
    assert all(model in warning for model in MODELS)
    assert "`gpt-5-mini` does not exist" in rest
    assert (result.exit_code, server.take_counts()["judge"]) == (1, 1)
    workspace.build(profile=profile(""))
    assert server.take_counts() == {"judge": 12}


def test_where_models_cannot_be_listed_the_first_call_is_the_check(workspace, server, library):
    server.lists_models = False
    result = workspace.cli("build", library, "--profile", "paper", "--model", "gpt-5-mini", "--concurrency", 1)
    assert (result.exit_code, server.take_counts()) == (1, {"track_qa": 1})
    assert "does not exist" in result.stderr


def test_a_server_that_is_not_there(workspace, server, library, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        assert "Cannot reach 127.0.0.1" in refused(workspace, library, "--profile", "paper")


def test_a_missing_extra(workspace, server, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "accelerate", None)
    write_wav(tmp_path / "music" / "song.wav", tone(1))
    assert "pip install '.[models]'" in refused(workspace, tmp_path / "music", "--profile", "paper")
    assert nothing_was_done(workspace, server)


@pytest.mark.slow
def test_new_tracks_need_the_key_before_they_are_measured(workspace, server, library, monkeypatch):
    workspace.build(library, profile="paper")
    monkeypatch.delenv("OPENAI_API_KEY")
    write_manifest(library, captioned_rows(library.parent, range(7)))

    assert "OPENAI_API_KEY is not set" in refused(workspace)
    assert workspace.column("SELECT count(*) FROM results WHERE stage = 'measure'") == [6]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[judge]\nmodle = 'x'", "modle is not a known name. Did you mean model?"),
        ("[judge]\nmaker = 'claude'", "one of rules, openai"),
        ("policy = 'lenient'", "policy must be 'paper' or 'verified', but it is 'lenient'."),
        ("[judge]\nbase_url = 'http://me:secret@127.0.0.1/v1'", "not in the URL"),
        ("[judge]\nparameters = { stream = true }", "stream cannot be set"),
        ("[judge", "cannot be read as TOML"),
    ],
)
def test_a_bad_profile_is_named_with_its_fault(workspace, library, profile, text, cause):
    message = refused(workspace, library, "--profile", profile(text))
    assert "own.toml" in message
    assert cause in message


@pytest.mark.parametrize("start", ["", "./"])
def test_a_model_name_that_is_too_long_for_the_file_system_is_refused(workspace, library, profile, start):
    own = profile(f"[caption]\nmaker = 'flamingo'\nmodel = '{start}{'x' * 300}'")
    assert "Fix the model's name" in refused(workspace, library, "--profile", own)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--profile", "papre"], "one of offline, paper, verified"),
        (["--profile", "x" * 300], "no such profile"),
        (["--model", "gpt-5.1"], "the profile offline has none"),
        (["--pairs-per-track", "0"], "--pairs-per-track must be at least 1, but it is 0."),
        (["no/such/folder"], "no such folder or file"),
        (["~Musci/x"], "no such folder or file"),
        (["--profile", "~Musci"], "no such profile"),
    ],
)
def test_a_bad_argument(workspace, library, arguments, cause):
    assert cause in refused(workspace, library, *arguments)


def test_a_built_in_profile_may_be_named_in_any_letter_case(workspace, server, library, tmp_path):
    (own := tmp_path / "own.toml").write_text('extends = "Verified"')
    assert load_profile(str(own)).policy == "verified"
    assert workspace.build(library, profile="PAPER", dry_run=True).settings.profile == "paper"


def test_a_first_build_needs_a_library(workspace):
    assert "mtqa build LIBRARY" in refused(workspace)
    assert not workspace.root.exists()


def test_a_users_own_dataset_folder_is_never_replaced(workspace, library):
    precious = write_wav(workspace.dataset / "mine.wav", tone(1))
    assert "was not written by mtqa" in refused(workspace, library)
    assert precious.exists()


def test_a_notebook_that_holds_the_store_costs_no_call(workspace, server, library):
    workspace.build(library)
    with duckdb.connect(workspace.root / "mtqa.duckdb", read_only=True):
        assert "Close it, then try again" in refused(workspace, "--profile", "paper")
    assert not server.counts


@pytest.mark.slow
def test_a_refused_build_is_not_remembered(workspace, library, tmp_path):
    workspace.build(library, seed=7)
    write_wav(tmp_path / "lonely" / "song.wav", tone(1))
    assert "two usable tracks, and there is one" in refused(workspace, tmp_path / "lonely", "--seed", 8)

    summary = workspace.build()
    assert (summary.tracks, summary.settings.seed) == (6, 7)
