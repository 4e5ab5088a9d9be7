"""The views, the format and its migrations."""

import re
import shutil
from pathlib import Path

import duckdb
import pytest

import mtqa
from mtqa.errors import InputError
from mtqa.schemas.base import compacted
from mtqa.schemas.questions import Pair
from mtqa.store import database
from tests.support.music import captioned_library, tone, write_wav
from tests.support.old_stores import old_store
from tests.support.workspaces import LAB, Place

MANUAL = (Path(__file__).parents[2] / "docs" / "reference" / "store.md").read_text(encoding="utf-8")
PROMISED = {
    "tracks": "track_id name path duration genre artist licence",
    "measurements": "track_id bpm key loudness_lufs",
    "captions": "track_id caption source",
    "track_qa": "track_id question answer",
    "pairs": "pair_id track_a track_b",
    "questions": "item_id pair_id type attribute question answer reasoning",
    "verdicts": "item_id correctness comparative_validity reasoning_quality difficulty rationale judge",
    "decisions": "pair_id outcome reason",
    "benchmark": "item_id pair_id type attribute question answer reasoning track_a track_b",
    "problems": "subject stage message",
}


@pytest.fixture
def copy(demo, tmp_path):
    return Place(shutil.copytree(demo.root, tmp_path / "copy"))


def columns(place):
    return dict(
        place.sql(
            "SELECT table_name, list(column_name ORDER BY column_index) "
            "FROM duckdb_columns() WHERE NOT internal GROUP BY 1"
        )
    )


def test_the_views_have_the_promised_columns(demo):
    found = columns(demo)
    assert {view: [name for name in found[view] if name in names.split()] for view, names in PROMISED.items()} == {
        view: names.split() for view, names in PROMISED.items()
    }


def test_the_manual_lists_every_table_and_column(demo):
    listed = {name: cells.split(", ") for name, cells in re.findall(r"^\| `(\w+)` \| ([\w, ]+) \|", MANUAL, re.M)}
    assert listed == columns(demo)


def test_the_manuals_queries_run_and_find_rows(workspace, server, library):
    workspace.build(library, profile="paper")
    queries = re.findall(r"```sql\n(.*?)```", MANUAL, re.S)
    assert len(queries) >= 4
    assert [query for query in queries if not workspace.sql(query)] == []


def test_a_rerun_lists_its_cache_hits_and_stores_nothing_twice(copy):
    before = copy.column("SELECT count(*) FROM artifacts")
    copy.build()
    assert copy.column("SELECT count(*) FROM artifacts") == before
    first, second = copy.column("SELECT count(*) FROM run_artifacts GROUP BY run_id")
    assert first == second


def test_an_older_store_is_migrated_when_it_is_opened(copy, tmp_path, monkeypatch):
    (step := tmp_path / "0099_more.sql").write_text("ALTER TABLE calls ADD COLUMN more INTEGER;")
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, step])
    before = copy.sql("FROM benchmark ORDER BY item_id")

    assert mtqa.status(copy.root).current.questions == len(before)
    assert copy.sql("FROM benchmark ORDER BY item_id") == before
    assert "more" in columns(copy)["calls"]
    assert copy.column("SELECT max(format) FROM migrations") == [len(database.MIGRATIONS)]


def test_the_calls_that_format_4_counted_wrongly_are_counted_again(workspace):
    """Each model of this store met another shape of `usage`. That of the blind test had a price of its own."""
    old_store(workspace, "format4_misread", 4)
    usage = {used.model: used for used in mtqa.status(workspace.root).usage}

    assert usage["gpt-5.1"].output_tokens == 4 * 5200
    assert usage["gpt-5.1"].cost_usd == pytest.approx(4 * (1000 * 1.25 + 5200 * 10) / 1e6)
    assert usage["gpt-6.1-terra"].cost_usd == pytest.approx(4 * (200 * 1 + 800 * 1.25 + 200 * 5) / 1e6)
    assert usage["gpt-6.2-sol"].cost_usd == pytest.approx(8 * (100 * 3 + 1000 * 7) / 1e6)
    assert (usage["gpt-6-luna"].cost_usd, usage["gpt-6-luna"].unknown_calls) == (None, 4)
    assert usage["gpt-audio-1.5"].cost_usd == pytest.approx(0.00553)
    assert min(workspace.column("SELECT most_usd FROM calls WHERE is_partial")) > 8192 * 0.5 / 1e6
    assert "Calls whose cost is unknown: 4. The others cost $0.2" in workspace.cli("status").stdout


