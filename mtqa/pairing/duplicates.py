"""This module finds the pairs whose two tracks are one recording.

Only tracks that are alike in duration, in bass share and in their stored fingerprints are decoded again and compared.
"""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import combinations
from typing import Any

from pydantic import BaseModel

from mtqa.audio.fingerprint import FINGERPRINTER, Fingerprint, fingerprint_file, may_match, unpack
from mtqa.audio.likeness import MIN_CORRELATION, SHIFT_SECONDS, VERSION, Likeness, likeness
from mtqa.engine.compute import Function, Job, compute_and_store
from mtqa.engine.progress import uncounted
from mtqa.engine.run import Run
from mtqa.errors import ItemError
from mtqa.pairing.partners import pair_of
from mtqa.schemas.base import Record
from mtqa.schemas.questions import Pair
from mtqa.schemas.summary import TITLES
from mtqa.schemas.tracks import Track
from mtqa.store import cache

MIN_SECONDS_FOR_WORKERS = 600  # this much audio decodes in about the time that a worker process takes to start
MAX_BASS_SHARE_GAP = 0.15  # between two encodings of one recording, since a codec hardly changes the bass
MIN_PAIRS_FOR_PROGRESS = 10_000  # Fewer are screened in a few seconds.
PAIRS_AT_ONCE = 2_000  # whose fingerprints are in memory


class Screening(Record):
    """This record says whether two tracks' fingerprints leave it possible that they are one recording."""

    may_match: bool


def _screen(fingerprints: tuple[bytes, bytes]) -> Screening:
    return Screening(may_match=may_match(*(unpack(Fingerprint.model_validate_json(own)) for own in fingerprints)))


DIFFERENT = Screening(may_match=False)
FINGERPRINT = Function(fingerprint_file, FINGERPRINTER)
SCREEN = Function(_screen, f"screening by {FINGERPRINTER}")
COMPARE = Function(likeness, f"likeness v{VERSION}")


class DuplicateFinder:
    """This class finds the pairs whose two tracks are one recording, by comparing their audio.

    `found` holds such pairs from this run and from earlier ones. The subject of a stored comparison is the two tracks'
    ids, with a space between them.
    """

    def __init__(self, run: Run, tracks: dict[str, Track]) -> None:
        self._run, self._tracks = run, tracks
        stored = cache.result_values(run.connection, COMPARE.maker, "correlation")
        screened = cache.result_values(run.connection, SCREEN.maker, "may_match")
        self._decided = {frozenset(subject.split()) for subject in stored}
        self._decided.update(frozenset(subject.split()) for subject, is_alike in screened.items() if not is_alike)
        self.found = {frozenset(subject.split()) for subject, value in stored.items() if value >= MIN_CORRELATION}
        rows = run.stored.query(
            "SELECT subject, (body ->> 'duration')::DOUBLE, coalesce((body ->> 'bass_share')::DOUBLE, 0) "
            "FROM run_artifacts JOIN artifacts USING (artifact_id) WHERE run_id = $run AND stage = 'measure'"
        )
        self._measurements = {track_id: (duration, bass) for track_id, duration, bass in rows}

    def find_new(self, pairs: Iterable[Pair]) -> bool:
        """Compare every two tracks of these groups that were not compared yet, and return whether any are copies."""
        alike = (two for pair in pairs for two in combinations(pair.track_ids, 2) if self._measure_alike(*two))
        new = [two for two in dict.fromkeys(map(frozenset, alike)) if two not in self._decided]
        self._decided.update(new)
        todo, before = self._screened([pair_of(*two).track_ids for two in new]), len(self.found)
        jobs = [Job(" ".join(two), tuple(self._tracks[i].path for i in two), None) for two in todo]
        for subject, result in self._decoding(COMPARE, jobs, TITLES["twins"]):
            if isinstance(result, Likeness) and result.correlation >= MIN_CORRELATION:
                self.found.add(frozenset(subject.split()))
        return len(self.found) > before

    def _screened(self, pairs: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
        """Return the pairs that their fingerprints do not show to be different recordings.

        Pairs with little audio are all returned, since comparing the audio itself is then quick.
        """
        if not self._is_much(i for two in pairs for i in two):
            return pairs
        stored = self._fingerprint_ids({i for two in pairs for i in two})
        known, different = [two for two in pairs if all(i in stored for i in two)], set()
        progress = self._run.progress.stage("twins", "Compare fingerprints", len(known))
        with progress if len(known) > MIN_PAIRS_FOR_PROGRESS else nullcontext(uncounted) as advance:
            for start in range(0, len(known), PAIRS_AT_ONCE):
                some = known[start : start + PAIRS_AT_ONCE]
                bodies = cache.bodies(self._run.connection, [stored[i] for two in some for i in two])
                jobs = [Job(f"{a} {b}", (bodies[stored[a]], bodies[stored[b]]), None) for a, b in some]
                for subject, result in compute_and_store(self._run, SCREEN, jobs):
                    advance()
                    different.update([subject] * (result == DIFFERENT))
        return [two for two in pairs if " ".join(two) not in different]

    def _fingerprint_ids(self, track_ids: set[str]) -> dict[str, str]:
        """Return the id of each track's stored fingerprint. A track that an older release measured gets one now."""
        stored = cache.result_ids(self._run.connection, FINGERPRINTER)
        if jobs := [Job(i, self._tracks[i].path, None) for i in sorted(track_ids - stored.keys())]:
            for _ in self._decoding(FINGERPRINT, jobs, "Take fingerprints"):
                pass
            self._run.writer.flush()
            stored = cache.result_ids(self._run.connection, FINGERPRINTER)
        return stored

    def _decoding(
        self, function: Function[Any], jobs: list[Job[Any]], title: str
    ) -> Iterator[tuple[str, BaseModel | ItemError]]:
        """Run and cache jobs that decode their tracks. Much audio gets worker processes and a progress bar."""
        function = replace(function, is_heavy=self._is_much(i for job in jobs for i in job.subject.split()))
        progress = self._run.progress.stage("twins", title, len(jobs))
        with progress if function.is_heavy else nullcontext(uncounted) as advance:
            for outcome in compute_and_store(self._run, function, jobs):
                advance()
                yield outcome

    def _is_much(self, track_ids: Iterable[str]) -> bool:
        return bool(sum(self._measurements[track_id][0] for track_id in track_ids) > MIN_SECONDS_FOR_WORKERS)

    def _measure_alike(self, one: str, another: str) -> bool:
        seconds, bass = self._measurements[one]
        other_seconds, other_bass = self._measurements[another]
        return bool(abs(seconds - other_seconds) <= SHIFT_SECONDS and abs(bass - other_bass) <= MAX_BASS_SHARE_GAP)
