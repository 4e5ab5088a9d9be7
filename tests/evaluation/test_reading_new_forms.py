"""Replies to multiple choice, to orderings and on groups are read as a person would, in the benchmark's language."""
# ruff: noqa: RUF001 (East Asian replies have wide letters and punctuation)

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtqa.questions.answers import read_answer
from mtqa.questions.matching import grade_answer
from mtqa.questions.reply_words import _listed
from mtqa.schemas.benchmark import Item

NAMES = ("pop_T1", "rock_T2", "jazz_T3", "folk_T4", "soul_T5")
OPTIONS = ("Track B is in A minor.", "Track A is faster.", "Track A is faster and louder.", "A piano leads Track C.")


def item(kind, tracks=3, answer="", **more):
    a, b, *others = NAMES[:tracks]
    texts = {"type": kind, "question": "?", "answer": answer}
    return Item(item_id="i", pair_id="p", track_a=a, track_b=b, more_tracks=tuple(others), **texts, **more)


def misread(asked, replies, answer):
    return {reply: found for reply in replies if (found := read_answer(asked, reply)) != answer}


@pytest.mark.parametrize(
    ("replies", "index"),
    [
        (["A", "a", "(A)", "A.", "A)", "**A**", "[A]", "Answer: A", "The answer is (a).", r"\boxed{A}", "Ａ"], 0),
        (["Option A", "A is correct.", "I choose A because it is sad.", "A\nIt is sad.", "the first option"], 0),
        (["Track B is in A minor", "A. Track B is in A minor.", "rock_T2 is in A minor.", '{"answer": "A"}'], 0),
        (["B", "b)", "(B) Track A is faster.", "B: Track A is faster", "track a is faster", "Option 2"], 1),
        (["B. A fast beat drives Track A.", "B - it has a faster beat", "I'd go with B.", "B Track A is faster."], 1),
        (["(B). Option A is wrong, and (C) is incorrect.", "Not (A), but (B).", "The correct option is B."], 1),
        (["(A) is unlikely and (C) too loud.\nAnswer: B", "<think>A? C?</think>B", "B, since Track C is in D."], 1),
        (["The correct answer is:\n\n**B. Track A is faster.**\n\nIt is at 120 BPM.", "B, not C", "It's B"], 1),
        (["Track A is faster and louder.", "C", "I think Track A is faster and louder than the rest."], 2),
        (["A piano leads Track C.", "(D) A piano leads Track C.", "D.", "The answer is A piano leads Track C"], 3),
        (["Track A", "Track B.", "A minor", "A slow song", "It is in C.", "Tracks A and B", "B flat", "C major"], None),
        (["The answer is Track A.", "The answer is A minor.", "Answer: a waltz", "Track (A)", "C#", "R&B"], None),
        (["A or B", "A, B", "(A) and (C)", "A B C D", "A/B", "B, or maybe C", "Answer: A or B", "A\nB", "a, b"], None),
        (["(A) Track A is faster.", "E", "Not B", "B is wrong.", "I'm not sure, maybe B", "", "<ERROR: B>"], None),
        ([" ".join(OPTIONS), "It is not true that Track A is faster.", "None of the above", "ABCD"], None),
        ([item("multiple_choice", options=OPTIONS).shown_question, "Answer: A\nAnswer: B"], None),
    ],
)
def test_an_option_is_read_by_its_letter_or_its_text(replies, index):
    assert misread(item("multiple_choice", options=OPTIONS), replies, None if index is None else OPTIONS[index]) == {}


def test_a_letter_is_an_options_letter_where_the_options_are_tracks_or_keys():
    tracks = item("multiple_choice", options=("Track C", "Track A", "Track B"))
    keys = item("multiple_choice", answer="A", options=("D", "C#", "A", "C"))

    replies = ["A", "Track A", "(C) Track B, as Track A is slow", "jazz_T3"]
    assert [read_answer(tracks, reply) for reply in replies] == ["Track C", "Track A", "Track B", "Track C"]
    assert [read_answer(keys, reply) for reply in ("A", "C", "C#", "(C) A")] == ["D", "A", "C#", "A"]
    assert [set(grade_answer(keys, reply)[1].values()) for reply in ("C", "A")] == [{True}, {False}]


