"""What identifies a run, and what its record says."""

from typing import Any, Literal

from sufo_core.stats.perplexity import Perplexity
from sufo_core.study.format import MAIN, RUN_COLUMNS, Key, Record

PerplexityResult = Perplexity | Literal["no language-model head", "not measured"]


class RunId(Record):
    task: str
    model: str
    seed: int
    fold: int
    variant: str = MAIN
    origin: Literal["sufo", "checkpoints", "features", "callback"] = "sufo"
    key: Key  # a hash of everything that shapes the run's results
    pretrained_key: Key  # the same for runs whose features at epoch 0 are the same

    def columns(self) -> dict[str, Any]:
        return self.model_dump(include=set(RUN_COLUMNS))


class RunRecord(Record):
    status: Literal["done", "collapsed", "diverged"]
    learning_rate: float | None = None
    epochs: list[int | float] = []  # of the grid's columns and the logits, from 0
    best_epoch: float | None = None
    explained: tuple[float, float] | None = None
    head: Literal["trained", "probe"] = "trained"  # what component probing went through
    perplexity: PerplexityResult = "not measured"
    seconds: float
    device: str
    model_revision: str | None = None
    versions: dict[str, str]
