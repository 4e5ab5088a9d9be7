"""The recipe of Jamendo-MT-QA."""

from prefect import flow

from mtqa.context.build import Build
from mtqa.schemas.options import BuildOptions
from mtqa.schemas.summary import Summary
from mtqa.session.build import finish, open_build
from mtqa.tasks.caption import caption
from mtqa.tasks.check import check
from mtqa.tasks.compare import compare
from mtqa.tasks.export import export
from mtqa.tasks.filter import filter_pairs
from mtqa.tasks.judge import judge
from mtqa.tasks.measure import measure
from mtqa.tasks.pair import pair
from mtqa.tasks.require_alignment import require_alignment
from mtqa.tasks.scan import scan
from mtqa.tasks.track_qa import track_qa


@flow(name="mtqa-comparative", persist_result=False)
def comparative(options: BuildOptions) -> Summary:
    """From a library of music to questions that compare two tracks."""
    with open_build(options, "comparative") as build:
        return steps(build)


def steps(build: Build) -> Summary:
    """Run the stages in order."""
    scan(build)
    measure(build)
    pair(build)

    caption(build)  # 1: each track in words
    track_qa(build)  # 2: eight questions on each track
    compare(build)  # 3: three questions on each pair
    if build.profile.alignment.is_required:
        require_alignment(build)  # people check the judge on a sample first
    judge(build)  # 4: three scores for each question

    if not build.run.is_dry:
        check(build)  # against the audio, and for shortcuts
        filter_pairs(build)  # keep only 5/5/5; under `verified`, only what passed the checks
        export(build)
    return finish(build)
