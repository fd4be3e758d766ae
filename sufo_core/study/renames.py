"""The tasks, reports and labels that a later table only calls something else."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sufo_core.corpus.labels import label_key
from sufo_core.files import write_atomically
from sufo_core.study.format import RENAMES, Record

Labels = Mapping[str, Mapping[str, str]]  # by task, then report id


@dataclass(frozen=True)
class TableState:
    """What a study's table says at one time."""

    text_hashes: Mapping[str, str]  # by report id
    columns: Mapping[str, str]  # by task
    labels: Labels  # also those that are too rare to use, or excluded
    cells: Labels  # as they were typed, where that is known


class Renames(Record):
    """From each old name to the new one."""

    tasks: dict[str, str] = {}
    reports: dict[str, str] = {}
    labels: dict[str, dict[str, str]] = {}  # by the task's old name

    def __bool__(self) -> bool:
        return bool(self.tasks or self.reports or self.labels)


def find_renames(old: TableState, new: TableState) -> Renames:
    tasks = _match(old.columns, new.columns, [])
    same_task = {task: tasks.get(task, task) for task in old.columns}

    def labels_of(state: TableState, report_id: str) -> Hashable:
        own = same_task.keys() if state is old else same_task.values()
        return tuple(state.labels.get(task, {}).get(report_id) for task in own)

    # Copies of one text are told apart by the rest of their id, or else by their labels.
    reports = _match(
        old.text_hashes,
        new.text_hashes,
        [
            (str.casefold, str.casefold),
            (_bare_id, _bare_id),
            (lambda one: labels_of(old, one), lambda one: labels_of(new, one)),
        ],
    )
    same_text = {
        one: now
        for one, text_hash in old.text_hashes.items()
        if new.text_hashes.get(now := reports.get(one, one)) == text_hash
    }
    labels = {
        task: renamed
        for task, now in same_task.items()
        if now in new.columns and (renamed := _labels(old, new, task, now, same_text))
    }
    return Renames(tasks=tasks, reports=reports, labels=labels)


def write_renames(folder: Path, revision: int, renames: Renames) -> None:
    """Of the step from `revision` to the next."""
    (folder / RENAMES).mkdir(exist_ok=True)
    write_atomically(folder / RENAMES / f"{revision}.json", renames.model_dump_json().encode())


def read_renames(folder: Path, revision: int) -> Renames:
    return Renames.model_validate_json((folder / RENAMES / f"{revision}.json").read_bytes())


def _match(
    old: Mapping[str, str],
    new: Mapping[str, str],
    clues: Iterable[tuple[Callable[[str], Hashable], Callable[[str], Hashable]]],
) -> dict[str, str]:
    """Old names to the new ones that have the same value. A clue gives a key for each side."""
    gone = [name for name, value in old.items() if new.get(name) != value]
    come = [name for name, value in new.items() if old.get(name) != value]
    renamed: dict[str, str] = {}
    for old_key, new_key in [*clues, (lambda _: None, lambda _: None)]:
        waiting = defaultdict(list)
        for name in reversed(come):
            waiting[new[name], new_key(name)].append(name)
        for name in gone:
            if candidates := waiting.get((old[name], old_key(name))):
                renamed[name] = candidates.pop()
        taken = set(renamed.values())
        gone = [name for name in gone if name not in renamed]
        come = [name for name in come if name not in taken]
    # What was said under a name must not pass to another thing that has taken it.
    return renamed | {name: f"{name} (removed)" for name in taken.intersection(gone)}


def _bare_id(report_id: str) -> str:
    return "".join(filter(str.isalnum, report_id)).casefold().lstrip("0")


def _labels(
    old: TableState, new: TableState, task: str, now: str, same_text: Mapping[str, str]
) -> dict[str, str]:
    """A label is renamed when it is gone, and most of its reports have one that took its place."""
    before, after = old.labels[task], new.labels[now]
    old_names, new_names = set(before.values()), set(after.values())
    moves: dict[str, Counter[str]] = defaultdict(Counter)
    retyped = set()
    for one, other in same_text.items():
        if (label := before.get(one)) and label not in new_names:
            moves[label][after.get(other, "")] += 1
            if old.cells.get(task, {}).get(one) != new.cells[now].get(other):
                retyped.add(label)
    renamed = {}
    for label, counts in moves.items():
        ((name, count),) = counts.most_common(1)
        # Reports that move to a label which was there before have been given another meaning.
        is_same = name not in old_names or label not in retyped or _abbreviates(label, name)
        if name and is_same and 2 * count > counts.total():
            renamed[label] = name
    return renamed


def _abbreviates(one: str, other: str) -> bool:
    short, full = sorted(map(label_key, (one, other)), key=len)
    # With fewer letters added it may be a sub-class, as IIIA is of III.
    return short == full or (
        full.isalpha() and full.startswith(short) and len(full) > len(short) + 2
    )
