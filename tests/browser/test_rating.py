"""Entering ratings in Chromium and Firefox: the store holds what the rater meant. The ratings are synthetic."""

import json
import shutil

import pytest
from playwright.sync_api import expect

import mtqa
from mtqa.schemas.reviews import SCALES
from tests.support.browser import (
    PHONE,
    at_pair,
    audio,
    expect_scores,
    expect_status,
    go_back,
    in_both_browsers,
    serving,
    until,
    visit,
)
from tests.support.ratings import RATER, entered, read_sheet, rewrite_sheet

pytestmark = in_both_browsers
# While the flag is set, every save fails, even one that is sent as the page closes.
FAILING_SAVES = "{ const real = fetch; fetch = (...given) => (localStorage.down ? Promise.reject() : real(...given)); }"
DAY_MS = 24 * 3600 * 1000


@pytest.fixture
def url(built):
    with serving(built) as link:
        yield link


def start(page, url, at=1):
    visit(page, f"{url}rate?rater={RATER}&at={at}")
    return at_pair(page, at)


def own(place, item_ids):
    found = entered(place)
    return [found.get((RATER, item_id)) for item_id in item_ids]


@pytest.mark.parametrize("clock_error_ms", [0, DAY_MS])
def test_the_later_scores_stand_though_the_older_arrive_last(built, url, device, clock_error_ms):
    first, second = device(), device()
    first.add_init_script(f"{{ const now = Date.now; Date.now = () => now() + {clock_error_ms}; }}")
    first.add_init_script(FAILING_SAVES)
    asked = start(first, url)
    first.evaluate("localStorage.down = true")
    first.keyboard.type("1111" + "2222")
    expect_status(first, "Not saved yet")
    visit(first, url)

    start(second, url)
    second.keyboard.type("5555")
    expect_status(second)

    first.evaluate("delete localStorage.down")
    start(first, url)
    expect_scores(first, "5555" + "2222")
    first.keyboard.type("3")
    expect_status(first)
    assert own(built, asked) == ["5555", "2222", "3---"]


def test_a_page_that_is_out_of_date_changes_only_what_is_touched(built, url, device):
    stale, other = device(), device()
    asked = start(stale, url)
    stale.keyboard.type("2")
    expect_status(stale)
    start(other, url)
    other.keyboard.press("ArrowUp")
    other.keyboard.type("4443" + "n" + "From the phone.\n")
    expect_status(other)

    stale.locator("form[data-item]").first.locator("[name=score-correctness][value='2']").click()  # it is chosen there
    expect_scores(stale, "2443")
    expect(stale.get_by_label("Note").first).to_have_value("From the phone.")
    assert own(built, asked) == ["2443 From the phone.", None, None]


def test_a_click_on_a_partly_visible_question_does_not_move_the_page(built, url, page):
    asked = start(page, url)
    third = page.locator("form[data-item]").nth(2)
    target = third.locator("[name=score-comparative_validity][value='4']")
    box, height = target.bounding_box(), page.viewport_size["height"]
    page.evaluate("top => scrollTo(0, top)", box["y"] + box["height"] / 2 - (height - 5))  # its lower edge is cut off
    box, form = target.bounding_box(), third.bounding_box()
    assert form["y"] < box["y"] < height < form["y"] + form["height"]

    for _ in range(2):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + 6)
        expect_status(page)
        assert target.bounding_box() == box
    assert own(built, asked) == [None, None, "-4--"]


def test_a_note_with_one_score_is_stored_and_shown_to_the_auditor(built, url, page, device):
    asked = start(page, url)
    page.keyboard.type("2" + "n" + "Track B is silent")
    page.get_by_role("link", name="Skip").click()
    at_pair(page, 2)
    assert own(built, asked) == ["2--- Track B is silent", None, None]

    elsewhere = device()
    start(elsewhere, url)
    expect_scores(elsewhere, "2")
    expect(elsewhere.get_by_label("Note").first).to_have_value("Track B is silent")
    elsewhere.get_by_role("link", name="Alignment").click()
    expect(elsewhere.locator("main")).to_contain_text(f"{RATER} has not finished rating this: Track B is silent")


