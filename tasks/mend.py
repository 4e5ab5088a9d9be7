"""This stage applies people's mends to the questions. It calls no model."""

from mtqa.context.build import Build
from mtqa.session.mending import apply_mends
from mtqa.store import inbox
from mtqa.tasks.stage import stage_task


@stage_task
def mend(build: Build) -> None:
    """Change or drop the questions that people have mended, including those mended while this build ran."""
    build.run.writer.flush()
    inbox.move_to_store(build.workspace, build.run.connection)
    apply_mends(build.run)
