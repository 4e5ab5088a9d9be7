"""This module converts a track, or a span of it, to WAV or FLAC, for tools that cannot read the track's own format."""

import math
from collections.abc import Iterator
from pathlib import Path

import av
from av.audio.frame import AudioFrame

from mtqa.audio.decode import frames, open_audio

CODECS = {".wav": ("wav", "pcm_s16le"), ".flac": ("flac", "flac")}  # the muxer and the encoder, by suffix
MAX_RATE = 192_000  # Hz. DSD decodes to higher rates, which FLAC cannot hold.


def write_decoded(source: Path, target: Path, span: tuple[float, float] = (0, math.inf)) -> None:
    """Write a track as 16-bit mono or stereo, at its own sample rate and without tags.

    The suffix of `target` chooses FLAC, or else WAV. `span` has the start and the end in seconds.
    """
    muxer, codec = CODECS.get(target.suffix, CODECS[".wav"])
    with (
        open_audio(source) as (container, stream),
        av.open(f"file:{target}", "w", muxer, options={"fflags": "bitexact"}) as out,
    ):
        decoder = stream.codec_context
        rate, layout = decoder.sample_rate, "mono" if decoder.layout.nb_channels == 1 else "stereo"
        rate = min(rate, MAX_RATE) if muxer == "flac" else rate
        encoder = out.add_stream(codec, rate=rate, layout=layout, format="s16")
        assert isinstance(encoder, av.AudioStream)
        position, (start, end) = 0, (seconds * rate for seconds in span)
        for frame in _converted(frames(container, stream), layout, rate):
            first, last = max(round(start) - position, 0), round(min(end - position, frame.samples))
            if first < last:
                samples = frame.to_ndarray().reshape(frame.samples, -1)[first:last].reshape(1, -1)
                part = AudioFrame.from_ndarray(samples, "s16", layout)
                part.sample_rate, part.pts = rate, position + first - round(start)
                out.mux(encoder.encode(part))
            if (position := position + frame.samples) >= end:
                break
        out.mux(encoder.encode(None))


def _converted(decoded: Iterator[AudioFrame], layout: str, rate: int) -> Iterator[AudioFrame]:
    resampler, shape = av.AudioResampler("s16", layout, rate), None
    for frame in decoded:
        frame.pts = None
        # A chained Ogg can change its rate or channels partway through.
        if (this := (frame.sample_rate, frame.layout.name, frame.format.name)) != shape:
            resampler, shape = av.AudioResampler("s16", layout, rate), this
        yield from resampler.resample(frame)
