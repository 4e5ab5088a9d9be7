"""What a user has made or paid for outlasts exports, empty builds and libraries that are half there."""

import json
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import mtqa
from mtqa.errors import InputError, StoppedError
from mtqa.export import folders
from tests.support.music import captioned_library, folder_hashes
from tests.support.workspaces import COMMAND, Place

OLD_MARK = "mtqa wrote this folder, and replaces all of it on the next export.\n"
USERS_FILES = (".git/HEAD", "NOTES.md", "data/mtqa.duckdb", "audio/my_take.wav", "test/extra.jsonl", "logs/run.eval")


def export(place, out, format="official", **options):
    return mtqa.export_dataset(out, workspace=place.root, format=format, **options)


def as_of_an_older_release(folder):
    (folder / ".mtqa").write_text(OLD_MARK)
    (folder / "overview.png").unlink()


def add(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


@pytest.mark.parametrize("is_old", [False, True], ids=["with a listing", "by an older release"])
@pytest.mark.parametrize(("first", "second"), [("official", "hf"), ("hf", "inspect"), ("inspect", "official")])
@pytest.mark.slow
def test_an_export_replaces_its_own_files_and_leaves_all_others(demo, tmp_path, first, second, is_old):
    out = export(demo, tmp_path / "pub", first)
    if is_old:
        as_of_an_older_release(out)
    add(out, *USERS_FILES)
    (out / "empty").mkdir()
    (out / "link").symlink_to(demo.dataset)
    export(demo, out, second)

    (out / "link").unlink()
    (out / "empty").rmdir()
    add(clean := export(demo, tmp_path / "clean", second), *USERS_FILES)
    assert folder_hashes(out) == folder_hashes(clean)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["clean", "pub", *["pub.replaced"] * is_old]


def test_what_may_be_the_users_in_an_older_export_is_kept_beside_it(demo, tmp_path):
    out = export(demo, tmp_path / "pub", "hf")
    as_of_an_older_release(out)
    add(out, "README.md", "train/metadata.jsonl")
    export(demo, out, "hf")
    add(tmp_path / "wanted", "README.md", "train/metadata.jsonl")
    assert folder_hashes(tmp_path / "pub.replaced") == folder_hashes(tmp_path / "wanted")


def test_an_older_export_does_not_claim_the_names_of_other_formats(demo, tmp_path):
    out = export(demo, tmp_path / "pub")
    as_of_an_older_release(out)
    add(out, "task.py", "pairs.jsonl")
    export(demo, out)
    assert [(out / name).read_text() for name in ("task.py", "pairs.jsonl")] == ["task.py", "pairs.jsonl"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("README.md", "was changed after the last export"),
        ("tracks.jsonl", "was not written"),
        ("test", "was not written"),
    ],
)
def test_a_users_file_that_an_export_would_replace_is_named_and_nothing_changes(demo, tmp_path, name, cause):
    add(out := export(demo, tmp_path / "pub"), name)
    before = folder_hashes(out)
    with pytest.raises(InputError, match=f"pub/{name} {cause}"):
        export(demo, out, "hf")
    assert folder_hashes(out) == before


def test_an_edited_card_stops_a_build_before_it_pays(built, server, clean_build):
    add(built.dataset, "README.md")
    with pytest.raises(InputError, match=r"README\.md was changed"):
        clean_build.build(built, seed=1)
    assert not server.counts


def test_an_export_never_writes_through_a_link_or_beyond_its_folder(demo, tmp_path):
    out = export(demo, tmp_path / "pub")
    add(tmp_path, "thesis.tex")
    listing = json.loads((out / ".mtqa").read_text())
    listing["files"] |= dict.fromkeys(["../thesis.tex", str(tmp_path / "thesis.tex")])
    (out / ".mtqa").write_text(json.dumps(listing))
    add(out, "NOTES.md")
    export(demo, out)
    assert (tmp_path / "thesis.tex").exists()

    (out / "audio").rename(tmp_path / "elsewhere")
    (out / "audio").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="was not written by an export"):
        export(demo, out)


def test_a_new_repository_takes_an_export_and_fetched_audio_does_not(demo, tmp_path):
    add(tmp_path, "repository/.git/HEAD", "fetched/audio/0123456789abcdef.wav")
    (tmp_path / "fetched" / ".mtqa").touch()
    assert (export(demo, tmp_path / "repository") / ".git" / "HEAD").exists()
    with pytest.raises(InputError, match="was not written by mtqa as an export"):
        export(demo, tmp_path / "fetched")


