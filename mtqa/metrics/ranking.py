"""This module scores a retriever's rankings against relevance grades, with ir-measures, which runs trec_eval's code."""

from statistics import fmean
from typing import Any

from mtqa.metrics import grouped
from mtqa.schemas.ranking import CUTOFFS, RunScore
from mtqa.schemas.retrieval import MAX_GRADE, MIN_STRICT_GRADE
from mtqa.schemas.scores import Figure

Qrels = dict[str, dict[str, int]]
MAX_UNJUDGED_SHARE = 0.2  # of a run's first ten clips; more brings a warning


def strict(qrels: Qrels) -> Qrels:
    """Return the relevance grades with grade 1, partly relevant, lowered to 0."""
    return {
        query: {clip: grade * (grade >= MIN_STRICT_GRADE) for clip, grade in own.items()}
        for query, own in qrels.items()
    }


def score_run(run: dict[str, dict[str, float]], qrels: Qrels) -> RunScore:
    """Return a retriever's ranking metrics, such as nDCG, with warnings about gaps in its results or the grades.

    The lenient metrics count partly relevant clips, and the strict ones do not.
    """
    import ir_measures

    def figures(measures: dict[str, Any], judged: Qrels) -> dict[str, Figure]:
        results = ir_measures.pytrec_eval.iter_calc(measures.values(), judged, known)
        values = {(result.measure, result.query_id): result.value for result in results}
        means = {n: grouped.mean(((q, values.get((m, q), 0)) for q in judged), 0, 1) for n, m in measures.items()}
        return {name: mean for name, mean in means.items() if mean}

    known = {query: clips for query, clips in run.items() if query in qrels}
    kinds = {"nDCG": ir_measures.nDCG, "MAP": ir_measures.AP, "Recall": ir_measures.R, "P": ir_measures.P}
    measures = {f"{name}@{cutoff}": kind @ cutoff for name, kind in kinds.items() for cutoff in CUTOFFS}
    ranked = {
        query: sorted(clips, key=lambda clip: (clips[clip], clip), reverse=True) for query, clips in known.items()
    }
    unjudged = {
        k: fmean(fmean(clip not in qrels[q] for clip in clips[:k]) for q, clips in ranked.items()) for k in CUTOFFS
    }
    warnings = {
        "No grade is 1. If these are the strict qrels, the lenient figures need the lenient ones.": not any(
            1 in own.values() for own in qrels.values()
        ),
        f"Queries that the run lacks, which score 0: {len(qrels) - len(known):,}.": len(known) < len(qrels),
        f"The run's queries that are not judged, and left out: {len(run) - len(known):,}.": len(known) < len(run),
        "Many of the run's first clips are unjudged and count as irrelevant, so it may be better than it scores.": (
            unjudged[CUTOFFS[0]] > MAX_UNJUDGED_SHARE
        ),
    }
    return RunScore(
        queries=len(qrels),
        strict=figures(measures, strict(qrels)),
        lenient=figures(measures, qrels),
        mrr=figures({"": ir_measures.RR(rel=MAX_GRADE)}, qrels)[""],
        unjudged=unjudged,
        warnings=[warning for warning, applies in warnings.items() if applies],
    )
