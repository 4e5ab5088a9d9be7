"""This module runs the commands that invite, list and exclude raters, and that withdraw their links."""

from collections import Counter
from urllib.parse import urlsplit

from mtqa.errors import InputError
from mtqa.schemas.raters import Invitation, Rater, RaterKey, Raters
from mtqa.schemas.reviews import RaterChoice, folded
from mtqa.store import access, rater_keys, reviews
from mtqa.store.inbox import PendingEntry
from mtqa.store.workspace import Workspace

DEFAULT_ADDRESS = "http://127.0.0.1:8765"


def list_raters(workspace: Workspace) -> Raters:
    """Return everyone who has rated or graded anything, or has been invited to."""
    with access.reading(workspace) as connection:
        names, excluded = reviews.rater_names(connection), reviews.excluded_raters(connection)
        rated = Counter(folded(rating.rater) for rating in reviews.ratings(connection))
        drafts = Counter((folded(draft.rater), draft.cannot_rate) for draft in reviews.drafts(connection))
    keys = rater_keys.read(workspace)

    def summary(name: str) -> Rater:
        own = [key for key in keys if key.is_for(name)]
        return Rater(
            name=name,
            ratings=rated[folded(name)],
            cannot_rate=drafts[folded(name), True],
            unfinished=drafts[folded(name), False],
            links=sum(key.kind == "link" and not key.is_withdrawn for key in own),
            is_withdrawn=bool(own) and all(key.is_withdrawn for key in own),
            is_counted=folded(name) not in excluded,
        )

    names = {folded(key.rater): key.rater for key in reversed(keys)} | names
    return Raters(raters=[summary(name) for _, name in sorted(names.items())])


def invite(workspace: Workspace, name: str, url: str | None) -> Invitation:
    """Make a personal link for a rater. Their earlier links go on working, but a shared link no longer reaches them."""
    address, secret = _checked_address(url) if url else _last_address(workspace), rater_keys.new_secret()
    rater = _raters_by_name(workspace).get(folded(name)) or Rater(name=name)
    with rater_keys.editing(workspace) as keys:
        keys[:] = (key.withdrawn() if key.is_for(name) and key.kind != "link" else key for key in keys)
        keys.append(RaterKey(rater=rater.name, kind="link", sha256=rater_keys.digest(secret)))
    invited = rater.model_copy(update={"links": rater.links + 1, "is_withdrawn": False})
    return Invitation(rater=invited, url=f"{address}/rate?invite={secret}")


def withdraw(workspace: Workspace, name: str) -> Rater:
    """End a rater's access to their work, by personal links and by shared ones. Their ratings stay."""
    rater = _rater_called(workspace, name)
    with rater_keys.editing(workspace) as keys:
        if not any(key.is_for(name) for key in keys):
            raise InputError(f"{rater.name} has no link to withdraw.")
        keys[:] = (key.withdrawn() if key.is_for(name) else key for key in keys)
    return rater.model_copy(update={"links": 0, "is_withdrawn": True})


def choose_rater(workspace: Workspace, name: str, is_counted: bool) -> RaterChoice:
    """Include a rater in the agreement figures, or exclude them."""
    choice = RaterChoice(rater=_rater_called(workspace, name).name, is_counted=is_counted)
    access.send(workspace, PendingEntry(rater_log=[choice]))
    return choice


def _raters_by_name(workspace: Workspace) -> dict[str, Rater]:
    return {folded(rater.name): rater for rater in list_raters(workspace).raters}


def _rater_called(workspace: Workspace, name: str) -> Rater:
    known = _raters_by_name(workspace)
    if folded(name) not in known:
        names = ", ".join(rater.name for rater in known.values()) or "none"
        raise InputError(f"No rater is called {name}. The workspace has: {names}.")
    return known[folded(name)]


def _last_address(workspace: Workspace) -> str:
    """Return the address at which the page was last served. A page that was served for raters alone comes first."""
    files = (workspace.page_address(is_rate_only) for is_rate_only in (True, False))
    return next((file.read_text(encoding="utf-8") for file in files if file.exists()), DEFAULT_ADDRESS)


def _checked_address(url: str) -> str:
    """Return the scheme, host and port of a URL. The rest is left out, since it may hold the page's own token."""
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc}"
    except ValueError:
        pass
    raise InputError(f"--url takes the address at which raters reach the page, such as {DEFAULT_ADDRESS}.")
