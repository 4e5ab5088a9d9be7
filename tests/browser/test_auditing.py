"""Overriding, searching and listening as an auditor, in Chromium."""

import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import mtqa
from mtqa.demo_library.songs import write_long_pieces
from tests.support.browser import LAPTOP, PHONE, at_pair, audio, go_back, loaded, serving, until, visit
from tests.support.music import captioned_rows, tone, write_manifest, write_wav
from tests.support.ratings import RATER
from tests.support.songs import write_song
from tests.support.workspaces import Place

OTHER = "synthetic colleague"


def one(place, outcome):
    return place.column("SELECT pair_id FROM decisions WHERE outcome = ? ORDER BY 1", outcome)[0]


def decide(page, button, name=RATER):
    loaded(page).get_by_label("Why override?").or_(page.get_by_label("Why?", exact=True)).fill(f"Heard by {name}.")
    page.get_by_label("Your name").fill(name)
    page.get_by_role("button", name=button).click()


def expect_listed(page, ids):
    """Wait until the list has exactly these pairs or items."""
    for own in ids:
        expect(page.locator(f".entry[href*='/{own}']")).to_be_visible()
    expect(page.locator(".entry")).to_have_count(len(ids))


def write_anew(place, server):
    """Build again, so that every pair has other questions."""
    with (place.root / "prompts" / "compare.md").open("a") as prompt:
        prompt.write("\nBe brief.")
    place.build()
    assert server.take_counts()["compare"]


@pytest.fixture(scope="module")
def everything(demo, tmp_path_factory):
    """A workspace with all three recipes, and evaluated baselines."""
    folder = tmp_path_factory.mktemp("everything")
    place = Place(shutil.copytree(demo.root, folder / "workspace"))
    for number in range(4):
        write_song(folder / "songs" / f"song{number}", number)
    (folder / "short.toml").write_text("[relations]\nseconds = 3\nitems = 2\n")
    place.build(folder / "songs", recipe="relations", profile=folder / "short.toml")
    place.build(write_long_pieces(folder / "long"), recipe="retrieval", profile="offline")
    mtqa.evaluate(workspace=place.root, quiet=True)
    return place


@pytest.mark.parametrize(
    "browser",
    [["chromium"], ["chromium", True], ["firefox"]],
    ids=["chromium", "chromium with its page cache", "firefox"],
    indirect=True,
)
def test_back_after_an_override_shows_the_new_state(built, page):
    kept = mtqa.status(built.root).current.kept
    with serving(built) as url:
        visit(page, f"{url}pairs?outcome=kept")
        page.locator(".entry").first.click()
        decide(page, "Drop this pair")
        expect(page.get_by_role("heading", level=1)).to_contain_text("rejected by override")
        go_back(page)
        expect(page.locator("#results").get_by_role("status")).to_contain_text(f"{kept - 1} pairs")


def test_an_override_from_an_older_page_is_refused_and_keeps_what_was_typed(built, device):
    pair_id, first, second = one(built, "rejected"), device(), device()
    with serving(built) as url:
        for page in (first, second):
            visit(page, f"{url}pairs/{pair_id}")
        decide(first, "Keep this pair", OTHER)
        expect(first.get_by_role("heading", level=1)).to_contain_text("kept by override")
        decide(second, "Confirm the drop")
        expect(second.locator("#message")).to_contain_text(f'{OTHER} kept this meanwhile ("Heard by {OTHER}.")')
        expect(second.get_by_label("Why override?")).to_have_value(f"Heard by {RATER}.")

        mtqa.override(pair_id, "undo", by=OTHER, workspace=built.root)
        decide(first, "Drop this pair")
        expect(first.locator("#message")).to_contain_text(f"{OTHER} undid the override meanwhile")
    assert built.column("SELECT outcome FROM override_log ORDER BY made_at") == ["kept", None]


def test_lapsed_overrides_are_listed(built, server, page):
    lapsing, holding = one(built, "rejected"), one(built, "kept")
    for pair_id, action in ((lapsing, "keep"), (holding, "drop")):
        mtqa.override(pair_id, action, by=RATER, note="Heard.", workspace=built.root)
    write_anew(built, server)
    with serving(built) as url:
        visit(page, url)
        page.get_by_role("link", name="See those pairs").click()
        expect_listed(page, [lapsing])
        expect(page.locator(".entry")).to_contain_text("override lapsed")
        expect(page.locator("[name=only] :checked")).to_have_text("With a lapsed override")


