"""Three language models' published answers on the pan-cancer reports, beside the linear baselines.

It trains no transformer. The last row maps Mistral's sub-stages, such as IIB, to their stages.

python -m benchmarks.answers FOLDER   # which holds tcga_pancancer/reports.csv
"""

import sys
import tempfile
import time
from pathlib import Path

import tomli_w

import sufo_core

TASKS = ("cancer_type", "stage")
MODELS = {"GPT-4o": "gpt_4o", "GPT-4o mini": "gpt_4o_mini", "Mistral Large": "mistral_large"}
SUB_STAGES = {
    f"Stage {stage}{part}": f"Stage {stage}"
    for stage in ("I", "II", "III", "IV")
    for part in ("A", "A1", "A2", "B", "B1", "B2", "C", "C1", "C2")
}

if __name__ == "__main__":
    table = Path(sys.argv[1]).resolve() / "tcga_pancancer" / "reports.csv"
    models: dict[str, dict[str, object]] = {
        name: {"predictions": {task: f"{task}_{column}" for task in TASKS}}
        for name, column in MODELS.items()
    }
    models["Mistral Large, mapped"] = models["Mistral Large"] | {"merge": {"stage": SUB_STAGES}}
    data = {
        "path": str(table),
        "id": "report_id",
        "text": "text",
        "split": "split",
        "keep": ["site"],
    }
    settings = {"data": data, "tasks": {task: {"label": task} for task in TASKS}, "models": models}
    with tempfile.TemporaryDirectory() as scratch:
        (study_file := Path(scratch) / "study.toml").write_text(tomli_w.dumps(settings), "utf-8")
        started = time.process_time()
        summary = sufo_core.show(
            sufo_core.run(study_file, Path(scratch) / "study", progress=False), "summary"
        )
    shown = [
        "task",
        "model",
        "test_reports",
        "accuracy",
        "macro_f1",
        "ci_low",
        "ci_high",
        "unanswered",
    ]
    print(summary[shown].round(3).to_string(index=False))
    print(f"{time.process_time() - started:.0f} s of processor time")
