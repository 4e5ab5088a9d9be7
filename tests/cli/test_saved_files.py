"""Profiles, predictions and lists of pairs as people save them, and JSON for a terminal that knows only ASCII."""

import json
import os
import subprocess

import pytest

from mtqa.errors import InputError
from mtqa.formats.predictions_file import read_by_id, read_predictions
from mtqa.questions.matching import grade_answer
from mtqa.schemas.profile import load_profile
from tests.support.catalogues import touch
from tests.support.music import tone, write_wav
from tests.support.workspaces import COMMAND

PROFILE = '# Für Zoë\nextends = "paper"\nname = "Größe"\n\n[judge]\nmodel = "other"\n'


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252", "mac-roman"])
def test_a_profile_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    (file := tmp_path / "own.toml").write_bytes(PROFILE.replace("\n", line_end).encode(encoding))
    profile = load_profile(str(file))
    assert (profile.name, profile.policy, profile.judge.model) == ("Größe", "paper", "other")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        ("\ufeff\r\n", "the file is empty"),
        ('# extends = "paper"\n', "empty but for comments"),
        ("extends = \u201cpaper\u201d\n", "line 1.*plain quotes"),
        ('\nextends\u00a0= "paper"\n', "line 2.*not a plain one"),
        ('[caption]\nmodel = "C:\\models\\flamingo"\n', "line 2.*single quotes"),
        ("extends = paper\n", "Put text in quotes"),
        ('extends: "paper"\n', "Write = between"),
        ("[checks]\ncorrect_captions = True\n", "in lower case"),
        ("[relations]\nseconds = 7,5\n", "decimal point"),
        pytest.param("a = " + "[" * 100_000, "cannot be read as TOML", id="deep"),
    ],
)
def test_a_profile_that_is_empty_or_mistyped_is_refused_with_the_cause(tmp_path, text, cause):
    (file := tmp_path / "own.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"own.toml: .*{cause}"):
        load_profile(str(file))


def test_an_empty_name_is_no_profile(workspace, tmp_path):
    result = workspace.cli("build", tmp_path, "--profile", "")
    assert (result.exit_code, "--profile must be text that is not empty" in result.stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, {"PYTHONIOENCODING": "cp1252"}]
)
def test_json_is_valid_in_any_locale(tmp_path, settings):
    touch(tmp_path, "a.wav")
    (tmp_path / "m.csv").write_text("path,title\na.wav,Zoë 周 🎹\n", encoding="utf-8")
    command = [*COMMAND, "preview", tmp_path / "m.csv", "--json", "--workspace", tmp_path]
    printed = subprocess.run(command, env=os.environ | settings, capture_output=True, check=True).stdout
    assert json.loads(printed.decode("ascii"))["entries"][0]["title"] == "Zoë 周 🎹"


def test_predictions_whose_ids_pandas_wrote_as_floats_score_as_the_clean_ones(tmp_path):
    rows = "1,101.0,102.0,short_answer,Louder?,101,Track A\n2,101.0,102.0,short_answer,Faster?,Track B,102"
    (gold := tmp_path / "gold.csv").write_text(f"item_id,audio1,audio2,qa_type,question,gold_answer,prediction\n{rows}")
    (by_id := tmp_path / "by_id.csv").write_text("id,prediction\n1.0,Track A\n2.0,Track B\n")
    for predictions in (read_predictions(gold), read_by_id(by_id, gold)):
        assert [grade_answer(own.item, own.text)[1]["fair"] for own in predictions] == [True, True]

    by_id.write_text("id,prediction\n")
    with pytest.raises(InputError, match="holds no prediction"):
        read_by_id(by_id, gold)


@pytest.mark.slow
def test_a_list_of_pairs_is_read_as_a_spreadsheet_saved_it(workspace, tmp_path):
    for number, name in enumerate(("101", "102", "Вера", "Кино")):  # noqa: RUF001
        write_wav(tmp_path / "music" / f"{name}.wav", tone(number))
    text = "track_a;track_b;split\n101.0;102.0;Train\nmusic\\Вера.wav;Кино; TEST\n"  # noqa: RUF001
    (pairs := tmp_path / "pairs.csv").write_bytes(text.encode("cp866"))
    workspace.build(tmp_path / "music", pairs=pairs, encoding="cp866")
    assert sorted(workspace.column("SELECT DISTINCT split FROM tracks")) == ["test", "train"]
