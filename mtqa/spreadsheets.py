"""This module only keeps an old import path working for users. The code is in the two modules that it imports."""

from mtqa.formats.spreadsheets import *  # noqa: F403
from mtqa.text_files import *  # noqa: F403
