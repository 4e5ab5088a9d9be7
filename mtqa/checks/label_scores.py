"""This module scores each ear, the measurements and the captions against a library's own labels."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from mtqa.checks.captions import mention_findings
from mtqa.checks.labelled_values import labelled_measurement
from mtqa.checks.values import check_caption
from mtqa.metrics.agreement import share_of
from mtqa.rules.mention_findings import MIN_QUOTE_MATCH, quote_match, standing
from mtqa.rules.scales import SCALES
from mtqa.rules.sound_findings import check_sounds
from mtqa.rules.statement_parser import read_statements
from mtqa.schemas.checks import PairReview
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.observations import LABELS, MEASUREMENTS, Ears, Observations
from mtqa.schemas.quality import LabelScore
from mtqa.schemas.questions import SIDES, Comparison, Pair
from mtqa.schemas.sounds import SOUNDS, VOCALS
from mtqa.schemas.tracks import Caption
from mtqa.store.evidence import observations
from mtqa.store.runs import StoredRun

MIN_LINE_WORDS = 5  # a shorter line of the lyrics matches other songs too
_IS_RIGHT = {"confirmed": True, "contradicted": False}

Outcome = tuple[str, bool | None]  # a kind of label, and whether the source agrees with it; None means unsure


def label_scores(run: StoredRun) -> list[LabelScore]:
    """Return how often each source of evidence, and the original captions, agree with the labels."""
    ears = {track_id: own for track_id, own in observations(run).items() if LABELS in own}
    counts: dict[tuple[str, str], Counter[bool | None]] = defaultdict(Counter)
    for source, (measure, is_right) in _outcomes(run, ears) if ears else ():
        counts[source, measure][is_right] += 1
    return [
        LabelScore(source=source, measure=measure, right=n[True], wrong=n[False], unsure=n[None], accuracy=accuracy)
        for (source, measure), n in sorted(counts.items())
        for accuracy in [share_of(n[True], n[True] + n[False])]
    ]


def _outcomes(run: StoredRun, ears: dict[str, Ears]) -> Iterator[tuple[str, Outcome]]:
    for track_id, measured, caption in run.beside(("measure", Measurement), ("caption", Caption)):
        if own := ears.get(track_id):
            labels = own[LABELS]
            yield from ((MEASUREMENTS, outcome) for outcome in _score_measurement(measured, labels))
            yield from ((ear, outcome) for ear in own if ear != LABELS for outcome in _score_ear(own[ear], labels))
            yield from (
                ("captions", outcome) for outcome in (_score_caption(caption, measured, labels) if caption else ())
            )
    yield from _score_reviews(run, ears)


def _score_measurement(measured: Measurement, labels: Observations) -> Iterator[Outcome]:
    if labels.bpm:
        yield "tempo", SCALES["tempo"].is_near(labels.bpm, measured.bpm) if measured.bpm else None
    if labels.key:
        yield "key", measured.key == labels.key if measured.key else None


def _score_ear(heard: Observations, labels: Observations) -> Iterator[Outcome]:
    for name, label in labels.sounds.items():
        if (label.is_sure or (name == VOCALS and label.is_present)) and (found := heard.sounds.get(name)):
            yield SOUNDS[name].kind, None if found.is_present is None else found.is_present == label.is_present
    if labels.languages and heard.language_shown:
        yield "language", set(heard.languages) <= set(labels.languages) if heard.languages else None
    if labels.words and heard.words:  # A transcript that matches no line may only be poor, so it is never wrong.
        lines = (line for line in labels.words.splitlines() if len(line.split()) >= MIN_LINE_WORDS)
        yield "lyrics", any(quote_match(line, heard.words) >= MIN_QUOTE_MATCH for line in lines) or None


def _score_caption(caption: Caption, measured: Measurement, labels: Observations) -> Iterator[Outcome]:
    on_sounds = {(m.value, m.is_present): found for m, found in mention_findings(caption.caption, {LABELS: labels})}
    yield from ((found.measure, _IS_RIGHT.get(found.status)) for found in on_sounds.values())
    for measure in ("tempo", "key"):
        if labelled := labelled_measurement(measured, {LABELS: labels}, measure):
            findings = check_caption(read_statements(caption.caption), labelled).findings
            yield from ((measure, _IS_RIGHT.get(found.status)) for found in findings if found.measure == measure)


def _score_reviews(run: StoredRun, ears: dict[str, Ears]) -> Iterator[tuple[str, Outcome]]:
    """Score the ears that listen to questions, on the questions whose answer the labels prove or contradict."""
    reviews = dict(run.artifacts("review", PairReview))
    pairs = run.some("pair", Pair, reviews)
    for pair_id, comparison in run.some("compare", Comparison, reviews).items():
        known = ({LABELS: ears[i][LABELS]} if i in ears else {} for i in pairs[pair_id].track_ids)
        tracks = dict(zip(SIDES, known, strict=True))
        for question in comparison.questions:
            result = check_sounds(question.model_copy(update={"reasoning": ""}), tracks)
            is_false = standing(result.findings) == "contradicted"
            for found in reviews[pair_id].findings.get(question.type, ()):
                if is_false or result.settled >= set(question.attributes):
                    is_open = found.status == "not_checkable"
                    yield found.ear, ("answer", None if is_open else (found.status == "confirmed") != is_false)
