"""About how long a study will train on this computer's CPU, and how much disk it will fill."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sufo_core.config.hub import Shape
from sufo_core.config.schedule import schedule
from sufo_core.config.training import Training
from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.splits import SHARES
from sufo_core.tasks import kind_of

CHARACTERS_PER_TOKEN = 4
# A backward and a forward pass cost about three forward passes.
TRAINING_COST = 3
# Operations a second that one core reaches in a whole run. Further cores add less and less.
CORE_RATE, CORE_RETURNS, MOST_CORES = 8.5e10, 0.8, 16
AVX512_GAIN = 2
PASSAGES_FILL = 0.6  # of the budget, in a report that is over it
SECONDS_BESIDE_TRAINING = 4  # of each run


@dataclass(frozen=True)
class Estimate:
    runs: int
    minutes: float
    megabytes: float

    def __str__(self) -> str:
        minutes = max(1, round(self.minutes))
        time = f"{minutes} minute(s)" if minutes < 120 else f"{minutes / 60:.0f} hours"
        disk = (
            f"{self.megabytes:.0f} MB"
            if self.megabytes < 1000
            else f"{self.megabytes / 1e3:.1f} GB"
        )
        return (
            f"{self.runs} run(s) in all: about {time} on this computer's CPU, far less on a GPU, "
            f"and {disk} of disk."
        )


def speed_of(cores: int) -> float:
    """Of one run, as a multiple of its speed on one core."""
    return float(min(cores, MOST_CORES) ** CORE_RETURNS)


def estimate(corpus: Corpus, shapes: Mapping[str, Shape], training: Training) -> Estimate:
    """For the models of `shapes`, from nothing."""
    rate = CORE_RATE * speed_of(os.cpu_count() or 1)
    if "AVX512_ICL" in np.show_config(mode="dicts")["SIMD Extensions"].get("found", ()):
        rate *= AVX512_GAIN
    tokens = corpus.reports["text"].str.len() / CHARACTERS_PER_TOKEN
    tokens = tokens.where(tokens <= training.max_tokens, PASSAGES_FILL * training.max_tokens)
    folds = training.folds or 1
    share = SHARES["train"] / (1 - SHARES["test"]) * (1 - 1 / folds) or SHARES["train"]
    runs, seconds, size = 0, 0.0, 0.0
    for task, labelled in corpus.tasks.items():
        reports, imbalance = len(labelled.labels), corpus.settings.tasks[task].imbalance
        sizes = [reports] if imbalance is None or imbalance.whole else []
        sizes += [imbalance.size or reports // 2] * len(imbalance.shares) if imbalance else []
        length = tokens[labelled.labels.index].mean()
        outputs = kind_of(corpus.settings.tasks[task]).outputs(labelled.names)
        for name, shape in shapes.items():
            seeds = corpus.settings.models[name].seeds or training.seeds
            each = len(seeds) * folds
            weights = shape.width * (12 * shape.layers * shape.width + shape.vocabulary)
            operations = shape.layers * shape.width * length * (24 * shape.width + 4 * length)
            for used in sizes:
                runs += each
                plan = schedule(training, math.ceil(share * used), outputs)
                passes = plan.epochs * TRAINING_COST * share + plan.stages
                # The pretrained model and its random control read each fold once for all seeds.
                seconds += (each * passes + 2 * folds) * used * operations / rate
                size += 2 * each * weights + 4 * (each + folds) * used * shape.layers * shape.width
    return Estimate(
        runs, round((seconds + runs * SECONDS_BESIDE_TRAINING) / 60, 1), round(size / 1e6, 1)
    )
