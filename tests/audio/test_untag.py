"""A copy for publishing has its source's samples, and nothing else of it."""

import base64

import mutagen
import numpy as np
import pytest
from mutagen import apev2, flac, id3, mp4

from mtqa.audio.decode import frames, identify, load, open_audio
from mtqa.audio.untag import copy_without_tags
from tests.support.music import CODECS, SHARED_MUSIC, encode, needs_real_music, tone, write_wav

SECRET = "Giveaway"
COVER = f"a picture of {SECRET}".encode() * 50


def samples(file):
    with open_audio(file) as (container, stream):
        return np.concatenate([frame.to_ndarray() for frame in frames(container, stream)], axis=1)


def with_cover(file):
    """Add a title and a cover as taggers do."""
    tagged, picture = mutagen.File(file), flac.Picture()
    picture.data, picture.mime = COVER, "image/png"
    if tagged.tags is None:
        tagged.add_tags()
    if isinstance(tagged.tags, id3.ID3):
        tagged.tags.add(id3.TIT2(text=SECRET, encoding=3))
        tagged.tags.add(id3.APIC(data=COVER, mime="image/png"))
    elif isinstance(tagged, mp4.MP4):
        tagged.update({"\xa9nam": SECRET, "covr": [mp4.MP4Cover(COVER)]})
    else:
        tagged.update({"title": SECRET, "metadata_block_picture": base64.b64encode(picture.write()).decode()})
        if isinstance(tagged, flac.FLAC):
            tagged.add_picture(picture)
    tagged.save()
    return file


def require_clean_copy(source):
    assert SECRET.encode() in source.read_bytes()
    copy_without_tags(source, copy := source.with_stem("copy"))
    assert np.array_equal(samples(copy), samples(source))
    assert SECRET.encode() not in copy.read_bytes()
    found = mutagen.File(copy)
    assert not found.tags
    assert not getattr(found, "pictures", None)
    assert identify(copy).tags.model_dump(exclude_none=True) == {}


def tagged(folder, suffix, number=1):
    return with_cover(encode(folder / f"{number}{suffix}", tone(number, 1.37, 48_000), genre=SECRET))


@pytest.mark.parametrize("suffix", CODECS)
def test_a_copy_has_the_same_samples_and_no_tag_or_cover(tmp_path, suffix):
    require_clean_copy(tagged(tmp_path, suffix))


@pytest.mark.parametrize("seconds", [0.3, 0.77, 2.001])
@pytest.mark.parametrize("suffix", [".ogg", ".opus"])
def test_an_ogg_copy_ends_before_the_padding_of_its_last_packet(tmp_path, suffix, seconds):
    require_clean_copy(with_cover(encode(tmp_path / f"song{suffix}", tone(1, seconds, 48_000))))


@pytest.mark.parametrize("suffix", [".mp3", ".flac"])
def test_tags_at_the_end_of_a_file_go_too(tmp_path, suffix):
    source, ape = tagged(tmp_path, suffix), apev2.APEv2()
    ape["Title"] = SECRET
    ape.save(source)
    lyrics = f"LYRICSBEGINLYR00008{SECRET}".encode()
    with source.open("ab") as out:
        out.write(lyrics + b"%06dLYRICS200" % len(lyrics) + f"TAG{SECRET}".encode().ljust(128, b"\0"))
    require_clean_copy(source)


def test_an_mp3_without_a_header_for_gapless_playback_starts_where_it_did(tmp_path):
    source = encode(tmp_path / "plain.mp3", tone(1, 1.37, 48_000))
    with open_audio(source) as (container, stream):
        source.write_bytes(b"".join([bytes(packet) for packet in container.demux(stream)]))
    require_clean_copy(with_cover(source))


