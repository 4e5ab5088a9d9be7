"""This module keeps what an older release measured or wrote, where a new result would cost money or lose ratings."""

from mtqa.context.build import Build
from mtqa.engine.run import Stage
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.options import LIBRARIES_READER
from mtqa.schemas.profile import Measured, Rules
from mtqa.store import older_runs, runs

EARS_READER = 4  # the first READER that asked about labels


def keeps_older_results(build: Build, reader: int) -> bool:
    """Return whether a release before `reader` was paid for or rated, and the user has not asked for new results."""
    return not build.settings.has_taken_new_tags(reader) and older_runs.were_used(build.run.stored, reader)


def keep_older_measurements(build: Build, stage: Stage) -> None:
    """Put back the measurements that an older release took differently, if captions or questions are made from them.

    Those of a track whose channels are opposed are always put back, because they decide what a model hears of it.
    """
    if not keeps_older_results(build, LIBRARIES_READER):
        return
    run = build.run.stored
    makers = build.profile.makers_of(run.recipe).values()
    is_written_from = not makers or any(isinstance(maker, Measured | Rules) for maker in makers)
    opposed = runs.opposed_tracks(run) if stage.name == "measure" else set()
    if not is_written_from and not opposed:
        return
    older = older_runs.outputs(run, stage.name, LIBRARIES_READER, Measurement)
    changed = {
        subject: older[subject][0]
        for subject, new in run.artifacts(stage.name, Measurement)
        if subject in older
        and (is_written_from or subject in opposed)
        and ((old := older[subject][1]).whole(), old.halves) != (new.whole(), new.halves)
    }
    if changed:
        older_runs.put_back(run, stage.name, changed)
        cancelled = len(opposed & changed.keys())
        heard = f", and models heard too little of {cancelled:,} whose channels are opposed" * bool(cancelled)
        stage.warn(
            "Tracks that keep an older mtqa's measurements, to keep their calls cached and their ratings: "
            f"{len(changed):,}. Their loudness is that of the mono mix, their tempo may be wrong{heard}. "
            "--take-new-tags uses the new ones, and pays again for those tracks and their pairs."
        )
    if silent := (opposed - older.keys()) & older_runs.failures(run, stage.name, "silent: as mono"):
        older_runs.leave_out(run, stage.name, silent)
        stage.warn(
            "Tracks whose channels cancelled in an older mtqa, which are left out so that they cost nothing unasked: "
            f"{len(silent):,}. --take-new-tags adds them."
        )
