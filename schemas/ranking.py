"""This module defines the scores of a text-to-music retrieval system."""

from mtqa.schemas.base import Record
from mtqa.schemas.scores import Figure
from mtqa.schemas.tables import Table

CUTOFFS = (10, 50, 100)


class RunScore(Record):
    """These are the scores of a retriever's rankings, given as a TREC run file. A query that it lacks scores 0."""

    queries: int
    strict: dict[str, Figure]  # by measure, such as nDCG@10
    lenient: dict[str, Figure]
    mrr: Figure  # mean reciprocal rank of the first clip with grade 3
    unjudged: dict[int, float]  # by cutoff, the share of the run's clips that have no grade
    warnings: list[str]

    def table(self) -> Table:
        def cell(figure: Figure) -> str:
            return f"{figure.value:.4f} ({figure.low:.3f}–{figure.high:.3f})"

        rows: list[tuple[str, ...]] = [(name, cell(f), cell(self.lenient[name])) for name, f in self.strict.items()]
        rows.append(("MRR, grade 3", cell(self.mrr), ""))
        rows += [(f"Unjudged@{cutoff}", f"{share:.1%}", "") for cutoff, share in self.unjudged.items()]
        note = "In brackets are 95% intervals over the queries."
        return Table(f"On {self.queries:,} queries", ("Measure", "Strict", "Lenient"), rows, note)
