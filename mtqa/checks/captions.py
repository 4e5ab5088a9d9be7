"""This module checks a caption against all that is known of its track's audio."""

from collections.abc import Iterator

from mtqa.checks.check import Evidence
from mtqa.checks.labelled_values import labelled_measurement, weigh
from mtqa.checks.values import check_caption
from mtqa.rules.mention_findings import check_mention
from mtqa.rules.mentions import Mention, read_mentions
from mtqa.rules.statement_parser import Statements, read_statements
from mtqa.schemas.checks import CaptionCheck, Finding
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.observations import Ears
from mtqa.schemas.tracks import Caption


def caption_evidence(caption: Caption, measured: Measurement, ears: Ears) -> Evidence:
    """Return what a caption states, with a finding on each statement that a measurement or an ear can speak to."""
    said = read_statements(caption.caption)
    on_sounds = {
        (mention.value, mention.is_present, found.ear): (mention, found)
        for mention, found in mention_findings(caption.caption, ears)
    }.values()
    findings = [*value_findings(said, measured, ears, caption.heard_seconds), *(found for _, found in on_sounds)]
    disputed = [(mention, found) for mention, found in on_sounds if found.status in ("doubted", "contradicted")]
    return Evidence(measured, said, CaptionCheck(findings=findings), ears, disputed)


def value_findings(
    said: Statements, measured: Measurement, ears: Ears, heard_seconds: float | None
) -> Iterator[Finding]:
    """Yield a finding on the first tempo, key and length that a text states."""
    for place, found in enumerate(check_caption(said, measured, heard_seconds).findings):
        labelled = labelled_measurement(measured, ears, found.measure)
        yield weigh(found, check_caption(said, labelled, heard_seconds).findings[place]) if labelled else found


def mention_findings(text: str, ears: Ears) -> Iterator[tuple[Mention, Finding]]:
    """Yield each of a text's statements on sounds with each ear's finding on it. Without ears, nothing is read."""
    mentions = read_mentions(text) if ears else []
    languages = {mention.value for mention in mentions if mention.measure == "language" and mention.is_present}
    return ((mention, found) for mention in mentions for found in check_mention(mention, ears, languages))
