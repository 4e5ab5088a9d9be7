"""This module keeps the hashes of the secrets that give people their own ratings on the Rate page.

They are in a file beside the store. A link therefore starts and stops working at once, even during a build, and a
merge or a copy of the store gives nobody access.
"""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from mtqa.errors import InputError
from mtqa.schemas.base import describe
from mtqa.schemas.raters import RaterKey
from mtqa.store.synced_files import write_synced
from mtqa.store.workspace import Workspace

SECRET_BYTES = 24
_KEYS = TypeAdapter(list[RaterKey])


def new_secret() -> str:
    return secrets.token_urlsafe(SECRET_BYTES)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def read(workspace: Workspace) -> list[RaterKey]:
    """Return every key that was ever issued, oldest first."""
    try:
        return _KEYS.validate_json(workspace.rater_keys.read_bytes())
    except FileNotFoundError:
        return []
    except ValidationError as error:
        raise InputError(
            f"{workspace.rater_keys.name} in the workspace is damaged ({describe(error)}) "
            "Delete it, and invite the raters again. Their ratings are not in that file."
        ) from error


@contextmanager
def editing(workspace: Workspace) -> Iterator[list[RaterKey]]:
    """Give the list of keys for the block to change, and then save it. Other processes wait meanwhile."""
    with FileLock(workspace.rater_keys.with_suffix(".lock")):
        keys = read(workspace)
        yield keys
        write_synced(workspace.rater_keys, _KEYS.dump_json(keys, indent=1))
