"""Spreads a study's runs over a Dask cluster whose workers share its folder.

Only paths and keys go through the scheduler: each worker reads the reports from the folder.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

from sufo_core.corpus.reports import read_corpus
from sufo_core.errors import SufoError, how_to_install
from sufo_core.pipeline.execute import Work, carry_out, checked_work, title
from sufo_core.pipeline.jobs import Job
from sufo_core.pipeline.models import Models
from sufo_core.pipeline.options import Options
from sufo_core.pipeline.plan import make_plan
from sufo_core.pipeline.progress import Progress, RunBar
from sufo_core.study.format import MANIFEST
from sufo_core.study.reader import Study
from sufo_core.training.process import tune_process

CONNECT_SECONDS = 20
# Torch seeds one generator for a whole process, so a worker's threads must take turns.
_turn = Lock()


@contextmanager
def connect(options: Options) -> Iterator[Any]:
    if not find_spec("distributed"):
        raise SufoError(f"A cluster needs Dask. {how_to_install('cluster')}")
    from distributed import Client

    if options.scheduler is None:
        with _one_worker_a_gpu() as cluster, Client(cluster) as client:
            yield client
        return
    try:
        client = Client(options.scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError):
        raise SufoError(f"No Dask scheduler answers at {options.scheduler}.") from None
    with client:
        yield client


def spread(
    client: Any, study_file: Path, folder: Path, jobs: Sequence[tuple[Job, Work]], options: Options
) -> list[str]:
    """Returns a line for each run that failed. A lost worker's run goes on at another."""
    from distributed import KilledWorker, as_completed

    places = study_file.resolve(), folder.resolve()
    # The longest first, so that no worker is left with one at the end.
    futures = {
        client.submit(_run, *places, job.id.key, options, pure=False, priority=work.cost()): index
        for index, (job, work) in enumerate(jobs)
    }
    failures = []
    total = sum(work.cost() for _, work in jobs)
    with closing(Progress(total, visible=options.progress, folder=folder)) as progress:
        for number, future in enumerate(as_completed(futures), start=1):
            job, work = jobs[futures[future]]
            try:
                succeeded, ending = future.result()
            except KilledWorker:
                succeeded, ending = False, "failed (every worker that took it was lost)"
            name = f"[{number}/{len(jobs)}] {title(job)}"
            RunBar(progress, name, work.work, work.cost()).end(ending)
            failures += [] if succeeded else [f"{title(job)}: {ending}"]
    return failures


def _run(study_file: Path, folder: Path, key: str, options: Options) -> tuple[bool, str]:
    if not (study_file.is_file() and (folder / MANIFEST).is_file()):
        raise SufoError(
            f"A worker cannot see {study_file} and {folder}. Put them on a shared disk."
        )
    tune_process()
    with _turn:
        changed = (folder / MANIFEST).stat().st_mtime_ns
        found = _planned(study_file, folder, options, changed).get(key)
        if found is None:
            return False, "failed (the study file or its table has changed since the start)"
        unseen = RunBar(Progress(1, visible=False), "", 1, 0)
        return carry_out(folder, found[0], found[1](), unseen)


@lru_cache(maxsize=1)
def _planned(
    study_file: Path, folder: Path, options: Options, _changed: int
) -> dict[str, tuple[Job, Callable[[], Work]]]:
    corpus, study = read_corpus(study_file), Study(folder)
    models, training = Models(corpus, options.trust_model_code), corpus.settings.training
    return {
        job.id.key: (job, partial(checked_work, job, models, training, options.device))
        for job in make_plan(corpus, models, study, study.manifest.recordings).jobs
    }


def _one_worker_a_gpu() -> Any:
    from distributed import Nanny, Scheduler, Security, SpecCluster

    from sufo_core.training.device import visible_gpus

    # With keys made for the occasion, so that no other user of this computer can join in.
    security = Security.temporary()
    closed = {"host": "127.0.0.1", "protocol": "tls", "security": security}
    unwatched = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    worker = closed | unwatched | {"nthreads": 1, "memory_limit": 0}
    return SpecCluster(
        scheduler={"cls": Scheduler, "options": closed | unwatched | {"port": 0}},
        workers={
            str(index): {"cls": Nanny, "options": worker | {"env": {"CUDA_VISIBLE_DEVICES": gpu}}}
            for index, gpu in enumerate(visible_gpus())
        },
        security=security,
        silence_logs=logging.ERROR,
    )
