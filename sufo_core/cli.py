"""The `sufo` command."""

import io
import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import sufo_core
from sufo_core.errors import LossError, SufoError
from sufo_core.failures import cause

FAULT = 1
USER_MISTAKE = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Piped on Windows, a stream has the local code page, which lacks most characters.
            stream.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    try:
        arguments.action(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SufoError, OSError) as error:
        advice = " To go on all the same, add --force." * isinstance(error, LossError)
        print(f"sufo: {error}{advice}", file=sys.stderr)
        return USER_MISTAKE
    except KeyboardInterrupt:
        print("\nsufo: stopped. The same command goes on from what is finished.", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        folder = getattr(arguments, "out" if arguments.action is _run else "folder", None)
        said = cause(error, Path(folder) if folder else None)
        print(f"sufo: an unforeseen failure ({said})", file=sys.stderr)
        return FAULT
    return 0


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="sufo", description=sufo_core.__doc__)
    parser.add_argument("--version", action="version", version=f"sufo {version('sufo')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Callable[[Namespace], None], purpose: str) -> ArgumentParser:
        subparser = commands.add_parser(name, help=purpose, description=purpose)
        subparser.set_defaults(action=action)
        return subparser

    app = command("app", _app, "open the dashboard on a study, or on the example")
    app.add_argument("folder", nargs="?", type=Path, metavar="DIR")
    app.add_argument("--port", type=int, help="default: the first free one from 8501")
    app.add_argument("--no-browser", action="store_true", help="only print the address")
    app.add_argument("--sign-in", type=Path, metavar="FILE.toml", help="serve a team")
    app.add_argument("--address", help="where to listen; beyond this computer needs --sign-in")
    app.add_argument("--lead", action="store_true", help="show every page of a blind study")
    app.add_argument("--studies", type=Path, metavar="DIR", help="where new studies are kept")
    app.add_argument("--pairs", action="store_true", help="open the example of sentence pairs")

    init = command("init", _init, "write a study file for a table, guessing what is not given")
    init.add_argument("table", metavar="TABLE")
    init.add_argument("--out", metavar="STUDY.toml", help="default: beside the table")
    for option, plural, what in (
        ("text", "text", "the reports' column, or a pair's two"),
        ("label", "labels", "columns of classes to predict"),
        ("score", "scores", "columns of similarity scores to predict"),
        ("model", "models", "hub names or folders"),
    ):
        init.add_argument(
            f"--{option}",
            dest=plural,
            nargs="+",
            action="extend",
            default=[],
            metavar="NAME",
            help=what,
        )
    init.add_argument("--id", metavar="NAME", help="the column of report ids")
    init.add_argument("--group", metavar="NAME", help="the column that names the patient")
    init.add_argument("--sheet", metavar="NAME", help="default: a workbook's fullest visible one")
    init.add_argument("--line", metavar="NAME", help="the column that numbers a report's rows")
    init.add_argument("--encoding", metavar="NAME", help="default: detected")
    init.add_argument("--header-row", type=int, metavar="N", help="default: detected")
    init.add_argument("--minutes", type=float, default=30, help="the time budget; default: 30")

    check = command("check", _check, "read and check a study's data, without training")
    check.add_argument("study_file", metavar="STUDY.toml")
    check.add_argument("--json", action="store_true", help="print JSON, with every id left out")
    check.add_argument(
        "--passages", action="store_true", help="show what would be read, if piped too"
    )

    run = command("run", _run, "train and analyse what a study folder still lacks")
    run.add_argument("study_file", metavar="STUDY.toml")
    run.add_argument("--out", required=True, metavar="DIR", help="the study folder")
    run.add_argument("--device", default="auto", choices=["auto", "cuda", "mps", "cpu"])
    spread = run.add_mutually_exclusive_group()
    spread.add_argument("--scheduler", metavar="ADDRESS", help="spread runs over a Dask cluster")
    spread.add_argument("--all-gpus", action="store_true", help="a run on each of this computer's")
    run.add_argument("--trust-model-code", action="store_true", help="run a model's own code")
    run.add_argument("--force", action="store_true", help="though verdicts lose their reports")

    show = command("show", _show, "print a result table as CSV, or list the tables")
    show.add_argument("folder", metavar="DIR")
    show.add_argument("table", nargs="?", metavar="TABLE")
    show.add_argument("--rectangles", choices=["labels", "kmeans"], help="try another method")
    show.add_argument("--fence", type=float, help="try another fence width")
    show.add_argument("--report", metavar="ID", help="the report to follow in the table trace")

    report = command("report", _report, "write every figure and table as one HTML file")
    report.add_argument("folder", metavar="DIR")
    report.add_argument("--out", required=True, metavar="FILE.html")
    report.add_argument("--ids", action="store_true", help="show report ids, not masked ones")

    audit = command("audit", _audit, "queue a random sample, to count the wrong labels left")
    audit.add_argument("folder", metavar="DIR")
    audit.add_argument("task", metavar="TASK")
    audit.add_argument("--reports", type=int, default=60, metavar="N", help="default: 60")

    export = command("export", _export, "write the annotated outlier table")
    export.add_argument("folder", metavar="DIR")
    export.add_argument(
        "--out", required=True, metavar="FILE", help=".csv, .xlsx, .parquet, .jsonl"
    )
    export.add_argument("--history", action="store_true", help="a row for every event instead")
    export.add_argument("--columns", nargs="+", default=[], metavar="NAME", help="of your table")
    export.add_argument("--text", action="store_true", help="include the reports' text")
    export.add_argument("--notes", action="store_true", help="include the reviewers' notes")

    correct = command("correct", _correct, "write the table with the labels that review corrected")
    correct.add_argument("study_file", metavar="STUDY.toml")
    correct.add_argument("folder", metavar="DIR", help="its study folder, with the verdicts")
    correct.add_argument("--out", required=True, metavar="NEW", help="a new folder")

    restore = command("restore", _restore, "bring back verdicts from the backups")
    restore.add_argument("folder", metavar="DIR")
    restore.add_argument("backup", nargs="?", metavar="FILE", help="default: the study's own")
    restore.add_argument("--adopt", action="store_true", help="FILE is an earlier study's")

    fetch = command("fetch", _fetch, "get a data set and write its study file")
    fetch.add_argument(
        "name", metavar="NAME", help="tcga-prad, synthetic-prostate, synthetic-pairs"
    )
    fetch.add_argument("--out", metavar="DIR", help="default: a folder called NAME")
    return parser


def _app(arguments: Namespace) -> None:
    from sufo_core.launch import example_study, serve

    folder = arguments.folder or example_study("example-pairs" if arguments.pairs else "example")
    options = _options(arguments, "port", "address", "sign_in", "studies", "lead")
    serve(folder, open_browser=not arguments.no_browser, **options)


def _init(arguments: Namespace) -> None:
    columns = _options(arguments, "text", "labels", "scores", "id", "group", "line")
    layout = _options(arguments, "sheet", "encoding", "header_row")
    training = _options(arguments, "models", "minutes")
    study_file = sufo_core.init(arguments.table, arguments.out, **columns, **layout, **training)
    print(
        f"Wrote {study_file}:\n\n{study_file.read_text('utf-8')}\n{sufo_core.check(study_file)}\n"
    )
    _say_how_to_train(study_file, study_file.with_name(f"{study_file.stem}-study"))


def _check(arguments: Namespace) -> None:
    checked = sufo_core.check(arguments.study_file)
    print(json.dumps(asdict(checked), indent=2) if arguments.json else checked)
    # It quotes reports, so it never goes into a log unasked.
    if not arguments.json and (arguments.passages or sys.stdout.isatty()):
        print("", *sufo_core.preview(arguments.study_file), sep="\n\n")


def _run(arguments: Namespace) -> None:
    from sufo_core.queue.outlook import queue_notices
    from sufo_core.study.reader import Study

    options = _options(arguments, "device", "scheduler", "all_gpus", "trust_model_code", "force")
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


def _show(arguments: Namespace) -> None:
    from sufo_core.spreadsheet import to_csv

    if arguments.table is None:
        print("\n".join(sufo_core.tables(arguments.folder)))
    else:
        options = _options(arguments, "rectangles", "fence", "report")
        table = sufo_core.show(arguments.folder, arguments.table, **options)
        sys.stdout.buffer.write(to_csv(table).encode())


def _report(arguments: Namespace) -> None:
    print(f"Wrote {sufo_core.report(arguments.folder, arguments.out, ids=arguments.ids)}")


def _audit(arguments: Namespace) -> None:
    sufo_core.audit(arguments.folder, arguments.task, arguments.reports)
    _print_audits(arguments.folder)


def _export(arguments: Namespace) -> None:
    options = _options(arguments, "history", "text", "notes", "columns")
    table = sufo_core.export(arguments.folder, arguments.out, **options)
    judged = (table["category"] != "").sum()
    print(f"Wrote {len(table)} rows, {judged} with a verdict, to {arguments.out}")
    _print_audits(arguments.folder)


def _correct(arguments: Namespace) -> None:
    study_file = sufo_core.correct(arguments.study_file, arguments.folder, arguments.out)
    print(f"Wrote the corrected table and its study file to {arguments.out}.")
    print(f"The study and its verdicts stay in {arguments.folder}, so keep that folder.")
    _say_how_to_train(study_file, study_file.with_name("study"))


def _restore(arguments: Namespace) -> None:
    events = sufo_core.restore(arguments.folder, arguments.backup, adopt=arguments.adopt)
    print(f"The study now has {events} events.")


def _fetch(arguments: Namespace) -> None:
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
