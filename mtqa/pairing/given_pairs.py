"""This module matches the pairs that `--pairs` lists to the tracks of the libraries."""

import unicodedata
from collections.abc import Iterator

from mtqa.engine.keys import digest
from mtqa.errors import InputError
from mtqa.formats.pair_list import ListedPair
from mtqa.formats.suffixes import track_spellings
from mtqa.schemas.tracks import Entry


class PairList:
    """This class holds the pairs that a user lists with `--pairs`.

    `match` finds their tracks and fills `pairs` and `splits`, using at most `limit` tracks.
    """

    def __init__(self, listed: list[ListedPair], limit: int | None) -> None:
        self._listed, self._limit = listed, limit
        self.pairs: list[tuple[str, ...]] = []  # of track ids, once they are matched
        self.splits: dict[str, str] = {}

    def match(self, file: str, copies: dict[str, list[Entry]], seed: int) -> Iterator[str]:
        """Match each name in the list to a track, and return one message for each reason that pairs were left out.

        A name may be a track's id, or the file name or library id of any of its `copies`, the files that hold its
        audio.
        """
        names: dict[str, set[str]] = {}
        for track_id, entries in copies.items():
            for name in {name for entry in entries for name in (entry.path.stem, entry.source_id) if name}:
                names.setdefault(unicodedata.normalize("NFC", name), set()).add(track_id)
        faults: dict[str, list[str]] = {}
        found: dict[frozenset[str], str | None] = {}
        for pair in self._listed:
            sides = {name: {name} if name in copies else _find_ids(name, names) for name in pair.names}
            if absent := [name for name, ids in sides.items() if not ids]:
                faults.setdefault("name a track that is not here", []).append(absent[0])
            elif ambiguous := [name for name, ids in sides.items() if len(ids) > 1]:
                faults.setdefault("give a name that several tracks have", []).append(ambiguous[0])
            elif len(ids := frozenset(set.union(*sides.values()))) < len(pair.names):
                faults.setdefault("pair a track with its own audio", []).append(pair.names[0])
            else:
                found[ids] = pair.split
        units = "pairs" if len(self._listed[0].names) == 2 else "groups"
        lines = [f"{len(some):,} of its {units} {fault}, such as {some[0]}" for fault, some in faults.items()]
        if not found:
            raise InputError(f"{file}: none of its {units} can be built: {'; '.join(lines)}.")
        self._select_pairs(file, found, seed)
        return iter(lines)

    def _select_pairs(self, file: str, found: dict[frozenset[str], str | None], seed: int) -> None:
        """Take the pairs in a seeded order, as far as the limit on tracks allows, and record each track's split.

        The list's splits are ignored if any pair has none, or if all are "test".
        """
        has_splits, tracks = set(found.values()) != {"test"} and all(found.values()), set[str]()
        for ids in sorted(found, key=lambda ids: digest([seed, sorted(ids)])):
            if not self._limit or len(tracks) + len(ids - tracks) <= self._limit:
                tracks |= ids
                self.pairs.append(tuple(sorted(ids)))
                for track_id in ids if has_splits else ():
                    if self.splits.setdefault(track_id, str(found[ids])) != found[ids]:
                        raise InputError(f"{file}: the track {track_id} is in two splits.")


def _find_ids(name: str, names: dict[str, set[str]]) -> set[str]:
    return next((names[own] for own in track_spellings(unicodedata.normalize("NFC", name)) if own in names), set())
