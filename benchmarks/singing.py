"""This benchmark scores the ear `singing` on labelled music, and measures its time and memory.

    python -m benchmarks.singing MANIFEST [MODEL]

The manifest needs the columns `vocals` and `language`. Beside each time stands that of decoding the whole track.
"""

import resource
import sys
import time
from collections import Counter
from statistics import fmean

from mtqa.audio.decode import length_of
from mtqa.checks.audio.singing import Singing, observations_of
from mtqa.libraries import read_libraries
from mtqa.providers.whisper import Whisper
from mtqa.schemas.sounds import VOCALS


def main(manifest: str, model_name: str = Singing().model) -> None:
    model, counts, seconds, decoding = Whisper(Singing(model=model_name)), Counter[tuple[str, str]](), [], []
    model.check()
    model.load()
    for entry in read_libraries([manifest], [])[0]:
        start = time.process_time()
        duration = length_of(entry.path).seconds
        decoding.append(time.process_time() - start)
        heard = observations_of(model.listen(entry.path, duration))
        seconds.append(time.process_time() - start - decoding[-1])
        voice, labels = heard.sounds[VOCALS], entry.labels
        print(f"{entry.path.stem[:40]:40} {seconds[-1]:4.1f} s  {voice.shown}; {heard.language_shown}", flush=True)
        if labels and labels.has_vocals is not None:
            outcome = {labels.has_vocals: "right", None: "unsure"}.get(voice.is_present, "wrong")
            counts["Voice" if labels.has_vocals else "No voice", outcome] += 1
        if labels and labels.languages:
            is_right = set(heard.languages) <= set(labels.languages)
            counts["Language", "unsure" if not heard.languages else "right" if is_right else "wrong"] += 1
    for name in ("Voice", "No voice", "Language"):
        print(f"{name}: {', '.join(f'{counts[name, outcome]} {outcome}' for outcome in ('right', 'unsure', 'wrong'))}")
    print(f"CPU seconds a track: mean {fmean(seconds):.1f}, most {max(seconds):.1f}; decoding {fmean(decoding):.1f}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
