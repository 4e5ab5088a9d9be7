"""This module defines an ear, which is a check that listens to the audio, and runs the ears that a profile turns on."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from mtqa import plugins
from mtqa.context.build import Build
from mtqa.schemas.check_settings import AUDIO_CHECKS
from mtqa.schemas.checks import Finding, PairReview
from mtqa.schemas.observations import Ears, Observations, TrackObservations
from mtqa.schemas.profile import Profile
from mtqa.schemas.questions import QuestionType

S = TypeVar("S")


@dataclass(frozen=True)
class AudioCheck(Generic[S]):
    """This is one ear. To add one, set `CHECK` to an instance in a file in mtqa/checks/audio/.

    An ear has `observe` if it listens to each track, and `review` if it listens to pairs with their questions. Each
    function gets the build and the ear's settings, and does any slow or paid work in a stage of the ear's name.
    """

    name: str  # of its table in a profile's [checks] section
    read_settings: Callable[[dict[str, Any]], S]  # takes that table, and raises ValidationError if it is wrong
    observe: Callable[[Build, S], Iterable[tuple[str, Observations]]] | None = None  # gives each with its track's id
    review: Callable[[Build, S], Iterable[tuple[str, QuestionType, Finding]]] | None = None  # and with its pair's id
    require_usable: Callable[[Build, S], None] | None = None  # raises InputError before the build does any work
    is_on_by_default: bool = False


def ears_of(profile: Profile) -> Iterator[tuple[AudioCheck[Any], Any]]:
    """Yield each ear that a profile uses, with its settings."""
    tables = profile.checks.tables
    for check in plugins.records(AUDIO_CHECKS, "CHECK"):
        if check.name in tables or (check.is_on_by_default and not profile.checks.is_off(check.name)):
            yield check, check.read_settings(tables.get(check.name, {}))


def unheard_tracks(build: Build) -> set[str]:
    """Return the ids of the tracks that a dry run has left for an ear to hear. A real build leaves none."""
    return {track_id for name in build.profile.checks.tables for track_id in build.run.backlogs[name].subjects}


def record_observations(build: Build) -> None:
    """Have each ear listen to the tracks, and store all that they found in a track as the stage "observe"."""
    found: dict[str, Ears] = defaultdict(dict)
    for check, settings in ears_of(build.profile):
        for track_id, observations in check.observe(build, settings) if check.observe else ():
            found[track_id][check.name] = observations
    stage = build.run.silent_stage("observe", len(found))
    for track_id in (
        found.keys() & build.needed_tracks
    ):  # A later round's track may not have been heard by all ears yet.
        stage.succeed(track_id, TrackObservations(ears=found[track_id]))
    build.run.writer.flush()


def record_reviews(build: Build) -> None:
    """Have each ear listen to the pairs, and store all findings on a pair's questions as the stage "review"."""
    found: dict[str, dict[QuestionType, list[Finding]]] = defaultdict(dict)
    for check, settings in ears_of(build.profile):
        for pair_id, kind, finding in check.review(build, settings) if check.review else ():
            found[pair_id].setdefault(kind, []).append(finding)
    stage = build.run.silent_stage("review", len(found))
    for pair_id, findings in found.items():
        stage.succeed(pair_id, PairReview(findings=findings))
    build.run.writer.flush()
