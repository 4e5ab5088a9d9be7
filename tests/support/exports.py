"""A finished build whose design tries each export format."""

import pytest

import mtqa
from tests.standin.server import StandIn
from tests.support.designs import write_profile
from tests.support.music import captioned_library
from tests.support.workspaces import KEY, Place

# Every form of answer. Its own types have the names of a Python keyword and of a function that Inspect's tasks use.
AWKWARD_DESIGN = """
extends = "paper"

[questions]
types = ["multiple_choice", "class", "ordering", "pattern", "sentence"]
attributes = ["swing", "vocals", "mood"]
tracks = 3
language = "Norwegian"

[question_types.class]
form = "pick_track"
instructions = "Ask which | track <b>swings</b>\\n# the most."

[question_types.pattern]
form = "yes_no"
instructions = "Ask whether all share a pattern."

[attributes.swing]
description = "How unevenly the [eighth](notes) are played."

[criteria.plain_language]
rubric = "A listener without musical training understands every word."
min_score = 1

[thresholds]
correctness = 1
comparative_validity = 1
reasoning_quality = 1
"""
WHO = {"by": "synthetic mender", "note": "a private note"}


def designed_build(folder):
    """Ten tracks in two splits, with every group kept and one question mended. `pitches` has each track's, in Hz."""
    stand_in, place = StandIn(), Place(folder / "workspace")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", stand_in.url)
        patch.setenv("OPENAI_API_KEY", KEY)
        profile = write_profile(folder, AWKWARD_DESIGN)
        place.build(captioned_library(folder, 10), profile=profile, pairs_per_track=1, splits="train=0.6,test=0.4")
    stand_in.stop()
    [(item_id, options, answer)] = place.sql(
        "SELECT item_id, options, answer FROM benchmark JOIN tracks ON track_id = track_a "
        "WHERE split = 'train' AND options IS NOT NULL ORDER BY 1 LIMIT 1"
    )
    letter = "B" if answer == options[0] else "A"
    place.mended = mtqa.mend(item_id, answer=letter, options={letter: "Track C har sang"}, workspace=place.root, **WHO)
    place.pitches = {i: 110 + 13 * int(name[-1]) for i, name in place.sql("SELECT track_id, name FROM tracks")}
    return place


def without_options_in_test(place):
    """Drop each multiple-choice question of the split `test`, whose column of options then has only nulls."""
    sql = "SELECT item_id FROM benchmark JOIN tracks ON track_id = track_a WHERE split = 'test' AND options IS NOT NULL"
    for item_id in place.column(sql):
        mtqa.mend(item_id, drop=True, export=False, workspace=place.root, **WHO)
