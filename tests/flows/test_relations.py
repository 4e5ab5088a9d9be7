"""`--recipe relations`: true labels, no shortcuts, and the way from the library to a score."""

import csv
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import mtqa
from mtqa.audio.decode import RATE, load
from mtqa.errors import InputError
from mtqa.formats.annotations import sections_of
from mtqa.formats.stem_folders import find_songs
from mtqa.questions.answers import read_answer
from mtqa.schemas.benchmark import Item
from tests.support.music import SHARED_MUSIC, encode, folder_hashes, needs_real_music, tone, write_wav
from tests.support.page import visiting
from tests.support.requests import pitch_and_seconds
from tests.support.songs import lines, write_song
from tests.support.workspaces import Place

STRUCTURAL = {
    "same_track", "same_track_block", "adjacent_master", "adjacent_block", "same_section_cross_role", "parent_child",
}  # fmt: skip
ATTRIBUTES = {"same_key", "same_tempo", "tempo_order", "instrument_overlap", "genre_overlap"}


def questions(folder):
    """Each one's relation, answer and clips, from the export alone."""
    spans = {row["id"]: row for row in lines(folder / "metadata" / "audio.jsonl")}
    for row in (*lines(folder / "data" / "test.jsonl"), *lines(folder / "data" / "yes_no.jsonl")):
        relation = re.sub("_anchor_candidates_mcq|_pair_yes_no", "", row["task"])
        yield relation, row["answer"], [spans[name] for name in row["audios"]]


def files(span):
    return {source["file"] for source in span["sources"]}


def song(span):
    """A folder of stems and a track of the same name are one song, and so is a piece of Blupi's at any speed."""
    path = Path(min(files(span)))
    return path.parent.name if path.parts[0] in ("stems", "songs") else re.sub("(?<=blupi.).", "", path.stem)


def holds(relation, a, c, facts):
    is_one_song, is_same_time = song(a) == song(c), a["start"] == c["start"]
    if relation in ATTRIBUTES:
        assert not is_one_song
        one, another = facts(a), facts(c)
        return {
            "same_key": lambda: one["key"] == another["key"],
            "same_tempo": lambda: abs(one["bpm"] - another["bpm"]) <= 3,
            "tempo_order": lambda: another["bpm"] > one["bpm"] + 3,
            "genre_overlap": lambda: len(set(one["genres"]) & set(another["genres"])) >= 2,
            "instrument_overlap": lambda: len(set(one["instruments"]) & set(another["instruments"])) >= 2,
        }[relation]()
    if relation.startswith("adjacent"):
        return files(a) == files(c) and abs(a["end"] - c["start"]) < 0.01
    return {
        "same_section_cross_role": is_one_song and is_same_time and files(a).isdisjoint(files(c)),
        "parent_child": is_same_time and files(c) < files(a),
    }.get(relation, is_one_song)


def assert_labels_follow_from_the_spans(folder, facts=lambda span: span):
    counts = Counter()
    for relation, answer, (anchor, *others) in questions(folder):
        right = [holds(relation, anchor, other, facts) for other in others]
        assert right == ([answer == "yes"] if len(others) == 1 else [slot == answer for slot in "BCDE"]), relation
        clips = [anchor, *others]
        for one, another in ((x, y) for n, x in enumerate(clips) for y in clips[:n] if song(x) == song(y)):
            if one["start"] < another["end"] - 0.01 and another["start"] < one["end"] - 0.01:
                assert relation in ("same_section_cross_role", "parent_child")
                assert another is anchor
                assert right[others.index(one)]
        counts[relation, answer] += 1
    for relation in {relation for relation, _ in counts}:
        assert np.ptp([counts[relation, slot] for slot in "BCDE"]) <= 1
        assert abs(counts[relation, "yes"] - counts[relation, "no"]) <= 1
    return {relation for relation, _ in counts}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("relations")
    for number in range(4):
        write_song(folder / "music" / "songs" / f"song{number}", number)
    (folder / "short.toml").write_text("[relations]\nseconds = 3\nitems = 8\n")
    place = Place(folder / "workspace")
    place.summary = place.build(folder / "music", recipe="relations", profile=folder / "short.toml")
    return place


