"""The reader of voices, languages, lyrics, instruments and styles. A reading of "no drums" is written "-drums"."""

import time

import pytest

from mtqa.rules.mentions import read_mentions
from mtqa.schemas.sounds import SOUNDS


def read(text: str) -> list[str]:
    return [("" if mention.is_present else "-") + mention.value for mention in read_mentions(text)]


def misread(expected: dict[str, str]) -> dict[str, str]:
    """Return the readings that differ from those expected, which are given with commas between them."""
    readings = {text: ", ".join(read(text)) for text in expected}
    return {text: reading for text, reading in readings.items() if reading != expected[text]}


def test_a_track_without_a_voice_is_recognised_in_each_usual_wording():
    texts = (
        "There are  no vocals ; the mood is calm.",
        "Vocal characteristics: None",
        "**Vocal Characteristics** – None (the tune carries the mood).",
        "Vocal characteristics:\nNone.",
        "Vocals: N/A",
        "This track is an instrumental Darkwave piece that opens slowly.",
        "This track is a calm, instrumental piece.",
        "This track is an instrumental Singer-Songwriter piece.",
        "This track is an instrumental piece with a long intro.",
        "The composition is entirely instrumental.",
        "Track B is purely instrumental",
        "Track B is instrumental in nature",
        "Track B is an instrumental",
        "Track B remains instrumental throughout",
        "is instrumental",
        "Is Track A instrumental?",
        "Are both tracks instrumental?",
        "Which track is an instrumental?",
        "Which of the two is instrumental, Track A or Track B?",
        "Track B has no singing",
        "Track B has no singer",
        "Track B has no vocals at all",
        "Track B doesn’t have any vocals",
        "Track B has no lyrics or vocals",
        "No vocal parts are present in this track.",
        "Vocals are entirely absent.",
        "It is a vocal-free piece.",
        "It is a piece without vocals.",
        "The absence of vocals leaves room for other sounds.",
    )
    assert not misread(dict.fromkeys(texts, "-vocals"))


def test_a_silence_in_one_part_is_not_a_track_without_a_voice():
    texts = (
        "There are no vocals until the chorus.",
        "The intro has no vocals.",
        "There are no vocals in the second half.",
        "There are no vocals for a while.",
        "There are almost no vocals.",
        "There are no vocals other than a sigh.",
        "There are no lead vocals.",
        "There is no vocal processing.",
        "There are no vocal or tape effects.",
        "No vocals are buried in the mix.",
        "The verses alternate with instrumental breaks.",
        "The track has an instrumental intro.",
        "This is an instrumental bridge.",
        "The bridge is purely instrumental.",
        "The second half of the track is instrumental.",
        "The track is instrumental until the last minute.",
        "The track is instrumental for two minutes.",
        "The piece is largely instrumental.",
        "It is an almost entirely instrumental piece.",
        "The backing track is instrumental.",
        "The instrumental track is mixed low.",
        "The instrumental palette is wide.",
        "Structure: intro, verse, instrumental, chorus",
        "Instrumental: a short interlude.",
        "It is instrumental in setting the mood.",
        "The piece may be instrumental.",
        "There are no lyrics.",
        "Vocal effects: none",
        "Backing vocals: none",
        "The delivery is spoken, with no singing.",
    )
    assert [text for text in texts if "-vocals" in read(text)] == []


def test_voices_are_read_as_narrowly_as_the_text_gives_them():
    assert not misread({
        "The lead is a  male baritone  with a warm timbre.": "male vocals",
        "The lead is a female mezzo\u2011soprano.": "female vocals",
        "The lead is a female baritone.": "female vocals",
        "The lead is a warm soprano.": "female vocals",
        "A male lead sings softly.": "male vocals",
        "Track A has a female vocalist": "female vocals",
        "Track A's singer is female": "female vocals",
        "Which track features male vocals?": "male vocals",
        "Is the singer in Track A male?": "male vocals",
        "Track A is sung by a woman": "female vocals",
        "It has male and female voices.": "male vocals, female vocals",
        "It has backing vocals, both male and female.": "male vocals, female vocals",
        "It has a male rapper.": "male vocals, rapping",
        "Track B has no female vocals": "-female vocals",
        "Track A has singing": "vocals",
        "Track A has wordless vocals": "vocals",
        "Track A is not instrumental": "vocals",
        "A choir joins in.": "choir",
        "Is the singer male or female?": "",
    })  # fmt: skip


