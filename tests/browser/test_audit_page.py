"""Whole visits to the page, which the real command serves. Their ratings are synthetic."""

import shutil

import av
import pytest
from playwright.sync_api import expect

from tests.support.browser import at_pair, audio, in_both_browsers, loaded, served, until, visit
from tests.support.designs import write_profile
from tests.support.music import SHARED_MUSIC, captioned_library, captioned_rows, needs_real_music, tone, write_manifest
from tests.support.ratings import RATER, read_sheet, rewrite_sheet
from tests.support.songs import write_song

HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script></textarea> {{ 7*7 }}'


def rate_pair(page, place, digits):
    """Types the scores, and gives the ids of the questions on the page, from top to bottom."""
    asked = at_pair(page, place)
    page.keyboard.type(digits)
    return asked


@in_both_browsers
@needs_real_music
def test_a_person_browses_listens_rates_and_overrides_and_finds_it_all_after_a_kill(workspace, page, port):
    workspace.build(SHARED_MUSIC / "jamendo" / "mp3")
    with served(workspace, port, ending="kill") as url:
        visit(page, url)
        page.get_by_role("link", name="Browse").click()
        loaded(page).get_by_label("Outcome").select_option("kept")
        page.get_by_label("Search").fill("veranderung")
        wanted = workspace.column(
            "SELECT DISTINCT pair_id FROM benchmark JOIN tracks ON track_id IN (track_a, track_b) "
            "WHERE name LIKE 'Ver%' ORDER BY 1"
        )
        expect(page).to_have_url(f"{url}pairs?q=veranderung&outcome=kept")
        expect(page.locator(".entry")).to_have_count(len(wanted))
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_contain_text(f"{wanted[0]} kept")

        until(loaded(page), "B", "duration > 60")
        page.keyboard.press("a")
        until(page, "A", "currentTime > 0.3")
        slider = page.get_by_label("Position in Track B")
        slider.click(position={"x": 0.75 * slider.bounding_box()["width"], "y": 20})
        page.keyboard.press("Space")
        until(page, "B", "played.length && audio.currentTime > audio.played.start(0) + 0.3")
        page.keyboard.press("Space")
        assert audio(page, "B", "played.start(0) / audio.duration") == pytest.approx(0.75, abs=0.02)
        assert (audio(page, "A", "paused"), audio(page, "B", "paused")) == (True, True)
        stopped_at = audio(page, "B", "currentTime")
        page.keyboard.press("Shift+ArrowLeft")
        assert audio(page, "B", "currentTime") == pytest.approx(stopped_at - 30, abs=1)

        page.keyboard.press("o")
        page.keyboard.type("A baseless answer.")  # a and b are letters here, and no shortcuts
        page.get_by_label("Your name").fill(RATER)
        page.get_by_role("button", name="Drop this pair").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("rejected by override")

        loaded(page).get_by_role("link", name="Rate", exact=True).click()
        expect(page.get_by_label("Your name")).to_have_value(RATER)
        page.get_by_label("Your name").press("Enter")
        first = rate_pair(page, 1, "5551" + "n" + "Sure.\n" + "4")
        page.keyboard.press("Backspace")
        page.keyboard.type("3552" + "5553\n")
        second = rate_pair(page, 2, "1234" + "55")
        expect(page.locator("#saving")).to_have_text("All saved")

    page.keyboard.type("54")  # the server is dead
    expect(page.locator("#saving")).to_have_text("Not saved yet")
    visit(page, "about:blank")
    with served(workspace, port) as url:
        visit(page, f"{url}rate")
        expect(page.locator("#saving")).to_have_text("All saved")
        page.get_by_role("button", name="Start").click()
        assert rate_pair(page, 2, "2222\n") == second
        third = rate_pair(page, 3, "5555" * 3 + "\n")
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Thank you, {RATER}")
        page.get_by_role("link", name="Compare with the judge").click()
        expect(page.locator(".tiles")).to_contain_text("9questions")

        visit(page, f"{url}pairs/{wanted[0]}")
        expect(page.locator(".history")).to_contain_text("A baseless answer.")
        page.get_by_role("button", name="Update it").click()
        expect(page.locator("#message")).to_have_text("The dataset's folder is up to date.")
        assert [row["reason"] for row in workspace.exported("pairs.jsonl") if row["rule"] == "override"] == [
            "A baseless answer."
        ]
        loaded(page).get_by_role("button", name="Undo the override").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Pair {wanted[0]} kept")

    scores = "concat(correctness, comparative_validity, reasoning_quality, difficulty, note)"
    typed = ["5551Sure.", "3552", "5553", "1234", "5554", "2222", "5555", "5555", "5555"]
    # By question, since ratings that wait together reach the server in no set order.
    stored = workspace.column(f"SELECT [item_id, {scores}] FROM ratings")
    assert sorted(map(tuple, stored)) == sorted(zip(first + second + third, typed, strict=True))
    assert workspace.column("SELECT outcome FROM override_log ORDER BY made_at") == ["rejected", None]


