"""The ears on real model classes: Whisper with its real weights, and the others with random ones."""

import json
import shutil

import pytest
import torch
import transformers

import mtqa
from mtqa.errors import InputError
from mtqa.providers.classifier import Classifier
from mtqa.providers.whisper import Whisper
from tests.models import tiny_flamingo, tiny_qwen
from tests.models.cluster import dask_cluster
from tests.standin.believer import STRIKING, believe
from tests.support.ears import INSTRUMENTAL, SUNG
from tests.support.music import SHARED_MUSIC, captioned_library, captioned_rows, needs_real_music, write_manifest
from tests.support.workspaces import Place

LABELS = ("Music", "Speech", "Piano", "Violin, fiddle", "Singing", "Vehicle horn, car horn")


def tiny_ast(folder, labels=LABELS, biases=(0, 0, 4, -9, -2, 9)):
    """Its biases decide its verdicts: a piano is present, a violin is absent, and it is unsure of singing."""
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.ASTConfig(**sizes, frequency_stride=32, time_stride=64, id2label=dict(enumerate(labels)))
    torch.manual_seed(0)
    model = transformers.ASTForAudioClassification(config)
    model.classifier.dense.bias.data = torch.tensor(biases, dtype=torch.float32)
    model.save_pretrained(folder)
    transformers.ASTFeatureExtractor().save_pretrained(folder)
    return folder


@needs_real_music
def test_whisper_rejects_the_questions_that_rest_on_planted_errors_in_real_songs(
    workspace, tmp_path, profile, server, monkeypatch
):
    songs, labelled = SHARED_MUSIC / "jamendo" / "mp3", SHARED_MUSIC.parent / "labelled"
    tracks = {
        "true": (songs / "Veränderung_-_doromusis.mp3", SUNG.format("German")),
        "wrong language": (songs / "Guayeteo_-_JhoyKing.mp3", SUNG.format("French")),
        "false instrumental": (labelled / "english" / "Jonathan Coulton - Monkey Shines.mp3", INSTRUMENTAL),
        "invented singer": (SHARED_MUSIC / "assorted" / "Kevin_MacLeod_-_Vibe_Ace.ogg", "The lead is a male tenor."),
    }
    names = list(tracks)
    rows = [
        {"path": path, "caption": f"{STRIKING * (name != 'true')} {caption}", "id": name}
        for name, (path, caption) in tracks.items()
    ]
    pairs = write_manifest(tmp_path / "p.csv", [{"track_a": "true", "track_b": name} for name in names[1:]])
    server.script, own = believe, profile('policy = "verified"\n[checks.singing]')
    workspace.build(write_manifest(tmp_path / "m.csv", rows), profile=own, pairs=pairs)

    heard = workspace.sql("SELECT source_id, has_voice, language FROM tracks JOIN measurements USING (track_id)")
    assert set(heard) == set(zip(names, (True, True, True, False), ("de", "es", "en", None), strict=True))
    outcomes = workspace.sql(
        "SELECT source_id, evidence, outcome FROM questions JOIN pairs USING (pair_id) JOIN decisions USING (pair_id) "
        "JOIN tracks ON track_id = if(answer = 'Track A', track_a, track_b) WHERE type = 'short_answer'"
    )
    assert set(outcomes) == {
        ("wrong language", "contradicted", "rejected"),
        ("false instrumental", "contradicted", "rejected"),
        ("invented singer", "doubted", "kept"),
    }
    objections = workspace.sql(
        "SELECT DISTINCT source_id, status, ear FROM caption_checks JOIN tracks USING (track_id) "
        "WHERE status IN ('doubted', 'contradicted')"
    )
    assert set(objections) == {
        (name, "doubted" if name == "invented singer" else "contradicted", "singing") for name in names[1:]
    }
    monkeypatch.setattr(Whisper, "check", None)  # A second build needs no model.
    assert {stage.stage: stage.cached for stage in workspace.build().stages}["singing"] == 4


def test_whisper_hears_no_voice_in_synthetic_music_and_a_dry_run_does_not_listen(demo, workspace, tmp_path):
    (own := tmp_path / "own.toml").write_text('[checks.singing]\nmodel = "openai/whisper-tiny"')
    (music := tmp_path / "music").mkdir()
    for file in sorted(demo.root.glob("library/*.wav"))[:2]:
        shutil.copy(file, music)
    estimate = workspace.build(music, profile=own, dry_run=True).estimate
    assert [stage.new for stage in estimate.stages if stage.stage == "singing"] == [2]
    workspace.build(music, profile=own)
    assert workspace.sql("SELECT has_voice, language FROM measurements") == [(False, None)] * 2


def tagged_library(folder, size, **labels):
    rows = captioned_rows(folder, range(size))
    for row in rows:
        row.update(caption=f"{row['caption']} A violin plays. There is no piano.", **labels)
    (folder / "own.toml").write_text('[checks.tagger]\nmodel = "./ast"')
    tiny_ast(folder / "ast")
    return write_manifest(folder / "m.csv", rows), folder / "own.toml"


