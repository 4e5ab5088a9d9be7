"""This module estimates, at the end of a dry run, what each stage has yet to do and what that is likely to cost.

The size of a request whose inputs are cached is known exactly. A request that waits for an earlier stage is only
counted, and is assumed to be as large as the known ones.
"""

import json
from dataclasses import replace
from statistics import fmean

from mtqa.context.build import Build
from mtqa.schemas.prices import LIST_DATED, total
from mtqa.schemas.profile import STAGES, role
from mtqa.schemas.question_spec import DEFAULT_SPEC, QuestionSpec
from mtqa.schemas.summary import PASS_RATE, Estimate, StageCount, StageEstimate
from mtqa.schemas.tracks import Caption
from mtqa.store import counts
from mtqa.store.counts import CallStatistics
from mtqa.store.runs import all_runs

# These sizes are assumed until a workspace has calls of its own. They follow from what the default prompts ask for,
# and allow for no reasoning tokens.
CAPTION_CHARACTERS = 1_800  # several paragraphs, as Music Flamingo writes
# A request of each stage holds this many captions, and this many other characters.
CAPTIONS_AND_CHARACTERS = {
    "caption": (0, 0), "track_qa": (1, 100), "compare": (2, 2_600), "judge": (2, 1_600),
    "query": (1, 100), "relevance": (0, 300),
}  # fmt: skip
OUTPUT_TOKENS = {"caption": 450, "track_qa": 400, "compare": 650, "judge": 300, "query": 60, "relevance": 60}
RATIONALE_SCORES = 12  # A verdict's rationale is about as long as this many of its scores.


def estimate(build: Build) -> Estimate:
    """Estimate the remaining work and cost of each stage of a dry run."""
    build.run.writer.flush()
    waiting = _count_waiting(build) if build.pairs else build.waiting
    counted = counts.stages(build.run.stored, tuple(build.models.makers))
    stages = [_estimate_stage(build, count, waiting[role(count.stage)]) for count in counted]
    models = {build.models.chat[stage.stage].settings.model for stage in stages if stage.calls}
    stages += build.estimates  # These are for the recipe's stages that the profile does not name.
    own = models & build.profile.prices.keys()  # the models that the profile prices
    sources = [f"OpenAI's list of {LIST_DATED}"] * (own != models or not own) + ["the profile"] * bool(own)
    found = total_estimate(stages, " and ".join(sources) + (", halved for batches" if build.settings.batch else ""))
    return found.model_copy(update={"pass_rate": next((n.message for n in build.run.stored.notes(PASS_RATE)), None)})


def total_estimate(stages: list[StageEstimate], prices: str) -> Estimate:
    """Add up the stages' estimates. `prices` says where the prices come from."""
    cost = total(stage.cost_usd for stage in stages)
    return Estimate(stages=stages, calls=sum(stage.calls for stage in stages), cost_usd=cost, prices=prices)


def _count_waiting(build: Build) -> dict[str, int]:
    """Count, for each stage of a dry run, the tracks or pairs whose request needs an earlier stage's missing output."""
    deferred = {stage: build.run.backlogs[stage].subjects for stage in STAGES}
    deferred["caption"] = deferred["caption"] | build.run.backlogs["correct"].subjects
    deferred["caption"] &= build.needed_tracks
    pending = deferred["caption"] | deferred["track_qa"]
    usable = pending | build.run.stored.makers("track_qa").keys()
    sides = (set(pair.track_ids) for pair in build.pairs.values())
    pairs = sum(tracks <= usable and not tracks.isdisjoint(pending) for tracks in sides)
    return {
        "caption": 0,
        "track_qa": len(deferred["caption"]),
        "compare": pairs,
        "judge": pairs + len(deferred["compare"]),
    }


def _estimate_stage(build: Build, count: StageCount, waiting: int) -> StageEstimate:
    name, model = count.stage, build.models.chat.get(count.stage)
    maker = _maker_name(build, count, is_used=bool(build.run.backlogs[name].subjects or waiting))
    served = (model, build.models.template(name)) if model else None
    stage, spec = role(name), build.profile.question_spec
    reply_tokens, size = OUTPUT_TOKENS[stage] * _growth(spec, stage)[2], _request_size(build, spec, stage)

    def rescale(past: CallStatistics) -> CallStatistics:
        then = next(run for run in all_runs(build.run.connection, None) if run.run_id == past.other_run)
        longer_reply = _growth(spec, stage)[2] / _growth(then.profile.question_spec, stage)[2]
        longer = size / (_request_size(build, then.profile.question_spec, stage) or 1)
        return replace(past, output_tokens=past.output_tokens * longer_reply, characters=past.characters * longer)

    return build.estimate(name, maker, served, round(reply_tokens), waiting, size, rescale)


def _growth(spec: QuestionSpec, stage: str) -> tuple[float, float, float]:
    """Return how many times the default design's captions, other characters and reply a stage's request has."""
    tracks, types = spec.tracks / DEFAULT_SPEC.tracks, len(spec.types) / len(DEFAULT_SPEC.types)
    topics = len(spec.topics) / len(DEFAULT_SPEC.topics)
    scores = (RATIONALE_SCORES + len(spec.scales)) / (RATIONALE_SCORES + len(DEFAULT_SPEC.scales))
    questions = types * (1 + tracks) / 2  # About half of a question's text is the reasoning on each track.
    return {
        "track_qa": (1, 1, topics),
        "compare": (tracks, tracks * topics, questions),
        "judge": (tracks, questions, types * scores),
    }.get(stage, (1, 1, 1))


def _maker_name(build: Build, count: StageCount, is_used: bool) -> str:
    if is_used and count.stage in build.models.chat:
        return build.models.chat[count.stage].maker
    if is_used and count.stage == "caption" and build.models.captioner:
        return build.models.captioner.NAME
    return ", ".join(count.makers) or str(vars(build.models.makers[count.stage])["maker"])


def _request_size(build: Build, spec: QuestionSpec, stage: str) -> float:
    """Return the assumed size in characters of one of the stage's requests, from the lengths of the captions."""
    captions, rest = CAPTIONS_AND_CHARACTERS[stage]
    known = [len(json.dumps(caption.caption)) for _, caption in build.run.stored.artifacts("caption", Caption)]
    lengths = known + [CAPTION_CHARACTERS] * len(build.run.backlogs["caption"].subjects)
    more_captions, more_rest, _ = _growth(spec, stage)
    return more_captions * captions * fmean(lengths or [0]) + more_rest * rest
