"""The dataset card: how the dataset was made, and what that means for its use."""

from collections import Counter
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from mtqa.schemas.alignment import NOT_COMPARED, Alignment, coefficient, percent
from mtqa.schemas.base import markdown_text
from mtqa.schemas.profile import STAGES, Chat
from mtqa.schemas.tracks import SYNTHETIC_ARTIST, Track
from mtqa.store import counts
from mtqa.store.runs import StoredRun

TEMPLATE = Path(__file__).with_name("card.md.jinja")
LICENCES_SHOWN = 20


def render_card(run: StoredRun, tracks: list[Track], alignment: Alignment | None = None) -> str:
    """`tracks` are those whose audio is in the dataset."""
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"text": markdown_text, "percent": percent, "coefficient": coefficient}
    decided = counts.decided(run)
    licences = Counter(track.licence or "unknown" for track in tracks)
    return environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        run=run,
        tracks=len(tracks),
        synthetic=sum(track.artist == SYNTHETIC_ARTIST for track in tracks),
        outcomes=decided.outcomes,
        rules=decided.rules,
        overridden=decided.overridden,
        alignment=alignment,
        not_compared=NOT_COMPARED,
        makers={stage: sorted(Counter(run.makers(stage).values()).items()) for stage in STAGES},
        prompts=counts.prompt_hashes(run),
        models={stage: maker.model for stage in STAGES if isinstance(maker := getattr(run.profile, stage), Chat)},
        licences=sorted(licences.items(), key=lambda item: (-item[1], item[0]))[:LICENCES_SHOWN],
        more_licences=max(len(licences) - LICENCES_SHOWN, 0),
        warnings=[note.message for note in run.notes("warning")],
    )
