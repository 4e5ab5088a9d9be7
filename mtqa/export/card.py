"""This module writes the dataset card, which says how a dataset was made and what that means for its use."""

from collections import Counter
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mtqa.audit.alignment import align
from mtqa.export.contents import Contents
from mtqa.libraries import CREDITS
from mtqa.rules.balanced_writer import BALANCED_WRITER
from mtqa.schemas.alignment import NOT_COMPARED
from mtqa.schemas.base import markdown_text
from mtqa.schemas.licences import normalised
from mtqa.schemas.profile import STAGES, Chat
from mtqa.schemas.summary import title
from mtqa.schemas.tracks import SYNTHETIC_ARTIST
from mtqa.store import counts

LICENCES_SHOWN = 20


def render(template: str, **values: Any) -> bytes:
    """Fill in one of this folder's Jinja templates."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = markdown_text
    return environment.get_template(template).render(**values).encode(errors="replace")


def render_card(contents: Contents, format: str) -> bytes:
    """Return the README.md of a comparative dataset in the given export format."""
    run, tracks, decided = contents.run, contents.heard.values(), counts.decided(contents.run)
    licences = Counter(normalised(track.licence) or track.licence or "unknown" for track in tracks)
    stages = [*run.profile.makers, *run.profile.checks.stages]
    return render(
        "card.md.jinja",
        run=run,
        format=format,
        has_audio=contents.has_audio,
        tracks=len(tracks),
        splits=contents.splits,
        split_tracks=Counter(map(contents.split_of, contents.heard)),
        split_pairs=Counter(contents.split_of(pair.track_a) for pair in contents.kept.values()),
        split_questions=Counter(
            contents.split_of(pair.track_a) for i, pair in contents.kept.items() for _ in range(contents.sizes[i])
        ),
        asks_of_sounds=BALANCED_WRITER in run.makers("compare").values(),
        only=contents.dataset.only,
        synthetic=sum(track.artist == SYNTHETIC_ARTIST for track in tracks),
        outcomes=decided.outcomes,
        rules=decided.rules,
        overridden=decided.overridden,
        alignment=align(run),
        quality=contents.dataset.quality,
        titles={stage: title(stage) for stage in stages},
        not_compared=NOT_COMPARED,
        makers={stage: sorted(Counter(run.makers(stage).values()).items()) for stage in stages},
        commits=counts.checkpoint_commits(run),
        prompts=counts.prompt_hashes(run),
        models={stage: maker.model for stage in STAGES if isinstance(maker := getattr(run.profile, stage), Chat)},
        licences=sorted(licences.items(), key=lambda item: (-item[1], item[0]))[:LICENCES_SHOWN],
        more_licences=max(len(licences) - LICENCES_SHOWN, 0),
        statuses=Counter(track.licence_status for track in tracks),
        credits=[credit for name, credit in CREDITS.items() if any(track.library == name for track in tracks)],
        warnings=[note.message for note in run.notes("warning")],
    )
