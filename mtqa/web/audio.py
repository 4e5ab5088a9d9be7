"""This module serves a track's audio and its waveform outline. A request names a track's id, never a path."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from mtqa.audio.decode import as_wav, load
from mtqa.engine.keys import file_key
from mtqa.errors import AudioError, InputError
from mtqa.export.sources import audio_problem, write_copy
from mtqa.schemas.tracks import Track
from mtqa.web.site import Site

OUTLINE_BARS, OUTLINE_RATE = 160, 8_000
DECODED_RATE = 44_100
MEDIA_TYPES = {
    ".mp3": "audio/mpeg",
    ".wav": "audio/wav",
    ".flac": "audio/flac",
    **dict.fromkeys((".m4a", ".mp4"), "audio/mp4"),
    **dict.fromkeys((".ogg", ".oga", ".opus"), "audio/ogg"),
}


class TrackAudio:
    def __init__(self, site: Site, folder: Path) -> None:
        """Set up the audio routes, which cache decoded copies of tracks, and copies without tags, in `folder`."""
        self._site, self._folder = site, folder
        self._checked: set[str] = set()
        self.routes = [
            Route("/audio/{track_id}", self.original),
            Route("/audio/{track_id}/decoded", self.decoded),
            Route("/audio/{track_id}/outline", self.outline),
        ]

    def original(self, request: Request) -> Response:
        with self._unchanged_track(request) as track:
            hides_tags = self._site.is_rate_only
            path = self._cached_file(track.opaque_name, partial(write_copy, track)) if hides_tags else track.path
        return FileResponse(path, media_type=MEDIA_TYPES.get(path.suffix.lower(), "application/octet-stream"))

    def decoded(self, request: Request) -> Response:
        """Serve a track as WAV, for a format that the browser cannot play, such as ALAC."""
        with self._unchanged_track(request) as track:
            file = self._cached_file(f"{track.track_id}.decoded.wav", partial(_write_wav, track.path))
        return FileResponse(file, media_type="audio/wav")

    def _cached_file(self, name: str, write: Callable[[Path], None]) -> Path:
        if not (file := self._folder / name).exists():
            write(unfinished := self._folder / f"{threading.get_ident()}.{name}")
            unfinished.replace(file)
        return file

    def outline(self, request: Request) -> Response:
        with self._unchanged_track(request) as track:
            return JSONResponse(_outline(track.track_id, track.path))

    @contextmanager
    def _unchanged_track(self, request: Request) -> Iterator[Track]:
        """Give the requested track, provided that its file still holds the audio that the questions are about."""
        with self._site.store_copy.snapshot() as snapshot:
            track = snapshot.tracks.get(request.path_params["track_id"])
        if not track:
            raise HTTPException(404, "This run has no such track.")
        key = file_key(track.track_id, track.path) if track.path.is_file() else ""
        if key not in self._checked:
            if fault := audio_problem(track):
                raise self._refusal(fault)
            self._checked.add(key)
        try:
            yield track
        except (AudioError, InputError) as error:
            raise self._refusal("it cannot be decoded") from error

    def _refusal(self, fault: str) -> HTTPException:
        """Return the error for a track that cannot be played. It has no path, which would tell a rater the name."""
        for_auditors = "Put it back, or build again with the library's new place."
        advice = "Please tell whoever invited you." if self._site.is_rate_only else for_auditors
        return HTTPException(410, f"This track's file cannot be played: {fault}. {advice}")


def _write_wav(source: Path, target: Path) -> None:
    target.write_bytes(as_wav(load(source, DECODED_RATE), DECODED_RATE))


@lru_cache(maxsize=4096)
def _outline(_track_id: str, path: Path) -> list[float]:
    """Return a track's levels over time, for drawing its waveform.

    They are scaled to the track's own peak, so that they do not show which track is louder.
    """
    levels = np.array([np.sqrt(np.mean(part**2)) for part in np.array_split(load(path, OUTLINE_RATE), OUTLINE_BARS)])
    return [round(float(level), 2) for level in levels / max(levels.max(), 1e-9)]
