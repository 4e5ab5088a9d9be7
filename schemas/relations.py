"""The catalogue of sections and stems, and the questions on how they relate."""

from typing import Literal

from mtqa.schemas.base import Record
from mtqa.schemas.excerpts import Excerpt

AUDIO_MARK = "<audio>"
SLOTS = ("B", "C", "D", "E")  # A is the anchor
STRUCTURAL = (
    "same_track", "same_track_block", "adjacent_master", "adjacent_block", "same_section_cross_role", "parent_child",
)  # fmt: skip
GROUPS = ("structural", "attribute")
FORMS = {"choice": "anchor_candidates_mcq", "yes_no": "pair_yes_no"}  # what ends a task's name


def relation_of(task: str) -> str:
    return task.removesuffix(f"_{FORMS['choice']}").removesuffix(f"_{FORMS['yes_no']}")


def task_title(task: str) -> str:
    return task.replace(f"_{FORMS['choice']}", ", choice").replace(f"_{FORMS['yes_no']}", ", yes/no")


def group_of(task: str) -> str:
    return "structural" if task.startswith(STRUCTURAL) else "attribute"


class Section(Record):
    start: float
    end: float
    label: str | None = None


class Window(Record):
    """A clip's worth of one section, of the mix or of a stem, that is fit to be heard."""

    section: int
    edge: Literal["start", "end"]
    start: float
    stem: str | None
    level_db: float  # halfway from its RMS to its peak
    crest_db: float  # all the way
    share_db: float  # against the mix
    bpm: float | None = None  # of the mix, where the clip's is the whole song's
    key: str | None = None


class Analysis(Record):
    sections: list[Section]
    windows: list[Window]
    likeness: tuple[float, float, float]  # length, bass share and brightness: alike for two encodings
    contour: list[int]  # the level over the song, in hundredths of its highest


class Row(Excerpt):
    """Of the catalogue."""

    corpus: str
    song: str
    name: str
    family: str  # the same for what may be versions of one song
    section: int
    edge: str
    label: str | None
    is_annotated: bool
    stem: str | None  # None is the mix
    rms_db: float  # with its gain
    peak_db: float
    share_db: float
    bpm: float | None
    key: str | None
    artist: str | None
    genres: list[str]
    instruments: list[str]
    kinds: list[str]  # of those, and "other" where a stem or tag could be anything

    @property
    def audio_id(self) -> str:
        """In STEMMA-Bench's form. It tells how two clips relate, so no model may see it."""
        section = f"{self.section:02}{'-end' * (self.edge == 'end')}"
        return "/".join(filter(None, (self.corpus, self.song, section, self.stem)))


class Song(Record):
    rows: list[Row]
    sections: list[Section]
    is_annotated: bool


class RelationItem(Record):
    item_id: str
    draw: str  # the same for a question with candidates and its yes/no twin
    relation: str
    form: Literal["choice", "yes_no"]
    question: str  # with a mark for each clip
    answer: str
    clips: list[Row]  # the anchor first
    condition: str

    @property
    def task(self) -> str:
        return f"{self.relation}_{FORMS[self.form]}"
