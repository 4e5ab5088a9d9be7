"""Valid replies that depend only on the request. They mean nothing."""

import hashlib
import json
import random
import re

PASS_RATE = 0.96  # for each of nine scores, so that about seven pairs in ten are kept
BUILT_IN_TYPES = ("yes_no", "short_answer", "sentence", "multiple_choice", "odd_one_out", "ordering")
WORDS = ("calm", "plain", "gentle", "lively", "dry", "restless", "warm", "severe", "playful", "grand", "thin", "solemn")
BASE64_PER_SECOND = 16_000 * 2 * 4 / 3


def stage_of(body):
    fields = body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})
    if not fields:
        content = first_messages(body)[-1]["content"]
        if isinstance(content, list) and content[-1].get("text", "").startswith('{"query"'):
            return "relevance"
        return "comparator" if isinstance(content, str) else "caption" if len(content) <= 2 else "answer"
    if "decline_reason" in fields:
        return "compare"
    if all("rationale" in own.get("properties", {}) for own in fields.values()):
        return "judge"
    if "query" in fields:
        return "query"
    if "error_kind" in fields:
        return "grade"
    if "answer" in fields:
        return "blind"
    return "track_qa"


def first_messages(body):
    """Without any request for a repair, so that a repaired reply is the one that a healthy server gives."""
    roles = [message["role"] for message in body["messages"]]
    return body["messages"][: roles.index("user") + 1]


def fingerprint(body):
    return hashlib.sha256(json.dumps([body["model"], first_messages(body)], sort_keys=True).encode()).hexdigest()


def reply_to(body):
    """The content, as text for a caption and as a JSON value otherwise."""
    mark, stage = fingerprint(body), stage_of(body)
    if stage == "caption":
        return f"A stand-in's caption, {mark[:8]}. It describes nothing."
    if stage == "track_qa":
        topics = body["response_format"]["json_schema"]["schema"]["properties"]
        return {t: {"question": f"What is the track's {t}?", "answer": f"Stand-in {t} {mark[:8]}."} for t in topics}
    if stage == "compare":
        return _questions(json.loads(first_messages(body)[-1]["content"])["brief"], _fields(body), mark[:8])
    chance = random.Random(mark)
    if stage in ("answer", "comparator"):
        return _answer(body["messages"][-1]["content"], chance)
    if stage == "query":
        excluded = ["drums"] * json.loads(first_messages(body)[-1]["content"])["excluded"]
        words = f"stand-in {mark[:8]}"
        return {"wanted": [words], "excluded": excluded, "query": " without ".join([words, *excluded])}
    if stage == "relevance":
        return {
            "reason": "A stand-in's reason.",
            "hears_excluded": chance.random() < 0.5,
            "grade": chance.randint(0, 3),
        }
    if stage == "grade":
        kinds = body["response_format"]["json_schema"]["schema"]["properties"]["error_kind"]["enum"]
        scores = dict.fromkeys(("correctness", "comparative_validity", "reasoning_quality"), chance.randint(1, 5))
        return {"rationale": "A stand-in's rationale.", **scores, "error_kind": chance.choice(kinds)}
    if stage == "blind":
        return {"answer": chance.choice(json.loads(first_messages(body)[-1]["content"])["choices"])}
    return {kind: _scores(own["properties"], chance) for kind, own in _fields(body).items()}


def _fields(body):
    return body["response_format"]["json_schema"]["schema"]["properties"]


