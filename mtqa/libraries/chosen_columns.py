"""This module applies --column, which names the heading under which a user's manifest has a field."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from mtqa.errors import InputError
from mtqa.formats.spreadsheets import Columns, letters
from mtqa.libraries.headings import BY_FIELD, END, START

KEY_FIELDS = ("path", "id")


class ChosenColumns:
    """This class holds the headings that --column gives for fields, and notes which of them some table had."""

    def __init__(self, given: Iterable[str] = ()) -> None:
        self._chosen = {text: self._parse(text) for text in given}
        self._unused = dict.fromkeys(self._chosen)

    def _parse(self, text: str) -> tuple[str, str]:
        name, _, heading = text.partition("=")
        field = {"license": "licence"}.get(letters(name), letters(name))
        if field not in BY_FIELD or not letters(heading):
            raise InputError(
                f"--column takes a field and its heading, as in path=mp3_file, and not {text!r}. "
                f"The fields are {', '.join(BY_FIELD)}."
            )
        return field, letters(heading)

    def added_to(self, columns: Columns) -> Columns:
        """Return a table's columns with the chosen headings among them."""
        known = [(field, columns.name_of(heading) or heading) for field, heading in self._chosen.values()]
        keys = (name for field, name in known if field in KEY_FIELDS)
        return replace(columns, names=(*columns.names, *(name for _, name in known)), keys=(*columns.keys, *keys))

    def renamed(self, row: dict[str, Any]) -> dict[str, Any]:
        """Return a row with each chosen column under its field's name, and without that field's usual columns."""
        if not self._chosen:
            return row
        names = {letters(name): name for name in row}
        used = {text: (field, names[heading]) for text, (field, heading) in self._chosen.items() if heading in names}
        replaced = {name for field, heading in used.values() for name in (heading, *BY_FIELD[field])}
        for text in used:
            self._unused.pop(text, None)
        kept = {name: cell for name, cell in row.items() if name not in replaced}
        kept |= {BY_FIELD[field][0]: row[heading] for field, heading in used.values()}
        if (START in kept) != (END in kept) and {"start", "end"} & {field for field, _ in used.values()}:
            raise InputError("A clip needs a start and an end. Give both --column start=… and --column end=….")
        return kept

    def require_used(self) -> None:
        """Raise InputError if no table had one of the headings, which is then most likely mistyped."""
        for text in self._unused:
            raise InputError(
                f"--column {text}: no manifest of these libraries has that heading. "
                "Correct it, or give --column none to forget the workspace's columns."
            )
