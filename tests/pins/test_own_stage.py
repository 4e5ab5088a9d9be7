"""A program written as the release's docs/development.md describes it: a stage between `open_build` and `finish`."""

from pydantic import BaseModel

from mtqa.flows.session import finish, open_build
from mtqa.schemas.options import BuildOptions
from mtqa.tasks.build import Build, ask_about
from tests.pins.common import write_manifest, write_saws


class Note(BaseModel):
    text: str


def own_stage(build: Build):
    def asks():
        for entry in build.entries:
            yield ask_about(entry.path.stem, {"caption": entry.caption}, lambda text: Note(text=text))

    with build.run.stage("track_qa", "My own stage", len(build.entries)) as stage:
        build.consult(stage, asks)


def own_recipe(options):
    with open_build(options, "comparative") as build:
        assert isinstance(build, Build)
        own_stage(build)
        return build.made("track_qa", Note), finish(build)


def test_a_stage_of_ones_own_is_answered_stored_and_cached(workspace, server, tmp_path):
    rows = [{"path": write_saws(tmp_path / f"{n}.wav", [n], 64_000), "caption": f"A saw of {n}."} for n in (40, 50)]
    library = write_manifest(tmp_path / "library.csv", rows)
    options = BuildOptions(libraries=[library], workspace=workspace.root, profile="paper", quiet=True)

    notes, summary = own_recipe(options)
    assert sorted(notes) == ["40", "50"]
    assert all("Stand-in" in note.text for note in notes.values())
    assert workspace.sql("SELECT run_id, state FROM runs") == [(summary.run_id, "finished")]
    assert server.take_counts() == {"track_qa": 2}

    assert own_recipe(options)[0] == notes
    assert server.take_counts() == {}
