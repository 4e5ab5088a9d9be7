"""Using the audit page in a browser. Each step waits for a state of the page, and never for a length of time."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

import mtqa
from tests.support.workspaces import COMMAND

LAPTOP, PHONE = {"width": 1366, "height": 657}, {"width": 390, "height": 720}
PATIENCE_MS = 60_000  # only a test that fails waits this long
in_both_browsers = pytest.mark.parametrize("browser", [["chromium"], ["firefox"]], ids=lambda p: p[0], indirect=True)


@contextmanager
def served(place, port, *flags, ending="terminate"):
    """Run the real command, and give the link that it prints."""
    command = [*COMMAND, "audit", "--workspace", place.root, "--port", str(port), "--sample", "3", "--json", *flags]
    environment = os.environ | {"TMPDIR": str(place.root.parent)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            getattr(process, ending)()
            errors = process.communicate(timeout=30)[1]
    assert (errors, process.returncode) == (b"", 0 if ending == "terminate" else -9)


@contextmanager
def serving(place, **how):
    """Serve the page from this process, which starts faster, and give its link."""
    with mtqa.audit_page(place.root, **{"port": 0, "sample": 3} | how) as page:
        yield page.url


def audio(page, side, what):
    return page.locator(f"[data-side={side}] audio").evaluate(f"audio => audio.{what}")


def until(page, side, condition):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not audio(page, side, condition):
        assert time.monotonic() < deadline, f"Track {side} never had {condition}"
        page.wait_for_timeout(50)


def loaded(page):
    """Wait until the page's scripts have run, and return the page."""
    expect(page.locator("html")).to_have_js_property("ownerDocument.readyState", "complete")
    return page


def visit(page, url):
    """Open an address. In Firefox, Playwright's `goto` now and then takes its own navigation for another one."""
    page.evaluate("url => { document.documentElement.id = 'left'; setTimeout(() => location.assign(url)); }", url)
    expect(page.locator("html#left")).to_have_count(0)
    loaded(page)


def go_back(page):
    """Press Back. Playwright's own function waits for an event that a cached page does not send."""
    page.evaluate("setTimeout(() => history.back())")


def at_pair(page, place, of=3):
    """Wait until a pair can be rated, and give the ids of its questions, from top to bottom."""
    expect(page.get_by_role("heading", name=f"Pair {place} of {of}")).to_be_visible()
    expect(page.locator("form[inert]")).to_have_count(0)
    return [form.get_attribute("data-item") for form in page.locator("form[data-item]").all()]


def expect_scores(page, digits):
    """Check the chosen scores from top to bottom, leaving out the rows that have none."""
    expect(page.locator(".scale :checked + span")).to_have_text(list(digits))


def expect_status(page, text="All saved"):
    expect(page.locator("#saving")).to_have_text(text)
