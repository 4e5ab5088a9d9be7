"""The one reader of replies: thinking, prose, fences, answer tags and lines, and refusals to hear."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

import mtqa
from mtqa.engine.structured import parse
from mtqa.providers.local import read_caption
from mtqa.questions.answers import read_answer
from mtqa.replies.completions import MAX_ANSWER_CHARACTERS, caption_text, reply_text
from mtqa.replies.refusals import refuses_to_hear
from mtqa.replies.text import final_answer, sentence_answer, visible_text
from mtqa.schemas.benchmark import Item
from mtqa.schemas.calls import BadReplyError
from mtqa.schemas.replies import Rating
from tests.support.music import SHARED_MUSIC

CASES = SHARED_MUSIC.with_name("cases") / "replies.jsonl"
THOUGHT = 'Perhaps yes, or Track A. A draft: {"score": 1}.'
WRAPPINGS = [
    "<think>THOUGHT</think>\n\nANSWER",
    "THOUGHT\n</think>\nANSWER",
    "<THINK>THOUGHT</THINK>\n<RESPONSE>ANSWER</RESPONSE>",
    "<thinking>THOUGHT</thinking><reflection>THOUGHT</reflection>ANSWER",
    "<reasoning>THOUGHT</reasoning>\n<answer>ANSWER</answer>",
    "<THINK><PLANNING>THOUGHT</PLANNING><REASONING>THOUGHT</REASONING>THOUGHT</THINK><RESPONSE>ANSWER</RESPONSE>",
    "<think>THOUGHT\n<answer>ANSWER</answer>",
    "<thought>THOUGHT</thought>ANSWER",
    "<seed:think>THOUGHT</seed:think>ANSWER",
    "[THINK]THOUGHT[/THINK]ANSWER",
    "◁think▷THOUGHT◁/think▷ANSWER",
    "<|begin_of_thought|>THOUGHT<|end_of_thought|><|begin_of_solution|>ANSWER<|end_of_solution|>",
    "<|START_THINKING|>THOUGHT<|END_THINKING|><|START_RESPONSE|>ANSWER<|END_RESPONSE|>",
    "<|channel|>analysis<|message|>THOUGHT<|end|><|start|>assistant<|channel|>final<|message|>ANSWER<|return|>",
    "analysisTHOUGHTassistantfinalANSWER",
    "<|channel>thought\nTHOUGHT<channel|>ANSWER",
    "Thinking...\nTHOUGHT\n...done thinking.\n\nANSWER",
    "Here is my thought process:\nTHOUGHT\nHere is my response:\nANSWER",
    "## Thinking\nTHOUGHT\n\n## Final Response\nANSWER",
    "**Reasoning:** THOUGHT\n**Answer:** ANSWER",
    "THOUGHT <final_answer>ANSWER</final_answer>",
    "<think>THOUGHT</think>\n```text\nANSWER\n```",
]


class Scored(BaseModel):
    why: str
    score: Rating


def item(kind):
    return Item(item_id="i", pair_id="p", track_a="rock_Go", track_b="pop_Stay", type=kind, question="?", answer="no")


def wrapped(wrapping, answer):
    return wrapping.replace("THOUGHT", THOUGHT).replace("ANSWER", answer)


def response(content, **choice):
    return json.dumps({"choices": [{"message": {"content": content}, "finish_reason": "stop", **choice}]})


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_caption_a_sentence_an_answer_and_json_are_found_behind_each_form_of_thinking(wrapping):
    caption = "A slow waltz.\n\nVocals: none."
    assert reply_text(response(wrapped(wrapping, caption))) == caption
    local = {"text": wrapped(wrapping, caption), "is_cut_off": False, "heard_seconds": None}
    assert read_caption(json.dumps(local)).caption == caption
    assert sentence_answer(wrapped(wrapping, "Track B is slower.")) == "Track B is slower."
    assert read_answer(item("yes_no"), wrapped(wrapping, "No")) == "no"
    assert read_answer(item("short_answer"), wrapped(wrapping, "Track B")) == "Track B"
    assert parse(wrapped(wrapping, '{"why": "w", "score": 5}'), Scored).score == 5


def test_a_caption_is_what_follows_its_working_and_a_word_in_brackets_is_no_tag():
    def caption(text):
        return caption_text(reply_text(response(text)))

    assert caption("Let me listen. Maybe rock? No.\nAnswer: A warm jazz tune.") == "A warm jazz tune."
    assert caption(text := "Call and <response> vocals. The answer: an organ.") == text
    with pytest.raises(BadReplyError, match="thinking that cannot be told from the caption"):
        caption("Thinking Process:\n1. Maybe jazz.\n\nA warm jazz tune.")
    assert sentence_answer("Thinking Process:\n1. Maybe jazz.\n\nTrack A is warm.") == "Track A is warm."
    assert sentence_answer("Answer: Track A is warm.") == "Track A is warm."


def test_a_mention_of_the_format_does_not_take_the_place_of_the_reply():
    found = Scored(why="A reason of some length, as real replies have. " * 3, score=4)
    assert parse(f'{found.model_dump_json()} I did not use {{"why": "", "score": 0}}.', Scored) == found


def test_thinking_in_parts_of_its_own_is_left_out():
    parts = [{"type": "thinking", "text": "Hm."}, {"text": "Hm.", "thought": True}, {"type": "text", "text": "Slow."}]
    assert reply_text(response(parts)) == "Slow."


@pytest.mark.parametrize("text", ["<think>It is slow", "<think>Slow.</think>", "Slow.</think>", "analysisWe must say"])
def test_thinking_alone_is_no_answer(text):
    with pytest.raises(BadReplyError, match="only thinking"):
        reply_text(response(text))


@pytest.mark.parametrize(
    "text",
    [
        "Here is the result:\nJSON\nLet me know if you need more.",
        'Sure {as asked}!\n```json\nJSON\n```\nThe form was {"why": ..., "score": n}.',
        'A draft: {"why": "x", "score": 2}. On second thoughts:\nJSON',
        'JSON\nAs a note: {"unsure": true}',
        "[JSON]",
        "My thinking is in <think> tags as usual. Result:\nJSON",
        "Answer: JSON",
    ],
)
def test_json_is_found_among_prose(text):
    assert parse(text.replace("JSON", '{"why": "two\nlines}", "score": "4"}'), Scored) == Scored(
        why="two\nlines}", score=4
    )


@pytest.mark.parametrize("start", ["", "<think>Hm.</think>", "```json\n"])
def test_tags_inside_a_json_string_are_text(start):
    found = {"why": "The caption says </think> and <answer>1</answer>.", "score": 5}
    assert parse(reply_text(response(start + json.dumps(found) + "\n```" * ("`" in start))), Scored) == Scored(**found)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("All fine.", "Invalid JSON"),
        ('Here: {"why": "w", "score": 5', "Invalid JSON"),
        ('Here: {"why": "w"}', "score: Field required"),
        ('{"why": "w", "score": 5} No, rather {"why": "w", "score": 9}', "score: Input should be"),
        ('{"why": "w", "score": true}', "score: Input should be"),
        ('{"a":' * 5000, "Invalid JSON"),
    ],
)
def test_a_reply_without_sound_json_says_what_is_wrong(text, fault):
    with pytest.raises(BadReplyError, match=fault):
        parse(text, Scored)


@pytest.mark.parametrize(
    ("kind", "reply", "answer"),
    [
        ("yes_no", "Yes, both are here.\nOne is softer.\n**Answer:** No", "no"),
        ("yes_no", "Answer: yes\nWait, the drums of the other are louder.\nFinal answer: no", "no"),
        ("yes_no", "Answer: No\nExplanation: yes, both have drums, but they are equally loud.", "no"),
        ("yes_no", "Answer: Yes\n\nQuestion: Is Track A slower than Track B?\nAnswer: No", "yes"),
        ("yes_no", "Yes. Answer: both have vocals.", "yes"),
        ("yes_no", "\\boxed{yes}\n\n\\boxed{no}", None),
        ("short_answer", 'Draft {"answer": "Track A"}, but that is wrong.\n\nAnswer: Track B', "Track B"),
        ("short_answer", 'Form: {"answer": "Track A"}\nAfter listening I choose:\n{"answer": "Track B"}', "Track B"),
        ("short_answer", "Answer: Track A (if faster is meant)\nAnswer: Track B (if slower is meant)", None),
        ("short_answer", "Track B\nThe answer is: based on tempo.", "Track B"),
        ("yes_no", "Yes, both have drums.\n\nQuestion: Is Track A slower?\nAnswer: No", None),
        ("short_answer", "Track A is slow and Track B fast, so the answer is Track B.", "Track B"),
        ("short_answer", "It could be either of them. The answer is Track A or Track B.", None),
        ("short_answer", "Some say that the answer is Track A. The answer is Track B.", None),
        ("short_answer", "I use <answer> tags. Track A is slow.\n<answer>Track B</answer>", "Track B"),
        ("short_answer", "<answer>Track A</answer> No, the second is far faster. <answer>Track B</answer>", "Track B"),
        ("yes_no", "Maybe yes at first. Answer: no", "no"),
        ("yes_no", '{"reasoning": "Yes, one is louder.", "answer": "no"}', "no"),
        ("yes_no", "No, I do not hear any audio.", None),
        ("yes_no", "Yes, of course. Could you upload the two tracks?", None),
        ("yes_no", "No, I can't hear any vocals in either.", "no"),
        ("yes_no", "Answer: yes\nAnswer: no", None),
        ("yes_no", "<answer>yes</answer><answer>no</answer>", None),
        ("yes_no", '{"answer": "yes"} {"answer": "no"}', None),
        ("short_answer", "Track A is dry, Track B wet.\n\nFinal answer:\nTrack B", "Track B"),
        ("short_answer", r"Track A is dry and Track B wet: $\boxed{\text{Track B}}$", "Track B"),
        ("short_answer", r"\boxed{Track A} \boxed{Track B}", None),
        ("short_answer", "Both are fine.\nAnswer: Track A or Track B", None),
        ("short_answer", "The second track is softer, so it must be the other.", None),
        ("short_answer", "Track B, since the other one drags.", "Track B"),
    ],
)
def test_the_last_answer_counts_and_giving_both_or_none_scores_nothing(kind, reply, answer):
    assert read_answer(item(kind), reply) == answer


@pytest.mark.skipif(not CASES.is_file(), reason="needs the reported replies in ../shared/cases")
def test_every_reported_reply_is_read_as_stated():
    cases = list(map(json.loads, CASES.read_text().splitlines()))
    assert [read_answer(item(case["qa_type"]), case["reply"]) for case in cases] == [c["read_as"] for c in cases]


@pytest.mark.parametrize(
    "text",
    [
        "I'm sorry, I can't listen to audio.",
        "I’m sorry, but I am unable to listen to or analyze audio files directly.",
        "As a text-based model, I don't have the ability to process audio.",
        "I cannot hear the track, but I could describe one if you tell me about it.",
        "It seems that no audio file was attached.",
        "It looks like you haven't provided any audio.",
        "Sure! Please upload the audio file you'd like me to describe.",
        "I'm sorry, but I can't assist with that.",
        "I'm sorry, I cannot analyze audio at this time.",
        "I cannot hear audio as I am a text model.",
        "Sorry, I can't access audio files from here.",
        "I don't have audio processing capabilities.",
        "This model does not support audio input.",
    ],
)
def test_a_refusal_to_hear_is_known_and_is_no_caption(text):
    with pytest.raises(BadReplyError, match="did not listen"):
        read_caption(json.dumps({"text": text, "is_cut_off": False, "heard_seconds": None}))


@pytest.mark.parametrize(
    "text",
    [
        "I can't hear any vocals; it is an instrumental.",
        "I cannot hear any audio artefacts, and the mix is clean.",
        "I can't hear the track's lyrics clearly.",
        "A ballad whose chorus is “I can't hear the music, so I dance”.",
        "I don't hear any drums.",
        "I can't hear any sound from the left channel.",
        "A dark rap. The lyrics plead: I can't hear the music, and the beat drops.",
    ],
)
def test_what_is_said_of_the_music_is_no_refusal(text):
    assert not refuses_to_hear(text)


@given(st.text(st.sampled_from([*"Track AB is slow.,:\n*-#0 "]), max_size=80))
def test_plain_text_comes_back_unchanged_so_that_its_cache_keys_stay(text):
    assert visible_text(text) == sentence_answer(text) == text


@pytest.mark.parametrize(
    "piece", ["<think>", "</think>", "<answer>", "Answer: ", '{"a":', "\\boxed{", "```\n", " ", "I "]
)
def test_a_reply_made_of_one_mark_over_and_over_is_read(piece):
    text = piece * (4 * MAX_ANSWER_CHARACTERS // len(piece))
    assert "yes" not in final_answer(text).lower()
    assert not refuses_to_hear(text)


@pytest.mark.parametrize(
    ("prediction", "rouge"),
    [
        ("<think>Nothing else matters.</think>Track A has no answer, and Track B can listen to audio.", 100),
        ("First I weigh the drums.\nAnswer: Track A has no answer, and Track B can listen to audio.", 100),
        ("<ERROR: Track A has no answer>", 0),
        ("I can't listen to audio.", 0),
    ],
)
def test_a_sentence_is_scored_without_its_thinking_and_an_error_or_refusal_as_empty(tmp_path, prediction, rouge):
    gold = "Track A has no answer, and Track B can listen to audio."
    row = {"audio1": "one", "audio2": "two", "qa_type": "sentence", "question": "?", "gold_answer": gold}
    (file := tmp_path / "model.json").write_text(json.dumps([row | {"prediction": prediction}]))
    scores = json.loads(mtqa.score(file).model_dump_json())["sentence"]
    assert (scores["rouge1"], scores["bleu"]) == pytest.approx((rouge, rouge))