def _questions(brief, fields, mark):
    """One question of each type in the response schema, whose fields tell its form."""
    questions = {}
    for kind, schema in fields["questions"]["anyOf"][0]["properties"].items():
        own, chance = schema["properties"], random.Random(f"{mark} {kind}")
        tracks, choices = own["claims"]["items"]["properties"]["track"]["enum"], own["answer"].get("enum", [])
        wrong = [name for name in own if name.startswith("wrong_option")]
        attributes = brief[kind]["prefer"][: 1 if choices or wrong else 2]
        topic, answer, options = " and ".join(attributes), brief[kind].get("wanted_answer"), {}
        if wrong:
            question = f"Which words fit the {topic} of the tracks?"
            answer, *others = (
                f"It is {word} in {chance.choice(tracks)}." for word in chance.sample(WORDS, len(wrong) + 1)
            )
            options = dict(zip(wrong, others, strict=True))
        elif "yes" in choices:
            question = f"Is the {topic} more striking in Track A than in {' and '.join(tracks[1:])}?"
        elif choices == tracks:
            question = f"In which track is the {topic} more striking?"
            question = question if kind == "short_answer" else f"Which track stands apart by {topic}?"
        elif choices:
            question, answer = f"Put the tracks in order of {topic}, from least to most.", chance.choice(choices)
        else:
            question = f"How do the {'two ' * (len(tracks) == 2)}tracks differ in {topic}?"
            answer = f"Track A is one way, {' and '.join(tracks[1:])} another."
        questions[kind] = {
            "attributes": attributes,
            "question": question if kind in BUILT_IN_TYPES else f"{question} ({kind.replace('_', ' ')})",
            "reasoning": f"Stand-in reasoning {mark} on {' and '.join(tracks)}.",
            "claims": [],
            "answer": answer,
            **options,
        }
    return {"questions": questions, "decline_reason": None}


def _answer(content, chance):
    texts = content if isinstance(content, str) else json.dumps([part.get("text", "") for part in content])
    ending = json.dumps(content)[-200:]
    clips = texts.count('"caption"') if isinstance(content, str) else sum("input_audio" in part for part in content)
    tracks = [f"Track {letter}" for letter in "ABCDE"[: max(clips, 2)]]
    if "letter of the right option" in ending:
        return chance.choice(re.findall(r"\\n(\([A-F]\)) ", texts))
    if "separated by commas" in ending:
        return ", ".join(chance.sample(tracks, len(tracks)))
    if "B, C, D or E" in ending:
        return f"Candidate {chance.choice('BCDE')}."
    if "yes or no" in ending:
        return chance.choice(["Yes.", "No."])
    if "one track" in ending:
        return f"**{chance.choice(tracks)}**"
    return f"Track A is brighter than {' and '.join(tracks[1:])}."


def _scores(fields, chance):
    criteria = [name for name in fields if name not in ("rationale", "difficulty")]
    scores = {name: 5 if chance.random() < PASS_RATE else chance.randint(1, 4) for name in criteria}
    return {"rationale": "A stand-in's rationale.", **scores, "difficulty": chance.randint(1, 5)}


def input_tokens(body):
    """Of text, at four characters each, and of audio, at ten a second."""
    text, audio = len(json.dumps(body.get("response_format", ""))), 0
    for message in body["messages"]:
        for part in message["content"] if isinstance(message["content"], list) else [{"text": message["content"]}]:
            text += len(part.get("text", ""))
            audio += len(part.get("input_audio", {}).get("data", ""))
    return text // 4, round(10 * audio / BASE64_PER_SECOND)


def completion(body, content, finish_reason="stop", refusal=None):
    text = content if isinstance(content, str | None) else json.dumps(content)
    (text_tokens, audio_tokens), tokens = input_tokens(body), len(text or "") // 4
    prompt_tokens = text_tokens + audio_tokens
    return {
        "id": f"chatcmpl-{fingerprint(body)[:24]}",
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [
            {
                "index": 0,
                "message": {"role": "assistant", "content": text, "refusal": refusal},
                "finish_reason": finish_reason,
            }
        ],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": tokens + 16,
            "total_tokens": prompt_tokens + tokens + 16,
            "prompt_tokens_details": {"cached_tokens": 1024 if text_tokens > 1024 else 0, "audio_tokens": audio_tokens},
            "completion_tokens_details": {"reasoning_tokens": 16},
        },
    }