def test_words_for_the_voice_that_mean_something_else_are_skipped():
    assert not misread({
        "Vocal characteristics: see below.": "",
        "The chord voicings are open, and the inner voices move by step.": "",
        "The piano sings.": "piano",
        "A singing lead guitar takes over.": "guitar",
        "The guitar has a vocal quality.": "guitar",
        "The lead is a tenor sax.": "saxophone",
        "A baritone guitar growls.": "guitar",
        "Choir-like pads swell.": "",
        "It is in the singer-songwriter tradition.": "",
        "It loops a female vocal sample.": "",
        "It is an anthem of female strength.": "",
    })  # fmt: skip


def test_a_track_that_is_only_partly_instrumental_may_have_a_voice():
    texts = (
        "The track is an instrumental-heavy pop song.",
        "This track is an instrumental-led chanson piece.",
        "This is an instrumental driven rock song.",
        "Track A is an instrumental-focused ballad",
        "It is a part-instrumental piece.",
        "It is a vocal and instrumental piece.",
        "It is a hip-hop instrumental with rapped verses.",
        "It is an instrumental that carries a sung hook.",
        "It is an instrumental piece with a wordless choir.",
        "It is an instrumental track with chanting on top.",
        "The guitar solo has no vocals.",
        "Track A's piano solo is free of vocals",
        "Over the sax solo there are no vocals.",
        "The guitar solo in this track has no vocals.",
        "The build-up contains no vocals.",
        "The finale does not feature vocals.",
        "The left channel lacks vocals.",
        "The long jam is without vocals.",
        "The guitar solo is purely instrumental.",
    )
    assert [text for text in texts if "-vocals" in read(text)] == []
    assert not misread({
        "It is an instrumental led by a piano.": "-vocals, piano",
        "It is an instrumental-rock piece.": "-vocals, rock",
        "The solo piano piece has no vocals.": "piano, -vocals",
        "The second track has no vocals.": "-vocals",
        "Track B, however, has no vocals": "-vocals",
    })  # fmt: skip


def test_an_instrument_that_sings_or_a_singer_who_could_join_is_no_voice():
    texts = (
        "The trumpet plays a lyrical, singing phrase.",
        "The lead line sings out above the band.",
        "The lead sings out above the band.",
        "The cello, warm and close to the microphone, sings.",
        "A violin takes over, singing above the chords.",
        "It has a singing, lyrical melody.",
        "It has a warm, singing timbre.",
        "The tune is sung by a muted trumpet.",
        "The guitar bends with a vocal inflection.",
        "The mix leaves room for a singer.",
        "The beat leaves space for vocals.",
        "It is a backing track made for a female vocalist.",
        "The groove is waiting for a rapper.",
        "The lead is a warm tenor, smooth and breathy, played on saxophone.",
        "The lead is a bright soprano, a saxophone with little vibrato.",
        "The lead instrument is a baritone.",
    )
    assert [text for text in texts if any(one.measure == "voice" for one in read_mentions(text))] == []
    assert not misread({
        "She sings over a piano.": "vocals, piano",
        "Someone sings in Track A": "vocals",
        "Track A has a piano and features singing": "piano, vocals",
        "The mix leaves room for the singer.": "vocals",
        "The singer is a tenor, backed by a piano.": "male vocals, piano",
    })  # fmt: skip


@pytest.mark.parametrize("sound", ["vocals", "female vocals", "drums", "strings"])
def test_a_sound_that_is_left_out_is_never_read_as_present(sound):
    verbs = """leaves out, dispenses with, does away with, omits, forgoes, foregoes, avoids, eschews, shuns, drops,
        ditches the, abandons, skips, removes all, strips away the, steers clear of, is devoid of, is free of,
        is free from, is stripped of, is bereft of, has zero, does without, fails to include, uses a flute in lieu of"""
    predicates = """are nowhere to be heard, are left out, have been removed, never appear, do not feature,
        play no part, are non-existent, are replaced by a flute, are avoided altogether, are not part of it"""
    texts = [
        *(f"Track B {verb.strip()} {sound} entirely" for verb in verbs.split(",")),
        *(f"The {sound} {predicate.strip()}." for predicate in predicates.split(",")),
        f"Which track does away with {sound}?",
        f"Does Track B omit {sound}?",
        f"Track B leaves the {sound} out",
        f"Track B replaces the {sound} with a flute",
        f"Track B swaps {sound} for a flute",
        f"Track B omits the piano, the {sound} and the bass",
        f"Track B has nothing in the way of {sound}",
        f"Nowhere do {sound} appear.",
    ]
    assert [text for text in texts if {sound, "vocals"} & set(read(text))] == []