@pytest.fixture
def place(finished, workspace):
    shutil.copytree(finished.root, workspace.root)
    workspace.folder = workspace.root / "dataset-relations"
    return workspace


def test_labels_follow_from_the_spans_and_what_the_library_cannot_support_is_reported(finished):
    assert assert_labels_follow_from_the_spans(finished.root / "dataset-relations") >= STRUCTURAL
    assert "No question on genre_overlap: the library lacks a song with two genre tags." in finished.summary.warnings
    assert "from the user's annotations: 4. From changes in the music, found by a rule: 0" in (
        (finished.root / "dataset-relations" / "README.md").read_text()
    )
    for relation, answer, (_, *others) in questions(finished.root / "dataset-relations"):
        if relation.startswith("adjacent") and len(others) == 4 and "chorus" in others["BCDE".index(answer)]["label"]:
            assert sum("chorus" in other["label"] for other in others) == 1
    assert finished.sql("SELECT count(*) FROM catalogue WHERE edge = 'start'") == [(4 * 6 * 3,)]


@pytest.mark.slow
def test_the_demo_has_every_relation_true_to_how_its_music_was_made(demo, tmp_path):
    from mtqa.demo_library.pieces import PIECES
    from mtqa.demo_library.songs import SONGS

    place = Place(shutil.copytree(demo.root, tmp_path / "demo"))
    before = folder_hashes(place.dataset)
    assert place.cli("demo", "--recipe", "relations").exit_code == 0

    def facts(span):
        kind, number = song(span).split("_")
        piece = (SONGS if kind == "song" else PIECES)[int(number) - 1]
        stems = {Path(file).stem for file in files(span)}
        return {"bpm": piece.bpm, "key": piece.key, "genres": ["synthetic", piece.timbre], "instruments": stems}

    assert assert_labels_follow_from_the_spans(place.root / "dataset-relations", facts) == STRUCTURAL | ATTRIBUTES
    assert place.cli("demo", "--recipe", "retrieval").exit_code == 0
    status = mtqa.status(place.root)
    assert (folder_hashes(place.dataset), status.current.run_id, status.is_export_behind) == (before, 1, False)
    assert len(place.sql("FROM benchmark")) == status.current.questions == place.build().questions


@pytest.mark.slow
@needs_real_music
def test_real_music_gives_true_labels_and_clips_whose_length_and_level_tell_nothing(workspace):
    summary = workspace.build(SHARED_MUSIC, recipe="relations")
    folder = workspace.root / "dataset-relations"
    assert assert_labels_follow_from_the_spans(folder) == STRUCTURAL | {"same_key", "same_tempo", "tempo_order"}
    assert [warning.split()[3] for warning in summary.warnings] == ["genre_overlap:", "instrument_overlap:"]

    spans = lines(folder / "metadata" / "audio.jsonl")
    samples = {span["id"]: load(folder / span["file"]) for span in spans}
    for span in spans[::25]:
        cut = slice(round(span["start"] * RATE), round(span["end"] * RATE))
        again = sum(load(SHARED_MUSIC / file)[cut] for file in files(span)) * 10 ** (span["gain_db"] / 20)
        assert np.abs(again - samples[span["id"]]).max() < 1e-3
    assert {len(own) for own in samples.values()} == {10 * RATE}
    assert min(own.std() for own in samples.values()) > 0.005

    choices = [(answer, clips) for _, answer, clips in questions(folder) if len(clips) == 5]
    for feature in (len, np.std, lambda own: np.abs(own).max(), lambda own: np.abs(own).mean()):
        values = {name: np.log(feature(own)) for name, own in samples.items()}
        for rank in (lambda _, c: c, lambda _, c: -c, lambda a, c: abs(a - c), lambda a, c: -abs(a - c)):
            picked = (np.argmin([rank(values[a["id"]], values[c["id"]]) for c in rest]) for _, (a, *rest) in choices)
            right = sum(answer == "BCDE"[slot] for (answer, _), slot in zip(choices, picked, strict=True))
            assert binomtest(right, len(choices), 0.25).pvalue > 0.05 / 16