def test_a_keep_on_an_older_run_takes_effect_or_is_refused(built, server, page):
    [run], [first, second, *_] = (
        built.column("SELECT run_id FROM current_run"),
        built.column("SELECT pair_id FROM decisions WHERE outcome = 'rejected' ORDER BY 1"),
    )
    built.build()
    with serving(built, run=run) as url:
        visit(page, f"{url}pairs/{first}")
        decide(page, "Keep this pair")
        expect(page.locator("#message")).to_have_text(
            f"Saved. In the dataset, which is run {run + 1}, this is now kept."
        )
        page.get_by_role("button", name="Update it").click()
        expect(page.locator("#message")).to_have_text("The dataset's folder is up to date.")
        assert [row["pair_id"] for row in built.exported("pairs.jsonl") if row["rule"] == "override"] == [first]

        visit(page, f"{url}pairs/{second}")
        write_anew(built, server)
        decide(page, "Keep this pair")
        expect(page.locator("#message")).to_contain_text("Nothing was saved. This pair cannot be kept here")
        page.reload()
        expect(page.locator("aside")).to_contain_text("does not have these questions")
        expect(page.get_by_role("button", name="Keep this pair")).to_have_count(0)
    assert built.column("SELECT pair_id FROM override_log") == [first]


def test_a_flag_and_a_type_must_be_on_one_question(lab, workspace, server, page):
    def name_an_artist(call):
        if call.stage == "compare":
            number = int(re.findall(r"numbered (\d+)", json.dumps(call.body))[0])
            call.reply["questions"]["yes_no" if number % 2 else "short_answer"]["question"] += f" Ask Artist{number}."

    server.script, rule = name_an_artist, "name_in_question"
    lab.build(workspace)
    wanted = workspace.column("SELECT DISTINCT pair_id FROM flags WHERE rule = ? AND type = 'yes_no'", rule)
    assert 0 < len(wanted) < len(workspace.column("SELECT DISTINCT pair_id FROM flags WHERE rule = ?", rule))
    with serving(workspace) as url:
        visit(page, f"{url}pairs")
        page.get_by_label("Flag").select_option(rule)
        page.get_by_label("Question type").select_option("yes_no")
        page.wait_for_url(f"**/pairs?flag={rule}&type=yes_no")
        expect_listed(page, wanted)


def test_enter_in_a_text_field_decides_nothing(built, page):
    with serving(built) as url:
        visit(page, f"{url}pairs/{one(built, 'kept')}")
        page.evaluate("window.submitted = 0; addEventListener('submit', () => submitted++)")
        page.get_by_label("Why override?").fill("Not sure yet.")
        page.get_by_label("Your name").fill(RATER)
        page.keyboard.press("Enter")
        card = page.locator(".question").first
        card.get_by_text("Mend this question").click()
        card.get_by_label("Why?").fill("Not sure yet.")
        page.keyboard.press("Enter")
        assert page.evaluate("submitted") == 0
        page.get_by_role("button", name="Drop this pair").press("Enter")
        expect(page.get_by_role("heading", level=1)).to_contain_text("rejected by override")


def test_a_search_finds_plain_spellings_phrases_files_and_rules(workspace, server, page, tmp_path):
    rows = captioned_rows(tmp_path, range(6))
    for row, artist in zip(rows, ("Søren Ødegård", "Łukasz", "Strauß"), strict=False):
        row["artist"] = artist
    rows[3]["caption"], rows[4]["caption"] = "A warm\nbass line.", "A bass that is warm."
    rows[5]["path"] = write_wav(tmp_path / "audio" / "take_07 (final).wav", tone(5)).relative_to(tmp_path)
    workspace.build(write_manifest(tmp_path / "names.csv", rows), profile="paper")

    def with_tracks(*numbers):
        sql = "SELECT DISTINCT pair_id FROM pairs JOIN tracks ON track_id IN track_ids WHERE title IN ?"
        return workspace.column(sql, [f"Title{number}" for number in numbers])

    low = workspace.column("SELECT pair_id FROM decisions WHERE rule = 'low_correctness' ORDER BY 1")
    searches = {
        "soren odegard": with_tracks(0),
        "lukasz": with_tracks(1),
        "Soeren": with_tracks(0),
        "STRAUSS": with_tracks(2),
        '"warm bass"': with_tracks(3),
        "“that is warm”": with_tracks(4),
        "take_07 (final).wav": with_tracks(5),
        "audio/song1.wav": with_tracks(1),
        "low_correctness": low,
    }
    with serving(workspace) as url:
        for search, wanted in searches.items():
            assert 0 < len(wanted) < 12
            visit(page, f"{url}pairs")
            page.get_by_label("Search").fill(search)
            expect_listed(page, wanted)
        visit(page, f"{url}pairs/{low[0]}")
        page.get_by_role("link", name="low_correctness").click()
        expect_listed(page, low)


