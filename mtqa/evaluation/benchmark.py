"""This module loads the benchmark that models are evaluated on, and its audio."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from mtqa.audio.decode import LENGTH, Length, length_of
from mtqa.context import external_audio
from mtqa.context.audio_prompts import Clip
from mtqa.engine.compute import Function, compute_per_file
from mtqa.engine.keys import short_id, text_digest
from mtqa.engine.run import Run
from mtqa.errors import InputError, ItemError
from mtqa.formats.benchmark_file import read_benchmark
from mtqa.formats.stemma import find_clips
from mtqa.rules.question_parser import read_question
from mtqa.schemas.benchmark import Item
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.options import EvaluateOptions
from mtqa.schemas.paths import absolute
from mtqa.schemas.recipe import recipe_named
from mtqa.schemas.summary import TITLES
from mtqa.schemas.tracks import Skipped, Split, Track
from mtqa.store import evaluations, reviews
from mtqa.store.items import clip_files
from mtqa.store.runs import StoredRun
from mtqa.store.workspace import Workspace


@dataclass(frozen=True)
class Benchmark:
    """A benchmark holds the questions of one evaluation, and says where their audio is."""

    title: str
    key: str  # evaluations with the same key share a leaderboard
    items: list[Item]
    source: StoredRun | None = None  # the run that built it, if this workspace did
    files: dict[str, Path] = field(default_factory=dict)  # otherwise the audio files, by track name
    skipped: list[Skipped] = field(default_factory=list)
    tracks: int = 2  # the most that a comparative question has, whether or not it is in the sample

    @property
    def is_on_relations(self) -> bool:
        return bool(self.items[0].clips)

    @property
    def unit(self) -> str:
        """This is the word for what several questions share: "pair", "group" or "anchor"."""
        return "anchor" if self.is_on_relations else "pair" if self.tracks == 2 else "group"


def from_dataset(run: StoredRun, options: EvaluateOptions) -> Benchmark:
    """Return the benchmark of a comparative dataset's kept questions, in the chosen split."""
    splits = {track_id: split.name for track_id, split in run.artifacts("split", Split)}
    wanted = options.split or "test"
    items = [item for item in reviews.kept_items(run) if splits.get(item.track_a, "test") == wanted]
    if not items:
        raise InputError(f"The dataset has no question in the split {wanted}. mtqa status says what was kept.")
    title = evaluations.DATASET + f"'s {wanted} split" * (wanted != "test")
    return Benchmark(title, title, _sample_pairs(items, options), run, tracks=len(items[0].labels))


def from_recipe(run: StoredRun, workspace: Workspace, options: EvaluateOptions) -> Benchmark:
    """Return the benchmark of a dataset whose questions are on clips, not whole tracks, such as a relations dataset."""
    questions, key = recipe_named(run.recipe).questions, evaluations.key_of(run.recipe)
    if not (chosen := _sample_pairs(questions(run) if questions else [], options)):
        raise InputError(f"The {run.recipe} dataset has no question. mtqa status says why.")
    return Benchmark(key, key, chosen, files=clip_files(workspace, (name for item in chosen for name in item.clips)))


def from_file(file: Path, options: EvaluateOptions) -> Benchmark:
    """Read a benchmark from a file. It is identified by a hash of all its questions, whichever of them are sampled."""
    items = list(map(with_attribute, read_benchmark(file)))
    key = short_id(sorted(map(_identity, items)))
    tracks = max(len(item.labels) for item in items)
    return Benchmark(f"{file.name} ({key[:6]})", key, _sample_pairs(items, options), tracks=tracks)


def _identity(item: Item) -> list[str]:
    designed = filter(None, (item.own_form, item.language))
    return [item.item_id, *item.heard, item.question, item.answer, *item.options, *designed]


def with_attribute(item: Item) -> Item:
    """Fill in the attribute (such as tempo) that a question compares, if it is missing and the text shows it."""
    measure = None if item.attribute else asked_measure(item)
    return item.model_copy(update={"attribute": measure}) if measure else item


def asked_measure(item: Item) -> str | None:
    """Return the measurable property, such as tempo, that an English yes/no or which-track question asks about."""
    is_readable = not (item.clips or item.language) and item.form in ("yes_no", "pick_track")
    asked = read_question(item.form, item.sided(item.question)) if is_readable else None
    return asked.measure if asked else None


