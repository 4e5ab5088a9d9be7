"""What a user asks of a build."""

from pathlib import Path

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.prices import dollars
from mtqa.schemas.profile import Policy, Thresholds


class Settings(Record):
    """What a workspace remembers, so that a bare `mtqa build` resumes."""

    libraries: list[str] = Field(default_factory=list)
    profile: str = "offline"
    model: str | None = None
    pairs_per_track: int = 2
    seed: int = 0
    concurrency: int = 16
    # From `mtqa refilter`, in place of the profile's.
    policy: Policy | None = None
    thresholds: Thresholds | None = None
    # These two last only until the build that they were given to has ended.
    batch: bool = False
    budget: float | None = None

    def describe(self) -> str:
        model = f", model {self.model}" if self.model else ""
        calls = "calls in batches" if self.batch else f"{self.concurrency} calls at once"
        budget = "" if self.budget is None else f", budget {dollars(self.budget)}"
        rule = [self.policy, self.thresholds.describe() if self.thresholds else None]
        refiltered = f"\nFilter, as `mtqa refilter` set it: {', '.join(filter(None, rule))}" if any(rule) else ""
        return (
            f"Libraries: {', '.join(self.libraries)}\nProfile: {self.profile}{model}; "
            f"{self.pairs_per_track} pairs per track, seed {self.seed}, {calls}{budget}{refiltered}"
        )


class BuildOptions(Record):
    """One build. What is left out is taken from the workspace's last settings. Holds no secret."""

    libraries: list[Path] = Field(default_factory=list)
    workspace: Path = Path("data")
    profile: str | None = None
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
