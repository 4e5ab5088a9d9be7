"""This ear has an audio model answer each closed question from the audio alone, and grade each sentence.

The model sees no caption, reasoning or name. It answers twice, the second time with each track and each option in
another place, because a model that cannot hear the difference tends to repeat one answer. Its requests are those of
`mtqa evaluate`, so the two share their cache.
"""

import re
from collections.abc import Iterator

from mtqa.checks.ears import AudioCheck
from mtqa.checks.policy import flag_rejection, judges_decisions
from mtqa.checks.run import Checks
from mtqa.context.audio_prompts import AudioPrompt, Clip
from mtqa.context.build import Build
from mtqa.context.models import server_change_warnings
from mtqa.context.responders import AudioResponder, responder_for
from mtqa.engine.requests import as_data
from mtqa.questions.answers import read_answer
from mtqa.replies.text import final_answer, visible_text
from mtqa.schemas.benchmark import Item, item_of
from mtqa.schemas.checks import ORDERS, Finding, Standing
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.models import AudioModel, OwnClass, audio_model, short_name
from mtqa.schemas.predictions import Said
from mtqa.schemas.profile import Local
from mtqa.schemas.questions import Comparison, Pair, QuestionType
from mtqa.store import cache

NAME = "listening_judge"
MIN_TRUE_GRADE, MAX_FALSE_GRADE = 4, 2
# A dry run asks a placeholder for a question that is not written yet. It is as long as a real question and answer.
UNWRITTEN = {"yes_no": 100, "pick_track": 100, "ordering": 100, "multiple_choice": 400, "sentence": 250}  # characters

Settings = AudioModel | Local | OwnClass


def _responder(build: Build, settings: Settings) -> AudioResponder:
    responder = responder_for(settings)
    responder.expect_tracks(build.profile.question_spec.tracks)
    return responder


def _grading_prompt(build: Build) -> str:
    names = ["listening_grade", *["listening_grade_group"] * (build.profile.question_spec.tracks > 2)]
    return "\n\n".join(map(build.prompt, names))


def _require_usable(build: Build, settings: Settings) -> None:
    responder = _responder(build, settings)
    build.run.progress.say(f"Listening judge: {responder.maker}")
    for model in responder.servers:
        if not cache.has_replies_from(build.run.connection, model.provider, model.settings.model):
            for line in server_change_warnings(build.run.connection, NAME, model):
                build.run.progress.say(line)
    build.check_models(responder.servers)
    _grading_prompt(build)
    if not build.run.is_dry and not cache.has_calls_in(build.run.connection, NAME):
        responder.check()


def _review(build: Build, settings: Settings) -> Iterator[tuple[str, QuestionType, Finding]]:
    responder, items = _responder(build, settings), list(_items(build))
    if not items:
        return
    _warn_of_own_model(build, settings)
    durations = {i: measured.duration for i, measured in build.run.stored.artifacts("measure", Measurement)}
    tracks = build.profile.question_spec.tracks
    clips = {
        i: responder.fit_clip(Clip(i, i, build.tracks[i].path, seconds, None, i in build.opposed_tracks), tracks)
        for i, seconds in durations.items()
    }
    try:
        responder.ask(build, NAME, [prompt for item in items for prompt in _prompts(build, item, clips)])
    finally:
        responder.unload()
    if build.run.is_dry:
        _explain_estimate(build, responder)
        return
    if cut := {i for item in items for i in item.heard if responder.hearing(clips[i]).heard < clips[i].seconds}:
        message = f"Tracks of which the listening judge heard only the start: {len(cut):,}."
        build.run.silent_stage(NAME, 0).warn(message)
    said = build.made(NAME, Said)
    for item in items:
        check = _check_grade if item.form == "sentence" else _check_answers
        shown, status, why = check(item, [said.get(f"{item.item_id}:{order}") for order in ORDERS])
        stated = "the sentence" if item.form == "sentence" else f'the answer "{item.answer}"'
        yield (
            item.pair_id,
            item.type,
            Finding(measure="answer", stated=stated, measured=shown, status=status, why=why, ear=NAME),
        )