def test_a_shell_inside_the_folder_stays_in_it(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(export(demo, tmp_path / "pub"))
    export(demo, Path(), "hf")
    assert Path("tracks.jsonl").exists()


@pytest.mark.slow
def test_an_export_that_broke_off_among_the_users_files_is_mended_by_the_next(demo, tmp_path, monkeypatch):
    add(out := export(demo, tmp_path / "pub"), "NOTES.md")
    replace = Path.replace

    def fails_at_the_card(self, target):
        if self.name == "README.md":
            raise OSError("The disk has gone")
        return replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", fails_at_the_card)
        with pytest.raises(StoppedError, match="Export again"):
            export(demo, out, "hf")
    add(clean := export(demo, tmp_path / "clean"), "NOTES.md")
    assert folder_hashes(export(demo, out)) == folder_hashes(clean)


def test_exports_at_once_take_turns_and_the_folder_is_whole(tmp_path):
    together = threading.Barrier(4)

    def write(number):
        together.wait()
        with folders.replacing(tmp_path / "race") as staging:
            for file in range(200):
                (staging / f"{number}.{file}").touch()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    names = [file.stem for file in (tmp_path / "race").glob("[0-9]*")]
    assert (len(names), len(set(names))) == (200, 1)
    assert [file.name for file in tmp_path.iterdir()] == ["race"]


@pytest.mark.slow
def test_two_export_commands_at_once_leave_a_whole_folder(demo, tmp_path):
    command = [*COMMAND, "export", "--workspace", demo.root, "--out", tmp_path / "race"]
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in running] == [0, 0]
    assert folder_hashes(tmp_path / "race") == folder_hashes(demo.dataset)


@pytest.mark.slow
def test_a_build_whose_judge_answers_only_in_prose_leaves_the_dataset_current(built, server, clean_build):
    before = built.sql("FROM benchmark ORDER BY item_id")
    mtqa.override(before[0][1], "keep", by="synthetic", note="A test.", workspace=built.root)
    prompt = built.root / "prompts" / "judge.md"
    good = prompt.read_text()
    prompt.write_text("Judge.")
    server.script = lambda call: call.says("They are all fine.")
    result = built.cli("build", *clean_build.arguments)

    assert (result.exit_code, "did not replace the dataset" in result.stdout) == (1, True)
    assert built.sql("FROM benchmark ORDER BY item_id") == before
    assert folder_hashes(built.dataset) == clean_build.hashes
    status = mtqa.status(built.root)
    assert (status.current.run_id, status.latest.state, status.latest.failed) == (2, "empty", 39)
    assert "no usable reply" in built.cli("explain", before[-1][1], "--run", status.latest.run_id).stdout

    prompt.write_text(good)
    summary = built.build()
    assert (summary.state, summary.calls) == ("finished", 0)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["relations", "retrieval"])
def test_an_empty_build_of_another_recipe_leaves_its_dataset_current(workspace, recipe, monkeypatch):
    first = mtqa.demo(workspace.root, recipe=recipe, quiet=True)
    before = folder_hashes(folder := Path(first.dataset))
    monkeypatch.setattr(f"mtqa.flows.{recipe}.{'draw' if recipe == 'relations' else 'grade'}", lambda _: None)
    summary = workspace.build(recipe=recipe)

    assert (summary.state, summary.kept, summary.dataset) == ("empty", 0, None)
    assert folder_hashes(folder) == before
    assert "did not replace the dataset" in workspace.cli("status").stdout

    (folder / ".mtqa").write_text(OLD_MARK)  # and an older release's export of it is known as one
    assert folder_hashes(mtqa.export_dataset(workspace=workspace.root, recipe=recipe)) == before


@pytest.mark.slow
def test_a_resume_that_lost_many_tracks_stops_before_it_pays(workspace, server, tmp_path):
    library = captioned_library(tmp_path / "music", 12)
    workspace.build(library, profile="paper")
    before, files = folder_hashes(workspace.dataset), sorted((tmp_path / "music" / "audio").iterdir())
    for file in files[:7]:
        file.unlink()
    server.take_counts()

    for arguments in ((), (library,)):
        result = workspace.cli("build", *arguments)
        assert (result.exit_code, server.counts) == (2, {})
        assert "7 of the 12 tracks of run 1 are missing" in result.stderr
        assert "--allow-missing" in result.stderr
    assert "A build will stop there" in workspace.cli("build", "--dry-run").stderr
    assert folder_hashes(workspace.dataset) == before

    assert workspace.cli("build", "--allow-missing").exit_code == 0
    files[7].unlink()
    assert workspace.build().tracks == 4  # one more is not many


@pytest.mark.slow
def test_a_folder_that_is_half_there_stops_a_bare_build_too(demo, tmp_path):
    music = shutil.copytree(demo.root / "library", tmp_path / "music", ignore=shutil.ignore_patterns(".mtqa"))
    place = Place(shutil.copytree(demo.root, tmp_path / "copy", ignore=shutil.ignore_patterns("library")))
    place.build(music)
    for file in sorted(music.rglob("*.wav"))[:8]:
        file.unlink()
    with pytest.raises(InputError, match="8 of the 16 tracks"):
        place.build()
    assert place.build(music).tracks == 8  # naming the folder chooses what is in it now