def test_html_stays_text_on_every_page_and_sheets_go_out_and_in(workspace, server, page, port, tmp_path):
    def echo(call):
        if call.stage == "compare":
            call.reply["questions"]["yes_no"]["reasoning"] = HOSTILE.replace("title", "name")
        for scores in call.reply.values() if call.stage == "judge" else ():
            scores["rationale"] = HOSTILE

    server.script = echo
    rows = [
        row | dict.fromkeys(("caption", "genre", "artist"), f"{HOSTILE} {row['title']}")
        for row in captioned_rows(tmp_path, range(3))
    ]
    workspace.build(write_manifest(tmp_path / "hostile.csv", rows), profile="paper")
    [pair_id, *_] = workspace.column("SELECT pair_id FROM pairs")
    with served(workspace, port) as url:
        visit(page, f"{url}align")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        scores = {"correctness": 5, "comparative_validity": 5, "reasoning_quality": 5, "difficulty": 1, "note": HOSTILE}
        sheet = [row | scores | {"rater": "synthetic <b>"} for row in read_sheet(download.value.path())]
        page.get_by_label("A sheet that was filled in").set_input_files(rewrite_sheet(tmp_path / "sheet.csv", sheet))
        page.get_by_role("button", name="Import").click()
        expect(page.locator("#message")).to_contain_text("New ratings: 9.")

        for path in ("", "pairs", f"pairs/{pair_id}", "rate?rater=synthetic+<b>&at=1"):
            visit(page, url + path)
            expect(page.locator("main")).to_contain_text('<img src=x onerror="document.', ignore_case=True)
            assert (page.locator("main img, main script").count(), page.title()[-4:]) == (0, "mtqa")
        expect(page.get_by_label("Note").first).to_have_value(HOSTILE)


# A form in a browser has its own meaning for the name of this criterion.
DESIGN = """
extends = "paper"
questions = { types = ["multiple_choice", "ordering"], tracks = 3, language = "German" }
criteria.length = { rubric = "It can be kept in mind while listening.", min_score = 1 }
thresholds = { correctness = 1, comparative_validity = 1, reasoning_quality = 1 }
"""


@in_both_browsers
def test_a_designed_benchmark_is_rated_on_its_own_criterion_and_a_question_is_mended(
    workspace, server, page, port, tmp_path
):
    workspace.build(captioned_library(tmp_path, 8), profile=write_profile(tmp_path, DESIGN))
    [(pair_id, item_id, options, answer)] = workspace.sql(
        "SELECT pair_id, item_id, options, answer FROM benchmark WHERE options IS NOT NULL LIMIT 1"
    )
    letter = "B" if options[0] == answer else "A"
    with served(workspace, port) as url:
        visit(page, f"{url}rate?rater={RATER}")
        until(page, "C", "duration > 3")
        page.keyboard.press("c")
        until(page, "C", "currentTime > 0.3")
        page.keyboard.type("554")
        expect(page.locator("[data-rubric]:visible")).to_contain_text("It can be kept in mind")
        page.keyboard.press("ArrowDown")
        page.keyboard.type("1" + "55532\n")
        expect(page.locator("#message")).to_contain_text("This group still needs a score.")
        page.reload()
        expect(page.locator(".scale.active")).to_contain_text("Length")
        page.keyboard.type("2\n")
        expect(page.get_by_role("heading", name="Group 2 of 3")).to_be_visible()

        visit(page, f"{url}pairs/{pair_id}")
        card = page.locator(".question").first
        card.get_by_text("Mend this question").click()
        card.get_by_label(f"Option {letter}").fill("Track C ist <b>ruhiger</b>.")
        card.get_by_label(f"The answer is ({letter})").check()
        card.get_by_label("Mended by").fill(RATER)
        card.get_by_role("button", name="Save the change").click()
        expect(page.locator("#message")).to_have_text("A mend needs a note that says why.")
        expect(card.get_by_label(f"Option {letter}")).to_have_value("Track C ist <b>ruhiger</b>.")
        card.get_by_label("Why?").fill("Heard otherwise.")
        card.get_by_role("button", name="Save the change").click()
        expect(page.locator("#message")).to_contain_text("The group is kept.")
        expect(card.locator(".right").first).to_contain_text(f"({letter}) Track C ist <b>ruhiger</b>.")
        expect(card.locator(".before .right")).to_contain_text(answer)
        expect(card).to_contain_text(f"{RATER} changed the multiple choice question: Heard otherwise.")

    assert workspace.column("SELECT answer FROM benchmark WHERE mended_from = ?", item_id) == [
        "Track C ist <b>ruhiger</b>."
    ]
    scores = "concat(correctness, comparative_validity, reasoning_quality, other_scores ->> 'length', difficulty)"
    assert workspace.column(f"SELECT {scores} FROM ratings ORDER BY 1") == ["55421", "55532"]


