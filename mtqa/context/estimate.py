"""The end of a dry run: what each stage has yet to do, and what that is likely to cost.

A request whose inputs are cached is known to the letter. One that waits for an earlier stage is only counted, and
takes the size of those that are known.
"""

import json
from statistics import fmean

from mtqa.context.build import Build
from mtqa.engine.requests import BYTES_PER_TOKEN
from mtqa.engine.run import Backlog
from mtqa.schemas.calls import Usage
from mtqa.schemas.prices import LIST_DATED, Price, total
from mtqa.schemas.profile import STAGES, role
from mtqa.schemas.summary import Estimate, StageCount, StageEstimate
from mtqa.schemas.tracks import Caption
from mtqa.store import counts
from mtqa.store.counts import Experience

AUDIO_TOKENS_PER_SECOND = 10  # OpenAI's
# Assumed until a workspace has calls of its own. They follow from what the default prompts ask for, without reasoning.
CAPTION_CHARACTERS = 1_800  # several paragraphs, as Music Flamingo writes
CAPTIONS_AND_CHARACTERS = {
    "caption": (0, 0), "track_qa": (1, 100), "compare": (2, 2_600), "judge": (2, 1_600),
    "query": (1, 100), "relevance": (0, 300),
}  # fmt: skip
OUTPUT_TOKENS = {"caption": 450, "track_qa": 400, "compare": 650, "judge": 300, "query": 60, "relevance": 60}


def estimate(build: Build) -> Estimate:
    build.run.writer.flush()
    waiting = _waiting(build) if build.pairs else build.waiting
    counted = counts.stages(build.run.stored, tuple(build.models.makers))
    stages = [_stage(build, count, waiting[role(count.stage)]) for count in counted]
    models = {build.models.chat[stage.stage].settings.model for stage in stages if stage.calls}
    own = models & build.profile.prices.keys()
    sources = [f"OpenAI's list of {LIST_DATED}"] * (own != models or not own) + ["the profile"] * bool(own)
    return Estimate(
        stages=stages,
        calls=sum(stage.calls for stage in stages),
        cost_usd=total(stage.cost_usd for stage in stages),
        prices=" and ".join(sources) + (", halved for batches" if build.settings.batch else ""),
    )


def _waiting(build: Build) -> dict[str, int]:
    """For each stage, the items that it could not look up, since their input does not exist yet."""
    deferred = {stage: build.run.backlogs[stage].subjects for stage in STAGES}
    coming = deferred["caption"] | deferred["track_qa"]
    usable = coming | build.run.stored.makers("track_qa").keys()
    sides = ({pair.track_a, pair.track_b} for pair in build.pairs.values())
    pairs = sum(tracks <= usable and not tracks.isdisjoint(coming) for tracks in sides)
    return {
        "caption": 0,
        "track_qa": len(deferred["caption"]),
        "compare": pairs,
        "judge": pairs + len(deferred["compare"]),
    }


def _stage(build: Build, count: StageCount, waiting: int) -> StageEstimate:
    name, backlog = count.stage, build.run.backlogs[count.stage]
    given = sum(maker == "library" for maker in build.run.stored.makers(name).values())  # which need no making
    unpaid = StageEstimate(
        stage=name,
        maker=_maker(build, count, is_used=bool(backlog.subjects or waiting)),
        cached=count.cached + given,
        new=count.done - count.cached - given + len(backlog.subjects) + waiting,
        failed=count.failed,
    )
    if not (model := build.models.chat.get(name)) or not (items := backlog.requests + waiting):
        return unpaid
    template = build.models.template(name)
    past = counts.experience(build.run.connection, name, template) or _assumed(build, role(name))
    calls = round(items * past.calls_per_item)
    price = build.profile.price(model.settings.model)
    usage = expected_usage(len(template.model_dump_json()), backlog, past, calls, model.most_output_tokens, price)
    figures = {"calls": calls, "input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
    cost = price and price.of(usage, is_batch=build.is_batched(name))
    return unpaid.model_copy(update=figures | {"cost_usd": cost, "based_on": past.calls})


def _maker(build: Build, count: StageCount, is_used: bool) -> str:
    if is_used and count.stage in build.models.chat:
        return build.models.chat[count.stage].maker
    if is_used and count.stage == "caption":
        return "Music Flamingo"
    return ", ".join(count.makers) or str(vars(build.models.makers[count.stage])["maker"])


def _assumed(build: Build, stage: str) -> Experience:
    known = [len(json.dumps(caption.caption)) for _, caption in build.run.stored.artifacts("caption", Caption)]
    captions, rest = CAPTIONS_AND_CHARACTERS[stage]
    lengths = known + [CAPTION_CHARACTERS] * len(build.run.backlogs["caption"].subjects)
    return Experience(0, 1, captions * fmean(lengths or [0]) + rest, 1 / BYTES_PER_TOKEN, 0, OUTPUT_TOKENS[stage])


def expected_usage(
    fixed_characters: int, backlog: Backlog, past: Experience, calls: int, output_cap: int, price: Price | None
) -> Usage:
    """Before any call, a model that has a price for cache writes is assumed to write all of its input."""
    written_share = past.written_share if past.calls else bool(price and price.cache_write is not None)
    characters = backlog.characters / backlog.requests if backlog.requests else past.characters
    text = calls * (fixed_characters + characters) * past.tokens_per_character
    audio = round(backlog.audio_seconds * past.calls_per_item * AUDIO_TOKENS_PER_SECOND)
    return Usage(
        input_tokens=round(text) + audio,
        cached_tokens=round(text * past.cached_share),
        cache_write_tokens=round(text * written_share),
        audio_tokens=audio,
        output_tokens=round(calls * min(past.output_tokens, output_cap)),
    )