def test_words_of_omission_reach_no_further_than_their_clause():
    assert not misread({
        "Nobody sings in Track B": "",
        "No one sings in Track B": "",
        "It leaves out vocals but has a piano.": "piano",
        "The beat drops and a piano enters.": "piano",
        "The vocals never strain.": "vocals",
    })  # fmt: skip


def test_the_language_of_the_lyrics_is_read():
    assert not misread({
        "Track A is sung in French": "fr",
        "Which track is sung in French?": "fr",
        "Is Track A sung in French?": "fr",
        "Are the lyrics of Track A in French?": "fr",
        "Track A has French lyrics": "fr",
        "Track A is in French": "fr",
        "Track A's lyrics are in English": "en",
        "Track B's vocals are in German": "de",
        "All vocals are performed entirely in Brazilian Portuguese.": "pt",
        "The vocal line is sung in Polish and sits high.": "pl",
        "This is a Spanish\u2011language piece.": "es",
        "The lyrics, written in Italian, explore loss.": "it",
        "Lyrical themes: The lyrics (in Russian) explore loss.": "ru",
        "Lyrical themes: The lyrics explore loss and are sung in Russian.": "ru",
        "Language: Mandarin": "zh",
        "The language of the lyrics is Swedish.": "sv",
        "A male tenor delivers his lines in Japanese.": "male vocals, ja",
        "The lyrics are in English and French.": "en, fr",
        "The lyrics alternate between English and Spanish.": "en, es",
        "The verses are in German and the chorus is in English.": "de, en",
        "The lyrics are in English, with a few phrases in French.": "en",
        "The lyrics are in Spanish rather than in English.": "es",
        "The lyrics are in Spanish, not English.": "es",
        "Track B is not sung in French": "-fr",
        "Track B does not have French lyrics": "-fr",
    })  # fmt: skip


def test_a_nationality_or_a_passing_phrase_is_no_language():
    texts = (
        "A French horn, an English horn, a Spanish guitar and Latin percussion play.",
        "This is French house, or Irish folk, with vocal polish.",
        "She sings with a French accent.",
        "She sings in a French accent.",
        "She sings in French chanson style.",
        "The singer is French.",
        "The title is in French.",
        "A phrase is sung in Italian.",
        "The intro is spoken in German.",
        "A sample in Japanese opens the song.",
        "It has a French-language intro.",
        "It draws on German-language cabaret.",
        "The lyrics are partly in French.",
        "The lyrics are not entirely in French.",
        "The lyrics are possibly in Dutch.",
        "The lyrics are in Spanish or Portuguese.",
        "The lyrics tell of love in French cafés.",
        "The lyrics are about learning to speak in French.",
        "The track has non-English lyrics.",
        "The vocals are heard from afar.",
        "In English, the chorus says “go home to me now”.",
        "Lyrics: In English, they ask a friend to stay.",
        "The words, in English, mean “stay”.",
        "The lyrics say, in English, that all is well.",
        "The lyrics describe a holiday where everyone speaks in Spanish.",
        "The lyrics portray a Spanish-speaking town.",
        "The lyrics mention a letter written in German.",
        "The song tells of a girl who sings in French.",
        "Lyrical themes: A stranger speaks in Italian.",
    )
    assert [text for text in texts if any(one.measure == "language" for one in read_mentions(text))] == []


def test_instruments_are_affirmed_and_denied():
    assert not misread({
        "Track A features the trumpet": "trumpet",
        "Does Track A or Track B have a piano?": "piano",
        "An electric\u2011guitar riff, a bass guitar and fiddles play.": "electric guitar, bass guitar, violin",
        "Track B lacks drums": "-drums",
        "Track B does not feature a piano": "-piano",
        "Track B has no drums, bass or synths": "-drums, -bass, -synthesizer",
        "Track B has neither drums nor piano": "-drums, -piano",
        "No drums, guitars, or other instruments are present.": "-drums, -guitar",
        "There are no drums, only a piano.": "-drums, piano",
        "It has no drums but has a piano.": "-drums, piano",
        "Percussion is absent.": "-percussion",
        "No, it has a piano.": "piano",
        "It has not only a piano but also a cello.": "piano, cello",
        "The drums drop out in the bridge.": "drums",
    })  # fmt: skip


