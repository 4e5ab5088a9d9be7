"""This module reads what a run's ears found, and its captions as they were corrected."""

from collections.abc import Iterable, Iterator

from mtqa.schemas.checks import Correction
from mtqa.schemas.observations import Ears, TrackObservations
from mtqa.schemas.tracks import Caption
from mtqa.store.runs import StoredRun


def observations(run: StoredRun, track_ids: Iterable[str] | None = None) -> dict[str, Ears]:
    """Return what each ear found in the given tracks, or in all, leaving out the tracks that no ear reports on."""
    if track_ids is None:
        return {i: found.ears for i, found in run.artifacts("observe", TrackObservations)}
    return {i: found.ears for i, found in run.some("observe", TrackObservations, track_ids).items()}


def corrections(run: StoredRun) -> dict[str, Correction]:
    """Return the corrected caption of each track from whose caption something was removed."""
    return run.some("correct", Correction, run.subjects_with("correct", "removed"))


def shown_captions(run: StoredRun, track_ids: Iterable[str] | None = None) -> Iterator[tuple[str, Caption]]:
    """Yield the captions of the given tracks, or of all, as the writer and the judge get them: after any correction.

    In a dry run, a caption whose correction waits for an ear is left out.
    """
    corrected = corrections(run)
    ready = run.makers("correct") if run.profile.checks.correct_captions else None
    captions = (
        run.artifacts("caption", Caption) if track_ids is None else run.some("caption", Caption, track_ids).items()
    )
    for track_id, caption in captions:
        if track_id in corrected:
            yield track_id, caption.model_copy(update={"caption": corrected[track_id].caption})
        elif ready is None or track_id in ready:
            yield track_id, caption
