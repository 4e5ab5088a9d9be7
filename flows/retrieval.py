"""This flow builds a text-to-music retrieval benchmark, following IncompeBench."""

from prefect import flow

from mtqa.context.build import Build
from mtqa.schemas.options import BuildOptions
from mtqa.schemas.summary import Summary
from mtqa.session.build import finish, open_build
from mtqa.tasks.export import export
from mtqa.tasks.measure import measure
from mtqa.tasks.retrieval.corpus import caption_clips, cut_corpus
from mtqa.tasks.retrieval.grade import grade, keep_answered
from mtqa.tasks.retrieval.pool import pool
from mtqa.tasks.retrieval.queries import write_queries
from mtqa.tasks.scan import scan


@flow(name="mtqa-retrieval", persist_result=False)
def retrieval(options: BuildOptions) -> Summary:
    """Build a retrieval benchmark from a music library: text queries, each with clips graded for relevance."""
    with open_build(options, "retrieval") as build:
        return steps(build)


def steps(build: Build) -> Summary:
    """Run the stages in order."""
    scan(build)
    measure(build)
    cut_corpus(build)  # cut one clip from each track

    caption_clips(build)
    write_queries(build)
    pool(build)  # choose each query's candidate clips
    grade(build)  # grade each candidate from 0 to 3

    if not build.run.is_dry:
        keep_answered(build)
        export(build)
    return finish(build)
