"""This module writes attribution.csv, which says whom to credit for each track, and under which licence."""

from mtqa.formats import spreadsheets
from mtqa.schemas import licences
from mtqa.schemas.tracks import Track

COLUMNS = "track_id", "file", "title", "artist", "url", "licence", "licence_url", "licence_status", "licence_as_stated"


def attribution(tracks: dict[str, Track], files: dict[str, str]) -> bytes:
    """Return the content of attribution.csv. `files` has the exported path of each track that has one."""
    return spreadsheets.csv_bytes(COLUMNS, (_row(tracks[i], files.get(i, "")) for i in sorted(tracks)))


def _row(track: Track, file: str) -> dict[str, str | int]:
    licence = licences.normalised(track.licence) or licences.UNKNOWN
    stated = [licences.normalised(statement.licence) or "" for statement in track.licence_statements]
    # The library may say only "CC BY-SA", while the file's tags give the version.
    addresses = (licences.address(name) for name in (licence, *stated) if licences.is_among(name, [licence]))
    as_stated = "; ".join(f"{statement.licence} ({statement.source})" for statement in track.licence_statements)
    return {
        "track_id": track.track_id,
        "file": file,
        "title": track.title or track.name,
        "artist": track.artist or "",
        "url": track.url or "",
        "licence": licence,
        "licence_url": next(filter(None, addresses), ""),
        "licence_status": track.licence_status,
        "licence_as_stated": as_stated or track.licence or "",
    }
