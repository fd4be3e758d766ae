"""Whether highlights fall on the stated finding, and whether the model's answer depends on them.

It uses the trained studies of `benchmarks.queue`, and only reports that their run held out.

python -m benchmarks.highlights DATA FOLDER TASK...
"""

import re
from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.planting import flip, load_task, study_of
from sufo_core.queue.evidence import highlights
from sufo_core.reading.focus import Span
from sufo_core.reading.passages import GAP
from sufo_core.study.format import MODELS
from sufo_core.study.reader import Study
from sufo_core.training.fitted import FittedModel

GRADIENT_WORDS, OF_THE_LONGEST = 6, 0.5
# How reports state each finding. These were written for this measurement alone.
FINDINGS = {
    "kidney.t_stage": r"(\bp? ?|\bp)T ?[1-4lI][abc]?",
    "prostate.margin_status": r"[^.]{0,40}margin[^.]{0,40}|\bR ?[01O]\b",
    "glioma.grade": r"(grade|who)\W{0,4}(i{2,3}|i?l{1,3}|[123]{1,3})\b|anaplastic|low.grade",
    "colorectal.subsite": r"ca?ec(um|al)|sigmoid|rect(um|al|o)|[ae]scending|transverse|flexure"
    r"|(right|left)\W+(hemi)?col",
    "prostate.seminal_vesicle_invasion": r"[^.]{0,40}seminal\s+ves[^.]{0,40}|p ?T ?[23] ?[abc]",
}


def by_gradient(model: FittedModel, text: str, spans: list[Span]) -> list[Span]:
    """The words at whose embeddings the gradient of the answer's lead is longest."""
    places = [place for span in spans for place in (None, *words_in(text, [span]))][1:]
    words = [model.reader.model_input(text, [place])[0] if place else GAP for place in places]
    classifier, seen = model.classifier, []
    batch = classifier.batcher.pad(model.encoder.tokenize([(" ".join(words),)]), classifier.device)
    embeddings = classifier.encoder.get_input_embeddings().requires_grad_()
    with embeddings.register_forward_hook(lambda _, __, embedded: seen.append(embedded)):
        last = classifier.encoder(**batch).last_hidden_state[0, classifier.batcher.cls_column]
    best, second = classifier.head(last).topk(2).values
    lengths = torch.autograd.grad(best - second, seen[0])[0][0, 1:-1].norm(dim=-1).numpy()
    by_word = np.split(lengths, np.cumsum(model.encoder.count_tokens(words))[:-1])
    strength = np.array([own.max(initial=0) for own in by_word]) * list(map(bool, places))
    strongest = np.argsort(-strength)[:GRADIENT_WORDS]
    return [places[word] for word in strongest if strength[word] > OF_THE_LONGEST * strength.max()]


def words_in(text: str, spans: list[Span]) -> list[Span]:
    return [word.span() for span in spans for word in re.compile(r"\S+").finditer(text, *span)]


def answer(model: FittedModel, text: str, spans: list[Span], removed: list[Span]) -> int:
    """On the passages that the model read, with some words blanked out."""
    for start, end in removed:
        text = text[:start] + " " * (end - start) + text[end:]
    tokens = model.encoder.tokenize([model.reader.model_input(text, spans)], model.reader.cut_at)
    return model.classifier.outputs(model.classifier.extract(tokens)[-1]).argmax()


def measure(study: Study, task: str, finding: str, reports: int) -> pd.DataFrame:
    (run,) = study.runs()
    model = FittedModel.load(study.folder / MODELS / run.id.key)
    rng, rows = np.random.default_rng(0), []
    for report_id in rng.permutation(run.predictions["report_id"][~run.is_train])[:reports]:
        text = study.reports.at[report_id, "text"]
        (read,) = model.predict([text]).passages
        stated = [match.span() for match in re.finditer(finding, text, re.I)]
        cues, words = highlights(study, task, report_id), words_in(text, read)
        as_many = rng.permutation(len(words))[: len(words_in(text, cues))]
        methods = {
            "cues": cues,
            "gradient": by_gradient(model, text, read),
            "random": [words[word] for word in as_many],
        }
        whole = answer(model, text, read, [])
        for method, spans in methods.items():
            row = {"method": method, "shown": bool(spans)}
            if spans:
                on = [any(a < end and start < b for a, b in stated) for start, end in spans]
                row |= {"words": len(words_in(text, spans)), "on the finding": np.mean(on)}
                row["answer changes"] = float(answer(model, text, read, spans) != whole)
            rows.append(row)
    return pd.DataFrame(rows).groupby("method").mean()


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tasks", nargs="+", choices=FINDINGS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--reports", type=int, default=100)
    given, found = parser.parse_args(), {}
    for name in given.tasks:
        task, folder = load_task(given.data, name), given.folder / name / str(given.seed)
        study = study_of(task, flip(task, given.seed), folder, train=True)
        found[name] = measure(study, task.column, FINDINGS[name], given.reports)
    table = pd.concat(found)
    print(table.round(2), table.groupby("method").mean().round(2), sep="\n\n")
