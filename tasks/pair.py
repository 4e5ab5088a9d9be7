"""This stage puts the tracks into pairs or larger groups. It stores them, so a growing library keeps the paid ones."""

from collections import Counter

from mtqa.context.build import Build
from mtqa.context.grouping import SHARE_TOLERANCE
from mtqa.errors import InputError
from mtqa.schemas.question_spec import NUMBER_WORDS
from mtqa.schemas.questions import Pair, Rank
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
    """Assign the tracks to splits, and group them within each split or as the user's list of pairs says.

    With --keep, it stores the groups that are drawn so far, and the place of each in the order of drawing.
    """
    grouping = build.grouping
    if not (groups := build.draw.hand_out() if build.draw else grouping.fixed_groups()):
        raise _no_group_error(build)
    ranking = build.run.silent_stage("rank", len(groups))
    if build.draw:
        for group in groups:
            ranking.succeed(group.pair_id, Rank(place=build.draw.places[group.pair_id]))
    splitting = build.run.silent_stage("split", len(grouping.splits))
    for track_id in grouping.splits.keys() & build.tracks.keys():
        splitting.succeed(track_id, Split(name=grouping.splits[track_id]))
    with build.stage("pair", len(groups)) as stage:
        for group in groups:
            stage.succeed(group.pair_id, group)
        _warn_of_unmade_groups(build, groups)
    if not build.draw:
        del build.grouping  # It holds much memory, and is made again if anything asks for it.


def _warn_of_unmade_groups(build: Build, groups: list[Pair]) -> None:
    stage, grouping, unit = build.run.silent_stage("pair", 0), build.grouping, build.profile.question_spec.unit
    copies = (ids for ids in grouping.duplicates.found if ids <= build.tracks.keys())
    if known := sorted(sorted(build.tracks[i].name for i in ids) for ids in copies):
        what = "Pairs that were not made" if unit == "pair" else "Pairs that share no group"
        stage.warn(f"{what}, because their tracks are one recording: {len(known):,}.")
        build.run.progress.say(f"One of them is {' with '.join(known[0])}.")
    filled = {grouping.splits.get(group.track_a) for group in groups}
    if (empty := [name for name in build.settings.splits if name not in filled]) and not build.run.stored.is_trial:
        cause = "There are too few tracks" + ", or --keep is too small," * bool(build.draw)
        stage.warn(f"{cause} for a {unit} in the split {' and '.join(empty)}.")
    elif build.draw and not build.run.stored.is_trial:
        sizes = Counter(grouping.splits.get(group.track_a) for group in groups)
        for name, share in build.settings.splits.items():
            if sizes[name] < (share - SHARE_TOLERANCE) * len(groups) - 1:
                stage.warn(
                    f"The split {name} has {sizes[name] / len(groups):.0%} of the {unit}s instead of {share:.0%}, as "
                    f"it has too few tracks or the {unit}s that were written before come first."
                )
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
