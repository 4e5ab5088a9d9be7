"""Known keys. If one of these changes, every user pays again for what they have: mend the code, not the test."""

import pytest

import mtqa
from mtqa.audio.decode import identify
from mtqa.engine.keys import call_key, digest, template_id
from mtqa.providers.flamingo import MusicFlamingo
from mtqa.schemas.calls import Template
from mtqa.schemas.profile import STAGES, Flamingo
from tests.pins.common import SHARED_MUSIC, needs_real_music, write_manifest

TEMPLATE = Template(provider="p:443", model="m", parameters={"top_p": 1}, instructions="Do.")


def sawtooth_wav(file, period):
    """Whole numbers, so the same on every processor."""
    data = b"".join((500 * (n % period)).to_bytes(2, "little") for n in range(64_000))
    header = b"WAVEfmt \x10\0\0\0\x01\0\x01\0\x80\x3e\0\0\0\x7d\0\0\x02\0\x10\0data" + len(data).to_bytes(4, "little")
    file.write_bytes(b"RIFF" + (len(header) + len(data)).to_bytes(4, "little") + header + data)
    return file


def test_the_keys_of_a_whole_build_are_as_released(workspace, server, profile, tmp_path):
    rows = [
        {"path": sawtooth_wav(tmp_path / "a.wav", 40), "genre": "Électro", "caption": "≈ 90.9 BPM in B♭ major."},
        {"path": sawtooth_wav(tmp_path / "b.wav", 50), "genre": "", "caption": ""},
    ]
    (workspace.root / "prompts").mkdir(parents=True)
    for stage in STAGES:  # a workspace keeps its prompts, so the release's own may change
        (workspace.root / "prompts" / f"{stage}.md").write_text(f"Do the {stage}.")
    sections = "".join(f'[{stage}]\nprovider = "pinned"\n' for stage in STAGES)
    sections = sections.replace("[caption]", '[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"')
    workspace.build(write_manifest(tmp_path / "m.csv", rows), profile=profile(sections))

    assert workspace.sql("SELECT stage, subject, key[:16] FROM calls ORDER BY ALL") == [
        ("caption", "bfe1148fa0636e5b", "c37d07062a3af2fe"),
        ("compare", "bd688929661a5019", "7a9a99b077e80f36"),
        ("judge", "bd688929661a5019", "ed205a819988a657"),
        ("track_qa", "bfe1148fa0636e5b", "101640ee3459174a"),
        ("track_qa", "d85f4128942e2695", "6c010f9a4480fc05"),
    ]
    assert workspace.column("SELECT item_id FROM questions ORDER BY type") == [
        "d0a53528f3996b3a",
        "3382444db5d52437",
        "99ec46908a51e21b",
    ]


def test_the_keys_of_retrieval_and_of_an_evaluation_are_as_released(workspace, server, profile, tmp_path):
    rows = [{"path": sawtooth_wav(tmp_path / f"{n}.wav", n), "caption": f"A saw of {n}."} for n in (40, 50)]
    (workspace.root / "prompts").mkdir(parents=True)
    for name in ("query", "relevance", "answer", "form_yes_no"):
        (workspace.root / "prompts" / f"{name}.md").write_text(f"Do the {name}.")
    sections = '[query]\nprovider = "pinned"\n[relevance]\nprovider = "pinned"\n[retrieval]\nseconds = 3\nqueries = 1'
    workspace.build(write_manifest(tmp_path / "m.csv", rows), profile=profile(sections), recipe="retrieval")

    (model := tmp_path / "model.toml").write_text('model = "gpt-audio-1.5"\nprovider = "pinned"')
    (file := tmp_path / "qa.csv").write_text("audio1,audio2,type,question,answer\n40,50,yes_no,Is Track A higher?,yes")
    mtqa.evaluate(file, model=model, audio_dir=tmp_path, workspace=workspace.root, quiet=True)
    assert workspace.column("SELECT key[:16] FROM calls ORDER BY stage, subject") == [
        "fa81cb808ef1eaed",
        "7389ec14882cc842",
        "37d0d2f4913fae38",
        "ccd36807d231ff42",
    ]


def test_music_flamingos_template_is_as_released_on_any_device_and_batch_size():
    for settings in ({}, {"device": "cpu", "batch_size": 1}):
        template = MusicFlamingo(Flamingo(maker="flamingo", **settings)).template("Describe.", "")
        assert template_id(template)[:16] == "67ccdd6cde39fb54"


@needs_real_music
def test_the_ids_of_lossy_files_are_as_released():
    files = ("jamendo/mp3/Confession_-_Quesabe.mp3", "assorted/Kevin_MacLeod_-_Vibe_Ace.ogg")
    assert [identify(SHARED_MUSIC / file).audio_hash[:16] for file in files] == ["51e343dd33ea23c3", "42e5868a6738ffbd"]


@pytest.mark.parametrize("field", Template.model_fields)
def test_every_part_of_a_request_changes_its_key(field):
    changed = TEMPLATE.model_copy(update={field: {"other": 1}})
    keys = {call_key(template_id(template), content) for template in (TEMPLATE, changed) for content in ("a", "b")}
    assert len(keys) == 4


def test_spelling_a_number_or_ordering_an_object_otherwise_does_not():
    assert digest({"a": [1.0], "b": 2}) == digest({"b": 2.0, "a": [1]}) != digest({"a": [True], "b": 2})
