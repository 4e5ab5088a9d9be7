"""This module finds the pairs whose two tracks are one recording.

Only tracks that are alike in duration and bass share are decoded again and compared.
"""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from itertools import combinations

from mtqa.audio.likeness import MIN_CORRELATION, SHIFT_SECONDS, VERSION, Likeness, likeness
from mtqa.engine.compute import Function, Job, compute_and_store
from mtqa.engine.run import Run
from mtqa.pairing.partners import pair_of
from mtqa.schemas.questions import Pair
from mtqa.schemas.summary import TITLES
from mtqa.schemas.tracks import Track
from mtqa.store import cache

COMPARE = Function(likeness, f"likeness v{VERSION}")
MIN_SECONDS_FOR_WORKERS = 600  # this much audio decodes in about the time that a worker process takes to start
MAX_BASS_SHARE_GAP = 0.15  # between two encodings of one recording, since a codec hardly changes the bass


class DuplicateFinder:
    """This class finds the pairs whose two tracks are one recording, by comparing their audio.

    `found` holds such pairs from this run and from earlier ones.
    """

    def __init__(self, run: Run, tracks: dict[str, Track]) -> None:
        self._run, self._tracks = run, tracks
        stored = cache.result_values(run.connection, COMPARE.maker, "correlation")
        self._compared = set(stored)
        self.found = {frozenset(subject.split()) for subject, value in stored.items() if value >= MIN_CORRELATION}
        rows = run.stored.query(
            "SELECT subject, (body ->> 'duration')::DOUBLE, coalesce((body ->> 'bass_share')::DOUBLE, 0) "
            "FROM run_artifacts JOIN artifacts USING (artifact_id) WHERE run_id = $run AND stage = 'measure'"
        )
        self._measurements = {track_id: (duration, bass) for track_id, duration, bass in rows}

    def find_new(self, pairs: Iterable[Pair]) -> bool:
        """Compare every two tracks of these groups that were not compared yet, and return whether any are copies."""
        alike = (two for pair in pairs for two in combinations(pair.track_ids, 2) if self._measure_alike(*two))
        jobs = [
            Job(subject, (self._tracks[one].path, self._tracks[another].path), None)
            for one, another in dict.fromkeys(pair_of(*two).track_ids for two in alike)
            if (subject := f"{one} {another}") not in self._compared
        ]
        self._compared.update(job.subject for job in jobs)
        seconds = sum(self._measurements[track_id][0] for job in jobs for track_id in job.subject.split())
        function, before = replace(COMPARE, is_heavy=seconds > MIN_SECONDS_FOR_WORKERS), len(self.found)
        progress = self._run.progress.stage("twins", TITLES["twins"], len(jobs))
        with progress if function.is_heavy else nullcontext(lambda: None) as advance:
            for subject, result in compute_and_store(self._run, function, jobs):
                advance()
                if isinstance(result, Likeness) and result.correlation >= MIN_CORRELATION:
                    self.found.add(frozenset(subject.split()))
        return len(self.found) > before

    def _measure_alike(self, one: str, another: str) -> bool:
        seconds, bass = self._measurements[one]
        other_seconds, other_bass = self._measurements[another]
        return bool(abs(seconds - other_seconds) <= SHIFT_SECONDS and abs(bass - other_bass) <= MAX_BASS_SHARE_GAP)
