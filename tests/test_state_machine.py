"""Any order of reviewing, rerunning, correcting and restoring, on two studies of one table.

A plain model says what each study's export must hold. It knows reports and labels by number, so
it takes no notice when the table renames them.
"""

import random
from collections import Counter
from dataclasses import dataclass

import pytest

import sufo_core
from sufo_core import SufoError
from sufo_core.review.backups import backups
from sufo_core.review.session import Adjudication, Review
from sufo_core.study.reader import Study
from tests.support import rerun

STUDY_FILE = '[data]\npath = "reports.csv"\nid = "id"\ntext = "text"\n[tasks.t]\nlabel = "grade"\n'
REVIEWED = range(3)  # Few, so that reviewers meet on them.
LEAD = "lead"


@dataclass(frozen=True, eq=False)
class Decision:
    who: str
    report: int
    shown: int
    category: str
    corrected: int | None
    seen: tuple = ()


class Modelled:
    def __init__(self, project, rng):
        self.project, self.rng, self.spelling, self.id_format = project, rng, 0, "{:04}"
        self.labels = {report: report % 3 for report in range(30)}
        self.done, self.events = [], 0
        (project / "study").mkdir(parents=True)
        (project / "study.toml").write_text(STUDY_FILE)
        self.run()

    def name(self, label):
        return f"{'abc'[label]}{self.spelling}"

    def run(self):
        rows = [
            {"id": self.id_format.format(one), "grade": self.name(label), "text": f"w{one} " * 3}
            for one, label in self.labels.items()
        ]
        self.study = rerun(self.project, self.rng.sample(rows, len(rows)))

    def is_current(self, decision):
        return self.labels[decision.report] in (decision.shown, decision.corrected)

    def final(self, report):
        """The state, the deciding answer, and the verdicts that it rests on."""
        last = {one.who: one for one in self.done if one.report == report}
        current = {who: one for who, one in last.items() if self.is_current(one)}
        counted = current or last
        verdicts = [one for who, one in counted.items() if who != LEAD]
        answers = self.answers([counted[LEAD]] if LEAD in counted else verdicts)
        answer = answers.pop() if len(answers) == 1 else None
        state = "stale" if not current else "reviewed" if answer else "unresolved"
        return state, answer, verdicts, counted.get(LEAD)

    def answers(self, decisions):
        corrected = {one.corrected for one in decisions}
        own = (one for one in decisions if not (one.category == "clear" and one.shown in corrected))
        return {(one.category, one.corrected) for one in own}

    def finals(self):
        return {report: self.final(report) for report in {one.report for one in self.done}}

    def awaiting(self):
        return {
            report
            for report, (state, _, verdicts, ruling) in self.finals().items()
            if state == "unresolved"
            or (
                state == "reviewed"
                and ruling
                and any(
                    len(self.answers([ruling, v])) > 1 for v in set(verdicts) - set(ruling.seen)
                )
            )
        }

    def decide(self, desk, who, report, seen=()):
        category, shown = (
            self.rng.choice(["clear", "boundary", *["wrong_label"] * 3]),
            self.labels[report],
        )
        right = (shown + 1) % 3 if category == "wrong_label" else None
        label = None if right is None else self.name(right)
        desk(self.study, "t", who).judge(
            self.id_format.format(report), category, corrected_label=label
        )
        self.done.append(Decision(who, report, shown, category, right, tuple(seen)))
        self.events += 1
        return True

    def verdict(self):
        return self.decide(Review, self.rng.choice("xy"), self.rng.choice(REVIEWED))

    def ruling(self):
        for report in sorted(self.awaiting()):
            return self.decide(Adjudication, LEAD, report, self.final(report)[2])
        return False

    def undo(self):
        who = self.rng.choice(["x", "y", LEAD])
        desk = (Adjudication if who == LEAD else Review)(self.study, "t", who)
        own = [one for one in self.done if one.who == who and self.is_current(one)]
        assert bool(own) == bool(desk.last)
        if own:
            desk.undo(desk.last.event_id)
            self.done.remove(own[-1])
            self.events += 1
        return bool(own)

    def add_report(self):
        self.labels[len(self.labels)] = 0
        self.run()
        return True

    def rename(self):
        self.spelling += self.rng.randrange(2)
        self.id_format = self.rng.choice(["{:04}", "{}", "S-{:03}"])
        self.run()
        return True

    def mend_label(self):
        self.labels[self.rng.choice(REVIEWED)] = self.rng.randrange(3)
        self.run()
        return True

    def correct(self):
        changes = {
            report: answer[1]
            for report, (state, answer, *_) in self.finals().items()
            if state == "reviewed" and answer[1] not in (None, self.labels[report])
        }
        out = self.project.with_name(f"{self.project.name}+")
        if not changes:
            with pytest.raises(SufoError, match="nothing to rerun"):
                sufo_core.correct(self.project / "study.toml", self.project / "study", out)
            return False
        sufo_core.correct(self.project / "study.toml", self.project / "study", out)
        self.project, self.labels = out, self.labels | changes
        self.study = rerun(out)
        assert self.study.labels("t") == {
            self.id_format.format(one): self.name(label) for one, label in self.labels.items()
        }
        return True

    def lose_and_restore(self):
        if self.events:
            (self.study.folder / "verdicts.duckdb").unlink()
            assert sufo_core.restore(self.study.folder) == self.events
        return bool(self.events)

    def restore_from(self, other):
        for backup in backups(other.study.folder)[-1:]:
            with pytest.raises(SufoError, match="another study"):
                sufo_core.restore(self.study.folder, backup.path)
        return bool(other.events)

    def check(self, first_folder):
        """Through the folder's first name, which is where its reviewers stay."""
        table = sufo_core.export(first_folder).query("review != 'unseen'").set_index("report_id")
        expected = {}
        for report, (state, answer, *_) in self.finals().items():
            category, right = answer or ("", None)
            row = [
                self.name(self.labels[report]),
                state,
                category,
                "" if right is None else self.name(right),
            ]
            expected[self.id_format.format(report)] = row
        columns = ["label", "review", "category", "corrected_label"]
        assert dict(zip(table.index, table[columns].to_numpy().tolist(), strict=True)) == expected
        assert len(sufo_core.export(first_folder, history=True)) == self.events
        waiting = Adjudication(Study(first_folder), "t", LEAD).unseen
        assert set(waiting) == set(map(self.id_format.format, self.awaiting()))


@pytest.mark.drill
def test_each_export_holds_what_a_plain_model_says(tmp_path, sized):
    steps = ["verdict"] * 6 + ["ruling", "undo", "correct"] * 2
    steps += ["add_report", "rename", "mend_label", "lose_and_restore", "restore_from"]
    taken = Counter()
    for seed in range(sized(1, 10)):
        rng = random.Random(seed)
        folders = [tmp_path / f"{seed}{name}" for name in "ab"]
        studies = [Modelled(folder, rng) for folder in folders]
        for step in rng.choices(steps, k=90):
            own = rng.randrange(2)
            given = [studies[1 - own]] if step == "restore_from" else []
            taken[step] += getattr(studies[own], step)(*given)
            studies[own].check(folders[own] / "study")
        for study, folder in zip(studies, folders, strict=True):
            study.check(folder / "study")
    assert min(taken[step] for step in steps) > 1, taken
