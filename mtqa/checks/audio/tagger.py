"""This ear scores each track's instruments, kinds of voice and style with an audio classifier.

A classifier's accuracy on one library says little about another, so it only records and casts doubt. It may contradict
a statement only about a sound on which the library's own labels have shown it precise.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

from pydantic import Field, model_validator

from mtqa.checks.audio.labels import labelled_tracks
from mtqa.checks.ears import AudioCheck
from mtqa.context.build import Build
from mtqa.context.ear_models import listen_to_tracks, require_usable
from mtqa.metrics.agreement import share_of
from mtqa.providers.classifier import Classifier
from mtqa.schemas.check_settings import LocalEar
from mtqa.schemas.observations import LABELS, Observations, Observed, TagScores
from mtqa.schemas.profile import Level
from mtqa.schemas.sounds import SOUNDS, with_broader

NAME = "tagger"

Verdicts = dict[str, tuple[bool | None, float]]  # whether each sound is present, or None if unsure, with its score


class Tagger(LocalEar):
    """These are the keys of [checks.tagger]. The default scores are not measured on any model."""

    model: str = Field("MIT/ast-finetuned-audioset-10-10-0.4593", min_length=1)
    present_above: Level = 0.3
    absent_below: Level = 0.01
    min_precision: Level = 0.85  # which the low end of a 95% interval must reach; that takes at least 22 tracks

    @model_validator(mode="after")
    def _check_order(self) -> "Tagger":
        if self.absent_below > self.present_above:
            raise ValueError("[checks.tagger] absent_below must not be higher than present_above")
        return self


def verdicts_of(found: TagScores, settings: Tagger) -> Verdicts:
    """Decide from the scores which sounds a track has. A broad sound scores as high as any narrower one."""
    scores: dict[str, float] = {}
    for name, score in found.scores.items():
        for own in with_broader(name):
            # A classifier that knows only "piano" cannot tell that there is no keyboard at all.
            if own in found.scores or score > settings.present_above:
                scores[own] = max(scores.get(own, 0), score)
    return {
        name: (True if score > settings.present_above else False if score < settings.absent_below else None, score)
        for name, score in scores.items()
    }


def precise_verdicts(
    verdicts: Mapping[str, Verdicts], labels: Mapping[str, Observations], min_precision: float
) -> set[tuple[str, bool]]:
    """Return the verdicts, such as ("piano", True) for "present", that the labelled tracks show to be precise.

    "Present" is precise if the tracks that get it are labelled with the sound. A missing label counts against it. A
    missing label cannot vouch for "absent", which is precise if the sound is heard in the tracks labelled with it.
    """
    heard, labelled, both = Counter[str](), Counter[str](), Counter[str]()
    for track_id in verdicts.keys() & labels.keys():
        own = labels[track_id].sounds
        kinds = {SOUNDS[name].kind for name, found in own.items() if found.is_sure}
        for name, (is_present, _) in verdicts[track_id].items():
            if SOUNDS[name].kind in kinds:
                is_labelled = name in own and bool(own[name].is_present)
                heard[name] += bool(is_present)
                labelled[name] += is_labelled
                both[name] += is_labelled and bool(is_present)
    return {
        (name, is_present)
        for name in both
        for is_present, tried in ((True, heard), (False, labelled))
        if (share := share_of(both[name], tried[name])) and share.low >= min_precision
    }


def _observe(build: Build, settings: Tagger) -> Iterator[tuple[str, Observations]]:
    listen_to_tracks(build, NAME, Classifier(settings))
    verdicts = {i: verdicts_of(found, settings) for i, found in build.run.stored.artifacts(NAME, TagScores)}
    labels = {} if build.profile.checks.is_off(LABELS) else dict(labelled_tracks(build))
    precise = precise_verdicts(verdicts, labels, settings.min_precision)
    if precise:
        names = (f"{'' if is_present else 'no '}{name}" for name, is_present in sorted(precise))
        build.run.progress.say(
            f"The library's labels show the tagger precise, so it may reject, on: {', '.join(names)}."
        )
    for track_id, own in verdicts.items():
        sounds = {
            name: Observed(
                is_present=is_present, is_sure=(name, is_present) in precise, shown=f"a score of {score:.2g}"
            )
            for name, (is_present, score) in own.items()
        }
        yield track_id, Observations(sounds=sounds)


def _require_usable(build: Build, settings: Tagger) -> None:
    require_usable(build, NAME, Classifier(settings))


CHECK = AudioCheck(NAME, Tagger.model_validate, observe=_observe, require_usable=_require_usable)
