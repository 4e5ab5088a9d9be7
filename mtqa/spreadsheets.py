"""A released module name, kept for users' programs. The code is in `mtqa.formats.spreadsheets`."""

from mtqa.formats.spreadsheets import *  # noqa: F403
