"""A released module name, kept for users' programs. The code is in `mtqa.rules.relations`."""

from mtqa.rules.relations import *  # noqa: F403
