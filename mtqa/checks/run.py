"""This module runs all checks, on one pair or on every caption and pair of a run."""

from collections.abc import Iterator
from functools import cached_property

from mtqa.checks.check import Evidence, PairCase, all_checks
from mtqa.checks.questions import names
from mtqa.checks.values import check_caption
from mtqa.engine.keys import digest
from mtqa.engine.run import Run
from mtqa.rules.statement_parser import read_statements
from mtqa.schemas.checks import CaptionCheck, Finding, Flag, PairCheck, QuestionCheck
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import SIDES, Comparison, Pair
from mtqa.schemas.summary import TITLES
from mtqa.schemas.tracks import Caption
from mtqa.store import runs
from mtqa.store.runs import StoredRun

CHECKER = f"rules: {', '.join(check.maker for check in all_checks())}"
INPUTS = ("scan", "measure", "caption", "pair", "compare")


def check_pair(case: PairCase) -> PairCheck:
    """Run every check on one pair's questions."""
    results = [result for check in all_checks() for result in check.run(case)]
    checks = [
        QuestionCheck(
            type=question.type,
            findings=[found for at, found in results if at == index and isinstance(found, Finding)],
            flags=[flag for at, flag in results if at == index and isinstance(flag, Flag)],
        )
        for index, question in enumerate(case.questions)
    ]
    return PairCheck(questions=checks)


class Checks:
    """This class gives a run's check results. It reads the stored ones, or computes them if the run has none."""

    def __init__(self, run: StoredRun) -> None:
        self._run = run
        sql = "SELECT 1 FROM run_artifacts WHERE run_id = $run AND stage = 'caption_check' AND maker = $maker LIMIT 1"
        self.are_stored = bool(run.query(sql, maker=CHECKER))

    def captions(self) -> Iterator[tuple[str, CaptionCheck]]:
        """Return each track's id with the result of comparing its caption's tempo, key and length with the audio."""
        if self.are_stored:
            return self._run.artifacts("caption_check", CaptionCheck)
        return ((track_id, evidence.caption) for track_id, evidence in self._evidence.items())

    def pairs(self) -> Iterator[tuple[str, Comparison, PairCheck]]:
        """Return the id, questions and check results of each pair that has questions."""
        if self.are_stored:
            found = self._run.beside(("compare", Comparison), ("check", PairCheck))
            return ((pair_id, comparison, check) for pair_id, comparison, check in found if check)
        return self._check_pairs()

    @cached_property
    def _evidence(self) -> dict[str, Evidence]:
        return {
            track_id: Evidence(measured, said, check_caption(said, measured, caption.heard_seconds))
            for track_id, measured, caption in self._run.beside(("measure", Measurement), ("caption", Caption))
            if caption
            for said in [read_statements(caption.caption)]
        }

    def _check_pairs(self) -> Iterator[tuple[str, Comparison, PairCheck]]:
        sides = {pair_id: (pair.track_a, pair.track_b) for pair_id, pair in self._run.artifacts("pair", Pair)}
        known = {track_id: names.names_of(track) for track_id, track in self._run.tracks().items()}
        for pair_id, comparison in self._run.artifacts("compare", Comparison):
            if questions := comparison.questions:
                one, another = sides[pair_id]
                tracks = dict(zip(SIDES, (self._evidence[one], self._evidence[another]), strict=True))
                texts = [f"{q.question}\n{q.answer}" for q in questions]
                yield pair_id, comparison, check_pair(PairCase(questions, tracks, known[one] | known[another], texts))


def record_checks(run: Run) -> None:
    """Run the checks on a run's captions and questions, and store the results.

    All results share one cache key, because a key per pair would save no time.
    """
    key = digest([CHECKER, run.stored.fingerprint(*INPUTS)])
    if runs.reuse_output(run.stored, ("caption_check", "check"), key):
        return
    checks = Checks(run.stored)
    with run.stage("check", TITLES["check"], len(run.stored.subjects_with("compare", "questions"))) as stage:
        for pair_id, _, check in checks.pairs():
            stage.succeed(pair_id, check, CHECKER, key)
        caption_stage = run.silent_stage("caption_check", 0)
        for track_id, found in checks.captions():
            caption_stage.succeed(track_id, found, CHECKER, key)