def audio_folders(file: Path, options: EvaluateOptions) -> list[Path]:
    """Return the folders of --audio-dir, or else the `audio` folder of the paper's layout."""
    usual = (place / "audio" for place in absolute(file).parents[:2])
    return options.audio_dir or [folder for folder in usual if folder.is_dir()][:1]


def with_audio(benchmark: Benchmark, file: Path, folders: list[Path]) -> Benchmark:
    """Find the audio of a benchmark that was read from a file, and return the benchmark with those paths added."""
    if benchmark.is_on_relations:
        files, skipped = find_clips(file, benchmark.items, folders)
    elif folders:
        files, skipped = external_audio.find_audio(file, benchmark.items, folders)
    else:
        raise InputError(f"{file}: there is no folder named audio beside it. Name its audio with --audio-dir.")
    return replace(benchmark, files=files, skipped=skipped)


def _sample_pairs(items: list[Item], options: EvaluateOptions) -> list[Item]:
    """Sample whole pairs. A larger sample contains the smaller one, whose answers are not paid for again."""
    ranked = sorted({item.pair_id for item in items}, key=lambda i: text_digest(f"{options.seed} evaluate {i}"))
    chosen = set(ranked[: options.sample])
    return [item for item in items if item.pair_id in chosen]


class BenchmarkAudio:
    """This class holds a benchmark's clips, and the questions for which all audio was found."""

    def __init__(self, benchmark: Benchmark, run: Run, max_seconds: float | None) -> None:
        self.benchmark, self.items, self._run, self._max_seconds = benchmark, benchmark.items, run, max_seconds
        self.tracks: dict[str, Track] = {}  # by the names that the items use
        self.clips: dict[str, Clip] = {}

    def take_audio(self) -> None:
        """Find each track's audio and length, and drop the questions whose audio is missing.

        They are dropped for all models, since no model is at fault.
        """
        names = {name for item in self.items for name in item.heard}
        opposed: set[str] = set()
        if source := self.benchmark.source:
            self.tracks = source.some("scan", Track, names)
            seconds = {name: found.duration for name, found in self.measurements.items()}
            opposed = {name for name, found in self.measurements.items() if found.has_opposed_channels}
        else:
            self.tracks = external_audio.identify_tracks(self._run, self.benchmark.files, self.benchmark.skipped)
            seconds = self._lengths()
        hides_names = self.benchmark.is_on_relations  # a clip's name says which song and section it is
        for name, track in self.tracks.items():
            if name in seconds:
                shown = track.track_id if hides_names else name
                clip = Clip(track.track_id, shown, track.path, seconds[name], None, name in opposed)
                self.clips[name] = clip.within(self._max_seconds)
        self.items = [item for item in self.items if all(name in self.clips for name in item.heard)]
        if not self.items:
            lack = "no pair has both tracks" if self.benchmark.tracks == 2 else "no group has all its tracks"
            raise InputError(f"{self.benchmark.title}: {lack}. Name their folder with --audio-dir.")
        if lost := len(self.benchmark.items) - len(self.items):
            self._run.progress.say(f"Warning: questions that are left out because their audio is missing: {lost:,}.")

    @cached_property
    def measurements(self) -> dict[str, Measurement]:
        """These are the measurements of each track, under the name that the questions use."""
        if source := self.benchmark.source:
            return source.some("measure", Measurement, self.tracks)
        return external_audio.measure_tracks(self._run, self.tracks)

    def clips_of(self, item: Item) -> Sequence[Clip]:
        return [self.clips[name] for name in item.heard]

    def _lengths(self) -> dict[str, float]:
        files = list({track.path for track in self.tracks.values()})
        with self._run.progress.stage("length", TITLES["length"], len(files)) as advance:
            found = compute_per_file(self._run, Function(length_of, LENGTH), Length, files, advance)
        for file, error in found.items():
            if isinstance(error, ItemError):
                self._run.note("problem", "scan", str(file), str(error))
        return {name: own.seconds for name, t in self.tracks.items() if isinstance(own := found[t.path], Length)}
