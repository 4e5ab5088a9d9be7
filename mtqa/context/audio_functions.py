"""This module names the cached functions that read a track's audio, for builds and for benchmark files alike."""

from mtqa.audio.decode import IDENTIFIER, identify
from mtqa.audio.measure import MEASURER, measure_file
from mtqa.engine.compute import Function

MEASURE = Function(measure_file, MEASURER, is_heavy=True)

IDENTIFY = Function(identify, IDENTIFIER)
