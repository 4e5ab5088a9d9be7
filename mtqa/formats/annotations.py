"""This module reads a user's annotations of a song's sections: a start, an end and perhaps a label on each line."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from mtqa import text_files
from mtqa.errors import InputError
from mtqa.formats import spreadsheets
from mtqa.formats.cells import as_seconds
from mtqa.schemas.relations import Section

COLUMNS = spreadsheets.Columns(("start", "end", "label"), keys=("start",), required=("end",))
MAX_OVERLAP_SECONDS = 0.05  # sections may overlap a little, since their times are rounded
OPEN_END_SECONDS = 999_999  # stands for the end of a section that runs to the end of its song


def sections_of(song: Path) -> list[Section] | None:
    """Return a song's annotated sections, or None if it has no annotation file.

    The file lies beside a track, or inside a folder of stems. A plain `TRACK.txt` is not read, since it often holds
    credits.
    """
    start = song / "sections" if song.is_dir() else song.with_name(f"{song.stem}.sections")
    names = [f"{start}{suffix}" for suffix in (".lab", ".txt", ".csv")]
    names += [f"{song.with_suffix('')}.lab"] if song.is_file() else []
    return next((_read_sections(file) for file in map(Path, names) if file.is_file()), None)


def _read_sections(file: Path) -> list[Section]:
    rows = list(_read_rows(file))
    if (
        rows
        and all(as_seconds(end) in (None, as_seconds(start)) for _, start, end, _ in rows)
        and file.suffix != ".csv"
    ):
        ends = [*(start for _, start, *_ in rows[1:]), str(OPEN_END_SECONDS)]  # the lines give only the starts
        rows = [
            (place, start, end, label if as_seconds(own) is not None else f"{own} {label}")
            for (place, start, own, label), end in zip(rows, ends, strict=True)
            if start != end
        ]
    found = []
    for place, start, end, label in rows:
        times = [as_seconds(text) for text in (start, end)]
        if times[0] is None or times[1] is None or times[0] >= times[1]:
            raise InputError(
                f"{file}, {place}: give a start and a later end, in seconds or as 1:23.5, and then a label."
            )
        found.append((Section(start=times[0], end=times[1], label=" ".join(label.casefold().split()) or None), place))
    found.sort(key=lambda own: own[0].start)
    for (one, _), (another, place) in pairwise(found):
        if another.start < one.end - MAX_OVERLAP_SECONDS:
            raise InputError(f"{file}, {place}: this section begins before the one from {one.start:g} s has ended.")
    if not found:
        raise InputError(f"{file}: it lists no section.")
    stops = [min(one.end, another.start) for (one, _), (another, _) in pairwise(found)] + [found[-1][0].end]
    return [section.model_copy(update={"end": end}) for (section, _), end in zip(found, stops, strict=True)]


def _read_rows(file: Path) -> Iterator[tuple[str, str, str, str]]:
    text = text_files.read_text(file)
    if file.suffix.lower() == ".csv":
        for place, row in spreadsheets.require_valid(file, spreadsheets.csv_rows(file, text, COLUMNS)):
            yield place, row["start"], row["end"], row.get("label", "")
        return
    for number, line in enumerate(text.splitlines(), start=1):
        # Audacity puts a label's frequencies on a line that begins with a backslash.
        if line.strip() and not line.lower().startswith(("# ", "\\", "start")):
            start, end, label, *_ = *line.split(maxsplit=2), "", ""
            yield f"line {number}", start, end, label
