"""This flow builds a benchmark of questions on how clips of songs and stems relate, following STEMMA-Bench."""

from prefect import flow

from mtqa.context.build import Build
from mtqa.schemas.options import BuildOptions
from mtqa.schemas.summary import Summary
from mtqa.session.build import finish, open_build
from mtqa.tasks.export import export
from mtqa.tasks.measure import measure
from mtqa.tasks.relations.catalogue import catalogue
from mtqa.tasks.relations.draw import cut_clips, draw, keep
from mtqa.tasks.scan import scan


@flow(name="mtqa-relations", persist_result=False)
def relations(options: BuildOptions) -> Summary:
    """Build questions on how clips of songs and their stems relate. No model is called."""
    with open_build(options, "relations") as build:
        return steps(build)


def steps(build: Build) -> Summary:
    """Run the stages in order."""
    scan(build)
    measure(build)

    catalogue(build)  # list the clips that each section and each of its stems can give
    draw(build)  # for each relation, choose an anchor clip, a right candidate and three near misses

    if not build.run.is_dry:
        cut_clips(build)
        keep(build)
        export(build)
    return finish(build)
