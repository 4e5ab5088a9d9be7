"""Stopping a build that has lost many of the last build's tracks, as when a disk is only half synced.

Such a build would pay for new pairs in place of those that lost a track, and then replace the dataset by a smaller one.
"""

from collections.abc import Set

from mtqa.engine.run import Stage
from mtqa.errors import InputError
from mtqa.schemas.tracks import Track
from mtqa.store import runs
from mtqa.tasks.build import Build

MANY_SHARE = 0.05  # of the last build's tracks, within the two bounds below
FEWEST_THAT_ARE_MANY, ALWAYS_MANY = 3, 100


def require_earlier_tracks(build: Build, stage: Stage, found: Set[str]) -> None:
    """`found` has the ids of all the tracks that could be read, and have their questions if the library gives those.

    A dry run only warns.
    """
    if build.allows_missing or build.run.stored.is_trial:
        return
    earlier = runs.last_measured_run(build.run.connection, build.run.stored.recipe)
    if not earlier or not set(earlier.settings.libraries) <= set(build.settings.libraries):
        return
    known = earlier.makers("scan").keys()
    lost = known - found
    if len(lost) < min(max(MANY_SHARE * len(known), FEWEST_THAT_ARE_MANY), ALWAYS_MANY):
        return
    or_questions = ", or have no single-track questions" if build.questions else ""
    example = earlier.artifact("scan", min(lost), Track).path
    fault = (
        f"{len(lost):,} of the {len(known):,} tracks of run {earlier.run_id} are missing or changed{or_questions}, "
        f"such as {example}."
    )
    way_on = "Put the files back, or add --allow-missing to go on without them, which may pay for new pairs."
    if not build.run.is_dry:
        raise InputError(f"{fault} Nothing was paid, and the dataset is as it was. {way_on}")
    stage.warn(f"{fault} A build will stop there. {way_on}")
