"""Guesses which of a table's columns are what, from their names and contents, and says why."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from sufo_core.corpus.cells import column_key
from sufo_core.corpus.groups import NOBODY
from sufo_core.corpus.header import no_header
from sufo_core.corpus.labels import DATE
from sufo_core.corpus.notes import Notes
from sufo_core.corpus.reports import SPLIT_SPELLINGS
from sufo_core.corpus.rows import without_other_forms
from sufo_core.drafting import names
from sufo_core.drafting.answers import find_answers
from sufo_core.drafting.names import BOOKKEEPING, names_a_patient, words
from sufo_core.drafting.targets import MOST_GUESSED_LABELS, is_score, likely_labels

MOST_GUESSED_TASKS = 8
FEWEST_WORDS = 3  # of a text, on average
FEWEST_PATIENTS, MOST_REPORTS_A_PATIENT = 5, 50
SAMPLED_CELLS = 1000
# A character of Chinese, Japanese or Thai counts as a word.
WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\s\u0e00-\u0eff\u3040-\u9fff]+")
# No age, year or measurement: a whole number of four digits or more, or digits with letters.
CODE = re.compile(
    r"(?!(19|20)\d\d$)\d{4,}|0\d+|\d+(-\d+)+|\d{3} \d{3} \d{4}|(?=.*\d)(?=.*[^\W\d])\S+"
)


@dataclass(frozen=True)
class Columns:
    text: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    scores: tuple[str, ...] = ()
    id: str | None = None
    group: str | None = None
    split: str | None = None
    line: str | None = None
    keep: tuple[str, ...] = ()
    unique_ids: bool = True
    answers: dict[str, dict[str, str]] = field(default_factory=dict)  # model -> task -> column
    reasons: dict[str, str] = field(default_factory=dict, compare=False)  # by field, if guessed


def guess_columns(table: pd.DataFrame, given: Columns) -> Columns:
    """Fills in what `given` leaves open."""
    guess = _Guess(table, given)
    text = given.text or guess.text()
    guess.keep_reports(text)
    line = given.line or guess.line(given.id)
    report_id = given.id or guess.report_id(line)
    if line and report_id:
        guess.keep_first_lines(report_id)
    group = given.group or guess.patient()
    report_id = report_id or guess.other_id(group)
    split = given.split or guess.split()
    found = guess.tasks(given, is_pair=len(text) == 2)
    unique_ids = guess.are_unique(report_id, [*text, *found.labels, *found.scores, group, split])
    return replace(
        found,
        text=text,
        id=report_id,
        group=group,
        split=split,
        line=line,
        keep=given.keep or guess.join_keys(report_id, group, unique_ids=unique_ids),
        unique_ids=unique_ids,
        reasons=guess.reasons,
    )


class _Guess:
    """Each method takes its columns out of those that are still free."""

    def __init__(self, table: pd.DataFrame, given: Columns) -> None:
        named = (*given.text, *given.labels, *given.scores)
        named += tuple(filter(None, [given.id, given.group, given.split, given.line]))
        taken = set(map(column_key, named))
        self.table = table.apply(lambda column: column.str.strip())
        self.free = [name for name in table.columns if column_key(name) not in taken]
        self.reasons: dict[str, str] = {}

    def text(self) -> tuple[str, ...]:
        """The wordiest, and a second if its name differs only in its end, as a pair's do."""
        step = max(1, len(self.table) // SAMPLED_CELLS)
        counts = {
            name: self.table[name][::step].map(lambda cell: len(WORD.findall(cell))).astype(int)
            for name in self.free
        }
        wordy = [name for name, own in counts.items() if own[own > 0].mean() >= FEWEST_WORDS]
        wordy.sort(key=lambda name: -counts[name].sum())
        keys = [column_key(name) for name in wordy[:2]]
        if len(keys) == 2 and (
            keys[0][:-1] == keys[1][:-1] or {*keys} == {"premise", "hypothesis"}
        ):
            pair = [name for name in self.free if name in wordy[:2]]
            return self._take("text", pair, "they hold the most words, and are named as a pair", 2)
        return self._take("text", wordy, "it holds the most words")

    def keep_reports(self, text: Sequence[str]) -> None:
        """The other guesses go by the rows that have a text."""
        # A report must not become a column's name, which is printed and stored.
        is_wordy = any(len(name.split()) >= FEWEST_WORDS for name in text)
        if is_wordy and any(name in self._values(name).to_numpy() for name in self.free):
            raise no_header()
        if own := self._present(text):
            self.table = without_other_forms(self.table, own, Notes())

    def line(self, given_id: str | None) -> str | None:
        for name in self.free:
            is_plain = words(name) <= names.LINE | names.ID | names.REPORT | {"text"}
            if not words(name) & (names.LINE | names.SEQUENCE):
                continue
            for owner in self._present([given_id]) if given_id else self._named_ids():
                if self._numbers_lines(
                    name, owner, is_plain=is_plain and bool(words(name) & names.LINE)
                ):
                    why = f"it numbers the rows that share a value of {owner!r}"
                    return self._take("line", [name], why)[0]
        return None

    def report_id(self, line: str | None) -> str | None:
        named = self._named_ids()
        if line:
            own = next(iter(self._present([line])), None)
            owners = [
                name for name in named if own and self._numbers_lines(own, name, is_plain=True)
            ]
            return self._one("id", owners, "its rows are the numbered lines of one report")
        unique = [name for name in named if self._distinct(name) == len(self.table)]
        nearly = [
            name
            for name in named
            if self._distinct(name)
            >= (0.2 if words(name) & names.REPORT else 0.8) * len(self.table)
        ]
        return self._one("id", unique, "it is named like an id, and differs in every row") or (
            self._one("id", nearly, "it is named like an id, though some rows repeat or lack one")
        )

    def keep_first_lines(self, report_id: str) -> None:
        for own in self._present([report_id]):
            known = self.table.mask(self.table == "").groupby(self.table[own].to_numpy())
            self.free = [name for name in self.free if known[name].nunique().max() <= 1]
            self.table = known.first().fillna("")

    def patient(self) -> str | None:
        fewest = max(FEWEST_PATIENTS, len(self.table) / MOST_REPORTS_A_PATIENT)
        free = [
            name
            for name in self.free
            if not words(name) & (names.DEMOGRAPHIC | names.SHARED)
            if len(self._values(name)) > len(self.table) / 4
        ]
        # The fullest column, and then the coarsest: a patient has several visits.
        free.sort(
            key=lambda name: (
                -round(len(self._values(name)) / len(self.table), 1),
                self._distinct(name),
            )
        )
        named = [
            name
            for name in free
            if names_a_patient(name) and self._distinct(name) >= FEWEST_PATIENTS
            # A column called pT holds a stage.
            if words(name) != {"pt"} or self._distinct(name) > MOST_GUESSED_LABELS
        ]
        many = [name for name in free if self._distinct(name) > max(fewest, MOST_GUESSED_LABELS)]
        hinted = [
            name
            for name in many
            if words(name) & names.PATIENT and (self._holds_codes(name) or "name" in words(name))
        ]
        repeating = [
            name
            for name in many
            if not self._values(name).is_unique and not BOOKKEEPING.fullmatch(column_key(name))
            if self._holds_codes(name) or words(name) & names.ID
        ]
        return (
            self._one("group", named, "it is named like a patient's number")
            or self._one(
                "group", hinted, "its name speaks of the patient, and it holds many values"
            )
            or self._one("group", repeating, "it holds codes that each belong to a few reports")
        )

    def other_id(self, group: str | None) -> str | None:
        """Any id is better than none, since an export must join to the table."""
        codes = [n for n in self.free if self._holds_codes(n) and not words(n) & names.SHARED]
        unique = [
            n for n in (*codes, *self._present([group])) if self._distinct(n) == len(self.table)
        ]
        unique = [name for name in unique if "name" not in words(name)]
        return self._one("id", unique, "it holds a different code in every row")

    def split(self) -> str | None:
        splits = [
            name
            for name in self.free
            if self._distinct(name) <= MOST_GUESSED_LABELS
            if {"test", "train"} <= set(self._values(name).str.lower().map(SPLIT_SPELLINGS))
        ]
        return self._one("split", splits, "it says train and test")

    def tasks(self, given: Columns, *, is_pair: bool) -> Columns:
        """`given`, with its labels, scores and answers filled in."""
        labels, scores = given.labels, given.scores
        if not (labels or scores):
            named = [name for name in self.free if is_pair and is_score(name)]
            scores = self._take("scores", named, "it is named like a score")
            likely, why = likely_labels(self.table, self.free)
            labels = self._take("labels", likely, why, MOST_GUESSED_TASKS)
        spelled = {own: name for name in (*labels, *scores) for own in self._present([name])}
        found = find_answers(self.table, self.free, list(spelled)) if spelled else {}
        answers = {
            model: {spelled[task]: column for task, column in own.items()}
            for model, own in found.items()
        }
        columns = [column for own in answers.values() for column in own.values()]
        self._take("answers", columns, "such a name speaks of a model", len(columns))
        return replace(given, labels=labels, scores=scores, answers=answers)

    def are_unique(self, report_id: str | None, read: Sequence[str | None]) -> bool:
        """Rows that are the same in every column that is read count as one."""
        for own in self._present([report_id]):
            rows = self.table[list(dict.fromkeys([own, *self._present(read)]))]
            ids = rows[own] if rows[own].is_unique else rows.drop_duplicates()[own]
            return bool(ids.is_unique and (ids != "").all())
        return True

    def join_keys(
        self, report_id: str | None, group: str | None, *, unique_ids: bool
    ) -> tuple[str, ...]:
        """The columns by which an export can join to the table, where its ids cannot."""
        if report_id:
            keys = [] if unique_ids else [report_id]
        else:
            keys = [group] if group and "name" not in words(group) else []
            keys += self._present(["redcap_event_name", "redcap_repeat_instance"])
        return self._take("keep", keys, "an export needs it to join to your table", len(keys))

    def _take(self, role: str, found: Sequence[str], why: str, most: int = 1) -> tuple[str, ...]:
        if chosen := tuple(found[:most]):
            self.free = [name for name in self.free if name not in chosen]
            self.reasons[role] = f"{', '.join(map(repr, chosen))}, since {why}"
        return chosen

    def _one(self, role: str, found: Sequence[str], why: str) -> str | None:
        return next(iter(self._take(role, found, why)), None)

    def _present(self, typed: Sequence[str | None]) -> list[str]:
        """As the table spells them. A mistyped name is refused later, with a hint."""
        known = {column_key(name): name for name in self.table.columns}
        return [known[column_key(name)] for name in typed if name and column_key(name) in known]

    def _values(self, name: str) -> pd.Series:
        cells: pd.Series = self.table[name]
        return cells[~cells.str.lower().isin(NOBODY)]

    def _distinct(self, name: str) -> int:
        return self._values(name).nunique()

    def _named_ids(self) -> list[str]:
        """Those that speak of a report come first."""
        others = names.PATIENT | names.DEMOGRAPHIC | names.LINE
        named = [
            name
            for name in self.free
            if words(name) & names.ID and not words(name) & others and not names_a_patient(name)
            if words(name) & names.REPORT or not words(name) & names.SHARED - {"lab"}
        ]
        return sorted(named, key=lambda name: not words(name) & names.REPORT)

    def _numbers_lines(self, name: str, owner: str, *, is_plain: bool) -> bool:
        """Under a name such as `part`, only if nothing else tells the rows apart."""
        rows = self.table[self.table[owner] != ""].drop_duplicates()
        numbers = pd.to_numeric(rows[name], errors="coerce")
        if name == owner or rows[owner].is_unique or rows.duplicated([owner, name]).any():
            return False
        if not (numbers.groupby(rows[owner]).min() <= 1).mean() > 0.9:
            return False
        others = rows[[other for other in self.free if other not in (name, owner)]]
        return is_plain or bool((others.groupby(rows[owner]).nunique() <= 1).all(axis=None))

    def _holds_codes(self, name: str) -> bool:
        sample = self._values(name)[:SAMPLED_CELLS].tolist()
        codes = sum(bool(CODE.fullmatch(cell)) and not DATE.match(cell) for cell in sample)
        return codes > 0.9 * len(sample)
