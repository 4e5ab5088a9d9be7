"""This format writes the corpus, queries and grades in IncompeBench's tables, and as TREC qrels."""

from collections import Counter
from pathlib import Path

from mtqa.audit.grades import align_grades
from mtqa.export.clips import Clips
from mtqa.export.contents import write_lines
from mtqa.export.dataset import Dataset, ExportFormat
from mtqa.metrics.ranking import strict
from mtqa.schemas.excerpts import Excerpt
from mtqa.store import counts, items


def _write(dataset: Dataset, folder: Path) -> None:
    run = dataset.run
    kept, corpus = items.kept_ids(run), run.some("clip", Excerpt, run.makers("measure_clip"))
    queries = {query_id: query for query_id, query in items.queries(run).items() if query_id in kept}
    lenient, clips = items.qrels(run, kept), Clips(dataset, corpus.values())
    negated = {i: any(condition.is_negated for condition in query.conditions) for i, query in queries.items()}
    clips.write(
        folder,
        "corpus/audio",
        clips=len(corpus),
        negated=Counter(negated.values()),
        grades=Counter(grade for own in lenient.values() for grade in own.values()),
        makers={stage: sorted(set(run.makers(stage).values())) for stage in ("caption", "query", "pool", "relevance")},
        prompts=counts.prompt_hashes(run),
        alignment=align_grades(run),
    )
    listed = ({"corpus-id": i} | ({"file_name": f"audio/{i}.wav"} if dataset.has_audio else {}) for i in corpus)
    write_lines(folder / "corpus" / "metadata.jsonl", listed)
    write_lines(folder / "spans.jsonl", ({"corpus-id": i} | clips.span(clip) for i, clip in corpus.items()))
    asked = ({"query-id": i, "query": q.text, "style": q.style, "has_negation": negated[i]} for i, q in queries.items())
    write_lines(folder / "queries.jsonl", asked)
    for name, qrels in (("lenient", lenient), ("strict", strict(lenient))):
        rows = [(query, clip, grade) for query, own in qrels.items() for clip, grade in own.items()]
        judgements = ({"query-id": q, "corpus-id": c, "score": g} for q, c, g in rows)
        write_lines(folder / "qrels" / f"{name}.jsonl", judgements)
        (folder / "qrels" / f"{name}.trec").write_bytes("".join(f"{q} 0 {c} {g}\n" for q, c, g in rows).encode())


FORMAT = ExportFormat("incompebench", "retrieval", _write)
