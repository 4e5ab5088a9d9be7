"""Real browsers. A test runs in Chromium, and in Firefox too if it is marked `in_both_browsers`."""

import os
import shutil
import socket
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import LAPTOP, PATIENCE_MS

PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox", "firefox-esr")}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--mute-audio"]
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def launch():
    """Gives a function that starts a browser, or returns the one that it started with those options."""
    started = {}
    with sync_playwright() as playwright:

        def start(name, has_page_cache=False):
            if (name, has_page_cache) in started:
                return started[name, has_page_cache]
            program = os.environ.get(name.upper()) or next(filter(None, map(shutil.which, PROGRAMS[name])), None)
            assert program, f"Put {name} on the PATH, or name it in {name.upper()}."
            if name == "firefox":
                # At volume 0 it needs no sound card. The channel is for a Firefox that Playwright did not build.
                how = {"channel": "moz-firefox", "firefox_user_prefs": {"media.default_volume": "0.0"}}
            else:
                how = {"args": QUIET, "ignore_default_args": ["--disable-back-forward-cache"] * has_page_cache}
            started[name, has_page_cache] = playwright[name].launch(executable_path=program, **how)
            return started[name, has_page_cache]

        yield start
        for browser in started.values():
            browser.close()


@pytest.fixture
def browser(launch, request):
    return launch(*getattr(request, "param", ["chromium"]))


@pytest.fixture
def device(browser):
    """Gives a function that opens a page with cookies and storage of its own.

    Fails the test on a script's error, and on a request to anywhere else.
    """
    faults = []
    with ExitStack() as contexts:

        def open_page(viewport=LAPTOP, **options):
            opened = contexts.enter_context(browser.new_context(viewport=viewport, **options)).new_page()
            opened.on("pageerror", lambda error: faults.append(error))
            opened.on("console", lambda said: "Content-Security" in said.text.replace(" ", "-") and faults.append(said))
            opened.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
            return opened

        yield open_page
    assert faults == []


@pytest.fixture
def page(device):
    return device()


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
