"""Several raters in Chromium and Firefox, on personal and shared links. Their ratings are synthetic."""

import random

from playwright.sync_api import expect

import mtqa
from tests.support.browser import PHONE, at_pair, expect_scores, expect_status, in_both_browsers, served, serving, visit
from tests.support.ratings import entered

pytestmark = in_both_browsers
ONE, TWO = "synthetic one", "synthetic two"
TOKEN = "a-token-for-the-shared-link"


def type_name(page, url, name):
    visit(page, url)
    page.get_by_label("Your name").fill(name)
    page.get_by_role("button", name="Start").click()


def test_a_shared_link_gives_a_new_rater_their_own_work_and_nobody_elses(built, device):
    first, second = device(), device()
    with serving(built, rate_only=True, token=TOKEN) as url:
        type_name(first, url, ONE)
        asked = at_pair(first, 1)
        first.keyboard.type("5432" + "n" + "Private.\n")
        expect_status(first)

        type_name(second, url, ONE.upper())
        expect(second.get_by_role("alert")).to_contain_text("That name is taken.")
        assert [text for text in (ONE, "Private", "data-item=") if text in second.content()] == []
        type_name(second, url, TWO)
        at_pair(second, 1)
        expect_scores(second, "")
        second.keyboard.type("1111")
        expect_status(second)

        visit(first, url)
        expect(first.get_by_label("Your name")).to_be_empty()
        type_name(first, url, ONE)
        expect_scores(first, "5432")
    assert entered(built) == {(ONE, asked[0]): "5432 Private.", (TWO, asked[0]): "1111"}


def test_a_withdrawn_link_saves_nothing_and_a_new_one_brings_the_waiting_scores(built, page):
    with serving(built, rate_only=True, token=TOKEN):
        link = mtqa.invite_rater(ONE, workspace=built.root).url
        visit(page, link)
        expect(page.get_by_role("heading", level=1)).to_have_text(f"Hello, {ONE}")
        assert "invite" not in page.url
        page.get_by_role("link", name="Start").click()
        asked = at_pair(page, 1)
        page.keyboard.type("5555")
        expect_status(page)

        mtqa.withdraw_rater(ONE, workspace=built.root)
        page.keyboard.type("3333")
        expect(page.locator("#message")).to_contain_text("This personal link has been withdrawn.")
        visit(page, mtqa.invite_rater(TWO, workspace=built.root).url)  # the next person at this computer
        expect_status(page)
        assert (ONE in page.content(), entered(built)) == (False, {(ONE, asked[0]): "5555"})

        visit(page, mtqa.invite_rater(ONE, workspace=built.root).url)
        expect_status(page)
        assert entered(built) == {(ONE, asked[0]): "5555", (ONE, asked[1]): "3333"}
        page.get_by_role("button", name="Forget the link here").click()
        expect(page.locator("body")).to_contain_text("This page needs its token.")


def test_five_raters_at_once_through_a_restart_and_a_spell_offline(built, device, port):
    chance, names, wanted = random.Random(18), [f"synthetic {number}" for number in range(5)], {}
    pages = {name: device(*[PHONE] * (name == names[0])) for name in names}
    offline = pages[names[1]].context

    def take_turns(place, turns):
        """The raters enter scores and notes in turn, and nobody waits for a save."""
        asked = {name: at_pair(page, place) for name, page in pages.items()}
        for _ in range(turns):
            for name, page in pages.items():
                question, row, score = chance.randrange(3), chance.randrange(4), chance.choice("12345")
                form = page.locator("form[data-item]").nth(question)
                fields = wanted.setdefault((name, asked[name][question]), [*"----", " ", ""])
                if chance.random() < 0.25:
                    fields[5] = f"Note {chance.randrange(1000)}."
                    form.get_by_label("Note").fill(fields[5])
                    form.get_by_label("Note").blur()
                else:
                    fields[row] = score
                    form.locator(".scale").nth(row).locator(f"[value='{score}']").click()

    def type_all_and_go_on(place):
        for name, page in pages.items():
            for item_id in at_pair(page, place):
                wanted[name, item_id] = [*chance.choices("12345", k=4), " ", ""]
                page.keyboard.type("".join(wanted[name, item_id][:4]))
            page.keyboard.press("Enter")

    flags = ("--rate-only", "--allow-host", "localhost")  # so each start has a random token, which no rater knows
    with served(built, port, *flags, ending="kill"):
        for name, page in pages.items():
            visit(page, built.cli("ratings", "invite", name).stdout.splitlines()[1])
            page.get_by_role("link", name="Start").click()
        type_all_and_go_on(1)
        take_turns(2, 3)
        offline.set_offline(True)
        take_turns(2, 3)
    take_turns(2, 3)
    for page in pages.values():
        expect_status(page, "Not saved yet")
    with served(built, port, *flags):
        take_turns(2, 3)
        offline.set_offline(False)
        take_turns(2, 2)
        for page in pages.values():
            expect_status(page)
    assert entered(built) == {place: "".join(fields).strip() for place, fields in wanted.items()}
    assert len(wanted) > 25
