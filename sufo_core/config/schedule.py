"""How long a run trains, and when its features are recorded."""

import math
from dataclasses import dataclass

from sufo_core.config.training import Training

STAGES = 5
FEWEST_STEPS, STEPS_A_LABEL = 350, 20
MOST_EPOCHS = 30
USUAL_EPOCHS = 5
MANY_REPORTS, FEWEST_EPOCHS = 10_000, 3  # from so many training reports, these are enough


@dataclass(frozen=True)
class Schedule:
    """Training goes in equal stages, and features are recorded after each."""

    epochs: int
    stages: int

    @property
    def recorded(self) -> list[float]:
        """The epochs at which features are recorded, from 0."""
        epochs = (stage * self.epochs / self.stages for stage in range(self.stages + 1))
        return [int(epoch) if epoch.is_integer() else epoch for epoch in epochs]

    def draws(self, training_reports: int) -> int:
        """How many reports one stage trains on."""
        return math.ceil(self.epochs * training_reports / self.stages)


def schedule(settings: Training, training_reports: int, outputs: int) -> Schedule:
    """Without `epochs`, few reports get more epochs, so that there are enough steps."""
    if settings.epochs:
        return Schedule(settings.epochs, settings.epochs)
    if training_reports >= MANY_REPORTS:
        return Schedule(FEWEST_EPOCHS, FEWEST_EPOCHS)
    if outputs == 1 and settings.pairs == "apart":
        # It starts from a good answer, which many steps on few pairs would spoil.
        return Schedule(USUAL_EPOCHS, STAGES)
    steps = max(FEWEST_STEPS, STEPS_A_LABEL * outputs)
    epochs = round(steps * settings.batch_size / training_reports)
    return Schedule(min(max(epochs, USUAL_EPOCHS), MOST_EPOCHS), STAGES)
