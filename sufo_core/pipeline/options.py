"""How a study is run, as against what it is: none of this shapes a result's key."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    device: str = "auto"
    progress: bool = True
    scheduler: str | None = None
    all_gpus: bool = False
    trust_model_code: bool = False
    force: bool = False  # go on with another table, or though verdicts would lose their reports
    retrain: bool = False  # the runs whose weights are missing

    @property
    def is_spread(self) -> bool:
        return bool(self.scheduler or self.all_gpus)
