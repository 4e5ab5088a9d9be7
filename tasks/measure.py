"""This stage measures the audio, and so finds silent, short and damaged tracks before anything is paid for them."""

from mtqa.context.audio_functions import ANALYSE, MEASURE
from mtqa.context.build import Build
from mtqa.context.older_results import keep_older_measurements
from mtqa.engine.compute import Job, compute
from mtqa.errors import InputError
from mtqa.schemas.question_spec import NUMBER_WORDS
from mtqa.schemas.recipe import MAIN_RECIPE
from mtqa.schemas.tracks import Track
from mtqa.store import cache
from mtqa.tasks.early_calls import EarlyCalls
from mtqa.tasks.stage import stage_task

PROBLEMS_SHOWN = 5


@stage_task
def measure(build: Build) -> None:
    """Measure each track's tempo, key, loudness and so on. Stop the build if too few are usable.

    In a flow whose stages overlap, the first calls on each usable track go out meanwhile.
    """
    files = {i: (track.path, bool(track.caption)) for i, track in build.run.stored.artifacts("scan", Track)}
    if new := files.keys() - cache.result_subjects(build.run.connection, "measure"):
        build.models.check_all(needs_captions=not all(files[track_id][1] for track_id in new))
    with build.stage("measure", len(files)) as stage:
        # The track's id is the hash of its audio, so there is no other input.
        jobs = (Job(i, path, None, name=str(path)) for i, (path, _) in files.items())
        if build.run.stored.recipe == MAIN_RECIPE:
            compute(stage, ANALYSE, jobs, EarlyCalls(build, list(new)).measured)
        else:
            compute(stage, MEASURE, jobs)
    keep_older_measurements(build, stage)
    if opposed := build.opposed_tracks:
        stage.warn(
            f"Tracks whose channels are opposed, such as {min(opposed)}: {len(opposed):,}. mtqa inverts a channel when "
            "it mixes them to mono. Published copies are unchanged, so another program's mix of them may be quiet."
        )

    usable = len(build.run.stored.makers("measure"))
    needed = build.profile.question_spec.tracks if build.run.stored.recipe == MAIN_RECIPE else 2
    if usable < needed:
        count = {0: "are none", 1: "is one"}.get(usable) or f"are {NUMBER_WORDS[usable]}"
        why = f" The profile's questions compare {NUMBER_WORDS[needed]}." * (needed > 2)
        problems = [f"\n  {p.subject}: {p.message}" for p in build.run.stored.notes("problem")[:PROBLEMS_SHOWN]]
        raise InputError(
            f"{', '.join(build.settings.libraries)}: a build needs at least {NUMBER_WORDS[needed]} usable tracks, "
            f"and there {count}.{why}{''.join(problems)}"
        )
