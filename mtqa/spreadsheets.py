"""This module only keeps an old import path working for users. The code is in `mtqa.formats.spreadsheets`."""

from mtqa.formats.spreadsheets import *  # noqa: F403
