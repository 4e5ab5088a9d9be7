"""This module runs `mtqa merge`, which adds another workspace's calls, measurements and ratings to this one.

It works on a copy of the other store, so that it changes nothing there, even if that has an older format.
"""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mtqa.errors import InputError
from mtqa.prompts import read_prompt
from mtqa.schemas.options import LIBRARIES_READER, MERGE, READER, Settings
from mtqa.schemas.profile import Profile, load_profile
from mtqa.schemas.publishing import Merged
from mtqa.session.workspace import open_workspace
from mtqa.store import access, batches, inbox, merging, older_runs, runs
from mtqa.store.database import Connection, open_for_writing
from mtqa.store.disk_reserve import DiskReserve
from mtqa.store.merged_pairs import take_pairing
from mtqa.store.workspace import Workspace
from mtqa.store.writer import Writer


@dataclass(frozen=True)
class _Source:
    """This holds the facts on the other workspace that its tables do not give directly."""

    profile: Profile  # of its last run, for the prices
    settings: Settings | None  # of its last build
    reader: int  # the oldest READER among its runs
    keeps_older_results: bool
    open_requests: int  # in batch jobs whose replies it has not collected


def merge(workspace: Workspace, place: Path) -> Merged:
    """Add what is new in the workspace or the store's file at `place`. The store gets all of it or none."""
    other = _other_workspace(place, workspace)
    pending = list(inbox.waiting(other).values())
    with access.copied(other, with_log=True) as copy:
        with open_for_writing(copy, shown_as=other.database) as connection:
            inbox.insert(connection, pending)
            if other.reserve.exists():  # It holds the replies that came when the disk there was full.
                Writer(connection, DiskReserve(Path(shutil.copyfile(other.reserve, copy.reserve)))).close()
            source = _read_source(connection)
        prompts = {file.stem: read_prompt(other.prompts, file.stem) for file in sorted(other.prompts.glob("[!.]*.md"))}
        with open_workspace(workspace, MERGE) as opened:
            warnings = list(_take_prompts(prompts, other, workspace))
            with merging.attached(opened.connection, copy.database):
                merged = _take_all(opened.connection, source, place)
            opened.connection.execute("CHECKPOINT")
    return merged.model_copy(update={"warnings": [*_left_behind(source, other), *warnings, *merged.warnings]})


def _other_workspace(place: Path, workspace: Workspace) -> Workspace:
    other = Workspace(place.parent if place.is_file() else place)
    if place.is_file() and place != other.database:  # A store that came alone has no prompts or inbox beside it.
        other = Workspace(place)
        other.database = place
    if not other.database.is_file():
        raise InputError(f"{place}: no store is there. Name another workspace's folder, or its {other.database.name}.")
    if workspace.database.exists() and other.database.samefile(workspace.database):
        raise InputError(f"{place} is this workspace. Name another one, or choose this one with --workspace.")
    return other


def _read_source(connection: Connection) -> _Source:
    last, built = runs.latest_run(connection, None), runs.remembered_run(connection)
    [(oldest, newest)] = connection.execute(
        "SELECT min(reader), max(reader) FROM runs WHERE state != 'planned'"
    ).fetchall()
    is_older = (newest or 0) < LIBRARIES_READER or bool(built and older_runs.were_used(built, LIBRARIES_READER))
    return _Source(
        profile=last.profile if last else load_profile("offline"),
        settings=built.settings.model_copy(update={"budget": None, "batch": False}) if built else None,
        reader=READER if oldest is None else oldest,
        keeps_older_results=is_older and not (built and built.settings.has_taken_new_tags(LIBRARIES_READER)),
        open_requests=sum(batch.requests for batch in batches.open_batches(connection)),
    )


def _take_all(connection: Connection, source: _Source, place: Path) -> Merged:
    leads = merging.other_leads(connection)
    run = runs.start_run(connection, MERGE, False, False, Settings(), source.profile)
    merging.take_calls(run)
    answered_twice, results = merging.rank_replies(run, leads), merging.take_results(connection, leads)
    pairs = take_pairing(connection, leads)
    logs = {log: merging.take_log(connection, log) for log in inbox.LOGS}
    by_stage = merging.calls_by_stage(run)
    if by_stage:  # A build with --keep then takes the pairs in the order in which they were written there.
        merging.take_outputs(run, "rank", leads)
    if source.reader < READER and (by_stage or any(logs.values())):
        # An older release may have read other genres or measured other values, on which its requests rest.
        run.query("UPDATE runs SET reader = $reader WHERE run_id = $run", reader=source.reader)
        for stage in ("scan", "measure") if leads and source.keeps_older_results else ("scan",):
            merging.take_outputs(run, stage, leads)
    runs.end_run(run, "finished")
    merging.drop_if_empty(run)
    whose = "the other workspace's, which has got further" if leads else "this workspace's"
    warnings = {
        f"Requests that both workspaces have paid for: {answered_twice:,}. The replies that count are {whose}. If a "
        "caption or a pair's questions differ, the calls and ratings on the other version are stored but not used.": (
            answered_twice
        ),
        f"Pairs that are left out, because their tracks are in different splits: {pairs.crossing:,}.": pairs.crossing,
        f"Tracks that now have the other workspace's split instead of their own: {pairs.moved:,}.": pairs.moved,
    }
    return Merged(
        source=place,
        by_stage=by_stage,
        results=results,
        choices=pairs.added,
        ratings=logs["rating_log"] + logs["grade_log"],
        overrides=logs["override_log"],
        mends=logs["mend_log"],
        answered_twice=answered_twice,
        warnings=[text for text, count in warnings.items() if count],
        settings=source.settings,
    )


def _take_prompts(prompts: dict[str, str], other: Workspace, workspace: Workspace) -> Iterator[str]:
    """Copy the prompts that this workspace lacks, and yield a warning on each that differs. They are in cache keys."""
    for name, text in prompts.items():
        if not (file := workspace.prompts / f"{name}.md").exists():
            file.parent.mkdir(exist_ok=True)
            (partial := file.with_suffix(".partial")).write_bytes(f"{text}\n".encode())
            partial.replace(file)
        elif read_prompt(workspace.prompts, name) != text:
            yield (
                f"{file} differs from {other.prompts / file.name}, so the calls that were made with that one do not "
                "count here. Copy it over this one to use them."
            )


def _left_behind(source: _Source, other: Workspace) -> Iterator[str]:
    if source.open_requests:
        yield (
            f"Requests in batch jobs that the other workspace has not collected: {source.open_requests:,}. "
            "A build here would pay for them again. Finish the build there, and merge again."
        )
    if other.live_status.exists():
        yield "A run was going on in the other workspace, or was killed. If it makes more calls, merge again."
