"""This module begins stages 1 and 2 on each track as soon as it is measured, and so known to be usable."""

from collections.abc import Callable, Sequence
from functools import cached_property

from mtqa.audio.fingerprint import Peaks, may_match, unpack
from mtqa.audio.measure import Analysis
from mtqa.context.build import Build
from mtqa.context.model_stage import is_live, open_stage
from mtqa.context.older_results import keeps_older_results
from mtqa.engine.call_cache import Request
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.options import LIBRARIES_READER
from mtqa.schemas.profile import AudioChat
from mtqa.schemas.tracks import Caption, Track
from mtqa.store import cache
from mtqa.tasks.caption import served_request
from mtqa.tasks.track_qa import notes_request

MIN_TRACKS = 100  # Fewer new tracks are measured too quickly for an early start to matter.


class EarlyCalls:
    """This class is told of each newly measured track, and sends the first request that the build would send on it.

    It sends nothing until the tracks so far are sure to make a pair, because a build that cannot must cost nothing.
    """

    def __init__(self, build: Build, new: Sequence[str]) -> None:
        self._build, self._new = build, new
        self._needed = (build.profile.question_spec.tracks - 1) * max(len(build.settings.splits), 1) + 1
        self._different: list[Peaks] = []  # no two of these can be one recording
        self._unsent: list[tuple[str, Measurement]] = []
        self._stages = self._early_stages()

    def measured(self, track_id: str, analysis: Analysis) -> None:
        """Note that a track is usable."""
        if not self._stages:
            return
        self._unsent.append((track_id, analysis.measurement))
        if len(self._different) < self._needed:
            peaks = unpack(analysis.fingerprint)
            if not any(may_match(peaks, own) or may_match(own, peaks) for own in self._different):
                self._different.append(peaks)
        if len(self._different) == self._needed:
            while self._unsent:
                self._send(*self._unsent.pop())
            self._build.scheduler.advance()

    def _early_stages(self) -> set[str]:
        """Return the stages that may begin early. With --keep or --pairs, only pairing shows which tracks they need."""
        build = self._build
        if len(self._new) < MIN_TRACKS or not build.is_overlapping or build.settings.keep or build.listed:
            return set()
        wanted = {
            "caption": isinstance(build.profile.caption, AudioChat),
            "track_qa": "track_qa" in build.models.chat and not build.profile.checks.correct_captions,
        }
        stages = {name for name, is_wanted in wanted.items() if is_wanted and is_live(build, name)}
        if keeps_older_results(build, LIBRARIES_READER):  # Some tracks may yet be left out, or get other measurements.
            return set()
        return set() if build.settings.splits and self._may_refuse_splits() else stages

    def _may_refuse_splits(self) -> bool:
        """Return whether earlier splits or paid pairs may make the splits impossible, which only pairing finds out."""
        connection = self._build.run.connection
        return bool(cache.splits(connection, self._build.settings.seed) or cache.paid_pairs(connection))

    def _send(self, track_id: str, measurement: Measurement) -> None:
        build, track = self._build, Track.model_validate_json(self._tracks.pop(track_id))
        if track.caption:
            caption = Caption(caption=track.caption)
            self._add("track_qa", track_id, lambda: notes_request(build, track, caption))
        else:
            self._add("caption", track_id, lambda: served_request(build, track, measurement))

    def _add(self, stage: str, track_id: str, request: Callable[[], Request]) -> None:
        if stage in self._stages:
            open_stage(self._build, stage, len(self._new)).add([track_id], lambda _: [request()])

    @cached_property
    def _tracks(self) -> dict[str, bytes]:
        return self._build.run.stored.unparsed("scan", self._new)
