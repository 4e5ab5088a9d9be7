"""Profiles that design a benchmark of their own."""

# Three tracks and every form of answer, with a type, an attribute and a criterion of its own.
OWN_DESIGN = """
extends = "verified"

[questions]
types = ["multiple_choice", "swings_most", "ordering", "yes_no", "sentence"]
attributes = ["swing", "vocals", "instrumentation", "mood", "style", "production", "rhythm", "structure", "harmony"]
tracks = 3

[question_types.swings_most]
form = "pick_track"
instructions = "Ask which track swings the most."

[attributes.swing]
description = "How unevenly the eighth notes are played."

[criteria.plain_language]
rubric = "A listener without musical training understands every word."
min_score = 4
"""


def write_profile(folder, text=OWN_DESIGN, name="own"):
    file = folder / f"{name}.toml"
    file.write_text(text, encoding="utf-8")
    return file