@pytest.mark.parametrize(
    ("replies", "answer"),
    [
        (["Track C", "C", "c.", "track 3", "The third one", "jazz_T3", "Track C, in D minor", "3"], "Track C"),
        (["Track C, because Track A and Track B are both rock.", "Track C. Tracks A and B are alike."], "Track C"),
        (["Track C is the odd one out, as Track A and Track B have vocals."], "Track C"),
        (["Track E", "(E)", "the last track", "The fifth clip."], "Track E"),
        (
            ["Track C or D", "C, D", "c, d, e", "Track A. Track B. Track C.", "Track F", "the latter", "Not Track C"],
            None,
        ),
        (["Track A is the slowest. Track C is the fastest.", "Track A: slow.\nTrack B: fast.", "C major"], None),
        (["Track C. Or maybe it is Track D after all.", "Track A is faster than Track C"], None),
    ],
)
def test_a_later_track_is_read(replies, answer):
    assert misread(item("odd_one_out", 5), replies, answer) == {}


@pytest.mark.parametrize(
    ("replies", "order"),
    [
        (["Track B, Track A, Track C", "B, A, C", "b a c", "BAC", "B-A-C", "2, 1, 3", "B > A > C", "[B, A, C]"], "BAC"),
        (["B → A → C", "Track B -> Track A -> Track C", r"$B \rightarrow A \rightarrow C$", "B<A<C"], "BAC"),
        (["1. Track B\n2. Track A\n3. Track C", "1) B 2) A 3) C", "- Track B\n- Track A\n- Track C"], "BAC"),
        (["1. **Track B** - slower than Track C\n2. Track A (in D)\n3. Track C: fast", "2. A\n1. B\n3. C"], "BAC"),
        (["Track B first, then Track A, and finally Track C.", "rock_T2, pop_T1, jazz_T3", "Tracks B, A and C"], "BAC"),
        (["Track B (80 BPM), Track A (100 BPM), Track C (120 BPM)", "Track 2, Track 1, Track 3"], "BAC"),
        (["Of Track A, Track B and Track C, the order is B, A, C.", "B, A, C. Track B is by far the slowest."], "BAC"),
        (
            [
                "Slowest: Track B\nMiddle: Track A\nFastest: Track C",
                "Answer: B, A, C",
                '["Track B", "Track A", "Track C"]',
            ],
            "BAC",
        ),
        (["A, B, C", "Track A, Track B and Track C.", "A then B then C"], "ABC"),
        (["B, A", "B, A, A", "B, A, C, D", "Track B", "A = B = C", "A, B, C or B, A, C", "B, A, C\nC, A, B", ""], None),
        (["Track A is slower than Track B but faster than Track C", "Track A, Track B and Track C are alike."], None),
        (["Track A: 120 BPM\nTrack B: 80 BPM\nTrack C: 100 BPM", "Track A (2nd), Track B (1st), Track C (3rd)"], None),
        (["Not B, A, C", "I cannot tell Track A, Track B and Track C apart.", "Track A or Track B or Track C"], None),
    ],
)
def test_an_order_is_read_in_its_usual_spellings(replies, order):
    assert misread(item("ordering"), replies, order and ", ".join(f"Track {letter}" for letter in order)) == {}