@pytest.mark.parametrize(
    ("recipe", "view", "column"), [("relations", "relation_items", "item_id"), ("retrieval", "queries", "query_id")]
)
def test_clips_play_one_at_a_time_and_their_lists_can_be_searched(everything, workspace, page, recipe, view, column):
    shutil.copytree(everything.root, workspace.root)
    [dropped, searched, *_] = workspace.column(f"SELECT {column} FROM {view} WHERE outcome = 'kept' ORDER BY 1")
    with serving(workspace) as url:
        visit(page, f"{url}items/{recipe}/{dropped}")
        playing = page.evaluate(
            """async () => {
                const clips = [...document.querySelectorAll("audio")].slice(0, 2);
                for (const clip of clips) await Object.assign(clip, { loop: true }).play();
                return clips.map((clip) => !clip.paused);
            }"""
        )
        assert playing == [False, True]
        decide(page, "Drop this item")
        expect(page.get_by_role("button", name="Undo the override")).to_be_visible()

        page.get_by_role("link", name="The list").click()
        loaded(page).get_by_label("Search").fill(f'"heard by {RATER}"')
        expect_listed(page, [dropped])
        page.get_by_label("Search").fill(searched[:10].upper())
        expect_listed(page, [searched])
        page.get_by_label("Search").fill("")
        page.get_by_label("Outcome").select_option("rejected")
        page.wait_for_url("**?outcome=rejected")
        expect(page.locator(f".entry[href*='/{dropped}']")).to_be_visible()
        expect(page.locator(".entry .pill.kept")).to_have_count(0)

        for clip in (workspace.root / "clips").iterdir():
            clip.unlink()
        visit(page, f"{url}items/{recipe}/{searched}")
        page.locator("audio").first.evaluate("clip => { clip.src += '?again'; clip.play().catch(() => {}); }")
        expect(page.locator("#message")).to_contain_text("is missing. Run that recipe's build again")


def test_a_model_that_ran_on_a_sample_has_its_own_counts(built, page):
    mtqa.evaluate(workspace=built.root, model="random", quiet=True)
    mtqa.evaluate(workspace=built.root, model="majority", sample=3, quiet=True)
    counts = dict(
        built.sql(
            "SELECT attribute, histogram(model) FROM predictions JOIN questions USING (item_id, type) "
            "WHERE type = 'yes_no' GROUP BY 1"
        )
    )
    attribute, own = next((name, own) for name, own in sorted(counts.items()) if len(set(own.values())) == 2)
    with serving(built) as url:
        visit(page, f"{url}leaderboard")
        table = page.locator(".card", has_text="Yes/no, by attribute")
        cells = table.locator("tr", has_text=attribute.replace("_", " ")).locator("td").all_inner_texts()
        shown = dict(zip(table.locator("th").all_inner_texts(), cells, strict=True))
    assert {model: shown[model].partition(" ")[2].strip() for model in own} == {m: f"(n={n})" for m, n in own.items()}


@pytest.mark.parametrize("size", [PHONE, {"width": 320, "height": 568}, {"width": 905, "height": 600}, LAPTOP], ids=str)
def test_every_page_and_all_of_its_navigation_fit_the_screen(everything, device, size):
    page = device(size)
    with serving(everything) as url:
        lists = ("pairs", "items/relations", "items/retrieval")
        paths = ["", "checks", "rate", f"rate?rater={RATER}", "align", "leaderboard", "pairs/none", *lists]
        for path in lists:
            visit(page, url + path)
            paths.append(page.locator(".entry").first.get_attribute("href")[1:])
        for path in paths:
            visit(page, url + path)
            edges = page.locator("nav a").evaluate_all("all => all.map(link => link.getBoundingClientRect().right)")
            width = page.evaluate("document.documentElement.scrollWidth")
            assert (len(edges), max(edges) <= size["width"], width <= size["width"]) == (8, True, True), path


def test_a_track_whose_file_has_moved_says_so_and_plays_once_it_is_back(workspace, library, server, page, device):
    workspace.build(library, profile="paper")
    with serving(workspace) as url, serving(workspace, rate_only=True) as for_raters:
        rater = device()
        visit(rater, f"{for_raters}rate?rater={RATER}")
        item_id, track_id = at_pair(rater, 1)[0], rater.locator("[data-side=A]").get_attribute("data-track")
        found = mtqa.explain(item_id, workspace=workspace.root)
        file = Path(next(own.track.path for own in found.tracks if own.track.track_id == track_id))
        moved = file.rename(file.with_name("moved.wav"))

        cause = "This track's file cannot be played: it was moved or deleted after the build, or cannot be read."
        rater.reload()
        expect(rater.locator("[data-side=A] .fault")).to_have_text(f"{cause} Please tell whoever invited you.")
        visit(page, f"{url}pairs/{found.pair.pair_id}")
        expect(page.locator("[data-side=A] .fault")).to_contain_text(f"{cause} Put it back")
        expect(page.locator("[data-side=A] .fault")).to_contain_text(str(file))

        moved.rename(file)
        page.get_by_role("button", name="Play or pause Track A").click()
        until(page, "A", "currentTime > 0.3")
        expect(page.locator("[data-side=A] .fault")).to_be_hidden()
        assert not audio(page, "A", "currentSrc").endswith("/decoded")