def tagger_findings(place):
    return set(place.sql("SELECT stated, status FROM caption_checks WHERE ear = 'tagger'"))


def test_the_tagger_doubts_until_labels_show_it_precise_and_resumes_after_an_interruption(
    workspace, tmp_path, monkeypatch
):
    manifest, own = tagged_library(tmp_path, 25)
    heard, listen = [], Classifier.listen

    def interrupted(self, path, duration):
        heard.append(path)
        if len(heard) == 4:
            raise KeyboardInterrupt
        return listen(self, path, duration)

    monkeypatch.setattr(Classifier, "listen", interrupted)
    with pytest.raises(KeyboardInterrupt):
        workspace.build(manifest, profile=own)
    workspace.build()
    assert len(heard) == 25 + 1
    assert tagger_findings(workspace) == {("violin", "doubted"), ("no piano", "doubted")}

    rows = [
        json.loads(row)
        for row in workspace.column(
            "SELECT to_json({path: path, caption: caption}) FROM tracks JOIN captions USING (track_id)"
        )
    ]
    labelled = [row | {"instruments": "piano" * (n > 0)} for n, row in enumerate(rows)]
    workspace.build(write_manifest(tmp_path / "labelled.csv", labelled))
    assert tagger_findings(workspace) == {("violin", "doubted"), ("no piano", "contradicted")}
    assert len(heard) == 25 + 1
    scores = {(s.source, s.measure): (s.right, s.wrong) for s in mtqa.check(workspace=workspace.root).against_labels}
    assert scores["tagger", "instrument"] == (2 * 24, 0)  # a piano, and so a keyboard


def test_a_dry_run_foresees_the_listening_judges_calls_on_questions_that_an_ear_will_change(
    demo, workspace, tmp_path, server
):
    (music := tmp_path / "music").mkdir()
    for file in sorted(demo.root.glob("library/*.wav"))[:2]:
        shutil.copy(file, music)
    tiny_ast(tmp_path / "ast")
    (own := tmp_path / "own.toml").write_text('[checks.listening_judge]\nmodel = "gpt-audio-1.5"\nmax_seconds = 3\n')
    assert workspace.build(music, profile=own).calls == 5
    own.write_text(own.read_text() + '[checks.tagger]\nmodel = "./ast"')
    assert workspace.build(dry_run=True).estimate.calls == 5
    workspace.build()
    assert workspace.build(dry_run=True).estimate.calls == 0


def test_an_ear_on_dask_gives_what_it_gives_locally(tmp_path, monkeypatch):
    manifest, own = tagged_library(tmp_path, 4)
    here, there = Place(tmp_path / "here"), Place(tmp_path / "there")
    here.build(manifest, profile=own)
    monkeypatch.setattr(Classifier, "load", None)  # in this process only
    with dask_cluster(tmp_path, workers=1) as cluster:
        there.build(manifest, profile=own, dask=cluster.address)
    sql = "SELECT subject, body FROM current_artifacts WHERE stage = 'tagger' ORDER BY 1"
    assert there.sql(sql) == here.sql(sql)
    assert len({body for _, body in here.sql(sql)}) > 1


def test_a_model_that_cannot_serve_as_the_ear_is_refused_before_any_work(workspace, library, profile, server, tmp_path):
    tiny_ast(tmp_path / "birds", ("robin", "wren"), (0, 0))
    transformers.GPT2Config().save_pretrained(tmp_path / "text")
    (tmp_path / "text" / "model.safetensors").touch()
    for text, message in (
        ('[checks.tagger]\nmodel = "birds"', "has no label for an instrument.*robin, wren"),
        ('[checks.tagger]\nmodel = "text"', "is a gpt2 model, not an audio classifier"),
        ('[checks.singing]\nmodel = "birds"', "not Whisper"),
        ('[checks.singing]\nmodel = "./missing"', "no checkpoint here"),
    ):
        with pytest.raises(InputError, match=message):
            workspace.build(library, profile=profile(text))
    assert (server.take_counts(), workspace.column("SELECT count(*) FROM results")) == ({}, [0])


@pytest.mark.parametrize(("maker", "tiny"), [("qwen2-audio", tiny_qwen), ("flamingo", tiny_flamingo)])
def test_a_local_model_is_a_listening_judge_too(workspace, tmp_path, profile, server, maker, tiny):
    tiny.save(tmp_path / "tiny")
    server.script = believe
    own = profile(f'[checks.listening_judge]\nmaker = "{maker}"\nmodel = "./tiny"\nmax_new_tokens = 4')
    workspace.build(captioned_library(tmp_path, 2), profile=own)
    calls = workspace.sql("SELECT status, input_tokens FROM calls WHERE stage = 'listening_judge'")
    assert [status for status, _ in calls] == ["ok"] * 5
    assert min(tokens for _, tokens in calls) > 2 * 3 * 25  # Both models take 25 tokens for each second of audio.
    assert workspace.column("SELECT ear FROM claim_checks") == ["listening_judge"] * 3
    assert workspace.build().calls == 0
