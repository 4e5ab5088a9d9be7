import re
from dataclasses import dataclass

import pytest

from mtqa.libraries import read_libraries
from mtqa.libraries.chosen_columns import ChosenColumns
from mtqa.libraries.source import Context


@dataclass
class Found:
    entries: list
    skipped: list
    said: str

    def has_said(self, pattern):
        return re.search(pattern, self.said)


@pytest.fixture
def read():
    """Reads libraries, and also gives what the user was told."""

    def read(*libraries, column=(), **settings):
        said = []
        context = Context(say=said.append, columns=ChosenColumns(column), **settings)
        return Found(*read_libraries(libraries, [], context), "\n".join(said))

    return read
