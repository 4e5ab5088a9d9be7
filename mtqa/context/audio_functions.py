"""This module names the cached functions that read a track's audio, for builds and for benchmark files alike."""

from mtqa.audio.decode import IDENTIFIER, identify
from mtqa.audio.fingerprint import FINGERPRINTER
from mtqa.audio.measure import MEASURER, Analysis, analyse_file, measure_file
from mtqa.engine.compute import Function, Parts


def _parts(analysis: Analysis) -> Parts:
    return analysis.measurement, {FINGERPRINTER: analysis.fingerprint}


MEASURE = Function(measure_file, MEASURER, is_heavy=True)
ANALYSE = Function(analyse_file, MEASURER, is_heavy=True, parts=_parts)  # for tracks that will be paired
IDENTIFY = Function(identify, IDENTIFIER)