def test_a_rerun_computes_nothing_and_a_drop_outlasts_it(place):
    dropped = lines(place.folder / "data" / "test.jsonl")[0]["id"]
    assert place.cli("override", dropped[:8], "drop", "--by", "synthetic", "--note", "Unclear.").exit_code == 0

    def traces():
        return place.sql("SELECT count(*) FROM results"), [c.stat().st_mtime_ns for c in place.root.glob("clips/*.wav")]

    before = traces()
    again = place.build(recipe="relations")
    assert all(s.cached == s.done > 0 for s in again.stages if s.stage not in ("scan", "filter"))
    assert traces() == before
    assert (again.rejected, again.warnings) == (1, mtqa.status(place.root).others[0].warnings)
    assert any("genre_overlap" in warning for warning in again.warnings)
    assert dropped not in (place.folder / "data" / "test.jsonl").read_text()
    assert re.search("the relation holds.*rejected by synthetic", place.cli("explain", dropped).stdout, re.S)


def test_an_export_without_audio_has_the_spans(place, tmp_path):
    assert place.cli("export", "--recipe", "relations", "--no-audio", "--out", tmp_path / "out").exit_code == 0
    assert not list((tmp_path / "out").rglob("*.wav"))
    assert assert_labels_follow_from_the_spans(tmp_path / "out") >= STRUCTURAL
    with (tmp_path / "out" / "attribution.csv").open(encoding="utf-8-sig") as credits:
        assert len(list(csv.DictReader(credits))) == 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("build",), "Resume with mtqa build --recipe relations"),
        (("build", "--recipe", "relation"), "one of comparative, relations, retrieval"),
        (("build", "--recipe", "relations", "--limit", 3), "--limit is not for --recipe relations"),
        (("export",), "only those of --recipe relations"),
        (("export", "--recipe", "retrieval"), "Run mtqa build --recipe retrieval"),
        (("evaluate", "--recipe", "relations", "--model", "measured"), "are for comparative questions"),
        (("explain", "zzz"), "No item of --recipe relations"),
    ],
)
def test_what_is_not_for_the_recipe_is_refused(place, arguments, message):
    result = place.cli(*arguments)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_items_are_heard_and_dropped_on_the_page(place):
    with visiting(place) as client:
        listed = client.get("/", follow_redirects=True).text
        link = re.search(r'class="entry" href="([^"?]+)', listed)[1]
        clips = re.findall(r'src="(/clips/\w+)"', client.get(link).text)
        assert client.get(clips[0]).content == (place.root / f"{clips[0][1:]}.wav").read_bytes()
        assert [client.get(path).status_code for path in ("/clips/x", "/pairs", "/leaderboard")] == [404, 400, 200]
        own = {"headers": {"Origin": str(client.base_url).rstrip("/")}}
        client.post(
            f"{link}/override", json={"action": "drop", "person": "synthetic", "note": "No."}, **own
        ).raise_for_status()
        assert "Update it" in client.get("/items/relations").text
        client.post("/items/relations/dataset", json={}, **own).raise_for_status()
    assert link.rpartition("/")[2] not in "".join(file.read_text() for file in place.folder.glob("data/*"))


