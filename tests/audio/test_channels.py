"""Loudness follows BS.1770 over the channels, and a mono mix does not cancel."""

import base64

import av
import numpy as np
import pyloudnorm
import pytest

from mtqa.audio.decode import RATE, load, load_mix
from mtqa.audio.measure import measure_file
from mtqa.audio.windows import load_windows
from mtqa.export import lmms_task
from mtqa.rules.writer import clear_difference
from tests.support.music import SHARED_MUSIC, encode, needs_real_music, noise, write_wav

METER = pyloudnorm.Meter(48_000)


def level_db(samples):
    return 10 * np.log10(np.mean(np.square(samples)))


def write_channels(file, channels, layout, rate=48_000):
    with av.open(str(file), "w") as out:
        stream = out.add_stream("pcm_f32le", rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(channels, np.float32), "fltp", layout)
        frame.sample_rate, frame.pts = rate, 0
        out.mux([*stream.encode(frame), *stream.encode(None)])
    return file


@pytest.mark.parametrize("right", [noise(0), noise(1), 0 * noise(0), -noise(0), -0.5 * noise(0) + 0.5 * noise(1)])
def test_the_loudness_of_stereo_is_an_independent_meters(tmp_path, right):
    expected = METER.integrated_loudness(np.stack([noise(0), right], axis=1))
    assert measure_file(encode(tmp_path / "a.wav", noise(0), right)).loudness_lufs == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("count", [1, 3, 4, 7, 11])
def test_channels_that_the_file_does_not_name_are_weighted_too(tmp_path, count):
    channels = np.stack([noise(0), *[0 * noise(0)] * (count - 1)])
    measured = measure_file(write_channels(tmp_path / "a.wav", channels, f"{count} channels"))
    assert measured.loudness_lufs == pytest.approx(METER.integrated_loudness(noise(0)), abs=0.15)


def test_surround_channels_weigh_more_and_the_lfe_nothing(tmp_path):
    channels = np.stack([noise(seed) for seed in range(6)])
    expected = METER.integrated_loudness(np.delete(channels, 3, axis=0).T)
    measured = measure_file(write_channels(tmp_path / "a.wav", channels, "5.1"))
    assert (measured.loudness_lufs, measured.has_opposed_channels) == (pytest.approx(expected, abs=0.15), False)


def test_a_track_whose_right_channel_is_the_left_inverted_measures_and_sounds_as_its_music(tmp_path):
    left = noise(0) * 10 ** ((-19.6 - METER.integrated_loudness(np.stack([noise(0), 0.98 * noise(0)], axis=1))) / 20)
    opposed, plain = encode(tmp_path / "a.wav", left, -0.98 * left), encode(tmp_path / "b.wav", left, 0.98 * left)

    assert measure_file(opposed).loudness_lufs == pytest.approx(-19.6, abs=0.11)
    assert measure_file(opposed) == measure_file(plain).model_copy(update={"has_opposed_channels": True})
    for hear in (load, lambda file: load_windows(file, [1], 2)[0], lambda file: lmms_task._samples(file, None)):
        assert np.abs(hear(opposed) - hear(plain)).max() < 1e-4


@pytest.mark.parametrize("opposed_seconds", [4, 9])
def test_a_passage_with_opposed_channels_does_not_cancel(tmp_path, opposed_seconds):
    left = noise(0, 13)
    signs = np.where(np.arange(len(left)) < opposed_seconds * 48_000, -1, 1)
    heard = load(encode(tmp_path / "a.wav", left, signs * left))
    assert np.ptp([level_db(second) for second in heard.reshape(-1, RATE)]) < 1.5


def test_wide_stereo_is_left_as_the_mean_of_its_channels(tmp_path):
    assert not load_mix(encode(tmp_path / "a.wav", noise(0), noise(1) - 0.1 * noise(0))).has_opposed_channels


def test_tracks_are_compared_by_what_is_heard_and_not_by_their_number_of_channels(tmp_path):
    mono = measure_file(write_wav(tmp_path / "mono.wav", noise(0), 48_000))
    stereo, louder, quieter = (measure_file(encode(tmp_path / "a.wav", gain * noise(0))) for gain in (1.2, 1.7, 0.6))
    assert stereo.loudness_lufs - mono.loudness_lufs > 4
    assert clear_difference("loudness", stereo, mono) is None
    assert clear_difference("loudness", louder, mono).claims[-1].track == "Track A"
    assert clear_difference("loudness", quieter, mono).claims[-1].track == "Track B"

    wide = measure_file(encode(tmp_path / "a.wav", 0.8 * noise(0), 0.8 * noise(1)))
    assert mono.mix_loudness_lufs - wide.mix_loudness_lufs > 4 and wide.loudness_lufs > mono.loudness_lufs  # noqa: PT018
    assert clear_difference("loudness", wide, mono) is None  # Its reasoning would quote values in the other order.


@pytest.mark.slow
def test_a_captioner_is_sent_the_music_of_opposed_channels(workspace, server, tmp_path, profile):
    for seed in range(2):
        encode(tmp_path / "music" / f"{seed}.flac", noise(seed), -noise(seed))
    summary = workspace.build(
        tmp_path / "music", profile=profile('[caption]\nmaker = "openai"\nmodel = "gpt-audio-1.5"')
    )

    parts = [
        part
        for call in server.calls
        if call.stage == "caption"
        for part in call.body["messages"][-1]["content"]
        if "input_audio" in part
    ]
    sent = [np.frombuffer(base64.b64decode(part["input_audio"]["data"])[44:], "<i2") / 32768 for part in parts]
    assert [level_db(samples) for samples in sent] == pytest.approx([level_db(noise(0))] * 2, abs=1.5)
    assert any("channels are opposed" in warning for warning in summary.warnings)


@needs_real_music
@pytest.mark.slow
@pytest.mark.parametrize("name", ["Confession_-_Quesabe", "Mes_Larmes_-_kobzx2z", "Veränderung_-_doromusis"])
def test_real_stereo_is_as_loud_as_the_meter_says_with_either_polarity(tmp_path, name):
    with av.open(str(file := SHARED_MUSIC / "jamendo" / "mp3" / f"{name}.mp3")) as container:
        channels = np.concatenate([frame.to_ndarray() for frame in container.decode(audio=0)], axis=1)
    expected = pyloudnorm.Meter(44_100).integrated_loudness(channels.T)
    plain = measure_file(file)
    inverted = measure_file(write_channels(tmp_path / "a.wav", channels * [[1], [-1]], "stereo", 44_100))
    assert (plain.loudness_lufs, plain.has_opposed_channels) == (pytest.approx(expected, abs=0.15), False)
    assert inverted == plain.model_copy(update={"has_opposed_channels": True})
