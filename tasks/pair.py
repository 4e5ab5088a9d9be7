"""This stage puts the tracks into pairs or larger groups. It stores them, so a growing library keeps the paid ones."""

from collections import Counter

from mtqa.context.build import Build
from mtqa.errors import InputError
from mtqa.schemas.question_spec import NUMBER_WORDS
from mtqa.schemas.questions import Pair
from mtqa.schemas.tracks import Split
from mtqa.tasks.stage import stage_task


@stage_task
def require_groups(build: Build) -> None:
    """Assign the splits, and stop the build if none has enough tracks. This comes before any caption is paid for."""
    sizes = Counter(build.grouping.splits.get(track_id) for track_id in build.tracks)
    if max(sizes.values()) < build.profile.question_spec.tracks:
        raise _no_group_error(build)


@stage_task
def pair(build: Build) -> None:
    """Assign the tracks to splits, and group them within each split or as the user's list of pairs says."""
    grouping = build.grouping
    if not (groups := grouping.fixed_groups()):
        raise _no_group_error(build)
    splitting = build.run.silent_stage("split", len(grouping.splits))
    for track_id in grouping.splits.keys() & build.tracks.keys():
        splitting.succeed(track_id, Split(name=grouping.splits[track_id]))
    with build.stage("pair", len(groups)) as stage:
        for group in groups:
            stage.succeed(group.pair_id, group)
        _warn_of_unmade_groups(build, groups)


def _warn_of_unmade_groups(build: Build, groups: list[Pair]) -> None:
    stage, grouping, unit = build.run.silent_stage("pair", 0), build.grouping, build.profile.question_spec.unit
    copies = (ids for ids in grouping.duplicates.found if ids <= build.tracks.keys())
    if known := sorted(sorted(build.tracks[i].name for i in ids) for ids in copies):
        what = "Pairs that were not made" if unit == "pair" else "Pairs that share no group"
        stage.warn(f"{what}, because their tracks are one recording: {len(known):,}.")
        build.run.progress.say(f"One of them is {' with '.join(known[0])}.")
    filled = {grouping.splits.get(group.track_a) for group in groups}
    if (empty := [name for name in build.settings.splits if name not in filled]) and not build.run.stored.is_trial:
        stage.warn(f"There are too few tracks for a {unit} in the split {' and '.join(empty)}.")
    for warning in grouping.missed_preferences(groups):
        stage.warn(warning)


def _no_group_error(build: Build) -> InputError:
    if (size := build.profile.question_spec.tracks) == 2:
        return InputError("No pair can be made: all usable tracks are one recording, or each is alone in its split.")
    where = " in one split" * bool(build.settings.splits)
    return InputError(
        f"No group can be made: the profile's [questions] tracks needs {NUMBER_WORDS[size]} different recordings"
        f"{where}. Add tracks{', or change --splits' * bool(where)}."
    )
