"""A build's summary, as an artifact of its flow run on the user's Prefect server."""

from prefect.artifacts import create_markdown_artifact

from mtqa.schemas.base import markdown_text
from mtqa.schemas.prices import dollars
from mtqa.schemas.summary import Summary

KEY = "mtqa-summary"  # Prefect lists the artifacts of one key as a history


def report(summary: Summary) -> None:
    if estimate := summary.estimate:
        lead = f"A dry run: {estimate.calls:,} paid calls to come, at a cost of about {dollars(estimate.cost_usd)}."
        table = [("Stage", "Cached", "New", "Calls", "Cost", "Maker")] + [
            (s.stage, f"{s.cached:,}", f"{s.new:,}", f"{s.calls:,}", dollars(s.cost_usd), s.maker)
            for s in estimate.stages
        ]
    else:
        where = f"In {summary.dataset}" if summary.dataset else "The dataset was not replaced."
        lead = (
            f"Kept {summary.kept:,} of {summary.made:,} {summary.unit} from {summary.tracks:,} tracks. Rejected "
            f"{summary.rejected:,}, failed {summary.failed:,}. Cost: {dollars(summary.cost_usd)}. {where}"
        )
        table = [("Stage", "Done", "Cached", "Failed", "Calls", "Maker")] + [
            (s.stage, f"{s.done:,}", f"{s.cached:,}", f"{s.failed:,}", f"{s.calls:,}", ", ".join(s.makers))
            for s in summary.stages
        ]
    header, *rows = (f"| {' | '.join(map(markdown_text, row))} |" for row in table)
    lines = [markdown_text(lead), "", header, "|---" * len(table[0]) + "|", *rows]
    create_markdown_artifact("\n".join(lines), key=KEY, description=f"Run {summary.run_id} of the workspace")
