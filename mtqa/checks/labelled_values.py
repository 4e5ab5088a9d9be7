"""This module lets a library's own tempo and key take part in the checks, beside the measured ones."""

from mtqa.checks.values import AMBIGUOUS
from mtqa.schemas.checks import Finding
from mtqa.schemas.measurements import Measurement, Measures
from mtqa.schemas.observations import LABELS, Ears

DISAGREE = "as the label and the measurement disagree"


def labelled_measurement(measured: Measurement | None, ears: Ears, measure: str) -> Measurement | None:
    """Return a track's measurements with its labelled tempo or key in place, or None if `measure` has no label."""
    field = {"tempo": "bpm", "key": "key", "mode": "key"}.get(measure)
    if not (measured and field and LABELS in ears and (value := getattr(ears[LABELS], field))):
        return None
    return measured.model_copy(update={field: value, "halves": (Measures(), Measures())})


def weigh(measured: Finding, labelled: Finding) -> Finding:
    """Return one finding on a statement that was checked with the measurements, and again with the labels.

    The label decides, unless it leaves the matter open, or a sure measurement says the opposite.
    """
    labelled = labelled.model_copy(update={"ear": LABELS})
    if {measured.status, labelled.status} == {"confirmed", "contradicted"}:
        shown = f"{labelled.measured}; measured: {measured.measured}"
        return labelled.model_copy(update={"status": "doubted", "why": DISAGREE, "measured": shown})
    is_open = labelled.status == "not_checkable" and labelled.why not in AMBIGUOUS
    return measured if is_open and measured.status != "not_checkable" else labelled
