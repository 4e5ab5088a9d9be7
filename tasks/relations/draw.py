"""These stages make questions on how clips relate, by sampling from the catalogue of usable clips.

SQL conditions decide every right answer, and a hash breaks every tie.
"""

import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from importlib.resources import files
from itertools import combinations, islice

from mtqa.context.build import Build
from mtqa.context.clips import cut
from mtqa.engine.keys import digest, short_id
from mtqa.rules.relations import APART, RELATIONS, Relation
from mtqa.schemas.questions import Decision
from mtqa.schemas.relations import SLOTS, RelationItem, Row, Song
from mtqa.schemas.summary import TITLES
from mtqa.store import runs
from mtqa.store.database import Connection
from mtqa.tasks.stage import stage_task

DRAWER = "rules: relations v1"  # raise the version whenever a draw can change
# These limit the anchors that are tried, so that a rare relation does not search a whole library.
TRIES_PER_ITEM, MIN_TRIES = 10, 500
WRONG_CANDIDATES, SHORTLIST_SIZE = (
    len(SLOTS) - 1,
    8,
)  # wrong candidates in a question, and how many they are chosen from
WORDS = tomllib.loads(files("mtqa.prompts").joinpath("relations.toml").read_text(encoding="utf-8"))
KEPT = Decision(
    outcome="kept", rule="by_construction", reason="its relation holds for exactly the clips that it should"
)

Place = tuple[str, str]  # clip id and edge; a section as long as a clip has the same clip at both edges
Draw = tuple[Row, Row, list[Row]]  # the anchor, the right candidate and the wrong ones


@stage_task
def draw(build: Build) -> None:
    """Sample the questions on each relation between clips, or reuse an earlier run's if their inputs are unchanged."""
    run, seed, wanted = build.run, build.settings.seed, build.profile.relations.items
    key = digest([DRAWER, WORDS, seed, wanted, run.stored.fingerprint("catalogue")])
    if runs.reuse_output(run.stored, ("item",), key):
        for message in (note.message for note in run.stored.notes("warning") if note.stage == "item"):
            run.progress.say(f"Warning: {message}")
        return
    rows = {(row.clip_id, row.edge): row for song in build.made("catalogue", Song).values() for row in song.rows}
    with (
        closing(run.connection.cursor()) as store,
        run.progress.stage("item", TITLES["item"], len(RELATIONS)) as advance,
    ):
        store.execute("CREATE TEMP TABLE rows AS FROM catalogue_of(?)", [run.stored.run_id])
        stage = run.silent_stage("item", 0)
        for name, relation in RELATIONS.items():
            drawer = _Drawer(store, rows, relation, f"{seed} {name}")
            draws = list(islice(drawer.draws(max(TRIES_PER_ITEM * wanted, MIN_TRIES)), wanted))
            for item in _items(name, draws, seed):
                stage.succeed(item.item_id, item, DRAWER, key)
            if not draws:
                stage.warn(f"No question on {name}: {drawer.obstacle}.")
            advance()
    run.writer.flush()


@stage_task
def cut_clips(build: Build) -> None:
    """Write the audio of every clip that a question uses."""
    cut(build, (row for item in build.made("item", RelationItem).values() for row in item.clips))


@stage_task
def keep(build: Build) -> None:
    """Record every question as kept, so that a person can drop it with an override."""
    stage = build.run.silent_stage("filter", 0)
    for item_id in build.run.stored.makers("item"):
        stage.succeed(item_id, KEPT, DRAWER)