def _items(build: Build) -> Iterator[Item]:
    """Yield the questions of the pairs that may still be kept, so that nothing is paid for a rejected one."""
    run, pairs = build.run.stored, build.pairs
    open_pairs = {
        pair_id
        for pair_id, decision in judges_decisions(run, pairs).items()
        if decision.outcome == "kept" or (build.run.is_dry and decision.rule == "no_verdict")
    }
    if run.profile.policy == "verified":
        open_pairs -= {i for i, _, check in Checks(run).pairs() if flag_rejection(check, run.profile.checks)}
    for pair_id, pair, comparison in run.beside(("pair", Pair), ("compare", Comparison)):
        if pair_id in open_pairs and comparison:
            yield from (item_of(pair, question) for question in comparison.questions)
        elif pair_id in open_pairs:
            for kind, form in run.profile.question_spec.forms.items():
                text = "Track A ".ljust(UNWRITTEN[form], "x")  # A question that names no track would not be asked.
                yield Item(
                    **dict(pair), item_id=f"{pair_id}-{kind}", type=kind, own_form=form, question=text, answer=""
                )


def _prompts(build: Build, item: Item, clips: dict[str, Clip]) -> Iterator[AudioPrompt]:
    def labelled(own: Item) -> dict[str, Clip]:
        return {side: clips[track_id] for side, track_id in zip(own.labels, own.heard, strict=True)}

    if item.form == "sentence":
        text = f"{_grading_prompt(build)}\n\n{as_data({'question': item.question, 'answer': item.answer})}"
        yield AudioPrompt(f"{item.item_id}:given", labelled(item), text, "grade")
    elif turned := item.turned():
        for order, own in zip(ORDERS, (item, turned), strict=True):
            yield AudioPrompt.asking(own, labelled(own), f"{item.item_id}:{order}")


def _check_answers(item: Item, replies: list[Said | None]) -> tuple[str, Standing, str | None]:
    """Return the model's two answers to a closed question, the status that they give it, and why if it is open."""
    if not (turned := item.turned()):
        return "not asked", "not_checkable", "as its wording does not let the tracks be swapped"
    first, second = (reply and read_answer(own, reply.text) for own, reply in zip((item, turned), replies, strict=True))
    second = next((choice for choice in item.choices if item.as_turned(choice) == second), None)
    if first and first == second:
        return f"{first}, in both orders", "confirmed" if first == item.answer else "doubted", None
    why = "as its answer changes with the order of the tracks" if first and second else "as it gave no clear answer"
    return f"{first or 'no answer'}, and with the tracks swapped {second or 'no answer'}", "not_checkable", why


def _check_grade(_: Item, replies: list[Said | None]) -> tuple[str, Standing, str | None]:
    """Return the model's grade for a sentence, the status that it gives the sentence, and why if it is open."""
    if not (grade := replies[0] and read_grade(replies[0].text)):
        return "no grade", "not_checkable", "as it gave no clear answer"
    if MAX_FALSE_GRADE < grade < MIN_TRUE_GRADE:
        return f"grade {grade} of 5", "not_checkable", "as listening does not settle it"
    return f"grade {grade} of 5", "confirmed" if grade >= MIN_TRUE_GRADE else "doubted", None


def read_grade(reply: str) -> int | None:
    """Return the grade in a reply such as "4", "**Grade: 4/5**" or "5: It is true", or None if it is unclear."""
    text = re.sub(r"(?:/|out of )\s*5\b|\b1\s*(?:to|-|–)\s*5\b", " ", final_answer(visible_text(reply)))
    grades = set(re.findall(r"(?<![\w./:])(?<!Track )([1-5])(?:\.0)?(?![\w/]|[.,:]\d)", text))
    return int(grades.pop()) if len(grades) == 1 else None


def _warn_of_own_model(build: Build, settings: Settings) -> None:
    captioner = getattr(build.profile.caption, "model", "")
    is_used = set(build.run.stored.makers("caption").values()) != {"library"}
    if is_used and re.split(r"[\\/]", captioner)[-1].casefold() == short_name(settings).casefold():
        build.run.silent_stage(NAME, 0).warn(
            f"The listening judge is the captioner's own model ({short_name(settings)}), so it may repeat the "
            "captions' mistakes. Its agreement is not independent evidence."
        )


def _explain_estimate(build: Build, responder: AudioResponder) -> None:
    if not responder.servers:
        build.estimates.append(build.estimate(NAME, responder.maker, None, 0))
    if build.run.backlogs[NAME].subjects:
        build.run.progress.say("The listening judge's estimate assumes that every pair without a verdict will pass.")


CHECK = AudioCheck(NAME, audio_model, review=_review, require_usable=_require_usable)
