"""This stage chooses the clips to grade for each query, by fusing three retrievers' rankings of all clips."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mtqa.context.build import Build
from mtqa.engine.keys import digest
from mtqa.rules.scales import SCALES
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.retrieval import Pool, Query
from mtqa.schemas.tracks import Caption
from mtqa.store import items, runs
from mtqa.tasks.stage import stage_task

POOLER = "rules: BM25, character n-grams and sound, fused v1"  # raise the version whenever a pool can change
FUSION_OFFSET = 60  # Cormack, Clarke and Büttcher (2009)
BM25_SATURATION, BM25_LENGTH = 1.2, 0.75

Retriever = Callable[[Query], NDArray[np.float64]]  # gives a score for each clip


@stage_task
def pool(build: Build) -> None:
    """Choose and store the clips to be graded for each query.

    A dry run that lacks the captions or queries for this only counts how many grades will be needed.
    """
    run, size = build.run, build.profile.retrieval.candidates
    queries, clips = items.queries(run.stored), list(run.stored.makers("measure_clip"))
    unwritten = build.waiting["query"] + len(run.backlogs["query"].subjects)
    is_early = bool(run.backlogs["caption"].subjects)  # a dry run cannot rank captions that it does not have
    build.waiting["relevance"] = (unwritten + is_early * len(queries)) * min(size, len(clips))
    run.backlogs["relevance"].audio_seconds += build.waiting["relevance"] * build.profile.retrieval.seconds
    key = digest([POOLER, size, run.stored.fingerprint("measure_clip", "caption", "query")])
    if is_early or not queries or runs.reuse_output(run.stored, ("pool",), key):
        return
    captions, measured = build.made("caption", Caption), build.made("measure_clip", Measurement)
    texts = [captions[i].caption if i in captions else "" for i in measured]
    retrievers = {
        "bm25": _bm25_retriever(texts),
        "characters": _character_retriever(texts),
        "sound": _sound_retriever(measured),
    }
    with build.stage("pool", len(queries)) as stage:
        for query in queries.values():
            stage.succeed(query.query_id, _fuse_rankings(query, list(measured), retrievers, size), POOLER, key)


def _fuse_rankings(query: Query, clips: list[str], retrievers: dict[str, Retriever], size: int) -> Pool:
    """Return the top clips by reciprocal rank fusion, always including the one that the query was written from."""
    ranks = {name: _ranks(retriever(query)) for name, retriever in retrievers.items()}
    order = np.argsort(_ranks(np.sum([1 / (FUSION_OFFSET + own) for own in ranks.values()], axis=0))).tolist()
    source = clips.index(query.source)
    chosen = order[:size] if source in order[:size] else [*order[: size - 1], source]
    return Pool(ranks={clips[place]: {name: int(own[place]) for name, own in ranks.items()} for place in chosen})


def _ranks(scores: NDArray[np.float64]) -> NDArray[np.intp]:
    """Turn scores into ranks that start at 1.

    Scores are rounded first, so that another CPU's last digits cannot change which clips are graded and paid for.
    """
    return np.argsort(np.argsort(-np.round(scores, 9), kind="stable"), kind="stable") + 1


def _bm25_retriever(texts: list[str]) -> Retriever:
    """Return a retriever that scores each caption against the whole query by BM25."""
    from sklearn.feature_extraction.text import CountVectorizer

    words = CountVectorizer(token_pattern=r"\w+|\A", dtype=np.float64)
    weights = words.fit_transform(texts).tocoo()
    lengths, document_counts = np.asarray(weights.sum(axis=1)).ravel(), np.bincount(weights.col)
    damping = BM25_SATURATION * (1 - BM25_LENGTH + BM25_LENGTH * lengths / lengths.mean())
    rarity = np.log(1 + (len(texts) - document_counts + 0.5) / (document_counts + 0.5))
    weights.data = rarity[weights.col] * weights.data * (BM25_SATURATION + 1) / (weights.data + damping[weights.row])
    rows = weights.tocsr()
    return lambda query: np.asarray((rows @ words.transform([query.text]).T).toarray()).ravel()


def _character_retriever(texts: list[str]) -> Retriever:
    """Return a retriever on character 4-grams, which finds "drummer" for "drums".

    Unlike BM25 it reads only what the query wants, and not what it excludes.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True)
    rows = grams.fit_transform([text or "none" for text in texts])

    def score(query: Query) -> NDArray[np.float64]:
        wanted = " ".join(condition.text for condition in query.conditions if not condition.is_negated)
        return np.asarray((rows @ grams.transform([wanted]).T).toarray()).ravel()

    return score


def _sound_retriever(measured: dict[str, Measurement]) -> Retriever:
    """Return a retriever that ranks clips by how closely they measure like the clip that the query was written from."""
    places = {clip_id: place for place, clip_id in enumerate(measured)}

    def position(track: Measurement) -> list[float]:
        return [np.nan if (value := s.heard(track)) is None else s.axis(value) / s.clear for s in SCALES.values()]

    points = np.array(list(map(position, measured.values())))
    # An unsure measurement counts as one clear difference.
    return lambda query: -np.nan_to_num(np.abs(points - points[places[query.source]]), nan=1).sum(axis=1)