@in_both_browsers
def test_a_format_that_the_browser_lacks_is_played_all_the_same(workspace, server, page, port, tmp_path):
    rows = captioned_rows(tmp_path, range(2))
    for number, row in enumerate(rows):
        with av.open(str(tmp_path / f"{number}.m4a"), "w") as container:
            stream = container.add_stream("alac", rate=16_000, layout="mono")
            frame = av.AudioFrame.from_ndarray(tone(number).reshape(1, -1), format="flt", layout="mono")
            frame.sample_rate, frame.pts = 16_000, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
        row["path"] = f"{number}.m4a"
    workspace.build(write_manifest(tmp_path / "alac.csv", rows), profile="paper")
    with served(workspace, port) as url:
        visit(page, f"{url}rate?rater=synthetic")
        until(page, "A", "duration > 3")
        page.keyboard.press("a")
        until(page, "A", "currentTime > 0.3")
        assert audio(page, "A", "currentSrc").endswith("/decoded")


def test_a_reply_that_breaks_off_raises_no_error_in_the_page(workspace, server, page, port, tmp_path):
    workspace.build(captioned_library(tmp_path, 4), profile="paper")
    page.add_init_script(
        """Response.prototype.json = async () => {
          document.body.dataset.brokeOff = "yes";
          throw new DOMException("The operation was aborted.", "AbortError");
        }"""
    )
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    with served(workspace, port) as url:
        visit(page, f"{url}rate?rater=synthetic")
        expect(page.locator("body")).to_have_attribute("data-broke-off", "yes")
        page.keyboard.press("a")
        until(page, "A", "currentTime > 0.3")
    assert errors == []


def test_a_relation_item_is_heard_and_dropped_and_the_reports_show(demo, workspace, page, port, tmp_path):
    shutil.copytree(demo.root, workspace.root)
    for number in range(4):
        write_song(tmp_path / "songs" / f"song{number}", number)
    (tmp_path / "short.toml").write_text("[relations]\nseconds = 3\nitems = 2\n")
    workspace.build(tmp_path / "songs", recipe="relations", profile=tmp_path / "short.toml")
    workspace.cli("evaluate")
    with served(workspace, port) as url:
        visit(page, url)
        page.get_by_role("link", name="Leaderboard").click()
        expect(page.locator(".bar", has_text="measured").first).to_contain_text("100.0")
        page.get_by_role("link", name="Checks").click()
        expect(page.locator("main")).to_contain_text("classifier", ignore_case=True)

        page.get_by_role("link", name="Relations").click()
        page.locator(".entry").first.click()
        assert page.locator("audio").last.evaluate("async audio => (await audio.play(), audio.duration)") == 3
        loaded(page).get_by_label("Why?").fill("Unclear.")
        page.get_by_label("Your name").fill(RATER)
        page.get_by_role("button", name="Drop this item").click()
        expect(page.get_by_role("button", name="Undo the override")).to_be_visible()
    assert len(workspace.sql("FROM relation_items WHERE outcome = 'rejected'")) == 1
