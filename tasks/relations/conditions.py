"""This module keeps a released import path working. The code is in `mtqa.rules.relations`."""

from mtqa.rules.relations import *  # noqa: F403
