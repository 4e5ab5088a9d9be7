"""Visiting the audit page over HTTP."""

import re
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


def listed(client, **filters):
    found, page = [], 1
    while True:
        text = client.get("/pairs", params=filters | {"page": page}).raise_for_status().text
        found += re.findall(r'class="entry" href="/pairs/(\w+)', text)
        if 'data-key="j"' not in text:
            return found
        page += 1