@pytest.mark.slow
def test_a_server_gets_the_five_clips_in_their_places_and_no_id(place, server):
    heard = {}

    def listen(call):
        _, *parts = call.body["messages"][0]["content"]
        texts = [part["text"] for part in parts[::2]]
        assert not re.search("song\\d|bass|vocals", "".join(texts))
        anchor, *others = (pitch_and_seconds(part)[0] for part in parts[1::2])
        heard[len(others)] = texts
        if len(others) == 4:  # each song has a range of pitches
            call.reply = f"Candidate {'BCDE'[np.argmin([abs(other - anchor) for other in others])]}, as in Audio A."

    server.script = listen
    for file, calls in ((None, True), (place.folder / "data" / "test.jsonl", False)):
        options = {"model": "openai:gpt-audio-1.5", "recipe": "relations", "workspace": place.root, "quiet": True}
        found = mtqa.evaluate(file, **options)
        [score] = found.leaderboards[0].scores
        assert score.by_attribute["same_track_block_anchor_candidates_mcq"]["choice"].value == 1
        assert score.figures["structural"].questions == 48
        assert bool(found.calls) == calls
        assert mtqa.score(found.files[0]).figures == score.figures
    assert heard[4][:2] == ["Audio A:", "Candidate B:"]


def test_the_published_layout_is_evaluated_by_a_class_that_sees_no_telling_name(finished, workspace, tmp_path):
    folder = finished.root / "dataset-relations"
    for span in lines(folder / "metadata" / "audio.jsonl"):
        (target := tmp_path / "cut" / f"{span['id']}.wav").parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / span["file"], target)
    file = shutil.copyfile(folder / "data" / "test.jsonl", tmp_path / "test.jsonl")
    (tmp_path / "counting.py").write_text(
        "import re\nclass Model:\n    def predict_clips(self, paths, question, qa_type):\n"
        "        return 'B' if [re.search('/[0-9a-f]{16}.wav$', p) is None for p in paths] == [False] * 5 else ''\n"
    )
    options = {"model": f"{tmp_path}/counting.py:Model", "workspace": workspace.root, "quiet": True}
    with pytest.raises(InputError, match="its clips are not here"):
        mtqa.evaluate(file, **options)
    [score] = mtqa.evaluate(file, audio_dir=tmp_path / "cut", **options).leaderboards[0].scores
    assert (score.figures["structural"].value, score.unreadable) == (0.25, {"choice": 0})


def test_score_gives_each_task_and_group_and_the_anchor_is_wrong(tmp_path):
    asked = {"question": "<audio>" * 5, "answer": "C", "audios": list("abcde")}
    said = {
        "same_track": "C",
        "parent_child": "A",
        "same_key": "**C**",
        "tempo_order": "Candidate C",
        "same_tempo": "C",
    }
    gold = [{"id": task, "task": f"{task}_anchor_candidates_mcq", **asked} for task in said]
    (tmp_path / "test.jsonl").write_text("\n".join(map(json.dumps, gold)))
    (tmp_path / "said.csv").write_text("id,prediction\n" + "".join(f"{i},{p}\n" for i, p in list(said.items())[:-1]))
    score = mtqa.score(tmp_path / "said.csv", gold=tmp_path / "test.jsonl")
    assert [score.figures[name].value for name in ("choice", "structural", "attribute")] == pytest.approx(
        [0.6, 0.5, 2 / 3]
    )
    assert (score.by_attribute["parent_child_anchor_candidates_mcq"]["choice"].value, score.failed) == (0, 1)


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        *((reply, "C") for reply in ("C", "c", "(C)", "**Candidate C**", "C.", "Candidate C follows Audio A.")),
        ("B is too slow and D too fast.\nAnswer: C", "C"),
        ("Candidate C, which is also in E minor.", "C"),
        *(
            (reply, None)
            for reply in ("A", "Audio A", "B or C", "B, C, D, E", "b/c", "A or C", "Not C", "", "not sure")
        ),
        *((reply, "C") for reply in ("The match for Audio A is C.", "Faster than Audio A: Candidate C", "Answer: c")),
        ("Answer: B\nAnswer: C", None),
        ("The answer is B or C.", None),
    ],
)
def test_a_choice_is_read_fairly(reply, read):
    item = Item(item_id="", pair_id="", track_a="a", track_b="b", type="choice", question="", answer="C", clips=("a",))
    assert read_answer(item, reply) == read


