"""This module gathers the pairs, questions and tracks that every export of a comparative dataset needs.

Exports hold no time, path or run id, so one store always gives the same bytes.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mtqa.checks.check import CAPTION_REASON
from mtqa.checks.run import Checks
from mtqa.errors import InputError
from mtqa.export.attribution import attribution
from mtqa.export.dataset import Dataset
from mtqa.export.sources import audio_copy, is_copied, require_unchanged
from mtqa.schemas.base import compact_json
from mtqa.schemas.checks import QuestionCheck
from mtqa.schemas.options import SPLITS
from mtqa.schemas.questions import Comparison, Judgement, Pair, Question, Score
from mtqa.schemas.tracks import Split, Track
from mtqa.store import reviews
from mtqa.store.runs import WRITTEN

Row = dict[str, Any]
ONLY_SPLIT = "test"
# These three are legal in JSON, and split a line in Python's `splitlines`.
_LINE_BREAKS = [(chr(code).encode(), f"\\u{code:04x}".encode()) for code in (0x85, 0x2028, 0x2029)]


@dataclass(frozen=True)
class Kept:
    """This is a kept pair with its questions."""

    pair: Pair
    questions: list[Question]
    difficulties: dict[str, Score]  # by question id; empty if a person kept a pair that has no verdict
    checks: dict[str, QuestionCheck]  # by question id

    def evidence_of(self, question: Question) -> Row:
        """Return a question's `evidence`, and as `findings` a line on each claim that an ear could decide."""
        check = self.checks[question.item_id]
        lines = [found.describe() for found in check.findings if found.status != "not_checkable"]
        lines += [flag.reason for flag in check.flags if flag.reason.startswith(CAPTION_REASON)]
        return {"evidence": check.evidence, "findings": "\n".join(lines)}


class Contents:
    """This class holds the kept pairs of a comparative dataset, with their questions, tracks and splits."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.has_audio = dataset, dataset.has_audio
        self.run, self.tracks = dataset.run, dataset.tracks
        self.pairs, self.decisions = dataset.pairs, reviews.rulings(self.run)
        self.kept = {i: self.pairs[i] for i, decision in self.decisions.items() if decision.outcome == "kept"}
        self._checks = Checks(self.run)
        self.is_converted = False  # whether any audio was written as WAV instead of being copied
        self.spec = self.run.profile.question_spec
        self.mended = self.run.some("compare", Comparison, self.run.makers(WRITTEN))  # by pair id
        self.exported = self._exported_types()  # by pair id
        self.kept = {i: pair for i, pair in self.kept.items() if i in self.exported}
        self.heard = {i: self.tracks[i] for pair in self.kept.values() for i in pair.track_ids}
        self._splits = {track_id: split.name for track_id, split in self.run.artifacts("split", Split)}
        filled = set(map(self.split_of, self.heard))
        self.splits = [name for name in SPLITS if name in filled] or [ONLY_SPLIT]  # `datasets` refuses an empty one
        # The exported questions of each split are counted by type.
        self.questions: dict[str, Counter[str]] = {split: Counter() for split in self.splits}
        for pair_id, pair in self.kept.items():
            self.questions[self.split_of(pair.track_a)].update(self.exported[pair_id])
        self.types = [kind for kind in self.spec.types if any(kind.name in own for own in self.questions.values())]

    def _exported_types(self) -> dict[str, tuple[str, ...]]:
        """Return the types of the questions that the export has on each pair, leaving out the pairs with none."""
        if only := self.dataset.only:
            found = ((i, check) for i, _, check in self._checks.pairs() if i in self.kept)
            types = {i: tuple(q.type for q in check.questions if q.evidence == only) for i, check in found}
        else:
            types = dict.fromkeys(self.kept, tuple(self.spec.forms))
            types |= {i: tuple(q.type for q in own.questions) for i, own in self.mended.items() if i in types}
        return {pair_id: own for pair_id, own in types.items() if own}

    def require_questions(self) -> None:
        """Raise InputError if there is no question. A format calls this if its readers cannot open an empty dataset."""
        if not self.kept:
            raise InputError("The dataset has no question, so nothing was written. mtqa status says why.")

    def split_of(self, track_id: str) -> str:
        return self._splits.get(track_id, ONLY_SPLIT)

    @property
    def shared(self) -> dict[str, Track]:
        """These are the tracks whose audio is in the export, by id."""
        held_back = {track.track_id for track in self.dataset.held_back}
        return {i: track for i, track in self.heard.items() if self.has_audio and i not in held_back}

    def kept_pairs(self, split: str) -> Iterator[Kept]:
        """Yield the kept pairs of one split, with the questions that the export has."""
        judgements = self.run.artifacts("judge", Judgement)  # like the checks, they are sorted by the pair's id
        judged: tuple[str, Judgement] | None = next(judgements, None)
        for pair_id, comparison, check in self._checks.pairs():
            while judged and judged[0] < pair_id:
                judged = next(judgements, None)
            if (pair := self.kept.get(pair_id)) and self.split_of(pair.track_a) == split:
                verdicts = judged[1].verdicts if judged and judged[0] == pair_id else []
                checks = {q.item_id: own for q, own in zip(comparison.questions, check.questions, strict=True)}
                questions = [q for q in comparison.questions if self.dataset.only in (None, checks[q.item_id].evidence)]
                yield Kept(pair, questions, {verdict.item_id: verdict.difficulty for verdict in verdicts}, checks)

    def audio_files(self, suffixes: tuple[str, ...]) -> dict[str, str]:
        """Return each track's audio path within an export. A file with none of these `suffixes` gets a .wav path."""
        names = {i: track.opaque_name for i, track in self.heard.items()}
        return {i: f"audio/{name if name.endswith(suffixes) else f'{i}.wav'}" for i, name in names.items()}

    def write_audio(self, folder: Path, files: dict[str, str]) -> None:
        """Write attribution.csv and, if the export has audio, each track under its name in `files`."""
        files = files if self.has_audio else {}
        if files:
            require_unchanged(self.run.connection, self.heard.values())
        self.is_converted = not all(is_copied(self.heard[i], name) for i, name in files.items())
        prepared = self.dataset.prepared
        self.dataset.large_files.add([audio_copy(self.heard[i], name, prepared) for i, name in files.items()])
        self.write_attribution(folder, files)

    def write_attribution(self, folder: Path, files: dict[str, str]) -> None:
        """Write attribution.csv. `files` says where the audio of each track is, if the export has it."""
        (folder / "attribution.csv").write_bytes(attribution(self.heard, files))


def tracks_of(pair: Pair) -> Row:
    """Return the columns that have a pair's id and its first two tracks."""
    return {"pair_id": pair.pair_id, "track_a": pair.track_a, "track_b": pair.track_b}


def design_of(pair: Pair, question: Question) -> Row:
    """Return the columns that have all of a question's tracks, its form, options and language, and its mend."""
    return {
        "track_ids": pair.track_ids,
        "form": question.form,
        "options": question.options,
        "language": question.language or "English",
        **mend_of(question),
    }


def mend_of(question: Question) -> Row:
    """Return the columns that say whether a person changed a question, and its id before that or else ""."""
    return {"is_mended": bool(question.mended_from), "mended_from": question.mended_from or ""}


def write_lines(file: Path, rows: Iterable[Row]) -> None:
    """Write rows as JSON Lines."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("wb") as out:
        for row in rows:
            line = compact_json(row)
            for character, escape in _LINE_BREAKS:
                line = line.replace(character, escape)
            out.write(line + b"\n")
