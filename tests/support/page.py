"""Visiting the audit page over HTTP."""

from contextlib import contextmanager

import httpx

import mtqa


@contextmanager
def visiting(place, **how):
    with (
        mtqa.audit_page(place.root, port=0, **how) as page,
        httpx.Client(base_url=page.url.partition("?")[0], trust_env=False, timeout=30) as client,
    ):
        client.link = page.url
        yield client