class _Drawer:
    """This class picks the clips for one relation's questions: a reference clip (the anchor) and four options."""

    def __init__(self, store: Connection, rows: dict[Place, Row], relation: Relation, seed: str) -> None:
        self._store, self._rows, self._relation, self._seed = store, rows, relation, seed
        self.obstacle = f"the library lacks {relation.needs}"  # the reason to give if nothing is drawn
        self._ranks: Counter[tuple[int, int]] = Counter()

    def draws(self, tries: int) -> Iterator[Draw]:
        """Yield sets of a reference clip, a right clip and three wrong ones, trying up to `tries` reference clips.

        Every song supplies one reference clip before any supplies a second.
        """
        relation, has_answer = self._relation, False
        anchors = self._store.execute(
            f"SELECT clip_id, edge FROM rows a WHERE edge = $edge AND {relation.anchor} "
            "ORDER BY row_number() OVER (PARTITION BY song ORDER BY md5($seed || clip_id)), "
            "md5($seed || clip_id) LIMIT $n",
            {"edge": relation.edge, "seed": self._seed, "n": tries},
        ).fetchall()
        for anchor in map(self._rows.__getitem__, anchors):
            if not has_answer:
                self.obstacle = "no two clips are in that relation"
            for right, _ in self._candidates(anchor, anchor, relation.holds, "1 = 1", 1):
                has_answer = True
                self.obstacle = f"too few clips can be wrong candidates, and three are needed from {relation.rivals}"
                breaks = f"{relation.breaks} AND {APART}"
                if (
                    len(found := self._candidates(anchor, right, breaks, relation.hardest, SHORTLIST_SIZE))
                    >= WRONG_CANDIDATES
                ):
                    yield anchor, right, self._choose_wrong(anchor, right, found)

    def _choose_wrong(self, anchor: Row, right: Row, found: list[tuple[Row, int]]) -> list[Row]:
        """Choose a question's three wrong clips, so that loudness does not give the answer away.

        Among the hardest sets of three, take the one that gives the right clip the rank in loudness (such as loudest of
        the four) that right clips have had least often so far.
        """
        hardest = [tier for _, tier in found[:WRONG_CANDIDATES]]
        triples = [
            [row for row, _ in some]
            for some in combinations(found, WRONG_CANDIDATES)
            if [t for _, t in some] == hardest
        ]

        def levels(row: Row) -> tuple[float, ...]:
            return row.rms_db, row.peak_db, abs(row.rms_db - anchor.rms_db), abs(row.peak_db - anchor.peak_db)

        def ranks(wrong: list[Row]) -> list[tuple[int, int]]:
            return [(n, sum(levels(row)[n] < own for row in wrong)) for n, own in enumerate(levels(right))]

        chosen = min(triples, key=lambda wrong: sum(self._ranks[rank] for rank in ranks(wrong)))
        self._ranks.update(ranks(chosen))
        return chosen

    def _candidates(self, anchor: Row, right: Row, condition: str, hardest: str, count: int) -> list[tuple[Row, int]]:
        """Return up to `count` clips that meet a SQL condition, each with its rank in difficulty, hardest first.

        Each song but the reference clip's gives one clip at most, because two from the same song would rule each other
        out.
        """
        order = f"{hardest}, md5($seed || a.clip_id || c.clip_id)"
        found = self._store.execute(
            f"SELECT c.clip_id, dense_rank() OVER (ORDER BY {hardest}) FROM rows a, rows p, rows c "
            "WHERE (a.clip_id, a.edge) = ($anchor, $edge) AND (p.clip_id, p.edge) = ($right, $right_edge) "
            f"AND c.edge = 'start' AND {condition} QUALIFY row_number() OVER "
            f"(PARTITION BY if(c.song = a.song, c.clip_id, c.family) ORDER BY {order}) = 1 "
            f"ORDER BY {order} LIMIT {count}",
            {"anchor": anchor.clip_id, "edge": anchor.edge, "right": right.clip_id, "right_edge": right.edge}
            | {"seed": self._seed},
        ).fetchall()
        return [(self._rows[clip_id, "start"], tier) for clip_id, tier in found]


def _items(name: str, draws: list[Draw], seed: int) -> Iterator[RelationItem]:
    """Yield a multiple-choice and a yes/no question for each sampled set of clips.

    To balance the answers, each block of four sets has the right clip once in each position, and each block of two has
    one yes and one no. A hash sets the order.
    """
    words, condition = WORDS["relations"][name], RELATIONS[name].holds
    for number, (anchor, right, wrong) in enumerate(draws):
        slot = sorted(SLOTS, key=lambda slot: digest([seed, name, number // 4, slot]))[number % 4]
        answer = sorted(("yes", "no"), key=lambda word: digest([seed, name, number // 2, word]))[number % 2]
        own = short_id([name, anchor.clip_id, right.clip_id, sorted(row.clip_id for row in wrong)])
        candidates = sorted(wrong, key=lambda row: digest([own, row.clip_id]))
        second = right if answer == "yes" else candidates[0]
        candidates.insert(SLOTS.index(slot), right)
        forms = {
            "choice": (own, slot, [anchor, *candidates]),
            "yes_no": (short_id([name, anchor.clip_id, second.clip_id]), answer, [anchor, second]),
        }
        for form, (item_id, gold, clips) in forms.items():
            asked = {"form": form, "question": WORDS[form].format(words), "answer": gold, "clips": clips}
            yield RelationItem.model_validate(
                {"item_id": item_id, "draw": own, "relation": name, "condition": condition} | asked
            )
