"""Small libraries in each layout that mtqa knows. Each holds the same three tones, under made-up labels."""

import csv
import json

import duckdb
import numpy as np

from mtqa.audio.decode import as_wav
from tests.support.music import encode, tone, write_manifest, write_wav

GENRES = ("rock", "jazz", "folk")
LICENCE = "http://creativecommons.org/licenses/by-nc-sa/3.0/"
MTG_HEADER = "TRACK_ID\tARTIST_ID\tALBUM_ID\tPATH\tDURATION\tTAGS\r\n"


def mp3(file, number, **tags):
    return encode(file, tone(10 * number, rate=48_000), **tags)


def touch(root, *names):
    """Makes empty files, for tests that open no audio."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return [root / name for name in names]


def write_shard(file, rows):
    file.parent.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE shard (audio_path VARCHAR, audio_bytes BLOB, question VARCHAR)")
        connection.executemany("INSERT INTO shard VALUES (?, ?, 'Not read.')", rows)
        connection.table("shard").write_parquet(str(file))
    return file


def shard_rows(numbers):
    return [(f"/their/audio/{GENRES[n % 3]}_Title{n}.wav", as_wav(tone(10 * n))) for n in numbers]


def jamendo_shards(root):
    write_shard(root / "data" / "train-00000-of-00002.parquet", shard_rows([0, 1, 1]))
    write_shard(root / "data" / "train-00001-of-00002.parquet", shard_rows([2]))
    return root


def jamendo_audio(root):
    for number, genre in enumerate(GENRES):
        write_wav(root / "audio" / f"{genre}_Title{number}.wav", tone(10 * number))
    return root / "audio"


def _jamendo_credits(root, names_file, separator):
    root.joinpath("audio_licenses.txt").write_text(
        f"\n{separator}\n".join(
            f"0{n}/10{n}.mp3\nTitle{n} by Artist{n} from Jamendo: http://www.jamendo.com/track/10{n}\n"
            f"Available under a Creative Commons license: {LICENCE}"
            for n in range(3)
        )
    )
    header = "TRACK_ID\tARTIST_ID\tALBUM_ID\tTRACK_NAME\tARTIST_NAME\tALBUM_NAME\tRELEASEDATE\tURL\n"
    names_file.write_text(
        f"{header}track_0000100\ta\tb\tTitle0\tArtist0\tAlbum\t2010-01-01\thttp://www.jamendo.com/track/100\n"
    )


def _tag_table(file, numbers):
    file.parent.mkdir(parents=True, exist_ok=True)
    rows = (
        f"track_000010{n}\tartist_{n}\talbum_{n}\t0{n}/10{n}.mp3\t3.5\tgenre---{GENRES[n % 3]}\tmood/theme---calm\r\n"
        for n in numbers
    )
    file.write_bytes((MTG_HEADER + "".join(rows)).encode())
    return file


def mtg_jamendo(root):
    """Two of the tracks at low quality, and five absent."""
    table = _tag_table(root / "data" / "splits" / "split-0" / "autotagging-test.tsv", range(8))
    _jamendo_credits(root, root / "data" / "raw.meta.tsv", "")
    for number, name in enumerate(("100.mp3", "101.low.mp3", "102.low.mp3")):
        mp3(root / "raw_30s" / f"0{number}" / name, number)
    return table


def mtg_jamendo_folder(root):
    mtg_jamendo(root).rename(root / "data" / "autotagging.tsv")
    mp3(root / "raw_30s" / "00" / "100.low.mp3", 5)  # the better one is here too
    return root


def song_describer(root):
    _tag_table(root / "song_describer_14_04_23.mtg-jamendo.tsv", range(3))
    _jamendo_credits(root, root / "audio_metadata.tsv", "--")
    captions = [
        (10, 0, "Second.", ""),
        (9, 0, "First.", "True"),
        (3, 0, "Wrong.", "False"),
        (4, 1, "One.", "True"),
        (5, 2, "Two.", ""),
    ]
    rows = [
        {"caption_id": i, "track_id": f"10{n}", "caption": text, "is_valid_subset": valid, "path": f"0{n}/10{n}.mp3"}
        for i, n, text, valid in captions
    ]
    for number in range(3):
        mp3(root / "audio" / f"0{number}" / f"10{number}.2min.mp3", number)
    return write_manifest(root / "song_describer.csv", rows)


def fma(root):
    (metadata := root / "fma_metadata").mkdir(parents=True)
    rows = [
        ["", "album", "artist", "track", "track", "track", "track", "track"],
        ["", "title", "name", "genre_top", "genres", "license", "tags", "title"],
        ["track_id", *[""] * 7],
        *(
            [2 + 999 * n, "An album,\nin two lines", f"Artist{n}", genre * (n < 2), f"[{n}]",
             "Attribution-NonCommercial-ShareAlike 3.0 International", "['lo-fi', \"rock'n'roll\"]", f"Title{n}"]
            for n, genre in enumerate([*GENRES, "absent"])
        ),
    ]  # fmt: skip
    with (metadata / "tracks.csv").open("w", newline="") as out:
        csv.writer(out).writerows(rows)
    (metadata / "genres.csv").write_text("genre_id,#tracks,parent,title,top_level\n2,1,0,folk,2\n")
    for number, name in enumerate(("000/000002.mp3", "001/001001.mp3", "002/002000.mp3")):
        mp3(root / "fma_small" / name, number)
    return metadata / "tracks.csv"


def fma_subset(root):
    fma(root)
    return root / "fma_small"


def musiccaps(root):
    """Its table, a whole video, a clip, and a clip under the name that a download script gives it."""
    ids = ("-0Gj8-vB1q4", "abcdefghijk", "ABCDEFGHIJ_")
    video = np.concatenate([tone(40, 30, 48_000), tone(0, 4, 48_000), tone(50, 5, 48_000)])
    tags = [
        {"genre": genre, "title": f"Title{n}", "artist": f"Artist{n}", "copyright": LICENCE}
        for n, genre in enumerate(GENRES)
    ]
    encode(root / "audio" / f"Some video [{ids[0]}].opus", video, **tags[0])
    mp3(root / "audio" / f"{ids[1]}.mp3", 1, **tags[1])
    mp3(root / "audio" / f"[{ids[2]}]-[30-34].mp3", 2, **tags[2])
    rows = [
        {"ytid": own, "start_s": 30, "end_s": 34, "audioset_positive_labels": "/m/04rlf,/m/0140xf",
         "aspect_list": "['low quality', 'sad']", "caption": f"Tone {n}.", "author_id": 4, "is_balanced_subset": False,
         "is_audioset_eval": True}
        for n, own in enumerate(ids)
    ]  # fmt: skip
    return write_manifest(root / "musiccaps-public.csv", rows)


def musiccaps_folder(root):
    return musiccaps(root).parent


def playlist(root):
    folder(root)
    lines = ["#EXTM3U", "#EXTINF:3,Not - read", "0.mp3", "", (root / "1.mp3").as_uri(), ".\\2.mp3"]
    (root / "list.m3u").write_text("\r\n".join(lines))
    return root / "list.m3u"


def folder(root):
    for number, genre in enumerate(GENRES):
        mp3(
            root / f"{number}.mp3",
            number,
            genre=genre,
            title=f"Title{number}",
            artist=f"Artist{number}",
            copyright=LICENCE,
        )
    return root


def _rows(root):
    return [
        {"file_name": write_wav(root / f"{n}.wav", tone(10 * n)).name, "Genre": genre, "Title": f"Title{n}",
         "Artist": f"Artist{n}", "LicenseType": "by-nc-sa 3.0"}
        for n, genre in enumerate(GENRES)
    ]  # fmt: skip


def manifest(root):
    return write_manifest(root / "tracks.csv", _rows(root))


def own_loader(root):
    module = f"loader_{root.parent.name}"  # Python imports a name only once
    rows = json.dumps(_rows(root))
    root.joinpath(f"{module}.py").write_text(f"def tracks():\n    yield from {rows}\n")
    return f"{root / module}.py:tracks"


BY_KIND = {
    "jamendo_qa": (jamendo_shards, jamendo_audio),
    "mtg_jamendo": (mtg_jamendo, mtg_jamendo_folder),
    "song_describer": (song_describer,),
    "fma": (fma, fma_subset),
    "musiccaps": (musiccaps, musiccaps_folder),
    "folder": (folder,),
    "playlist": (playlist,),
    "manifest": (manifest,),
    "own_loader": (own_loader,),
}
