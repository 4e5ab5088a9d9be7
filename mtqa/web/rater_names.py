"""This module decides under which name a visitor may rate, on a page that is served to raters alone.

A personal link gives one name. A shared link gives any name that nobody has used, and the first rating then ties that
name to the visitor's browser.
"""

from starlette.exceptions import HTTPException

from mtqa.schemas.raters import KeyKind, RaterKey
from mtqa.schemas.reviews import folded
from mtqa.store import rater_keys, reviews
from mtqa.store.database import Connection
from mtqa.store.workspace import Workspace
from mtqa.web.visitors import WITHDRAWN_LINK, Visitor

MAX_SELF_NAMED = 2_000  # raters who began on a shared link
TAKEN = "That name is taken. Choose another one. If it is yours, open your personal link, or ask for one."


class RaterNames:
    def __init__(self, workspace: Workspace, connection: Connection, visitor: Visitor) -> None:
        self._workspace, self._connection, self._visitor = workspace, connection, visitor
        self._digest = rater_keys.digest(visitor.browser_secret)

    def require_usable(self, name: str) -> None:
        """Raise HTTPException unless the name is the visitor's own, or nobody's."""
        self._is_free(rater_keys.read(self._workspace), name)

    def take(self, name: str) -> None:
        """Make an unused name the visitor's own. Raise HTTPException if it is someone else's."""
        if not self._is_free(rater_keys.read(self._workspace), name):
            return
        with rater_keys.editing(self._workspace) as keys:
            if sum(key.kind != "link" for key in keys) >= MAX_SELF_NAMED:
                raise HTTPException(403, f"The shared link has reached its limit of {MAX_SELF_NAMED:,} raters.")
            if self._is_free(keys, name):  # another server may have given it away meanwhile
                kind: KeyKind = "program" if self._visitor.is_new_browser else "browser"
                keys.append(RaterKey(rater=name, kind=kind, sha256=self._digest))

    def may_add(self, name: str, item_id: str) -> bool:
        """Return whether a program that keeps no cookies may give one more rating under a name that it began.

        Such a program cannot prove who it is, so it may neither read nor replace a rating.
        """
        own = [key for key in rater_keys.read(self._workspace) if key.is_for(name)]
        is_open = bool(own) and all(key.kind == "program" and not key.is_withdrawn for key in own)
        is_anonymous = self._visitor.is_new_browser and not self._visitor.link
        return is_open and is_anonymous and not reviews.entered(self._connection, name, [item_id])

    def _is_free(self, keys: list[RaterKey], name: str) -> bool:
        """Return True for an unused name, and False for the visitor's own. Raise HTTPException for any other."""
        if (link := self._visitor.link) and link.is_for(name):
            if link.is_withdrawn:
                raise HTTPException(403, WITHDRAWN_LINK)
            return False
        if self._visitor.rater:
            raise HTTPException(403, "This browser has a personal link for another name.")
        own = [key for key in keys if key.is_for(name)]
        if held := next((key for key in own if key.sha256 == self._digest), None):
            if held.is_withdrawn:
                raise HTTPException(403, "That name now needs a personal link. Open yours, or ask for one.")
            return False
        if own or folded(name) in reviews.rater_names(self._connection):
            raise HTTPException(403, TAKEN)
        return True
