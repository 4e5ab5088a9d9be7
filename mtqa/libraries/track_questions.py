"""This module reads a user's table of single-track questions, which has one question and its answer in each row."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from mtqa.errors import InputError
from mtqa.formats import tables
from mtqa.formats.spreadsheets import Columns
from mtqa.formats.suffixes import track_spellings
from mtqa.libraries import manifest
from mtqa.libraries.finder import Finder
from mtqa.libraries.headings import BY_FIELD
from mtqa.libraries.source import Context
from mtqa.schemas.questions import Attribute, TrackQA, TrackQuestion
from mtqa.schemas.tracks import Entry, Skipped

DEFAULT_NAME = "track_qa"
# All of a track's questions are paid input for each of its pairs. Jamendo-QA has about 1,300 characters a track.
MAX_CHARACTERS = 50_000
PATHS, IDS = BY_FIELD["path"], ("track_id", "song_id", "audio_id", "id")
COLUMNS = Columns(
    names=(*PATHS, *IDS, "question", "answer", "attribute"), keys=(*PATHS, *IDS), required=("question", "answer")
)
_QUESTION_NUMBER = re.compile(r"_Q\d+\Z")  # Jamendo-QA's ids are the track's name and the number of the question


class TrackQuestions:
    """This class holds the single-track questions from a user's tables.

    `match` assigns them to tracks, once the tracks' ids are known.
    """

    def __init__(self, files: Sequence[Path], libraries: Sequence[str], context: Context) -> None:
        self.skipped: list[Skipped] = []
        self.by_track: dict[str, TrackQA] = {}
        self._files = files
        self._by_subject: dict[Path | str, set[TrackQuestion]] = defaultdict(set)  # keyed by audio file or by id
        for file in files:
            elsewhere = [home for home in _library_folders(libraries) if home != file.parent]
            self._read(file, replace(context, audio_dirs=(*context.audio_dirs, *elsewhere)))

    def match(self, copies: dict[str, list[Entry]]) -> None:
        """Fill `by_track` with each track's questions. `copies` maps each track id to the library files with its audio.

        A row may name its track by mtqa's id, the library's id or the file's name. A name that fits several tracks is
        matched to none of them.
        """
        owners: dict[Path | str, set[str]] = defaultdict(set)
        for track_id, entries in copies.items():
            for entry in entries:
                for name in filter(None, (track_id, entry.source_id, entry.path.stem)):
                    owners[unicodedata.normalize("NFC", name)].add(track_id)
                owners[entry.cut_from or entry.path].add(track_id)
        found: dict[str, set[TrackQuestion]] = defaultdict(set)
        for subject, questions in self._by_subject.items():
            spellings = [subject] if isinstance(subject, Path) else _possible_names(subject)
            if len(ids := next((owners[name] for name in spellings if name in owners), set())) == 1:
                found[min(ids)] |= questions
        if not found:
            raise InputError(
                f"{self._files[0]}: none of its questions is on a track of this build. "
                "Name each row's track as the library does, in a column named path or id."
            )
        for track_id, questions in found.items():
            if (size := sum(len(own.question) + len(own.answer) for own in questions)) > MAX_CHARACTERS:
                raise InputError(
                    f"{self._files[0]}: the questions on {copies[track_id][0].path.name} have {size:,} characters, "
                    f"and the limit for one track is {MAX_CHARACTERS:,}. Keep fewer of them."
                )
            # They become part of a request, so the order of the rows must not matter.
            items = sorted(questions, key=lambda own: (own.question, own.answer, own.attribute or ""))
            self.by_track[track_id] = TrackQA(items=items)
        self._by_subject.clear()

    def _read(self, file: Path, context: Context) -> None:
        by_path: dict[str, list[TrackQuestion]] = defaultdict(list)
        faults = []
        has_questions = False
        for place, row in tables.rows(file, COLUMNS, context.say, context.encoding):
            try:
                if isinstance(row, str):
                    raise ValueError(row)
                if not any(manifest.cell_text(name, value) for name, value in row.items() if name != "attribute"):
                    continue
                question = _parse_question(row)
                path, name = _first_cell(row, PATHS, "path"), _first_cell(row, IDS, "id")
                if path:
                    by_path[path].append(question)
                elif name:
                    self._by_subject[unicodedata.normalize("NFC", name)].add(question)
                else:
                    raise ValueError("the row names no track, in a column such as path or id")
                has_questions = True
            except ValueError as error:
                faults.append(f"{place}: {error}")
        if not has_questions:
            raise InputError(f"{file}: it holds no questions that can be used{f'; {faults[0]}' if faults else ''}.")
        if faults:
            message = f"rows that cannot be used: {len(faults):,}, such as {faults[0]}"
            self.skipped.append(Skipped(subject=str(file), message=message))
        # A row whose audio is absent is no fault: the table may cover a larger library than this build's.
        finder = Finder(file, file.parent, context, list(by_path))
        for path, questions in by_path.items():
            if audio := finder.find(str(file), path):
                self._by_subject[audio].update(questions)


def find_tables(named: str | None, libraries: Sequence[str]) -> list[Path]:
    """Return the tables of single-track questions to read.

    That is the table that the profile names, or else the one called `track_qa` in or beside each library.
    """
    if named:
        if not Path(named).is_file():
            raise InputError(f"{named}: no such file. Correct `table` in the profile's [track_qa] section.")
        return [Path(named)]
    found = []
    for home in _library_folders(libraries):
        own = sorted(
            f for f in home.iterdir() if f.stem.lower() == DEFAULT_NAME and f.suffix.lower() in tables.SUFFIXES
        )
        if len(own) > 1:
            raise InputError(
                f"{home} holds both {own[0].name} and {own[1].name}. Name one as `table` in the profile's [track_qa]."
            )
        found += own
    if not found:
        raise InputError(
            f"The profile takes single-track questions from the library, and there is no {DEFAULT_NAME}.jsonl or "
            f"{DEFAULT_NAME}.csv beside {libraries[0]}. Put the table there, or name it as `table` under [track_qa]."
        )
    return found


def _library_folders(libraries: Iterable[str]) -> list[Path]:
    """Return the folder of each library that is on this disk."""
    paths = (path for path in map(Path, libraries) if path.exists())
    return list(dict.fromkeys(path if path.is_dir() else path.parent for path in paths))


def _parse_question(row: dict[str, Any]) -> TrackQuestion:
    texts = {name: manifest.cell_text(name, row.get(name)) for name in ("question", "answer")}
    if absent := [name for name, text in texts.items() if not text]:
        raise ValueError(f"the row has no {absent[0]}")
    attribute = str(row.get("attribute")).strip().lower()
    return TrackQuestion.model_validate(texts | {"attribute": attribute if attribute in get_args(Attribute) else None})


def _first_cell(row: dict[str, Any], headings: Sequence[str], field: str) -> str:
    return next(filter(None, (manifest.cell_text(field, row.get(heading)) for heading in headings)), "")


def _possible_names(name: str) -> list[str]:
    """Return the track names that a row's id may stand for, most exact first: "x.wav" or "x_Q3" may mean "x"."""
    return [*track_spellings(name), _QUESTION_NUMBER.sub("", name)]
