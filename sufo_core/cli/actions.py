"""What each command does: it calls the public function, and prints what came of it."""

import json
import os
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

import sufo_core
from sufo_core.errors import SufoError


def app(arguments: Namespace) -> None:
    from sufo_core.launch import example_study, serve

    folder = arguments.folder or example_study("example-pairs" if arguments.pairs else "example")
    options = _options(arguments, "port", "address", "sign_in", "studies", "lead")
    serve(folder, open_browser=not arguments.no_browser, **options)


def init(arguments: Namespace) -> None:
    columns = _options(arguments, "text", "labels", "scores", "id", "group", "line")
    layout = _options(arguments, "sheet", "encoding", "header_row")
    training = _options(arguments, "models", "minutes")
    study_file = sufo_core.init(arguments.table, arguments.out, **columns, **layout, **training)
    print(
        f"Wrote {study_file}:\n\n{study_file.read_text('utf-8')}\n{sufo_core.check(study_file)}\n"
    )
    _say_how_to_train(study_file, study_file.with_name(f"{study_file.stem}-study"))


def check(arguments: Namespace) -> None:
    checked = sufo_core.check(arguments.study_file)
    print(json.dumps(asdict(checked), indent=2) if arguments.json else checked)
    # It quotes reports, so it never goes into a log unasked.
    if not arguments.json and (arguments.passages or sys.stdout.isatty()):
        print("", *sufo_core.preview(arguments.study_file), sep="\n\n")


def run(arguments: Namespace) -> None:
    from sufo_core.queue.outlook import queue_notices
    from sufo_core.study.reader import Study

    options = _options(arguments, "device", "scheduler", "all_gpus", "trust_model_code")
    options |= _options(arguments, "force", "retrain")
    folder = sufo_core.run(arguments.study_file, arguments.out, **options)
    summary = sufo_core.show(folder, "summary")
    if len(summary):
        columns = ["task", "model", "macro_f1", "ci_low", "ci_high", "accuracy", "standing"]
        if set(summary["variant"]) != {"main"}:
            columns.insert(1, "variant")
        _print_scores(summary[columns])
    for name in ("similarity", "before_after"):
        if len(table := sufo_core.show(folder, name)):
            _print_scores(table)
    statuses = sufo_core.show(folder, "runs")["status"]
    if failed := (statuses != "done").sum():
        print(
            f"\n{failed} of {len(statuses)} runs diverged or give one answer only, so the "
            "queue leaves them out. Try another learning_rate, or more epochs."
        )
    for notice in queue_notices(Study(folder)):
        print(f"\n{notice}")
    print(f"\nThe study is up to date. Open it with: {_command('app', folder)}")


def predict(arguments: Namespace) -> None:
    if not (arguments.out or arguments.batch):
        raise SufoError("Say where the answers go: --out FILE, --batch NAME, or both.")
    options = _options(arguments, "out", "batch", "tasks", "text", "device")
    options |= _options(arguments, "model", "accuracy", "trust_model_code")
    table = sufo_core.predict(arguments.folder, arguments.table, **options)
    if arguments.out:
        print(f"Wrote {len(table)} rows to {arguments.out}")
    if arguments.batch:
        print(f"Review the batch under New reports, in: {_command('app', arguments.folder)}")


def save_model(arguments: Namespace) -> None:
    options = _options(arguments, "task", "model", "accuracy", "trust_model_code")
    folder = sufo_core.save_model(arguments.folder, arguments.out, **options)
    print(f"Use it with: {_command('predict', folder, 'TABLE', '--out', 'FILE')}")


def show(arguments: Namespace) -> None:
    from sufo_core.spreadsheet import to_csv

    if arguments.table is None:
        print("\n".join(sufo_core.tables(arguments.folder)))
    else:
        options = _options(arguments, "rectangles", "fence", "report")
        table = sufo_core.show(arguments.folder, arguments.table, **options)
        sys.stdout.buffer.write(to_csv(table).encode())


def report(arguments: Namespace) -> None:
    print(f"Wrote {sufo_core.report(arguments.folder, arguments.out, ids=arguments.ids)}")


def audit(arguments: Namespace) -> None:
    sufo_core.audit(arguments.folder, arguments.task, arguments.reports)
    _print_audits(arguments.folder)


def export(arguments: Namespace) -> None:
    options = _options(arguments, "history", "text", "notes", "columns", "batch")
    table = sufo_core.export(arguments.folder, arguments.out, **options)
    if arguments.batch:
        print(f"Wrote {len(table)} rows to {arguments.out}")
        return
    judged = (table["category"] != "").sum()
    print(f"Wrote {len(table)} rows, {judged} with a verdict, to {arguments.out}")
    _print_audits(arguments.folder)


def correct(arguments: Namespace) -> None:
    study_file = sufo_core.correct(arguments.study_file, arguments.folder, arguments.out)
    print(f"Wrote the corrected table and its study file to {arguments.out}.")
    print(f"The study and its verdicts stay in {arguments.folder}, so keep that folder.")
    _say_how_to_train(study_file, study_file.with_name("study"))


def restore(arguments: Namespace) -> None:
    events = sufo_core.restore(arguments.folder, arguments.backup, adopt=arguments.adopt)
    print(f"The study now has {events} events.")


def fetch(arguments: Namespace) -> None:
    study_file = sufo_core.fetch(arguments.name, arguments.out)
    _say_how_to_train(study_file, study_file.with_name("study"))


def _options(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names}


def _print_audits(folder: str) -> None:
    from sufo_core.review.audit import findings
    from sufo_core.study.reader import Study

    for sentences in findings(Study(Path(folder))):
        print(sentences)


def _print_scores(table: Any) -> None:
    print(table.to_string(index=False, float_format="{:.3f}".format, na_rep=""))


def _say_how_to_train(study_file: Path, folder: Path) -> None:
    print(f"Train on it with: {_command('run', study_file, '--out', folder)}")


def _command(*words: str | Path) -> str:
    """As the user would type it."""
    quoted = (f'"{word}"' if " " in str(word) else str(word) for word in words)
    return " ".join([os.environ.get("SUFO_COMMAND", "sufo"), *quoted])