@pytest.mark.parametrize(
    ("reply", "read"), [("It is true.", "yes"), ("It is not true that B is.", "no"), ("It's false", "no")]
)
def test_true_and_false_answer_whether_it_is_true(reply, read):
    item = Item(item_id="", pair_id="", track_a="x", track_b="y", type="yes_no", question="", answer="no", clips=("x",))
    assert read_answer(item, reply) == read


def test_each_layout_of_stems_is_recognised_and_an_album_is_not(tmp_path):
    names = [
        *(f"musdb/train/Band - Song/{name}.wav" for name in ("mixture", "vocals", "drums", "bass", "other")),
        *("moises/id/guitar/1.wav", "moises/id/guitar/2.wav", "moises/id/vocals/3.wav"),
        *("medley/S/S_MIX.wav", "medley/S/S_STEMS/S_STEM_01.wav", "medley/S/S_STEMS/S_STEM_02.wav"),
        *("medley/S/S_RAW/S_RAW_01_01.wav", "own/Tune/01 Lead Guitar.flac", "own/Tune/Tune - bass.flac"),
        *("album/01 Piano.mp3", "album/02 Evening.mp3", "album/03 Drums of the North.mp3"),
    ]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    stems = [
        {"stemName": name, "tracks": [{"id": i, "extension": "wav"} for i in ids]}
        for name, ids in (("guitar", "12"), ("vocals", "3"))
    ]
    (tmp_path / "moises/id/data.json").write_text(json.dumps({"artist": "X", "song": "Y", "stems": stems}))
    (tmp_path / "medley/S/S_METADATA.yaml").write_text(
        "genre: Jazz\nstems:\n  S01: {filename: S_STEM_01.wav, instrument: piano}\n"
        "  S02: {filename: S_STEM_02.wav, instrument: [double bass]}\n"
    )
    found, plain = find_songs(tmp_path / name for name in names)
    assert {s.corpus: (bool(s.mix), {name: len(own) for name, own in s.stems.items()}) for s in found} == {
        "musdb18hq": (True, {"vocals": 1, "drums": 1, "bass": 1, "other": 1}),
        "moisesdb": (False, {"guitar": 2, "vocals": 1}),
        "medleydb": (True, {"piano": 1, "double_bass": 1}),
        "stems": (False, {"lead_guitar": 1, "bass": 1}),
    }
    assert [file.parent.name for file in plain] == ["album"] * 3


@pytest.mark.parametrize(
    ("names", "mix", "stems"),
    [
        ("Band - Birch/Birch - lead, Band - Birch/Birch - bass, Band - Birch/Birch", "Birch", "bass lead"),
        ("My Song/My_Song_bass, My Song/My_Song_drums, My Song/Final Mix", "Final Mix", "bass drums"),
        ("Song/Stems/Song - bass, Song/Stems/Song - vox, Song/mix", "mix", "bass vox"),
        ("Track1/stems/S00, Track1/stems/S01, Track1/mix", "mix", "S00 S01"),
        ("One/trombone, One/saxophone, One/instrumental, One/vocals", None, "saxophone trombone vocals"),
        ("a/vocals, a/no_vocals", None, "no_vocals vocals"),
        ("x/04_BassDI, x/07_LeadVox, x/mixdown", "mixdown", "bass_di lead_vox"),
    ],
)
def test_stems_are_recognised_as_people_name_them(tmp_path, names, mix, stems):
    [song], plain = find_songs(tmp_path / f"{name}.wav" for name in names.split(", "))
    assert (song.mix and song.mix.stem, sorted(song.stems), plain) == (mix, stems.split(), [])
    assert song.folder == tmp_path / names.partition("/")[0]