def test_a_denial_that_is_narrowed_says_nothing():
    texts = (
        "There are no heavy drums or synths.",
        "No additional guitars appear.",
        "There is no guitar or piano solo.",
        "There is no drum fill.",
        "The verse has no drums.",
        "The drums are absent from the bridge.",
        "It adds depth without hiding the piano.",
        "It would be dull without the drums.",
        "It is never without drums.",
        "Track B does not lack drums",
        "It starts with no drums.",
    )
    assert not misread(dict.fromkeys(texts, ""))


def test_similes_guesses_and_other_meanings_name_no_instrument():
    assert not misread({
        "A flute\u2011like synth plays.": "synthesizer",
        "The synth sounds like a trumpet.": "synthesizer",
        "The tone is reminiscent of a harp.": "",
        "The lead could be a violin.": "",
        "A reed (possibly an oboe) answers the piano.": "piano",
        "The lead is a flute or a clarinet.": "",
        "The lead is a flute, oboe, or clarinet.": "",
        "The lead is a flute/clarinet.": "",
        "It uses a piano instead of a guitar.": "piano",
        "Synth strings swell.": "synthesizer",
        "Synths supply strings and choirs, while a cello leads.": "synthesizer, cello",
        "The guitar strings squeak.": "guitar",
        "The guitar gives a bass through its lower strings.": "guitar",
        "A bass drum thuds.": "",
        "A bass clarinet plays.": "clarinet",
        "It has fast double-bass drumming.": "",
        "The organ uses its flute and trumpet stops.": "organ",
        "Track A has more bass in the mix": "",
        "Track A has a third of its energy in the bass": "",
        "The lyrics describe an old man and his violin.": "",
        "Lyrical themes: A sailor misses home. His accordion is all he has.": "",
        "The hook is “drums”.": "",
    })  # fmt: skip


def test_a_style_is_read_only_as_the_genre_of_the_track():
    assert not misread({
        "Track A is a jazz piece": "jazz",
        "Is Track A a jazz piece?": "jazz",
        "Which track is reggae?": "reggae",
        "Track B is hip-hop": "hip-hop",
        "Genre: Drum and Bass": "drum and bass",
        "The genre is R&B.": "R&B",
        "This track is a dark, slow  Blues\u2011Rock  piece that leans toward metal.": "rock",
        "This track is an ambient, dreamy Synth-Pop ballad.": "pop",
        "This track is a Jazz-Fusion / Funk piece.": "jazz, funk",
        "This track is an instrumental Folk piece.": "-vocals, folk",
        "This is French-language pop.": "fr, pop",
        "It has jazzy chords and a funk-inspired groove.": "",
        "This is a funk-inspired piece.": "",
        "The chords are jazz chords.": "",
        "The bridge is pure disco.": "",
        "The track is a rock opera.": "",
        "Track B is not a jazz piece": "",
    })  # fmt: skip


def test_quoted_lines_of_four_words_are_lyrics():
    text = "The hook *“Row me over, Molly’s boat / hey ho / the drums are in the water”* follows “Oh my love”."
    assert read(text) == ["Row me over, Molly’s boat", "the drums are in the water"]
    assert read("It repeats 'I don't sing in French' twice.") == ["I don't sing in French"]
    assert read('It repeats "take the long way… down to the sea".') == ["take the long way", "down to the sea"]
    assert read("The song is titled “A Walk by the Sea”.") == []
    assert read("It's the band's best, and the players' too.") == []


def test_a_span_holds_the_whole_phrase_in_the_original_text():
    text = "İstanbul’s **Spanish\u2011language** song has a male\u202f baritone, is sung in French, and has no drums."
    phrases = [text[mention.start : mention.end] for mention in read_mentions(text)]
    assert phrases == ["Spanish\u2011language", "male\u202f baritone", "sung in French", "no drums"]


def test_each_occurrence_is_returned():
    assert read("A piano opens. The piano closes.") == ["piano", "piano"]


def test_every_listed_sound_can_be_read():
    frames = {"voice": "It has {}.", "instrument": "It has {}.", "style": "It is a {} piece."}
    assert not misread({frames[sound.kind].format(name): name for name, sound in SOUNDS.items()})


@pytest.mark.slow
def test_time_is_linear_in_the_length_of_the_text():
    def seconds(text: str) -> float:
        start = time.process_time()
        read_mentions(text)
        return time.process_time() - start

    seconds("in French")
    for piece in (
        "no drums, ",
        "sung in French and ",
        "French, ",
        "male ",
        "instrumental ",
        "is pop ",
        "“",
        " 'a",
        ". ",
    ):
        short, long = (seconds(piece * (length // len(piece))) for length in (3_000, 30_000))
        assert long < 30 * short + 0.1, piece
