"""This module keeps an old import path working for users' programs. The code is in `mtqa.rules.relations`."""

from mtqa.rules.relations import *  # noqa: F403
