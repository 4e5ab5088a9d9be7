"""A file's length without decoding decides whether a clip can be cut from it, so it must be close to the true one."""

import pytest

from mtqa.audio.decode import length_of, stored_seconds
from tests.support.music import SHARED_MUSIC, needs_real_music


@needs_real_music
@pytest.mark.parametrize(
    "pattern",
    ["assorted/*Vibe_Ace.ogg", "assorted/*Lets_Go_Fishin.ogg", "jamendo/mp3/*.mp3"],
    ids=["jazz", "folk", "mp3"],
)
def test_the_stored_length_is_the_decoded_length(pattern):
    """Real Vorbis files switch between short and long blocks, which a steady tone never does."""
    file = min(SHARED_MUSIC.glob(pattern))
    assert stored_seconds(file) == pytest.approx(length_of(file).seconds, abs=0.1)