@pytest.mark.parametrize(
    ("language", "kind", "replies", "answer"),
    [
        ("German", "yes_no", ["Ja", "**Ja**, Track B ist nicht schneller.", "Die Antwort lautet ja.", "Yes"], "yes"),
        ("Swiss German", "yes_no", ["Nein.", "Antwort: Nein", "Nein, das ist ja langsamer."], "no"),
        ("German", "yes_no", ["Ja oder nein", "Ja, nein", "Ich weiß nicht, vielleicht ja", "Jazz", "Yes. Nein."], None),
        ("French", "yes_no", ["oui", "Oui, c'est vrai.", "La réponse est oui !"], "yes"),
        ("Spanish", "yes_no", ["Sí, no tiene batería.", "¡Sí!"], "yes"),
        ("Spanish", "yes_no", ["No sé si es más rápida", "No lo sé."], None),
        ("pt-BR", "yes_no", ["Não.", "Não, a voz está no Track A."], "no"),
        ("Japanese", "yes_no", ["いいえ", "いいえ、Track Bの方が速いです。", "答えは「いいえ」です。"], "no"),
        ("Chinese", "yes_no", ["不是", "否。", "答案是：否", "不，Track B更快。"], "no"),
        ("Mandarin", "yes_no", ["是", "是的，Track A更快。", "答案是是"], "yes"),
        ("Russian", "yes_no", ["Да.", "Ответ: да"], "yes"),
        ("Hindi", "yes_no", ["नहीं।"], "no"),
        (None, "yes_no", ["Ja", "oui"], None),
        ("German", "short_answer", ["Titel B", "Stück B ist schneller.", "Der zweite Titel", "Track B"], "Track B"),
        ("German", "short_answer", ["Nicht Titel B", "Titel A oder Titel B", "Titel B ist es nicht", "Titel"], None),
        ("Portuguese", "short_answer", ["A faixa C.", "A terceira."], "Track C"),
        (
            "Japanese",
            "short_answer",
            ["トラックAです。", "Track Aが最も速いです", "Ａ", "最初の曲", "Aです"],
            "Track A",
        ),
        ("Japanese", "short_answer", ["トラックAではありません", "トラックAかB"], None),
        ("German", "ordering", ["Titel C, dann Titel A und zuletzt Titel B"], "Track C, Track A, Track B"),
        ("Japanese", "ordering", ["トラックC、トラックA、トラックBの順です。", "C→A→B"], "Track C, Track A, Track B"),
        (
            "German",
            "multiple_choice",
            ["Die richtige Antwort ist B.", "Antwort: (B)", "Nicht A, sondern (B)"],
            OPTIONS[1],
        ),
        ("Japanese", "multiple_choice", ["答えはBです。", "（B）", "選択肢Bが正しい"], OPTIONS[1]),
        ("Chinese", "multiple_choice", ["答案是B。", "我选B"], OPTIONS[1]),
    ],
)
def test_a_reply_is_read_in_the_benchmarks_language(language, kind, replies, answer):
    options = OPTIONS if kind == "multiple_choice" else ()
    assert misread(item(kind, language=language, options=options), replies, answer) == {}


@pytest.mark.slow
def test_each_listed_language_has_a_yes_and_a_no_that_are_read():
    for code, words in _listed().items():
        said = [words[verdict].removeprefix("(?:").split("|")[0].split("(")[0] for verdict in ("yes", "no")]
        assert [read_answer(item("yes_no", language=code), f"{word}.") for word in said] == ["yes", "no"], code


@pytest.mark.slow
@given(st.lists(st.sampled_from([*OPTIONS, "A", "(B)", "c", "Track ", ", ", " ", "\n", "not ", "1. ", "Answer: "])))
def test_no_reply_is_right_under_two_gold_answers(parts):
    for asked in (item("multiple_choice", options=OPTIONS), item("ordering"), item("odd_one_out", language="German")):
        graded = [grade_answer(asked.model_copy(update={"answer": gold}), "".join(parts))[1] for gold in asked.choices]
        assert sum(own["fair"] for own in graded) <= 1
        assert sum(own["exact"] for own in graded) <= 1


@pytest.mark.parametrize(
    ("replies", "answer"),
    [
        (["From fastest to slowest: Track C, Track A, Track B", "From the slowest to the fastest: B, A, C"], "B, A, C"),
        (["Track B (slowest), Track A (second slowest), Track C (fastest)"], "B, A, C"),
        (["Track A (medium), Track B (slowest), Track C (fastest)", "C (fastest), A, B (slowest)"], None),
        (["I listened to Track A, Track B and Track C.", "It is hard to order Track A, Track B and Track C"], None),
    ],
)
def test_an_order_follows_the_direction_that_the_reply_states(replies, answer):
    asked = item("ordering").model_copy(update={"question": "Rank them from the slowest beat to the fastest beat."})
    assert misread(asked, replies, answer and ", ".join(f"Track {own}" for own in answer.split(", "))) == {}


def test_a_reply_that_only_dismisses_an_answer_does_not_give_it():
    dismissals = ["I doubt Track A is faster", "Track A is faster? No."]
    assert misread(item("multiple_choice", options=OPTIONS), dismissals, None) == {}
    assert misread(item("odd_one_out"), ["Track A is similar to the others"], None) == {}
