"""This module converts any track to WAV, for tools that cannot read the track's own format."""

from pathlib import Path

import av

from mtqa.audio.decode import frames, open_audio


def write_wav(source: Path, target: Path) -> None:
    """Write a track as a 16-bit mono or stereo WAV file, at its own sample rate and without tags."""
    with (
        open_audio(source) as (container, stream),
        av.open(f"file:{target}", "w", "wav", options={"fflags": "bitexact"}) as out,
    ):
        rate, layout = stream.codec_context.sample_rate, "mono" if stream.layout.nb_channels == 1 else "stereo"
        wav = out.add_stream("pcm_s16le", rate=rate, layout=layout)
        resampler, shape = av.AudioResampler("s16", layout, rate), None
        for frame in frames(container, stream):
            frame.pts = None
            # A chained Ogg can change its rate or channels partway through.
            if (this := (frame.sample_rate, frame.layout.name, frame.format.name)) != shape:
                resampler, shape = av.AudioResampler("s16", layout, rate), this
            for converted in resampler.resample(frame):
                converted.pts = None
                out.mux(wav.encode(converted))
        out.mux(wav.encode(None))
