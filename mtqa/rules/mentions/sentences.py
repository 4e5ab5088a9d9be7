"""This module splits a text into sentences and words, and keeps each word's place in the text."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from mtqa.rules.mentions.mention import Measure, Mention

# Each sign is replaced by one other, so that places stay the same. "İ" is the one letter whose lower case is longer.
_SIGNS = {"’": "'", "‘": "'", "İ": "I", "*": " ", "_": " ", "#": " "} | dict.fromkeys("‐‑‒−", "-")  # noqa: RUF001
_SIGN = re.compile(f"[{''.join(_SIGNS)}]")
_SENTENCE = re.compile(r"(?:[^.;!?:\n]+|\.(?=\d)|:\s*)++|\n")  # A heading's text may start on the next line.
# A hyphen within a word separates two words, and any other is a dash.
_WORD = re.compile(r"\w+(?:&\w|'t\b)?|'s\b|(?<!\w)[-–]|[-–](?!\w)|[^\s–-]")
DASHES = frozenset("-–—")
_LYRICS_HEADING = re.compile(r"\W*(?:lyrical themes?|lyrical content|lyrics|themes?)\b[^:\n]{0,25}?(?::| [-–—] )")


def word_set(words: str) -> frozenset[str]:
    """Return the set of the words that are given with spaces between them."""
    return frozenset(words.split())


def normalise(text: str) -> str:
    """Return a text of the same length, in lower case, with plain hyphens and apostrophes and without Markdown."""
    return _SIGN.sub(lambda sign: _SIGNS[sign[0]], text).lower()


@dataclass
class Sentence:
    """A sentence is a list of words and punctuation marks. A semicolon or the end of a line also ends one."""

    text: str  # the whole text that the sentence is a part of
    words: list[str]
    spans: list[tuple[int, int]]
    is_under_lyrics_heading: bool  # whether its paragraph is headed "Lyrical themes" or the like
    lead_in: frozenset[str]  # the words before the semicolon, if it follows one
    vocabulary: frozenset[str] = field(init=False)
    scopes: list[str] = field(default_factory=list)  # filled when first needed, by `scope_at`

    def __post_init__(self) -> None:
        self.vocabulary = frozenset(self.words)

    def __getitem__(self, index: int) -> str:
        """Return a word, or an empty string beyond either end of the sentence."""
        return self.words[index] if 0 <= index < len(self.words) else ""

    def before(self, index: int, count: int) -> list[str]:
        """Return up to `count` words that come before a word."""
        return self.words[max(0, index - count) : max(0, index)]

    def after(self, index: int, count: int) -> list[str]:
        """Return up to `count` words, starting with the one at `index`."""
        return self.words[index : index + count]

    def follows_hyphen(self, index: int) -> bool:
        """Return whether a hyphen joins a word to the one before it."""
        return 0 < index < len(self.words) and self.text[self.spans[index][0] - 1] == "-"

    def mention(self, measure: Measure, value: str, is_present: bool, first: int, end: int) -> Mention:
        """Return a mention that spans the words from `first` up to, but not including, `end`."""
        return Mention(measure, value, is_present, self.spans[first][0], self.spans[end - 1][1])


def split_sentences(text: str) -> Iterator[Sentence]:
    """Yield the sentences of a normalised text."""
    is_under_heading = False
    previous: frozenset[str] = frozenset()
    for sentence in _SENTENCE.finditer(text):
        if sentence[0] == "\n":
            is_under_heading = False
            continue
        start, end = sentence.span()
        is_under_heading = is_under_heading or bool(_LYRICS_HEADING.match(text, start, min(end, start + 60)))
        if found := list(_WORD.finditer(text, start, end)):
            lead_in = previous if text[start - 1 : start] == ";" else frozenset()
            words, spans = [word[0] for word in found], [word.span() for word in found]
            current = Sentence(text, words, spans, is_under_heading, lead_in)
            previous = current.vocabulary
            yield current


class Phrases:
    """This class finds phrases of one or more words in a sentence. Each phrase stands for a name."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._names = {tuple(_WORD.findall(phrase.lower())): name for phrase, name in names.items()}
        self.first_words = frozenset(words[0] for words in self._names)
        self._longest = max(map(len, self._names))

    def at(self, sentence: Sentence, index: int) -> tuple[str, int] | None:
        """Return the name of the longest phrase that starts at a word, and the index after the phrase."""
        if sentence[index] in self.first_words:
            for end in range(min(index + self._longest, len(sentence.words)), index, -1):
                if (name := self._names.get(tuple(sentence.words[index:end]))) is not None:
                    return name, end
        return None

    def find(self, sentence: Sentence) -> Iterator[tuple[str, int, int]]:
        """Yield each phrase's name, the index of its first word, and the index after it. They do not overlap."""
        if self.first_words.isdisjoint(sentence.vocabulary):
            return
        end = 0
        for index, word in enumerate(sentence.words):
            if word in self.first_words and index >= end and (found := self.at(sentence, index)):
                name, end = found
                yield name, index, end
