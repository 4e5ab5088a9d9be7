"""This script wrote the files in released/. It runs only on commit 5c3f20a, and needs the `models` extra.

Unpack that commit, copy this folder into its tests/, and run `python -m tests.pins.record_release` there.
"""

import json
import os
import tempfile
from pathlib import Path

import pytest

import mtqa
from mtqa.providers.flamingo import MusicFlamingo
from mtqa.providers.qwen import Qwen2Audio
from mtqa.schemas.calls import Usage
from tests.pins import store
from tests.pins.common import RELEASED, standing_in, write_json
from tests.pins.user import LOCAL_STEPS, STEPS, User, needs_one_repair, paid_figures, response_formats

FIRST_TABLE = "CREATE TABLE migrations (format INTEGER NOT NULL, name VARCHAR NOT NULL);\n"


def without_weights(patch):
    """Replace what the two local models compute. Their keys are still made by the release's own code."""

    def replies(texts):
        return [(json.dumps({"text": text, "is_cut_off": False, "heard_seconds": None}), Usage()) for text in texts]

    for kind in (MusicFlamingo, Qwen2Audio):
        patch.setattr(kind, "check", lambda _: None)
        patch.setattr(kind, "load", lambda _: None)
    patch.setattr(MusicFlamingo, "prepare", lambda _, path: path.stem[-1])
    patch.setattr(MusicFlamingo, "generate", lambda _, __, clips: replies(f"A buzz, number {n}." for n in clips))
    patch.setattr(Qwen2Audio, "generate", lambda _, __, prompts: replies("Yes, Track A buzzes." for _ in prompts))


def main():
    os.environ["PREFECT_API_URL"] = ""
    package = Path(mtqa.__file__).parent
    migrations = sorted(package.glob("store/migrations/*.sql"))
    assert len(migrations) == 4, f"{package} is not the release of store format 4."
    prompts = {file.name: file.read_text(encoding="utf-8") for file in sorted(package.glob("prompts/*.md"))}
    write_json(RELEASED / "prompts.json", prompts)
    with tempfile.TemporaryDirectory() as home, standing_in() as server, pytest.MonkeyPatch.context() as patch:
        user, server.script = User(Path(home).resolve()), needs_one_repair
        without_weights(patch)
        steps = {step: user.paid_for(step, server) | {"used": user.keys_used_last()} for step in (*STEPS, *LOCAL_STEPS)}
        assert not user.sql("FROM run_notes WHERE kind = 'problem'")
        assert not list(user.workspace.glob(".inbox/*"))
        keys = {"reports": user.report_keys(), "computed": user.computed_keys()}
        write_json(RELEASED / "calls.json", {"steps": steps, "formats": response_formats(server), **keys})
        results = {
            "questions": mtqa.status(user.workspace).current.questions,
            "checked": paid_figures(mtqa.check(workspace=user.workspace)),
            "people": store.peoples_work(user),
            "exported": user.exported(),
        }
        write_json(RELEASED / "results.json", results)
        files = [*migrations, package / "store" / "views.sql"]
        store.save(user, "\n".join([FIRST_TABLE, *(file.read_text(encoding="utf-8") for file in files)]))


if __name__ == "__main__":
    main()
