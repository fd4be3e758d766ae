"""The runs that a study file asks for, each with a key of all that shapes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sufo_core.config.models import Trained
from sufo_core.config.training import Training
from sufo_core.corpus.outside import find_checkpoints, outside_paths
from sufo_core.corpus.reports import Corpus
from sufo_core.hashing import digest, file_hash
from sufo_core.pipeline.cases import Case
from sufo_core.pipeline.models import Models, folder_identity
from sufo_core.study.format import MAIN
from sufo_core.study.run import RunId
from sufo_core.tasks import SIMILARITY

# These reach a run through its seed, splits and texts, which its key holds already.
INDIRECT_SETTINGS = {"recipe", "seeds", "folds", "split_seed", "read_from", "lowercase"}
TRAINING_VERSION = 2  # of what no setting names


@dataclass(frozen=True)
class Job:
    id: RunId
    case: Case


@dataclass(frozen=True)
class OutsideJob(Job):
    """A run that was trained elsewhere, and is only read."""

    path: Path
    trained: Trained


def run_id(case: Case, model: str, seed: int, **more: Any) -> RunId:
    return RunId(
        task=case.task, model=model, seed=seed, fold=case.fold, variant=case.variant, **more
    )


def is_apart(case: Case, training: Training) -> bool:
    """Whether a run encodes each pair's texts apart, and scores them by their cosine."""
    return case.kind is SIMILARITY and training.pairs == "apart"


def variant_jobs(corpus: Corpus, models: Models, folds: Sequence[Case]) -> Iterator[Job]:
    """For the folds of one task and variant."""
    training = corpus.settings.training
    recipe = training.model_dump(exclude=INDIRECT_SETTINGS)
    for name, model in corpus.settings.models.items():
        if name not in models.own:
            yield from _outside_jobs(corpus, models, name, folds[0])
            continue
        for seed in model.seeds or training.seeds:
            for case in folds:
                reader = case.readers.reader if case.readers else None
                read = case.passages.key, reader and reader.cut_at, is_apart(case, training)
                pretrained_key = digest(models.identities[name], read)
                # The perturbed readings follow from the whole texts and the terms.
                perturbed = reader and reader.cues and (case.whole.key, reader.terms)
                key = digest(TRAINING_VERSION, pretrained_key, case.key, perturbed, recipe, seed)
                yield Job(run_id(case, name, seed, key=key, pretrained_key=pretrained_key), case)


def _outside_jobs(corpus: Corpus, models: Models, name: str, case: Case) -> Iterator[Job]:
    """Their seeds are unknown, so they are numbered as they are listed."""
    trained = corpus.settings.models[name].trained.get(case.task)
    if trained is None or case.variant != MAIN:
        return
    for seed, path in enumerate(outside_paths(name, trained, corpus.study_file)):
        if trained.checkpoints:
            origin = "checkpoints"
            start = digest(models.identities[name], case.whole.key, trained.max_tokens)
            contents = [folder_identity(saved.folder) for saved in find_checkpoints(path)]
        else:
            origin, contents = "features", [file_hash(path)]
            start = digest(contents, case.reports["report_id"].tolist())
        key = digest(start, contents, case.key, trained.labels, corpus.settings.training.select_by)
        run = run_id(case, name, seed, origin=origin, key=key, pretrained_key=start)
        yield OutsideJob(run, case, path, trained)
