"""This stage runs before the judge if the profile requires that the judge agrees with people."""

import shlex

from mtqa.audit.alignment import align
from mtqa.audit.sample import sample
from mtqa.context.build import Build
from mtqa.errors import AlignmentError
from mtqa.schemas.alignment import Alignment
from mtqa.store import inbox, reviews
from mtqa.tasks.judge import judge_pairs
from mtqa.tasks.stage import stage_task


@stage_task
def require_alignment(build: Build) -> None:
    """Judge a sample, and stop the build unless the verdicts agree with people's ratings.

    Every other rated pair is judged too, so that a new judge is compared with all earlier ratings.
    """
    run, stored = build.run, build.run.stored
    if run.is_dry:
        return run.progress.say("The build judges a sample first, and goes on only if the judge agrees with people.")
    inbox.move_to_store(build.workspace, run.connection)
    sampled, written = set(sample(stored)), set(stored.subjects_with("compare", "questions"))
    if not written or (stored.is_trial and sampled == written):  # stopping would save no call
        return None
    questions = stored.question_pairs()
    rated = {questions[rating.item_id] for rating in reviews.ratings(run.connection) if rating.item_id in questions}
    judge_pairs(build, "4 Judge a sample", sampled | rated)
    inbox.move_to_store(build.workspace, run.connection)
    alignment = align(stored)
    if alignment.shortfalls:
        raise AlignmentError(_next_steps(build, alignment, len(written - build.judged)))
    return run.progress.say(f"The profile's requirement is met. {alignment.headline()}")


def _next_steps(build: Build, alignment: Alignment, unjudged: int) -> str:
    stored = build.run.stored
    place = f"--workspace {shlex.quote(str(build.workspace.root))}"
    about = f"{place} --run {stored.run_id}" if stored.is_trial else place
    failed = len(build.judged) - len(stored.makers("judge"))
    failures = f" For {failed:,} of them the judge gave no verdict; mtqa status says why." * bool(failed)
    return (
        f"the profile requires the judge to agree with people, but {'; '.join(alignment.shortfalls or ())}.\n"
        f"{alignment.unit.capitalize()}s judged: {len(build.judged):,}.{failures} "
        f"Not judged, and not paid for: {unjudged:,}.\n"
        f"  1. Rate the sample, under Rate:  mtqa audit {about}\n"
        f"  2. See the figures:              mtqa align {about}\n"
        "  3. Run the same build again.\n"
        f"If the judge falls short, edit {build.workspace.prompts / 'judge.md'} or set another model under [judge] "
        "in the profile, and build again: the ratings still count, and only the sample is judged again. "
        "Do not use --model for that: it also pays for new questions, which nobody has rated."
    )
