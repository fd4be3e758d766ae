"""The `sufo` command."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import sufo_core
from sufo_core.errors import SufoError

USER_MISTAKE = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        arguments.action(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SufoError, OSError) as error:
        print(f"sufo: {error}", file=sys.stderr)
        return USER_MISTAKE
    except KeyboardInterrupt:
        print("\nsufo: stopped. The same command goes on from what is finished.", file=sys.stderr)
        return INTERRUPTED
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

    check = command("check", _check, "read and check a study's data, without training")
    check.add_argument("study_file", metavar="STUDY.toml")
    check.add_argument("--json", action="store_true", help="print JSON, with every id left out")

    run = command("run", _run, "train and analyse what a study folder still lacks")
    run.add_argument("study_file", metavar="STUDY.toml")
    run.add_argument("--out", required=True, metavar="DIR", help="the study folder")
    run.add_argument("--device", default="auto", choices=["auto", "cuda", "mps", "cpu"])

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

    export = command("export", _export, "write the annotated outlier table")
    export.add_argument("folder", metavar="DIR")
    export.add_argument(
        "--out", required=True, metavar="FILE", help=".csv, .xlsx, .parquet, .jsonl"
    )
    export.add_argument("--history", action="store_true", help="a row for every event instead")
    export.add_argument("--columns", nargs="+", default=[], metavar="NAME", help="of your table")
    export.add_argument("--text", action="store_true", help="include the reports' text")
    export.add_argument("--notes", action="store_true", help="include the reviewers' notes")

    restore = command("restore", _restore, "bring back verdicts from the backups")
    restore.add_argument("folder", metavar="DIR")
    restore.add_argument("backup", nargs="?", metavar="FILE", help="default: the study's own")

    fetch = command("fetch", _fetch, "get a data set and write its study file")
    fetch.add_argument("name", metavar="NAME", help="tcga-prad or synthetic-prostate")
    fetch.add_argument("--out", metavar="DIR", help="default: a folder called NAME")
    return parser


def _app(arguments: Namespace) -> None:
    from sufo_core.launch import serve

    options = {name: getattr(arguments, name) for name in ("port", "address", "sign_in", "lead")}
    serve(arguments.folder, open_browser=not arguments.no_browser, **options)


def _check(arguments: Namespace) -> None:
    checked = sufo_core.check(arguments.study_file)
    print(json.dumps(asdict(checked), indent=2) if arguments.json else checked)


def _run(arguments: Namespace) -> None:
    folder = sufo_core.run(arguments.study_file, arguments.out, device=arguments.device)
    summary = sufo_core.show(folder, "summary")
    if len(summary):
        columns = ["task", "model", "macro_f1", "ci_low", "ci_high", "accuracy", "standing"]
        if set(summary["variant"]) != {"main"}:
            columns.insert(1, "variant")
        print(summary[columns].to_string(index=False, float_format="{:.3f}".format, na_rep=""))
    statuses = sufo_core.show(folder, "runs")["status"]
    if failed := (statuses != "done").sum():
        print(
            f"\n{failed} of {len(statuses)} runs diverged or predict one label only, so their "
            "outliers are not queued. Try another learning_rate, or more epochs."
        )
    print(f"\nThe study is up to date. Open it with: sufo app {folder}")


def _show(arguments: Namespace) -> None:
    from sufo_core.spreadsheet import to_csv

    if arguments.table is None:
        print("\n".join(sufo_core.tables(arguments.folder)))
    else:
        options = {name: getattr(arguments, name) for name in ("rectangles", "fence", "report")}
        table = sufo_core.show(arguments.folder, arguments.table, **options)
        sys.stdout.buffer.write(to_csv(table).encode())


def _report(arguments: Namespace) -> None:
    print(f"Wrote {sufo_core.report(arguments.folder, arguments.out, ids=arguments.ids)}")


def _export(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("history", "text", "notes", "columns")}
    table = sufo_core.export(arguments.folder, arguments.out, **options)
    judged = (table["category"] != "").sum()
    print(f"Wrote {len(table)} rows, {judged} with a verdict, to {arguments.out}")


def _restore(arguments: Namespace) -> None:
    print(f"The study now has {sufo_core.restore(arguments.folder, arguments.backup)} events.")


def _fetch(arguments: Namespace) -> None:
    study_file = sufo_core.fetch(arguments.name, arguments.out)
    print(f"Train on it with: sufo run {study_file} --out {study_file.parent / 'study'}")
