"""The commands and their options."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import sufo_core
from sufo_core.cli import actions


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="sufo", description=sufo_core.__doc__)
    parser.add_argument("--version", action="version", version=f"sufo {version('sufo')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Callable[[Namespace], None], purpose: str) -> ArgumentParser:
        subparser = commands.add_parser(name, help=purpose, description=purpose)
        subparser.set_defaults(action=action)
        return subparser

    app = command("app", actions.app, "open the dashboard on a study, or on the example")
    app.add_argument("folder", nargs="?", type=Path, metavar="DIR")
    app.add_argument("--port", type=int, help="default: the first free one from 8501")
    app.add_argument("--no-browser", action="store_true", help="only print the address")
    app.add_argument("--sign-in", type=Path, metavar="FILE.toml", help="serve a team")
    app.add_argument("--address", help="where to listen; beyond this computer needs --sign-in")
    app.add_argument("--lead", action="store_true", help="show every page of a blind study")
    app.add_argument("--studies", type=Path, metavar="DIR", help="where new studies are kept")
    app.add_argument("--pairs", action="store_true", help="open the example of sentence pairs")

    init = command(
        "init", actions.init, "write a study file for a table, guessing what is not given"
    )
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

    check = command("check", actions.check, "read and check a study's data, without training")
    check.add_argument("study_file", metavar="STUDY.toml")
    check.add_argument("--json", action="store_true", help="print JSON, with every id left out")
    check.add_argument(
        "--passages", action="store_true", help="show what would be read, if piped too"
    )

    run = command("run", actions.run, "train and analyse what a study folder still lacks")
    run.add_argument("study_file", metavar="STUDY.toml")
    run.add_argument("--out", required=True, metavar="DIR", help="the study folder")
    spread = run.add_mutually_exclusive_group()
    spread.add_argument("--scheduler", metavar="ADDRESS", help="spread runs over a Dask cluster")
    spread.add_argument("--all-gpus", action="store_true", help="a run on each of this computer's")
    run.add_argument("--retrain", action="store_true", help="the runs whose weights are missing")
    run.add_argument("--force", action="store_true", help="though verdicts lose their reports")

    predict = command(
        "predict", actions.predict, "label a table's reports, and abstain where unsure"
    )
    predict.add_argument("folder", metavar="DIR", help="a study folder, or a saved model's")
    predict.add_argument("table", metavar="TABLE")
    predict.add_argument("--out", metavar="FILE", help=".csv, .xlsx, .parquet, .jsonl")
    predict.add_argument("--batch", metavar="NAME", help="add the reports to the study, for review")
    predict.add_argument("--task", dest="tasks", nargs="+", default=[], help="default: all")
    predict.add_argument("--text", action="store_true", help="add the passage behind each answer")

    save = command("save-model", actions.save_model, "write a task's model to a folder of its own")
    save.add_argument("folder", metavar="DIR")
    save.add_argument("--out", required=True, metavar="NEW", help="a new folder")
    save.add_argument("--task", help="needed where the study has several")
    for own in (predict, save):
        own.add_argument("--model", metavar="NAME", help="default: the best on validation")
        own.add_argument("--accuracy", type=float, help="of the accepted answers; default: 0.95")
    for own in (run, predict):
        own.add_argument("--device", default="auto", choices=["auto", "cuda", "mps", "cpu"])
    for own in (run, predict, save):
        own.add_argument("--trust-model-code", action="store_true", help="run a model's own code")

    show = command("show", actions.show, "print a result table as CSV, or list the tables")
    show.add_argument("folder", metavar="DIR")
    show.add_argument("table", nargs="?", metavar="TABLE")
    show.add_argument("--rectangles", choices=["labels", "kmeans"], help="try another method")
    show.add_argument("--fence", type=float, help="try another fence width")
    show.add_argument("--report", metavar="ID", help="the report to follow in the table trace")

    report = command("report", actions.report, "write every figure and table as one HTML file")
    report.add_argument("folder", metavar="DIR")
    report.add_argument("--out", required=True, metavar="FILE.html")
    report.add_argument("--ids", action="store_true", help="show report ids, not masked ones")

    audit = command("audit", actions.audit, "queue a random sample, to count the wrong labels left")
    audit.add_argument("folder", metavar="DIR")
    audit.add_argument("task", metavar="TASK")
    audit.add_argument("--reports", type=int, default=60, metavar="N", help="default: 60")

    export = command("export", actions.export, "write the annotated outlier table")
    export.add_argument("folder", metavar="DIR")
    export.add_argument(
        "--out", required=True, metavar="FILE", help=".csv, .xlsx, .parquet, .jsonl"
    )
    export.add_argument("--batch", metavar="NAME", help="that batch's final labels instead")
    export.add_argument("--history", action="store_true", help="a row for every event instead")
    export.add_argument("--columns", nargs="+", default=[], metavar="NAME", help="of your table")
    export.add_argument("--text", action="store_true", help="include the reports' text")
    export.add_argument("--notes", action="store_true", help="include the reviewers' notes")

    correct = command(
        "correct", actions.correct, "write the table with the labels that review corrected"
    )
    correct.add_argument("study_file", metavar="STUDY.toml")
    correct.add_argument("folder", metavar="DIR", help="its study folder, with the verdicts")
    correct.add_argument("--out", required=True, metavar="NEW", help="a new folder")

    restore = command("restore", actions.restore, "bring back verdicts from the backups")
    restore.add_argument("folder", metavar="DIR")
    restore.add_argument("backup", nargs="?", metavar="FILE", help="default: the study's own")
    restore.add_argument("--adopt", action="store_true", help="FILE is an earlier study's")

    fetch = command("fetch", actions.fetch, "get a data set and write its study file")
    fetch.add_argument(
        "name", metavar="NAME", help="tcga-prad, synthetic-prostate, synthetic-pairs"
    )
    fetch.add_argument("--out", metavar="DIR", help="default: a folder called NAME")
    return parser
