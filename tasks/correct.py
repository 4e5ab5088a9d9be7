"""This stage takes the statements that the audio contradicts out of the captions that later stages get."""

from collections.abc import Iterator

from mtqa.checks.correction import CORRECTOR
from mtqa.checks.ears import unheard_tracks
from mtqa.context.build import Build
from mtqa.engine.compute import Job, compute
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.observations import Ears
from mtqa.schemas.tracks import Caption
from mtqa.store.evidence import observations
from mtqa.tasks.stage import stage_task


@stage_task
def correct_captions(build: Build) -> None:
    """Store a corrected caption beside each original. In a dry run, a track that an ear has yet to hear must wait."""
    run = build.run.stored
    ears, captioned = observations(run), run.makers("caption").keys() & build.needed_tracks
    unheard = unheard_tracks(build)

    # The key has the ears' output and not the findings, so that a release which reads captions better pays for nothing.
    def jobs() -> Iterator[Job[tuple[Caption, Measurement, Ears]]]:
        for i, measured, caption in run.beside(("measure", Measurement), ("caption", Caption)):
            if caption and i in captioned and i not in unheard:
                own = ears.get(i, {})
                inputs = [caption.model_dump(), measured.model_dump(), {ear: own[ear].model_dump() for ear in own}]
                yield Job(i, (caption, measured, own), inputs)

    with build.stage("correct", len(captioned)) as stage:
        for track_id in unheard & captioned:
            stage.defer(track_id)
        compute(stage, CORRECTOR, jobs())