@pytest.mark.slow
def test_stems_under_other_names_are_not_taken_for_other_songs_or_other_instruments(workspace, tmp_path):
    line_ups = [("bass", "drums")] * 2 + [("bass guitar", "drum"), ("electric bass", "kick")] * 2
    for number, stems in enumerate(line_ups):
        write_song(tmp_path / "music" / f"song{number}", number, stems)
    for number, name in enumerate(("alpha", "beta")):
        write_wav(tmp_path / "music" / "odd" / f"{name}.wav", tone(number, 7.3) * np.linspace(number, 0.5, 116_800))
    (tmp_path / "short.toml").write_text("[relations]\nseconds = 3\nitems = 2\n")
    summary = workspace.build(tmp_path / "music", recipe="relations", profile=tmp_path / "short.toml")
    assert len(workspace.sql("SELECT DISTINCT family FROM catalogue WHERE name IN ('alpha', 'beta')")) == 1
    assert re.search("as long as another in their folder.*instrument_overlap: too few", " ".join(summary.warnings))


def test_sections_are_read_from_labels_or_a_table_and_a_bad_line_is_named(tmp_path):
    (track := tmp_path / "a.mp3").touch()
    (tmp_path / "a.sections.csv").write_text("Start;End;Label\n0;12,5;Verse\n12,5;1:01.5;\n")
    assert [tuple(vars(own).values()) for own in sections_of(track)] == [(0, 12.5, "verse"), (12.5, 61.5, None)]
    (tmp_path / "a.sections.txt").write_text("0\tverse one\n12.5\t12.5\tchorus\n")
    assert [(own.start, own.label) for own in sections_of(track)] == [(0, "verse one"), (12.5, "chorus")]
    (tmp_path / "a.sections.lab").write_text("0 20 verse\n10 30 chorus\n")
    with pytest.raises(InputError, match=r"a\.sections\.lab, line 2: this section begins before"):
        sections_of(track)


@pytest.mark.slow
@needs_real_music
def test_two_encodings_of_a_song_are_never_taken_for_two_songs(workspace, tmp_path):
    names = ("blupi4a", "blupi4b", "blupi5b", "blupi6c")  # the first two are one piece at two speeds
    for name in names:
        shutil.copyfile(SHARED_MUSIC / "tempo" / f"{name}.ogg", tmp_path / f"{name}.ogg")
    encode(tmp_path / "another name.mp3", 0.5 * load(tmp_path / "blupi4a.ogg", 48_000))
    workspace.build(*tmp_path.glob("*.*"), recipe="relations")
    families = workspace.sql("SELECT list_sort(list(DISTINCT name)) FROM catalogue GROUP BY family ORDER BY 1")
    assert families == [(["another name", *names[:2]],), *(([name],) for name in names[2:])]


@pytest.mark.slow
def test_room_microphones_and_stems_with_bleed_are_in_the_mix_but_are_no_stems(workspace, tmp_path):
    names = ("piano", "male singer", "Main System")
    for number, (song, has_bleed) in enumerate({"Dry": "'no'", "Wet": "yes", "Quoted": "'yes'"}.items()):
        folder = tmp_path / "medley" / song
        write_song(folder / f"{song}_STEMS", number, stems="012")
        stems = "".join(f"  S{n}: {{filename: {n}.wav, instrument: {name}}}\n" for n, name in enumerate(names))
        (folder / f"{song}_METADATA.yaml").write_text(f"title: {song}\nhas_bleed: {has_bleed}\nstems:\n{stems}")
    write_song(tmp_path / "medley" / "Own", 3, stems=("bass", "vocals", "Room L"))
    (profile := tmp_path / "own.toml").write_text("[relations]\nseconds = 3")

    summary = workspace.build(tmp_path / "medley", recipe="relations", profile=profile)

    assert set(workspace.sql("SELECT name, stem, len(sources) FROM catalogue")) == {
        *((song, None, 3) for song in ("Dry", "Wet", "Quoted", "Own")),
        *(("Dry", "piano", 1), ("Dry", "male_singer", 1), ("Own", "bass", 1), ("Own", "vocals", 1)),
    }
    assert "Room microphones and stems with bleed, which are not asked about as stems: 8." in summary.warnings
