"""This module defines the questions on which the evaluated models cast doubt.

docs/guides/quality.md gives the method.
"""

from pydantic import Field

from mtqa.schemas.base import Record
from mtqa.schemas.checks import EvidenceLevel


class Suspect(Record):
    """This is a question that the models' answers give reason to look at."""

    item_id: str
    pair_id: str
    type: str
    question: str
    options: list[str]  # empty unless it is multiple choice
    gold: str
    chosen: str  # the answer that `models` gave
    models: list[str]  # those that chose the same wrong answer, or that were right with silence
    asked: int  # how many models answered the question, or answered it with silence
    choices: int  # how many answers it can have
    evidence: EvidenceLevel  # what the audio says about the gold answer


class SuspectList(Record):
    """This is one list of suspect questions, with the strongest cases first."""

    questions: list[Suspect] = Field(default_factory=list)
    of: int = 0  # the number of questions that could have been listed
    by_chance: float = 0  # how many would be listed if nothing were wrong with any question

    def describe(self) -> str:
        """Say how long the list is, and how long chance alone would make it."""
        expected = f"{self.by_chance:,.{0 if self.by_chance >= 10 else 1}f}"
        return f"{len(self.questions):,} of {self.of:,} questions. Chance alone would give about {expected}."


class Suspects(Record):
    """This holds what the evaluated models say about the dataset's questions. Baselines do not count as models."""

    models: list[str] = Field(default_factory=list)
    same_wrong: SuspectList = SuspectList()  # every model chose the same wrong answer
    right_in_silence: SuspectList = SuspectList()  # a model was right with silence for audio
    always_right_in_silence: SuspectList = SuspectList()  # the part of those that two or more models were all right on
    advice: list[str] = Field(default_factory=list)  # what to run to get a list that is missing