def test_an_m4a_whose_delay_is_in_itunes_tag_starts_where_it_did(tmp_path):
    source = tagged(tmp_path, ".m4a")
    source.write_bytes(source.read_bytes().replace(b"edts", b"free"))  # iTunes writes no edit list
    whole, tags = samples(source), mp4.MP4(source)
    tags["----:com.apple.iTunes:iTunSMPB"] = [b" 00000000 00000840 00000000 0000000000010000"]
    tags.save()
    assert samples(source).shape[1] <= whole.shape[1] - 0x840
    require_clean_copy(source)


@pytest.mark.parametrize("suffix", [".mp3", ".ogg"])
def test_files_that_were_joined_lose_the_tags_of_each_part(tmp_path, suffix):
    (source := tmp_path / f"joined{suffix}").write_bytes(
        b"".join(tagged(tmp_path, suffix, n).read_bytes() for n in (1, 2))
    )
    require_clean_copy(source)


def test_a_file_with_the_wrong_suffix_is_copied_as_what_it_is(tmp_path):
    source = tagged(tmp_path, ".m4a").rename(tmp_path / "really an m4a.mp3")
    copy_without_tags(source, copy := tmp_path / "copy.mp3")
    assert np.array_equal(samples(copy), samples(source))
    assert SECRET.encode() not in copy.read_bytes()


@needs_real_music
@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".mp3", ".ogg", ".flac", ".m4a"])
def test_real_music_keeps_its_samples(tmp_path, suffix):
    """The MP3s and Oggs are as they were published, and the other two are made from one of the MP3s."""
    published = sorted([*SHARED_MUSIC.glob(f"jamendo/mp3/*{suffix}"), *SHARED_MUSIC.glob(f"assorted/*{suffix}")])
    for file in published:
        (source := tmp_path / file.name).write_bytes(file.read_bytes())
        require_clean_copy(with_cover(source))
    if not published:
        music = 0.5 * load(min(SHARED_MUSIC.glob("jamendo/mp3/*.mp3")), 44_100)[:1_000_001]
        require_clean_copy(with_cover(encode(tmp_path / f"music{suffix}", music, rate=44_100)))


@pytest.mark.parametrize(
    "trailer",
    [
        f"TAG{SECRET}".encode().ljust(128, b"\0") + b"\0\0\n",
        f"TAG+{SECRET}".encode().ljust(227, b"\0") + b"TAG".ljust(128, b"\0"),
        f"LYRICSBEGIN{SECRET}LYRICSEND".encode() + b"TAG".ljust(128, b"\0"),
    ],
    ids=["padded", "extended", "lyrics"],
)
def test_the_older_kinds_of_id3v1_go_too(tmp_path, trailer):
    source = tagged(tmp_path, ".mp3")
    source.write_bytes(source.read_bytes() + trailer)
    require_clean_copy(source)


def test_a_chained_ogg_that_stops_within_its_last_headers_is_copied(tmp_path):
    (source := tmp_path / "rip.ogg").write_bytes(
        tagged(tmp_path, ".ogg").read_bytes() + tagged(tmp_path, ".ogg", 2).read_bytes()[:200]
    )
    require_clean_copy(source)


@pytest.mark.parametrize("rate", [8_000, 44_100, 48_000, 96_000])
@pytest.mark.parametrize("kind", ["mono", "tagged stereo", "cut short"])
def test_a_wav_that_is_copied_as_bytes_is_the_file_that_ffmpeg_would_write(tmp_path, monkeypatch, kind, rate):
    source = tmp_path / "source.wav"
    if kind == "mono":
        write_wav(source, tone(1, 1.001, rate), rate)
    else:
        encode(source, tone(1, 1, rate), tone(2, 1, rate), rate, title="A give-away")
        source.write_bytes(
            source.read_bytes()[:-1001] if kind == "cut short" else source.read_bytes() + b"id3 \0\0\0\0"
        )
    copy_without_tags(source, tmp_path / "copy.wav")
    monkeypatch.setattr("mtqa.audio.untag._plain_samples", lambda _: None)
    copy_without_tags(source, tmp_path / "remuxed.wav")
    assert (tmp_path / "copy.wav").read_bytes() == (tmp_path / "remuxed.wav").read_bytes()
