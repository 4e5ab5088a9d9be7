"""This module turns captions into vectors, and finds each vector's nearest neighbours in close to linear time."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

Vectors = NDArray[np.float32]
Rows = NDArray[np.signedinteger]

DIMENSIONS = 64
MAX_WORDS = 10_000
PAGE = 5_000  # captions in memory at a time; the words' weights and the dimensions are learnt from the first page
NEIGHBOURS = 48  # found in advance for each vector
CELL_SIZE = 300  # the mean number of vectors in a cluster
CELLS_PER_VECTOR = 8  # A vector can be found from the members of this many clusters, which are the nearest to it.

_QUOTED = re.compile(r'“[^“”]{12,}”|"[^"\n]{12,}"')  # These are lyrics, which say little about the sound.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]{2,}")  # Chinese and Japanese have no spaces, so a character is a word.


def _words(caption: str) -> Iterator[str]:
    return chain.from_iterable(map(_words_of_token, _QUOTED.sub(" ", caption).split()))


@lru_cache(maxsize=50_000)  # Captions repeat their words, and a regex over all of their text takes three times as long.
def _words_of_token(token: str) -> tuple[str, ...]:
    return tuple(word for word in _WORD.findall(token.lower()) if word not in ENGLISH_STOP_WORDS)


def caption_vectors(ids: Sequence[str], captions: Callable[[Sequence[str]], Iterable[str]], seed: int) -> Vectors:
    """Return a unit vector for each track's caption, by latent semantic analysis: TF-IDF, and then a truncated SVD.

    `captions` gives the captions of some ids, in order. The ids must not be ordered by the kind of music. If the
    captions have too few words in common, the vectors have no dimension.
    """
    weights = TfidfVectorizer(
        analyzer=_words,
        min_df=2,
        max_features=MAX_WORDS,
        sublinear_tf=True,
        dtype=np.float32,
    )
    try:
        first = weights.fit_transform(captions(ids[:PAGE]))
    except ValueError:  # No word is in two captions.
        return np.zeros((len(ids), 0), np.float32)
    if min(first.shape) < 2:
        return np.zeros((len(ids), 0), np.float32)
    with np.errstate(divide="ignore", invalid="ignore"):  # Equal captions have no variance to explain.
        svd = TruncatedSVD(min(DIMENSIONS, *first.shape), random_state=seed % 2**32).fit(first)
    later = (weights.transform(captions(ids[start : start + PAGE])) for start in range(PAGE, len(ids), PAGE))
    pages = [svd.transform(first), *map(svd.transform, later)]
    return np.asarray(normalize(np.vstack(pages)), np.float32)


class Neighbours:
    """This class finds the vectors near each one. It clusters them, and searches only in and around each cluster.

    `nearest` has, for each vector, the rows of the few nearest ones, nearest first. It may be among them.
    """

    def __init__(self, vectors: Vectors, seed: int) -> None:
        self._vectors, cells = vectors, _cells(vectors, seed)
        centres = np.stack([vectors[cell].mean(axis=0) for cell in cells])
        search = NearestNeighbors(n_neighbors=min(CELLS_PER_VECTOR, len(cells)), algorithm="brute").fit(centres)
        self._cell_of, width = np.zeros(len(vectors), np.intp), min(NEIGHBOURS, len(vectors))
        self.nearest = np.zeros((len(vectors), width), np.int32)
        self._areas: list[Rows] = []  # for each cell, the rows in and around it
        near_cells = search.kneighbors(vectors, return_distance=False)
        around = _places_by_label(near_cells.ravel(), len(cells))
        for number, cell in enumerate(cells):
            area = np.union1d(cell, around[number] // near_cells.shape[1])
            within = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(area)), algorithm="brute").fit(vectors[area])
            distances, found = within.kneighbors(vectors[cell])
            nearest = np.take_along_axis(area[found], np.lexsort((found, distances)), axis=1)
            self.nearest[cell] = np.pad(nearest, ((0, 0), (0, width - nearest.shape[1])), mode="edge")
            self._cell_of[cell] = number
            self._areas.append(area)

    def around(self, row: int) -> Rows:
        """Return the rows of all vectors in and around this one's cluster, nearest first."""
        return self._by_distance(row, self._areas[self._cell_of[row]])

    def all(self, row: int) -> Rows:
        """Return the rows of all vectors, nearest to this one first."""
        return self._by_distance(row, np.arange(len(self._vectors)))

    def _by_distance(self, row: int, rows: Rows) -> Rows:
        gaps = self._vectors[rows] - self._vectors[row]
        return rows[np.argsort(np.einsum("ij,ij->i", gaps, gaps), kind="stable")]


def _places_by_label(labels: Rows, count: int) -> list[Rows]:
    """Return, for each label from 0 to `count`, the places in the array that have it."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels, minlength=count))[:-1])


def _cells(vectors: Vectors, seed: int) -> list[Rows]:
    """Divide the rows into clusters of near vectors. A large cluster, as of many equal vectors, is cut into pieces."""
    if len(vectors) <= CELL_SIZE * CELLS_PER_VECTOR:
        return [np.arange(len(vectors))]
    means = MiniBatchKMeans(len(vectors) // CELL_SIZE, batch_size=4096, n_init=1, random_state=seed % 2**32)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns if there are fewer distinct vectors than clusters.
        labels = means.fit_predict(vectors)
    clusters = _places_by_label(labels, means.n_clusters)
    return [cell for rows in clusters if len(rows) for cell in np.array_split(rows, len(rows) // (2 * CELL_SIZE) + 1)]
