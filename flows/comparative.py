"""This flow builds a benchmark of questions that compare tracks, following Jamendo-MT-QA."""

from prefect import flow

from mtqa.context.build import Build
from mtqa.schemas.options import BuildOptions
from mtqa.schemas.summary import Summary
from mtqa.session.build import finish, open_build
from mtqa.session.overlap import overlapping
from mtqa.session.rounds import rounds
from mtqa.tasks.caption import caption
from mtqa.tasks.check import check, check_ahead
from mtqa.tasks.compare import compare
from mtqa.tasks.correct import correct_captions
from mtqa.tasks.export import export, export_ahead
from mtqa.tasks.filter import filter_pairs
from mtqa.tasks.judge import judge
from mtqa.tasks.listen import listen_to_pairs, listen_to_tracks, require_ears
from mtqa.tasks.measure import measure
from mtqa.tasks.mend import mend
from mtqa.tasks.pair import pair, require_groups
from mtqa.tasks.require_alignment import require_alignment
from mtqa.tasks.scan import scan
from mtqa.tasks.track_qa import track_qa


@flow(name="mtqa-comparative", persist_result=False)
def comparative(options: BuildOptions) -> Summary:
    """Build a benchmark of questions that compare tracks of a music library."""
    with open_build(options, "comparative") as build:
        return steps(build)


@overlapping
def steps(build: Build) -> Summary:
    """Run the stages in order. Each stage that calls a model starts on an item as soon as its input is there."""
    if build.profile.checks.tables:
        require_ears(build)
    scan(build)
    measure(build)  # stages 1 and 2 begin on each track as soon as it proves usable
    if build.pairs_by_caption:
        require_groups(build)
        caption(build)  # similar tracks are found by their captions

    for number in rounds(build):  # one round or, with --keep, as many as it takes
        pair(build)
        export_ahead(build)  # another process copies the audio meanwhile
        listen_to_tracks(build)  # hear each track's voice, language and instruments, or take them from its labels
        if not build.pairs_by_caption:
            caption(build)  # 1: describe each track in words
        if build.profile.checks.correct_captions:
            correct_captions(build)  # leave out what the audio contradicts
        track_qa(build)  # 2: write eight questions on each track
        compare(build)  # 3: write three questions on each pair
        check_ahead(build)  # another process checks them while they are judged
        if build.profile.alignment.is_required and number == 1:
            require_alignment(build)  # people check the judge on a sample first
        judge(build)  # 4: score each question on three criteria
        mend(build)  # change or drop the questions that people have mended
        if build.profile.checks.tables:
            listen_to_pairs(build)  # a judge that hears the audio answers the questions itself

    if not build.run.is_dry:
        check(build)  # check claims against the audio, and look for questions that need no listening
        filter_pairs(build)  # keep the pairs that scored 5/5/5 and, under `verified`, passed the checks
        export(build)
    return finish(build)
