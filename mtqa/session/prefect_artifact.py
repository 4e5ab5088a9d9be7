"""This module posts a build's summary to the user's Prefect server, where it appears as a flow run's artifact."""

from prefect.artifacts import create_markdown_artifact

from mtqa.schemas.base import markdown_text
from mtqa.schemas.prices import dollars
from mtqa.schemas.summary import Summary

KEY = "mtqa-summary"  # Prefect shows artifacts that share a key as one history.


def report(summary: Summary) -> None:
    if estimate := summary.estimate:
        lead = f"A dry run: the build would make {estimate.calls:,} paid calls, for about {dollars(estimate.cost_usd)}."
        table = estimate.table()
    else:
        where = f"In {summary.dataset}" if summary.dataset else "The dataset was not replaced."
        lead = (
            f"Kept {summary.kept:,} of {summary.made:,} {summary.unit} from {summary.tracks:,} tracks. Rejected "
            f"{summary.rejected:,}, failed {summary.failed:,}. Cost: {dollars(summary.cost_usd)}. {where}"
        )
        table = summary.table()
    text = f"{markdown_text(lead)}\n\n{table.markdown()}"
    create_markdown_artifact(text, key=KEY, description=f"Run {summary.run_id} of the workspace")
