"""Observations of ears, and a small labelled library whose captions have planted errors."""

from mtqa.checks.audio import labels, singing
from mtqa.schemas.observations import Transcript, Window
from mtqa.schemas.tracks import Labels, Track
from tests.standin.believer import STRIKING
from tests.support.music import captioned_rows, write_manifest

VERSE = "I walked along the river bank and counted every boat that passed me on its way to sea"
SUNG = "This track is a folk piece.\nVocal characteristics:  The lead is a male baritone. The lyrics are sung in {}."
INSTRUMENTAL = "This track is an instrumental folk piece that leans on a warm guitar.\nVocals:  There are no vocals."
# For each track: its labels, and its caption. The last three captions are wrong.
TRACKS = {
    "french": ({"vocals": "male", "language": "French"}, SUNG.format("French")),
    "german": ({"vocals": "male", "language": "de"}, SUNG.format("German")),
    "voiceless": ({"vocals": "no"}, INSTRUMENTAL),
    "wrong language": ({"vocals": "male", "language": "French"}, f"{STRIKING} {SUNG.format('Spanish')}"),
    "false instrumental": ({"vocals": "yes"}, f"{STRIKING} {INSTRUMENTAL}"),
    "wrong gender": ({"vocals": "female"}, f"{STRIKING} The lead is a male tenor."),
}


def labelled(*tags, genre=None, library=None, **given):
    track = Track(path="a", track_id="a", name="a", tags=tags, genre=genre, library=library, labels=Labels(**given))
    return {"labels": labels.observations_of(track)}


def transcribed(*texts, language="en", chance=0.95, score=-0.4):
    windows = [Window(start=0, text=text, log_probability=score, languages={language: chance}) for text in texts]
    return {"singing": singing.observations_of(Transcript(windows=windows))}


def planted_library(folder):
    rows = captioned_rows(folder, range(len(TRACKS)))
    for row, (name, (given, caption)) in zip(rows, TRACKS.items(), strict=True):
        row.update({"vocals": "", "language": ""} | given, caption=caption, source=name, lyrics="")
    rows[0]["lyrics"] = VERSE
    return write_manifest(folder / "planted.csv", rows)
