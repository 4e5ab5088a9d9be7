"""What the exports of the relations and retrieval recipes share: their clips, where those came from, and the card."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mtqa.export.attribution import attribution
from mtqa.export.card import render
from mtqa.export.contents import Row
from mtqa.export.folders import place_audio, replacing
from mtqa.schemas.excerpts import Excerpt
from mtqa.schemas.reviews import REVISION_FILE
from mtqa.schemas.tracks import SYNTHETIC_ARTIST, Track
from mtqa.store import counts, items, reviews
from mtqa.store.runs import StoredRun
from mtqa.store.workspace import Workspace


class Clips:
    def __init__(self, run: StoredRun, workspace: Workspace, excerpts: Iterable[Excerpt], has_audio: bool) -> None:
        self._run, self._has_audio = run, has_audio
        self._excerpts = {excerpt.clip_id: excerpt for excerpt in excerpts}
        self._tracks = run.some("scan", Track, {i for excerpt in self._excerpts.values() for i in excerpt.sources})
        self._files = items.clip_files(workspace, self._excerpts) if has_audio else {}
        libraries = [Path(name) for name in (*run.settings.audio_dirs, *run.settings.libraries)]
        self._roots = [root.parent if root.suffix and not root.is_dir() else root for root in libraries]

    def span(self, excerpt: Excerpt) -> Row:
        """All that it takes to cut the clip again."""
        sources = [{"track_id": i, "file": self._within_its_library(self._tracks[i].path)} for i in excerpt.sources]
        return {"sources": sources, "start": excerpt.start, "end": excerpt.end, "gain_db": excerpt.gain_db}

    @contextmanager
    def writing(self, folder: Path, audio: str, **values: Any) -> Iterator[Path]:
        """Gives a folder that has the clips under `audio`, the attribution and the card, which gets the `values`."""
        run, tracks = self._run, self._tracks.values()
        with replacing(folder) as staging:
            (staging / audio).mkdir(parents=True) if self._files else None
            for file in self._files.values():
                place_audio(file, staging / audio / file.name, earlier=folder / audio / file.name)
            (staging / "attribution.csv").write_bytes(attribution(self._tracks, {}))
            if revision := reviews.revision(run.connection, run.recipe):
                (staging / REVISION_FILE).write_text(str(revision))
            own = {
                "run": run,
                "has_audio": self._has_audio,
                "commits": counts.checkpoint_commits(run),
                "synthetic": sum(track.artist == SYNTHETIC_ARTIST for track in tracks),
                "doubtful": sum(track.licence_status != "known" for track in tracks),
                "unchangeable": sum("ND" in (track.licence or "") for track in tracks),
                "dropped": counts.decided(run).overridden.get("rejected", 0),
                "warnings": [note.message for note in run.notes("warning")],
            }
            (staging / "README.md").write_bytes(render(f"{run.recipe}.md.jinja", **own, **values))
            yield staging

    def _within_its_library(self, path: Path) -> str:
        return next((path.relative_to(root).as_posix() for root in self._roots if path.is_relative_to(root)), path.name)
