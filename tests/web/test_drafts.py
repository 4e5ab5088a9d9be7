"""A rater's changes give one draft, however they arrive. The ratings are synthetic."""

from hypothesis import given
from hypothesis import strategies as st

from mtqa.schemas.drafts import MAX_MILLISECONDS, Change, Draft, milliseconds
from mtqa.schemas.reviews import SCALES, utc_now

ABOUT = {"item_id": "q", "rater": "synthetic"}
FIELDS = st.one_of(
    st.fixed_dictionaries({"scores": st.dictionaries(st.sampled_from(SCALES), st.integers(1, 5), min_size=1)}),
    st.fixed_dictionaries({"note": st.sampled_from(["", "One.", "Two."])}),
    st.fixed_dictionaries({"cannot_rate": st.booleans()}),
)


def drafts_after(changes):
    drafts = [Draft(**ABOUT, pair_id="p")]
    for change in changes:
        drafts += filter(None, [drafts[-1].after(change)])
    return drafts[1:]


@given(st.lists(FIELDS, min_size=1, max_size=12), st.randoms())
def test_each_field_has_its_last_value_in_any_order_of_arrival(entered, chance):
    wanted = {"scores": {}, "note": "", "cannot_rate": False}
    for field in entered:
        wanted |= {"scores": wanted["scores"] | field["scores"], "cannot_rate": False} if "scores" in field else field
    changes = [Change(**ABOUT, **field, entered_ms=10**12 + place) for place, field in enumerate(entered)]
    drafts = drafts_after(chance.sample(changes * 2, 2 * len(changes)))
    assert drafts[-1].model_dump(include=set(wanted)) == wanted
    assert len(drafts) <= len(changes)
    assert sorted({draft.made_at for draft in drafts}) == [draft.made_at for draft in drafts]


def test_a_clock_that_jumped_ahead_does_not_outrank_later_scores():
    [draft] = drafts_after([Change(**ABOUT, scores={"correctness": 1}, entered_ms=MAX_MILLISECONDS)])
    later = Change(**ABOUT, scores={"correctness": 5}, entered_ms=milliseconds(utc_now()))
    assert draft.after(later).scores == {"correctness": 5}