def test_a_digit_after_the_last_score_does_nothing(built, url, page):
    asked = start(page, url)
    page.keyboard.type("5554" * 3 + "12")
    expect_status(page)
    expect_scores(page, "5554" * 3)
    assert own(built, asked) == ["5554"] * 3
    page.keyboard.press("Backspace")
    page.keyboard.type("32\n")
    at_pair(page, 2)
    assert own(built, asked) == ["5554", "5554", "5553"]

    page.keyboard.press("ArrowDown")
    page.keyboard.type("444" + "4444" * 2 + "\n")
    expect(page.locator("#message")).to_contain_text("still needs a score")
    page.keyboard.type("31")  # the 3 fills the only gap, and the 1 must not go to the next row
    expect_status(page)
    expect_scores(page, "3" + "4" * 11)


def test_back_shows_the_stored_scores_and_a_correction_keeps_the_note(built, url, page):
    asked = start(page, url)
    page.keyboard.type("5432" + "n" + "Keep me.\n" + "5555" * 2 + "\n")
    at_pair(page, 2)
    go_back(page)
    at_pair(page, 1)
    expect_scores(page, "5432" + "5555" * 2)
    expect(page.get_by_label("Note").first).to_have_value("Keep me.")
    page.keyboard.type("3")  # nothing is highlighted on a finished pair
    page.keyboard.press("ArrowDown")
    page.keyboard.type("1")
    expect_status(page)
    assert own(built, asked) == ["1432 Keep me.", "5555", "5555"]


def test_a_phone_has_each_meaning_beside_a_large_target_and_no_message_over_next(built, url, browser, device):
    page = device(PHONE, has_touch=True)
    asked = start(page, url)
    targets = page.locator(".scale input, .play, #rating a, textarea, label.ticked")
    sizes = targets.evaluate_all("all => all.map(own => [own.offsetWidth, own.offsetHeight])")
    assert (len(sizes) > 60, min(map(min, sizes))) == (True, 44)

    label = page.locator("[data-scale=difficulty] label").last
    label.evaluate("own => own.scrollIntoView({ block: 'center' })")
    expect(label.get_by_text("A trained ear, several attributes")).to_be_in_viewport(ratio=1)
    box = label.bounding_box()
    # Under automation, a tap in Firefox does not become a click.
    (page.mouse.click if browser.browser_type.name == "firefox" else page.touchscreen.tap)(box["x"] + 20, box["y"] + 20)
    expect_scores(page, "5")
    expect_status(page)
    assert (label.bounding_box(), own(built, asked)) == (box, [None, None, "---5"])

    next_link, message = page.get_by_role("link", name="Next"), page.locator("#message")
    next_link.click()
    expect(message).to_contain_text("still needs a score")
    expect(next_link).to_be_in_viewport(ratio=1)
    assert message.bounding_box()["y"] + message.bounding_box()["height"] <= next_link.bounding_box()["y"]

    page.context.set_offline(True)
    page.keyboard.type("5")
    expect(page.locator(".steps").get_by_text("Not saved yet")).to_be_in_viewport()
    expect(message).to_contain_text("kept in this browser")
    assert message.bounding_box()["y"] + message.bounding_box()["height"] <= next_link.bounding_box()["y"]


def test_the_highlight_stays_after_a_visit_to_another_tab_and_after_a_skip_that_fails(built, url, page):
    asked = start(page, url)
    page.locator("[name=score-correctness][value='3']").first.click()
    page.keyboard.type("555" + "4444")
    # This is what a browser does when its tab comes back to the front.
    page.evaluate("document.activeElement.dispatchEvent(new FocusEvent('focusin', { bubbles: true }))")
    page.context.set_offline(True)
    page.keyboard.type("11" + "j")
    expect_status(page, "Not saved yet")
    expect(page.locator(".scale.active")).to_contain_text("Reasoning quality")
    page.keyboard.type("22")
    page.context.set_offline(False)
    expect_status(page)
    assert own(built, asked) == ["3555", "4444", "1122"]


