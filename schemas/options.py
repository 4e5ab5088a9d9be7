"""This module defines the options of builds and other runs, and the settings that a workspace remembers."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from mtqa.errors import InputError
from mtqa.schemas.base import Record
from mtqa.schemas.prices import dollars
from mtqa.schemas.profile import Policy, Thresholds
from mtqa.schemas.recipe import MAIN_RECIPE as MAIN_RECIPE

MERGE = "merge"
COMMANDS = ("check", "evaluate", "score", MERGE)  # Their runs are stored under these names, in place of a recipe's.
SPLITS = ("train", "validation", "test")  # the folders that `datasets` knows
# Each run records this number. Raise it when the same library can give another genre, caption or rule-written
# question than before.
READER = 5
LIBRARIES_READER = 5  # the first that read lists of tags, metadata tables, rare formats, clips and all channels
NONE = "none"  # This value clears a remembered flag, such as --pairs.
MAX_KEEP = 10_000_000


def split_shares(text: str) -> dict[str, float]:
    """Parse a value of `--splits`, such as "train=0.8,test=0.2"."""
    parts = [part.partition("=") for part in text.replace(" ", "").split(",")]
    with suppress(ValueError):
        shares = {name: float(share) for name, _, share in parts}
        is_whole = min(shares.values()) > 0 and abs(sum(shares.values()) - 1) < 0.011
        if is_whole and len(shares) == len(parts) and shares.keys() <= set(SPLITS):
            return {name: shares[name] for name in SPLITS if name in shares}
    raise InputError(f"--splits takes shares of {', '.join(SPLITS)} that add up to 1, as in train=0.8,test=0.2.")


class Settings(Record):
    """A workspace remembers these settings for each recipe, so that a bare `mtqa build` resumes."""

    recipe: str = MAIN_RECIPE
    libraries: list[str] = Field(default_factory=list)
    profile: str = "offline"
    model: str | None = None
    pairs_per_track: int = 2
    seed: int = 0
    concurrency: int = 16
    audio_dirs: list[str] = Field(default_factory=list)
    pairs: str | None = None  # the path of a list of pairs
    splits: dict[str, float] = Field(default_factory=dict)
    keep: int | None = Field(default=None, exclude_if=lambda keep: keep is None)  # the number of pairs to keep
    columns: list[str] = Field(default_factory=list, exclude_if=lambda columns: not columns)  # each as FIELD=HEADING
    encoding: str | None = Field(default=None, exclude_if=lambda encoding: encoding is None)
    takes_new_tags: bool = False
    tags_taken_by: int = 1  # the READER to which --take-new-tags was given
    # `mtqa refilter` sets these two, and they replace the profile's.
    policy: Policy | None = None
    thresholds: Thresholds | None = None
    # These two last only until the build that they were given to has ended.
    batch: bool = False
    budget: float | None = None

    def has_taken_new_tags(self, reader: int) -> bool:
        """Return whether the user has given --take-new-tags to a release with this READER, or to a later one."""
        return self.takes_new_tags and self.tags_taken_by >= reader

    def describe(self, unit: str = "pair") -> str:
        """Return the settings as a few lines of text. `unit` is the word for the tracks of one question."""
        model = f", model {self.model}" if self.model else ""
        calls = "calls in batches" if self.batch else f"{self.concurrency} calls at once"
        budget = "" if self.budget is None else f", budget {dollars(self.budget)}"
        rule = [self.policy, self.thresholds.describe() if self.thresholds else None]
        refiltered = f"\nFilter, as `mtqa refilter` set it: {', '.join(filter(None, rule))}" if any(rule) else ""
        audio = f", with audio in {', '.join(self.audio_dirs)}" if self.audio_dirs else ""
        audio += f", with the columns {', '.join(self.columns)}" * bool(self.columns)
        audio += f", with the encoding {self.encoding}" * bool(self.encoding)
        pairs = f"the {unit}s of {self.pairs}" if self.pairs else f"{self.pairs_per_track} {unit}s per track"
        if self.keep:
            pairs = f"keeping {self.keep:,} " + (f"of {pairs}" if self.pairs else f"{unit}s")
        splits = "".join(f"{name} {share:.0%}, " for name, share in self.splits.items())
        made = pairs if self.recipe == MAIN_RECIPE else f"recipe {self.recipe}"
        return (
            f"Libraries: {', '.join(self.libraries)}{audio}\nProfile: {self.profile}{model}; "
            f"{made}, seed {self.seed}, {splits}{calls}{budget}{refiltered}"
        )


class BuildOptions(Record):
    """These are the options of one build. Those left out come from the workspace's last settings.

    None of them holds a secret, such as an API key.
    """

    libraries: list[Path] = Field(default_factory=list)
    workspace: Path = Path("data")
    profile: str | None = Field(None, min_length=1)
    model: str | None = Field(None, min_length=1)
    pairs_per_track: int | None = Field(None, ge=1, le=1000)
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)
    concurrency: int | None = Field(None, ge=1, le=1000)
    limit: int | None = Field(None, ge=2)
    retry_failed: bool = False
    quiet: bool = False
    dry_run: bool = False
    budget: float | None = Field(None, ge=0, allow_inf_nan=False)
    batch: bool | None = None
    dask: str | None = Field(None, min_length=1)
    audio_dir: Path | list[Path] | None = None
    pairs: str | Path | None = None
    splits: str | None = None
    take_new_tags: bool = False
    allow_missing: bool = False
    keep: int | None = Field(None, ge=0, le=MAX_KEEP)  # 0 clears the remembered number
    column: list[str] | None = None  # each as FIELD=HEADING
    encoding: str | None = None

    @field_validator("keep", mode="before")
    @classmethod
    def _none_is_zero(cls, keep: object) -> object:
        return 0 if keep == NONE else keep


class RunOptions(Record):
    """These are the options that `mtqa check`, `evaluate` and `score` share. The workspace remembers none of them."""

    workspace: Path = Path("data")
    seed: int = Field(0, ge=-(2**63), lt=2**63)
    concurrency: int = Field(16, ge=1, le=1000)
    budget: float | None = Field(None, ge=0, allow_inf_nan=False)
    retry_failed: bool = False
    dry_run: bool = False
    quiet: bool = False


class CheckOptions(RunOptions):
    """These are the options of `mtqa check`."""

    file: Path | None = None
    audio_dir: list[Path] = Field(default_factory=list)
    run: int | None = None
    judge: bool = False
    blind: list[str] = Field(default_factory=list)
    sample: int = Field(100, ge=1)


class ScoreOptions(RunOptions):
    """These options say how answers are scored."""

    matching: Literal["fair", "exact", "official"] = "fair"
    judge: list[str] = Field(default_factory=list)
    bertscore: bool = False
    bertscore_model: str | None = Field(None, min_length=1)
    bertscore_layer: int | None = Field(None, ge=1)


class EvaluateOptions(ScoreOptions):
    """These are the options of one evaluation. None of them holds a secret, such as an API key."""

    file: Path | None = None
    recipe: str = MAIN_RECIPE
    audio_dir: list[Path] = Field(default_factory=list)
    model: list[str] = Field(default_factory=list)
    comparator: str | None = Field(None, min_length=1)
    name: str | None = Field(None, min_length=1, max_length=100)
    controls: bool = False
    rotate_options: bool = False
    sample: int | None = Field(None, ge=1)
    split: str | None = None
    max_seconds: float | None = Field(None, ge=1, allow_inf_nan=False)


class PushOptions(Record):
    """These are the options of `mtqa push`."""

    repository: str
    workspace: Path = Path("data")
    public: bool = False
    dry_run: bool = False
    audio: bool = True
    all_audio: bool = False
    licence: str | None = None
    only: str | None = None
    quiet: bool = False
