"""This stage pairs the tracks. It stores the pairs, so a growing library keeps those that were paid for."""

from collections import Counter
from collections.abc import Iterator

from mtqa.context.build import Build
from mtqa.engine.keys import digest
from mtqa.errors import InputError
from mtqa.pairing.duplicates import DuplicateFinder
from mtqa.pairing.partners import Choice, choose_pairs, group_of, pair_of
from mtqa.pairing.splits import assign
from mtqa.schemas.questions import Pair
from mtqa.schemas.tracks import Split
from mtqa.store import cache
from mtqa.tasks.stage import stage_task

SHARE_TOLERANCE = 0.03  # how far a split's share of the tracks may be off before the build warns

Partners = dict[str, list[str]]  # the partners that each track chose in earlier builds


@stage_task
def pair(build: Build) -> None:
    """Assign the tracks to splits, and pair them within each split or as the user's list of pairs says."""
    run, seed = build.run, build.settings.seed
    taken, duplicates = cache.partners(run.connection, seed), DuplicateFinder(run, build.tracks)
    splits = build.listed.splits if build.listed else _assign_splits(build, taken)
    pairs, choices = (
        _listed_pairs(build, taken, duplicates) if build.listed else _choose_pairs(build, taken, duplicates, splits)
    )
    if extra := build.profile.question_spec.tracks - 2:
        others = (
            (p, sorted(build.tracks.keys() - set(p.track_ids), key=lambda i: digest([p.pair_id, i]))) for p in pairs
        )
        pairs = list({group_of([*p.track_ids, *rest[:extra]]) for p, rest in others})
    if not pairs:
        raise InputError("No pair can be made: all usable tracks are one recording, or each is alone in its split.")
    for choice in () if run.is_dry else choices:  # the real build will make the same choices
        run.writer.add("partners", seed=seed, **vars(choice))
    splitting = run.silent_stage("split", len(splits))
    for track_id in splits.keys() & build.tracks.keys():
        splitting.succeed(track_id, Split(name=splits[track_id]))
    with build.stage("pair", len(pairs)) as stage:
        for chosen in pairs:
            stage.succeed(chosen.pair_id, chosen)
        copies = (ids for ids in duplicates.found if ids <= build.tracks.keys())
        if known := sorted(sorted(build.tracks[i].name for i in ids) for ids in copies):
            stage.warn(f"Pairs that were not made, because their tracks are one recording: {len(known):,}.")
            run.progress.say(f"One of them is {' with '.join(known[0])}.")
        filled = {splits.get(chosen.track_a) for chosen in pairs}
        if (empty := [name for name in build.settings.splits if name not in filled]) and not run.stored.is_trial:
            stage.warn(f"There are too few tracks for a pair in the split {' and '.join(empty)}.")


def _assign_splits(build: Build, taken: Partners) -> dict[str, str]:
    """Return each track's split, and store the new ones. A track keeps the split that it had before."""
    run, seed, tracks = build.run, build.settings.seed, build.tracks
    if not (shares := build.settings.splits):
        return {}
    stored, paid = cache.splits(run.connection, seed), cache.paid_pairs(run.connection)
    # A trial sees only part of the library, but must assign the splits that a full build would.
    ids = tracks.keys() | (stored.keys() | taken.keys() if run.stored.is_trial else set())
    joined = ((i, partner) for i, partners in taken.items() for partner in partners if i in ids and partner in ids)
    splits = assign(ids, shares, stored, [p for p in joined if pair_of(*p).pair_id in paid], seed)
    sizes, tolerance = Counter(splits.values()), 1 + SHARE_TOLERANCE * len(ids)
    if stored and any(abs(sizes[name] - share * len(ids)) > tolerance for name, share in shares.items()):
        found = ", ".join(f"{name} {sizes[name] / len(ids):.0%}" for name in shares)
        warning = f"Tracks keep their splits, so the shares are {found}. Another --seed gives new splits and pairs."
        run.silent_stage("pair", 0).warn(warning)
    for track_id in () if run.is_dry else splits.keys() - stored.keys():
        run.writer.add("track_splits", seed=seed, track_id=track_id, split=splits[track_id])
    return splits


def _choose_pairs(
    build: Build, taken: Partners, duplicates: DuplicateFinder, splits: dict[str, str]
) -> tuple[list[Pair], list[Choice]]:
    """Choose the pairs, and choose again until no pair consists of two copies of one recording."""

    def choose(holds_places: bool) -> tuple[list[Pair], list[Choice]]:
        pairs, choices = [], []
        for name in build.settings.splits or [None]:
            tracks = {i: track for i, track in build.tracks.items() if splits.get(i) == name}
            elsewhere = {track_id for track_id, split in splits.items() if split != name}
            how = build.settings.pairs_per_track, build.settings.seed, holds_places
            own_pairs, own_choices = choose_pairs(tracks, taken, *how, duplicates.found, elsewhere)
            pairs += own_pairs
            choices += own_choices
        return pairs, choices

    while True:
        pairs, choices = choose(build.run.stored.is_trial)
        if not pairs:  # this trial's tracks form none of the stored pairs
            pairs, choices = choose(False)
        if not duplicates.find_new(pairs):
            return pairs, choices


def _listed_pairs(build: Build, taken: Partners, duplicates: DuplicateFinder) -> tuple[list[Pair], list[Choice]]:
    """Return the usable pairs from the user's --pairs list, and the record of who is paired with whom to store."""
    assert build.listed
    pairs = [pair_of(*ids) for ids in build.listed.pairs if all(track_id in build.tracks for track_id in ids)]
    duplicates.find_new(pairs)
    pairs = [pair for pair in pairs if frozenset((pair.track_a, pair.track_b)) not in duplicates.found]
    return pairs, list(_as_choices(pairs, taken))


def _as_choices(pairs: list[Pair], taken: Partners) -> Iterator[Choice]:
    """Record each of the user's pairs as one track's choice of partner.

    A later build on a larger library then uses these pairs first.
    """
    for pair in pairs:
        own = {track_id: taken.setdefault(track_id, []) for track_id in pair.track_ids}
        chooser, partner = sorted(own, key=lambda track_id: len(own[track_id]))
        if partner not in own[chooser] and chooser not in own[partner]:
            yield Choice(chooser, len(own[chooser]), partner)
            own[chooser].append(partner)
