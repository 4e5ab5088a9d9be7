"""A workspace that an older release paid for keeps what that release read, until --take-new-tags.

Each test first builds from the library as the older release saw it, and then marks those runs as that release's.
"""

import duckdb
import numpy as np
import pytest
from mutagen import id3

from tests.support.music import encode, noise, tone, write_id3, write_wav

pytestmark = pytest.mark.slow
CAPTIONER = '[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"\n'
KEEP_ALL = "[thresholds]\ncorrectness = 1\ncomparative_validity = 1\nreasoning_quality = 1\n"


def upgrade(workspace, server):
    with duckdb.connect(workspace.root / "mtqa.duckdb") as store:
        store.execute("UPDATE runs SET reader = 4; DELETE FROM results WHERE stage = 'measure' AND error IS NULL")
    server.take_counts()


def assert_kept(workspace, server, *warnings):
    for _ in range(2):
        found = [warning for warning in workspace.build().warnings if "--take-new-tags" in warning]
        assert (server.take_counts(), len(found)) == ({}, len(warnings))
        assert [words for words, warning in zip(warnings, sorted(found), strict=True) if words not in warning] == []


def take_new(workspace, server):
    summary, counts = workspace.build(take_new_tags=True), server.take_counts()
    assert ([w for w in summary.warnings if "--take-new-tags" in w], workspace.build().calls) == ([], 0)
    return counts


def test_genres_captions_and_files_that_are_read_now_cost_nothing_unasked(workspace, server, tmp_path, profile):
    music = tmp_path / "music"
    names = ("rock/number", "rock/edited", "jazz/described", "jazz/bare")
    files = [encode(music / "all" / f"{name[5:]}.mp3", tone(n, 4, 48_000)) for n, name in enumerate(names)]
    write_id3(files[0], id3.TCON(text=["Folk"]))
    workspace.build(music, profile=profile(CAPTIONER))
    upgrade(workspace, server)
    write_id3(files[0], id3.TCON(text=["80s"]))
    for file, name in zip(files, names, strict=True):
        (music / name).parent.mkdir(exist_ok=True)
        file.rename(music / f"{name}.mp3")
    (music / "metadata.csv").write_text("file_name,caption\njazz/described.mp3,A tone.\n")
    encode(music / "rock" / "rare.au", tone(9, 4, 48_000), codec="pcm_s16be")

    assert_kept(workspace, server, "did not read, which are left out so that they cost nothing unasked: 1", "cached: 4")
    assert workspace.column("SELECT genre FROM tracks ORDER BY name") == [None, None, None, "Folk"]

    music = music.rename(tmp_path / "moved")
    assert (workspace.build(music).tracks, server.take_counts()) == (4, {})

    more = encode(tmp_path / "more" / "added.au", tone(12, 4, 48_000), codec="pcm_s16be").parent
    assert workspace.build(music, more).tracks == 5  # A library that the user adds is read whole.
    server.take_counts()

    assert take_new(workspace, server)["caption"] == 1
    assert workspace.column("SELECT genre FROM tracks ORDER BY name") == [None, "jazz", "jazz", "rock", "80s", "rock"]


def test_a_copy_in_a_rare_format_changes_no_genre_unasked(workspace, server, tmp_path, profile):
    for number in range(2):
        encode(tmp_path / "music" / f"{number}.wav", tone(number, 4, 48_000))
    workspace.build(tmp_path / "music", profile=profile(CAPTIONER + KEEP_ALL))
    upgrade(workspace, server)
    encode(tmp_path / "music" / "0.au", tone(0, 4, 48_000), codec="pcm_s16be", genre="Deep House")

    assert_kept(workspace, server, "cached: 1")
    assert take_new(workspace, server)["track_qa"] == 1


def test_a_licence_that_is_read_now_is_shown_but_drops_no_track_unasked(workspace, server, tmp_path, profile):
    for number in range(4):
        encode(tmp_path / "music" / f"{number}.flac", tone(number, 4, 48_000), license="CC BY")
    workspace.build(tmp_path / "music", profile=profile(f'licences = ["CC BY"]\n{CAPTIONER}{KEEP_ALL}'))
    upgrade(workspace, server)
    (tmp_path / "music" / "metadata.csv").write_text("path,licence\n0.flac,CC BY-NC\n")

    assert_kept(workspace, server, "does not admit: 1")
    assert workspace.column("SELECT licence FROM tracks ORDER BY name") == ["CC BY-NC", *["CC BY"] * 3]
    take_new(workspace, server)
    assert workspace.column("SELECT licence FROM tracks") == ["CC BY"] * 3


def test_a_whole_file_stays_whole(workspace, server, tmp_path, profile):
    for number in range(2):
        write_wav(tmp_path / f"{number}.wav", np.concatenate([tone(number, 5), tone(9 + number, 5)]))
    (table := tmp_path / "m.csv").write_text("path,caption\n0.wav,One.\n1.wav,Two.\n")
    workspace.build(table, profile=profile(KEEP_ALL))
    upgrade(workspace, server)
    table.write_text("path,caption,start_s,end_s\n0.wav,One.,5,10\n1.wav,Two.,5,10\n")

    assert_kept(workspace, server, "stay whole")
    assert workspace.column("SELECT duration FROM tracks") == [10, 10]
    take_new(workspace, server)
    assert workspace.column("SELECT duration FROM tracks") == [5, 5]


def test_a_licence_that_is_known_now_admits_no_track_unasked(workspace, server, tmp_path, profile):
    rows = [f"{write_wav(tmp_path / f'{n}.wav', tone(n)).name},Tone {n}.," for n in range(3)]
    text = f"path,caption,licence\n{rows[0]}CC BY\n{rows[1]}CC BY\n{rows[2]}Attribution 2.5 "
    (table := tmp_path / "m.csv").write_text(f"{text}Nowhere")
    workspace.build(table, profile=profile('licences = ["CC BY"]'))
    upgrade(workspace, server)
    table.write_text(f"{text}Switzerland")

    assert_kept(workspace, server, "did not read")
    assert take_new(workspace, server)["track_qa"] == 1


@pytest.mark.parametrize(
    ("captioner", "kept", "stage"), [(CAPTIONER, 1, "caption"), ('[caption]\nmaker = "measured"', 3, "track_qa")]
)
def test_what_was_measured_and_heard_of_the_channels_stays(
    workspace, server, tmp_path, profile, monkeypatch, captioner, kept, stage
):
    for seed, right in enumerate((0.2, 0.5, -0.98, -1)):
        encode(tmp_path / "music" / f"{seed}.flac", (left := (1 + seed) * noise(seed)), right * left)
    with monkeypatch.context() as older:
        older.setattr("mtqa.audio.polarity.Polarity.signs", lambda _: None)
        older.setattr("mtqa.audio.meter.Meter.powers", lambda _: None)
        assert workspace.build(tmp_path / "music", profile=profile(captioner)).tracks == 3
    with duckdb.connect(workspace.root / "mtqa.duckdb") as store:
        store.execute(
            "UPDATE results SET key = 'older', error = 'silent: as mono, it never rises' WHERE error IS NOT NULL"
        )
    upgrade(workspace, server)

    assert_kept(workspace, server, f"their ratings: {kept}.", "channels cancelled")
    assert workspace.column("SELECT min(loudness_lufs) < -50 FROM measurements") == [True]
    assert take_new(workspace, server)[stage] == kept + 1
    assert workspace.column("SELECT min(loudness_lufs) > -30 FROM measurements") == [True]
