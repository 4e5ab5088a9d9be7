"""This module runs all checks, on one pair or on every caption and pair of a run."""

import pickle
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from mtqa.checks.captions import caption_evidence
from mtqa.checks.check import Confirmation, Evidence, PairCase, Result, all_checks
from mtqa.checks.questions import names
from mtqa.schemas.checks import (
    CaptionCheck,
    EvidenceLevel,
    Finding,
    Flag,
    PairCheck,
    PairReview,
    QuestionCheck,
    Rule,
    flag_rules,
)
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.question_spec import LABELS
from mtqa.schemas.questions import Comparison, Draft, Pair
from mtqa.schemas.tracks import Caption, Track
from mtqa.store.evidence import corrections, observations
from mtqa.store.runs import StoredRun

CHECKER = f"rules: {', '.join(check.maker for check in all_checks())}"
MAX_UNPICKLED_TRACKS = 7_500
INPUTS = ("scan", "measure", "caption", "pair", "compare", "observe", "correct", "review")

Members = Mapping[str, tuple[str, ...]]  # the ids of each pair's tracks


def members_of(run: StoredRun) -> Members:
    return {pair_id: pair.track_ids for pair_id, pair in run.artifacts("pair", Pair)}


def check_pair(case: PairCase) -> PairCheck:
    """Run every check on one pair's questions."""
    readable = replace(case, questions=list(map(_without_foreign_texts, case.questions)))
    results = [result for check in all_checks() for result in check.run(readable if check.english_note else case)]
    checks = [
        _question_check(question, [result for at, result in results if at == index])
        for index, question in enumerate(case.questions)
    ]
    return PairCheck(questions=checks)


def not_run(language: str | None) -> list[str]:
    """Return a sentence on each check that cannot do its work on questions in this language."""
    notes = (check.english_note for check in all_checks() if check.english_note and language)
    return [f"{note}: that check reads only English, and did not run on {language}." for note in notes]


def rules_not_run(language: str | None) -> set[Rule]:
    """Return the flags that no question in this language can get, because only English words raise them."""
    return {name for name, rule in flag_rules().items() if language and rule.needs_english}


def _without_foreign_texts(question: Draft) -> Draft:
    """Return a question in another language with only its attributes, its listed claims and any fixed answer."""
    if not question.language:
        return question
    is_free = question.form in ("sentence", "multiple_choice")
    texts = {"question": "", "reasoning": "", "options": None, "answer": "" if is_free else question.answer}
    return question.model_copy(update=texts)


def _question_check(question: Draft, results: list[Result]) -> QuestionCheck:
    """Gather the results on one question. It is confirmed only if all that it compares is, and nothing objects."""
    flags = [flag for flag in results if isinstance(flag, Flag)]
    proven = {name for result in results if isinstance(result, Confirmation) for name in result.attributes}
    evidence: EvidenceLevel = "confirmed" if question.attributes and proven >= set(question.attributes) else "unchecked"
    if any(flag.rule in ("contradicted", "caption_contradicted") for flag in flags):
        evidence = "contradicted"
    elif any(flag.rule in ("doubted", "ambiguous") for flag in flags):
        evidence = "doubted"
    findings = [found for found in results if isinstance(found, Finding)]
    return QuestionCheck(
        type=question.type, findings=findings, flags=flags, evidence=evidence, not_run=not_run(question.language)
    )


class _TrackEvidence:
    """This holds the check of each track's original caption, and the evidence on the one that the writer got.

    In a large library they are kept pickled, which takes a sixth of the memory.
    """

    def __init__(self) -> None:
        self._found: dict[str, tuple[CaptionCheck, Evidence] | bytes] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def add(self, track_id: str, own: tuple[CaptionCheck, Evidence]) -> None:
        if len(self._found) == MAX_UNPICKLED_TRACKS:
            self._found = {i: pickle.dumps(earlier) for i, earlier in self._found.items()}
        self._found[track_id] = own if len(self._found) < MAX_UNPICKLED_TRACKS else pickle.dumps(own)

    def get(self, track_id: str) -> tuple[CaptionCheck, Evidence]:
        own = self._found[track_id]
        return pickle.loads(own) if isinstance(own, bytes) else own


class Checks:
    """This class gives a run's check results. It reads the stored ones, or computes them if the run has none."""

    def __init__(self, run: StoredRun) -> None:
        self._run = run
        sql = "SELECT 1 FROM run_artifacts WHERE run_id = $run AND stage = 'caption_check' AND maker = $maker LIMIT 1"
        self.are_stored = bool(run.query(sql, maker=CHECKER))

    def captions(self) -> Iterator[tuple[str, CaptionCheck]]:
        """Return each track's id with the result of comparing its original caption with the audio."""
        if self.are_stored:
            return self._run.artifacts("caption_check", CaptionCheck)
        return self.compute_captions()

    def compute_captions(self) -> Iterator[tuple[str, CaptionCheck]]:
        """Yield what `captions` does, but check each caption anew."""
        return ((track_id, self._evidence.get(track_id)[0]) for track_id in self._evidence)

    def pairs(self) -> Iterator[tuple[str, Comparison, PairCheck]]:
        """Return the id, questions and check results of each pair that has questions."""
        if self.are_stored:
            found = self._run.beside(("compare", Comparison), ("check", PairCheck))
            return ((pair_id, comparison, check) for pair_id, comparison, check in found if check)
        return self.compute_pairs()

    @cached_property
    def _evidence(self) -> "_TrackEvidence":
        ears, corrected, found = observations(self._run), corrections(self._run), _TrackEvidence()
        for i, measured, caption in self._run.beside(("measure", Measurement), ("caption", Caption)):
            if caption:
                original = shown = caption_evidence(caption, measured, ears.get(i, {}))
                if i in corrected:
                    shown = caption_evidence(
                        caption.model_copy(update={"caption": corrected[i].caption}), measured, original.ears
                    )
                found.add(i, (original.caption, shown))
        return found

    def compute_pairs(self) -> Iterator[tuple[str, Comparison, PairCheck]]:
        """Yield what `pairs` does, but check each pair anew."""
        sides = members_of(self._run)
        may_repeat = self._run.profile.question_spec.may_repeat_attributes
        known = {track_id: names.names_of(track) for track_id, track in self._run.artifacts("scan", Track)}
        for pair_id, comparison, review in self._run.beside(("compare", Comparison), ("review", PairReview)):
            if questions := comparison.questions:
                tracks = {side: self._evidence.get(i)[1] for side, i in zip(LABELS, sides[pair_id], strict=False)}
                texts = ["\n".join([q.question, *(q.options or [q.answer])]) for q in questions]
                own = {words: name for i in sides[pair_id] for words, name in known[i].items()}
                case = PairCase(questions, tracks, own, texts, review=review, may_repeat_attributes=may_repeat)
                yield pair_id, comparison, check_pair(case)