def test_a_rater_who_cannot_rate_gives_a_reason_that_the_auditor_sees(built, url, page):
    asked = start(page, url)
    page.keyboard.type("5555")
    page.get_by_label("I cannot rate this").first.check()
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#message")).to_have_text("Please say why you cannot rate this question.")
    page.keyboard.type("Track B is silent\n" + "x" + "B cuts out at 1:25\n" + "4443\n")
    at_pair(page, 2)
    assert own(built, asked) == ["cannot Track B is silent", "cannot B cuts out at 1:25", "4443"]
    assert mtqa.align(built.root).questions == 1

    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Read why").click()
    page.locator(".entry").click()
    expect(page.get_by_text(f"{RATER} cannot rate this: Track B is silent")).to_be_visible()

    start(page, url)
    page.get_by_label("I cannot rate this").first.uncheck()
    expect_status(page)
    assert own(built, asked)[0] == "5555 Track B is silent"
    page.get_by_label("I cannot rate this").first.check()  # its note is not empty, and still takes what is typed
    page.keyboard.press("End")
    page.keyboard.type(" after 1:25")
    expect_status(page)
    assert own(built, asked) == ["cannot Track B is silent after 1:25", "cannot B cuts out at 1:25", "4443"]


def test_a_sheet_is_imported_with_the_choices_of_the_command_line_and_keeps_notes(built, url, page, tmp_path):
    def upload(row, rater="", overwrite=False):
        visit(page, f"{url}align")
        page.get_by_label("A sheet that was filled in").set_input_files(rewrite_sheet(tmp_path / "sheet.csv", [row]))
        page.get_by_label("Rater, for the rows").fill(rater)
        page.get_by_label("Overwrite later changes").set_checked(overwrite)
        page.get_by_role("button", name="Import").click()
        expect(page.locator("#message")).to_be_visible()
        expect(page.locator("#message")).not_to_contain_text("--")
        return page.locator("#message")

    asked = start(page, url)
    page.keyboard.type("5555" + "n" + "Keep me.\n")
    expect_status(page)
    visit(page, f"{url}align")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    row = {name: read_sheet(download.value.path())[0][name] for name in ("item_id", *SCALES, "rating_id")}

    expect(upload(row)).to_contain_text('no rater is named; fill in that column, or the field "Rater"')
    expect(upload(row, RATER)).to_contain_text("Changed: 0. Stored already: 1.")
    start(page, url)
    page.locator("[name=score-correctness][value='1']").first.click()
    expect_status(page)
    expect(upload(row, RATER)).to_contain_text('tick "Overwrite later changes"')
    assert own(built, asked)[0] == "1555 Keep me."
    expect(upload(row, RATER, overwrite=True)).to_contain_text("Changed: 1.")
    assert own(built, asked)[0] == "5555 Keep me."


def test_scores_that_an_earlier_release_left_in_the_browser_fill_only_gaps(built, url, page):
    asked = start(page, url)
    page.keyboard.type("1")
    expect_status(page)
    old = dict(zip(SCALES, (5, 4, 0, 0), strict=True)) | {"item_id": asked[0], "rater": RATER, "note": "Unsent."}
    key = f"mtqa-rating {page.locator('body').get_attribute('data-workspace')} {asked[0]} {RATER}"
    page.evaluate("([key, text]) => localStorage.setItem(key, text)", [key, json.dumps(old)])
    start(page, url)
    expect_scores(page, "14")
    expect_status(page)
    assert own(built, asked)[0] == "14-- Unsent."


def test_a_rater_hears_ogg_opus_and_mp3_without_decoding(mixed, workspace, page):
    shutil.copytree(mixed.root, workspace.root)
    suffixes = {i: path.rpartition(".")[2] for i, path in workspace.sql("SELECT track_id, path FROM tracks")}
    [pairs], heard = workspace.column("SELECT count(*) FROM pairs"), set()
    with serving(workspace, rate_only=True, sample=pairs) as url:
        for place in range(1, pairs + 1):
            visit(page, f"{url}rate?rater={RATER}&at={place}")
            at_pair(page, place, pairs)
            for side in "AB":
                track_id = page.locator(f"[data-side={side}]").get_attribute("data-track")
                if suffixes[track_id] in {"ogg", "opus", "mp3"} - heard:
                    page.keyboard.press(side.lower())
                    until(page, side, "currentTime > 0.3")
                    assert audio(page, side, "currentSrc") == f"{url}audio/{track_id}"
                    heard.add(suffixes[track_id])
    assert heard == {"ogg", "opus", "mp3"}
