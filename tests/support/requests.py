"""Reading the requests that the stand-in received, and scripting its replies."""

import base64
import io
import json
import wave

import numpy as np
from aiohttp import web

from mtqa.audio.decode import RATE
from tests.standin.replies import completion, first_messages


def sent(call):
    return json.loads(first_messages(call.body)[-1]["content"])


def as_long_as_allowed(call):
    body = completion(call.body, call.reply)
    body["usage"]["completion_tokens"] = call.body["max_completion_tokens"]
    return web.json_response(body)


def pitch_and_seconds(clip):
    with wave.open(io.BytesIO(base64.b64decode(clip["input_audio"]["data"]))) as wav:
        samples = np.frombuffer(wav.readframes(10**7), "<i2")
    return int(np.abs(np.fft.rfft(samples[:RATE])).argmax()), len(samples) / RATE