@pytest.mark.slow
def test_what_format_4_took_for_captions_is_asked_again_and_its_genres_stay(workspace, server, tmp_path):
    """Of the four stored captions, one broke off with an error and one is a refusal. No name gave a genre then."""
    old_store(workspace, "format4_misread", 4)
    own = tmp_path / "lab.toml"
    own.write_text(f'{LAB}model = "gpt-6-luna"\n[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"\nprovider = "lab"')
    for number, tag in enumerate(("accordion", "guitar", "sad", "piano")):
        write_wav(tmp_path / "music" / f"{tag}_Song{number}.wav", tone(number))
    result = workspace.cli("build", tmp_path / "music", "--profile", own)

    counts = server.take_counts()
    assert (counts["caption"], counts["track_qa"]) == (2, 2)
    assert "were stored as answers" in result.stderr
    assert all(caption.startswith("A stand-in's") for caption in workspace.column("SELECT caption FROM captions"))
    assert workspace.column("SELECT DISTINCT genre FROM tracks") == [None]

    workspace.build(take_new_tags=True)
    assert server.take_counts()["track_qa"] == 4
    assert workspace.column("SELECT genre FROM tracks ORDER BY 1") == ["accordion", "guitar", "piano", "sad"]


@pytest.mark.parametrize("format", range(1, len(database.MIGRATIONS)))
@pytest.mark.slow
def test_a_store_of_an_earlier_format_opens_whole_and_its_calls_hit_the_cache(workspace, server, tmp_path, format):
    """The rows are those that the release with that format wrote for this library, profile and these prompts."""
    rows = old_store(workspace, f"format{format}", format)
    status = mtqa.status(workspace.root)
    assert (status.current.kept, [model.calls for model in status.usage]) == (2, [3, 6])
    assert status.cost_usd > 0
    assert workspace.column("SELECT reader FROM runs") == [{4: 1, 5: 4, 6: 4, 7: 5}.get(format, 0)]
    assert workspace.column("SELECT response FROM calls") == [row["response"] for t, row in rows if t == "calls"]
    for log in ("rating_log", "override_log"):
        assert workspace.column(f"SELECT entry_id FROM {log}") == [row["entry_id"] for t, row in rows if t == log]
    questions = workspace.sql("FROM benchmark ORDER BY item_id")
    assert mtqa.explain(questions[0][0], workspace=workspace.root).cost_usd > 0

    (own := tmp_path / "lab.toml").write_text(LAB)
    workspace.build(captioned_library(tmp_path / "music", 3), profile=own)
    assert server.take_counts() == {}
    assert workspace.sql("FROM benchmark ORDER BY item_id") == questions


def test_a_failed_migration_leaves_the_old_format_whole(copy, tmp_path, monkeypatch):
    (step := tmp_path / "0099_bad.sql").write_text("DELETE FROM artifacts; SELECT error('on purpose');")
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, step])
    before = copy.sql("FROM benchmark ORDER BY item_id")

    with pytest.raises(duckdb.Error, match="on purpose"):
        mtqa.status(copy.root)
    assert copy.sql("FROM benchmark ORDER BY item_id") == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [("INSERT INTO migrations VALUES (99, 'x')", "newer mtqa"), ("DROP TABLE migrations", "not an mtqa store")],
)
def test_a_store_that_is_newer_or_foreign_is_refused_and_untouched(copy, change, cause):
    with duckdb.connect(copy.root / "mtqa.duckdb") as connection:
        connection.execute(change)
    before = (copy.root / "mtqa.duckdb").read_bytes()
    with pytest.raises(InputError, match=cause):
        copy.build()
    assert (copy.root / "mtqa.duckdb").read_bytes() == before


def test_a_damaged_store_is_named_and_left_alone(copy):
    (copy.root / "mtqa.duckdb").write_bytes(b"junk" * 5000)
    with pytest.raises(InputError, match=r"mtqa\.duckdb: cannot be opened, and was left as it is"):
        copy.build()


def test_a_compacted_record_equals_a_plain_one_and_its_copies_change_no_other():
    plain = Pair(pair_id="p", track_a="a", track_b="b")
    one, another = compacted(plain.model_copy()), compacted(plain.model_copy())
    assert one.model_fields_set is another.model_fields_set
    assert one.model_copy(update={"track_b": "c", "unknown": 1}).track_ids == ("a", "c")
    assert (one, another.model_fields_set) == (plain, set(Pair.model_fields))
