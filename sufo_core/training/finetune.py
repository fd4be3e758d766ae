"""One run: fine-tunes a model and hands over every layer's features at every epoch."""

import json
import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor

from sufo_core.config.training import Training
from sufo_core.drafting.estimate import TRAINING_COST
from sufo_core.stats.validation import DivergedError, Snapshot, Validation, is_score, validate
from sufo_core.training.batches import Tokens
from sufo_core.training.classifier import Advance, Classifier
from sufo_core.training.dropout import use_thrifty_dropout
from sufo_core.training.optimizer import follow_schedule, make_optimizer
from sufo_core.training.pretrained import Pretrained
from sufo_core.training.steps import RecordedSteps, Steps
from sufo_core.training.vocabulary import narrow_vocabulary, whole_weights

# In tokens trained on × layers × width². Below this, compiling takes longer than it saves.
WORTH_COMPILING = 4e14


@dataclass(frozen=True)
class Examples:
    tokens: Sequence[Tokens]
    truth: np.ndarray  # label indices, or scores
    splits: np.ndarray
    outputs: int


def epoch_work(splits: np.ndarray) -> int:
    """What an epoch will pass to `advance`, in forward passes of one report."""
    return TRAINING_COST * int((splits == "train").sum()) + len(splits)


class FineTuning:
    def __init__(
        self,
        pretrained: Pretrained,
        examples: Examples,
        settings: Training,
        *,
        seed: int,
        device: str,
        advance: Advance,
    ) -> None:
        torch.manual_seed(seed)
        self._rng = np.random.default_rng(seed)
        self._examples, self._settings, self._advance = examples, settings, advance
        self._train = np.flatnonzero(examples.splits == "train")
        self._validation = np.flatnonzero(examples.splits == "validation")
        self._steps_per_epoch = math.ceil(len(self._train) / settings.batch_size)

        encoder = pretrained.load_weights(attention_dropout=settings.attention_dropout)
        self.model = Classifier(encoder, pretrained.tokenizer, examples.outputs)
        narrow_vocabulary(encoder, examples.tokens, self.model.batcher.pad_id)
        if device == "cpu":
            use_thrifty_dropout(encoder)
        self.model.to(device)
        self._optimizer = make_optimizer(self.model, encoder, settings)

        # Scores are learned in standard units, so that one learning rate suits any scale.
        truth, self._mean, self._spread = examples.truth, 0.0, 1.0
        if is_score(truth):
            self._mean, self._spread = truth[self._train].mean(), truth[self._train].std()
            truth = ((truth - self._mean) / self._spread).astype(np.float32)
        can_record = device == "cuda" and self.model.use_fast_path
        self.model.compiled = can_record and self._is_worth_compiling()
        self._steps = (RecordedSteps if can_record else Steps)(
            self.model, self._optimizer, examples.tokens, truth, settings.batch_size
        )

        self.history: list[Validation] = []
        self._step = 0
        self._losses: list[Tensor] = []
        self._best_weights: dict[str, Tensor] = {}
        self._best_snapshot: Snapshot | None = None

    @property
    def best(self) -> Validation:
        return max(self.history, key=lambda moment: moment.merit(self._settings.select_by))

    @property
    def epochs_done(self) -> int:
        return self._step // self._steps_per_epoch

    def snapshot(self) -> Snapshot:
        """The model's view of every report now."""
        features = self.model.extract(self._examples.tokens, self._advance)
        return Snapshot(features, self._outputs(features))

    def train_epoch(self) -> Snapshot:
        drawn = self._draw()
        size, every = self._settings.batch_size, self._settings.validate_every
        for start in range(0, len(drawn), size):
            self._take_step(drawn[start : start + size])
            if every and self._step % every == 0 and start + size < len(drawn):
                reports = [self._examples.tokens[row] for row in self._validation.tolist()]
                self._validate(self._outputs(self.model.extract(reports)))
        snapshot = self.snapshot()
        if not snapshot.is_finite:
            raise DivergedError
        self._validate(snapshot.logits[self._validation], snapshot)
        return snapshot

    def best_snapshot(self) -> Snapshot:
        """The view of the checkpoint that scored best on validation. Ends the training."""
        self.model.load_state_dict(self._best_weights)
        # Four times the model's size, which the analyses can use.
        self._best_weights.clear()
        self._optimizer.zero_grad()
        del self._optimizer, self._steps
        return self._best_snapshot or self.snapshot()

    def save_weights(self, path: Path) -> None:
        """In half precision: they fill most of a cache, and only saliency reads them."""
        weights = whole_weights(self.model).items()
        halved = {name: own.half() if own.is_floating_point() else own for name, own in weights}
        try:
            save_file(halved, path)
        except SafetensorError as error:  # which is how it reports a full disk
            raise OSError(f"Cannot write a model's weights: {error}") from None

    def state(self) -> dict[str, np.ndarray]:
        """All that the next epoch depends on."""
        tensors = {f"model/{name}": weight for name, weight in self.model.state_dict().items()}
        if self.best is not self.history[-1]:
            tensors |= {f"best/{name}": weight for name, weight in self._best_weights.items()}
        for index, moments in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": own for name, own in moments.items()}
        tensors["dropout"] = torch.get_rng_state()
        facts = self._step, list(map(astuple, self.history)), self._rng.bit_generator.state
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        return arrays | {"facts": np.array(json.dumps(facts))}

    def resume(self, state: Mapping[str, np.ndarray]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            names = (name for name in state if name.startswith(prefix))
            return {name.removeprefix(prefix): torch.from_numpy(state[name]) for name in names}

        self._step, history, self._rng.bit_generator.state = json.loads(str(state["facts"]))
        self.history = [Validation(*moment) for moment in history]
        self.model.load_state_dict(under("model/"))
        self._best_weights = under("best/") or under("model/")
        stored = self._optimizer.state_dict()
        for name, tensor in under("optimizer/").items():
            index, moment = name.split("/")
            stored["state"].setdefault(int(index), {})[moment] = tensor
        self._optimizer.load_state_dict(stored)
        torch.set_rng_state(torch.from_numpy(state["dropout"]))

    def _is_worth_compiling(self) -> bool:
        config, tokens = self.model.encoder.config, self._examples.tokens
        trained_on = self._settings.epochs * sum(
            len(tokens[row]["input_ids"]) for row in self._train.tolist()
        )
        work = trained_on * config.num_hidden_layers * config.hidden_size**2
        return bool(work > WORTH_COMPILING and find_spec("triton") and shutil.which("gcc"))

    def _draw(self) -> np.ndarray:
        """An epoch's rows. Rare labels are drawn as often as common ones."""
        truth = self._examples.truth[self._train]
        if is_score(truth):
            return self._rng.permutation(self._train)
        weights = 1 / np.bincount(truth)[truth]
        return self._rng.choice(self._train, len(self._train), p=weights / weights.sum())

    def _take_step(self, rows: np.ndarray) -> None:
        if not self._losses:  # Just after a validation, which turns dropout off.
            self.model.train()
        steps = self._steps_per_epoch * self._settings.epochs
        follow_schedule(self._optimizer, self._step, steps, self._settings.warmup)
        self._losses.append(self._steps.take(rows))
        self._step += 1
        self._advance(TRAINING_COST * len(rows))

    def _outputs(self, features: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            outputs = self.model.head(torch.tensor(features[-1], device=self.model.device))
        return np.asarray(outputs.cpu().numpy() * self._spread + self._mean, dtype=np.float32)

    def _validate(self, logits: np.ndarray, snapshot: Snapshot | None = None) -> None:
        validation = validate(
            logits,
            self._examples.truth[self._validation],
            step=self._step,
            epoch=self._step / self._steps_per_epoch,
            train_loss=float(torch.stack(self._losses).mean()) * float(self._spread) ** 2,
        )
        self._losses.clear()
        self.history.append(validation)
        if self.best is validation:
            self._best_weights = {
                name: own.clone() for name, own in self.model.state_dict().items()
            }
            self._best_snapshot = snapshot
