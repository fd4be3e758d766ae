"""What reading a table did that its owner should know, so that no row goes unaccounted for."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from sufo_core.errors import some


@dataclass
class Notes:
    """Rows go by their numbers, and cells are never quoted."""

    rows: dict[str, list[str]] = field(default_factory=dict)  # by what happened to them
    remarks: list[str] = field(default_factory=list)

    def count(self, what: str, rows: Iterable[object]) -> None:
        if listed := list(map(str, rows)):
            self.rows.setdefault(what, []).extend(listed)

    def include(self, other: "Notes", where: str = "") -> None:
        for what, rows in other.rows.items():
            self.count(what, (row + where for row in rows))
        self.remarks += [remark for remark in other.remarks if remark not in self.remarks]

    def sentences(self) -> list[str]:
        return self.remarks + [
            f"{len(rows)} {'row' if len(rows) == 1 else 'rows'} {what}: row {some(rows)}."
            for what, rows in self.rows.items()
        ]
