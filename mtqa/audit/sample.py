"""This module chooses the pairs that people rate."""

from mtqa.engine.keys import text_digest
from mtqa.errors import InputError
from mtqa.store.runs import StoredRun


def sample(run: StoredRun, size: int | None = None, seed: int | None = None) -> list[str]:
    """Return the ids of the pairs for people to rate, sampled from all that have questions, whether kept or not.

    The default size and seed are the profile's. Pairs are ranked by a hash, so any prefix of the list is a random
    sample too, a larger sample holds the smaller one, and a library that grows by a tenth changes a tenth of the
    sample.
    """
    if size is not None and size < 1:
        raise InputError("--sample must be at least 1.")
    seed = run.profile.alignment.seed if seed is None else seed
    written = run.as_written.subjects_with("compare", "questions")
    ranked = sorted(written, key=lambda pair_id: text_digest(f"{seed} {pair_id}"))
    return ranked[: size or run.profile.alignment.sample]
