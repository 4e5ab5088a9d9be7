"""Workspaces as a user would use them, and the bill that a stand-in kept."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import duckdb
from typer.testing import CliRunner

import mtqa
from mtqa.cli.app import app

KEY = "sk-the-secret-key-of-the-tests"
COMMAND = [sys.executable, "-m", "mtqa"]
LAB = 'extends = "paper"\n' + "".join(f'[{stage}]\nprovider = "lab"\n' for stage in ("track_qa", "compare", "judge"))


@dataclass
class Place:
    """A workspace, used as a user would."""

    root: Path

    def build(self, *libraries, **options):
        return mtqa.build(libraries, workspace=self.root, quiet=True, **options)

    def cli(self, *arguments):
        return CliRunner().invoke(app, [*map(str, arguments), "--workspace", str(self.root)], catch_exceptions=False)

    def sql(self, query, *parameters):
        with duckdb.connect(self.root / "mtqa.duckdb", read_only=True) as connection:
            return connection.execute(query, parameters).fetchall()

    def column(self, query, *parameters):
        return [row[0] for row in self.sql(query, *parameters)]

    def exported(self, name):
        return [json.loads(line) for line in (self.dataset / name).read_text(encoding="utf-8").splitlines()]

    @property
    def dataset(self):
        return self.root / "dataset"


@dataclass
class CleanBuild:
    library: Path
    profile: Path
    measured: Path
    built: Path
    hashes: dict
    billed: list

    def build(self, place, **options):
        return place.build(self.library, **{"profile": self.profile} | options)

    @property
    def arguments(self):
        return self.library, "--profile", self.profile


def bill(billed):
    """In dollars, for a stand-in's `billed`: by the published prices, and by none of mtqa's code."""
    prices = {"gpt-5.1": (1.25, 0.125, 10), "gpt-6.1-terra": (1, 0.05, 5)}
    usd = 0
    for model, usage, is_batch in billed:
        cached = usage["prompt_tokens_details"]["cached_tokens"]
        tokens = (usage["prompt_tokens"] - cached, cached, usage["completion_tokens"])
        usd += sum(price * count for price, count in zip(prices[model], tokens, strict=True)) / 1e6 / (1 + is_batch)
    return usd
