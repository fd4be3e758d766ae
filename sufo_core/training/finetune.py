"""One run: fine-tunes a model and hands over every layer's features after each stage."""

import json
import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor

from sufo_core.config.schedule import Schedule, schedule
from sufo_core.config.training import Training
from sufo_core.drafting.estimate import TRAINING_COST
from sufo_core.stats.probing import LinearHead
from sufo_core.stats.validation import DivergedError, Snapshot, Validation, validate
from sufo_core.tasks import TaskKind
from sufo_core.training.batches import SECOND, Tokens
from sufo_core.training.classifier import Advance, Classifier
from sufo_core.training.dropout import use_fast_dropout
from sufo_core.training.heads import centroid_head, cosine_head, standardised_centroid_head
from sufo_core.training.lora import add_adapters
from sufo_core.training.optimizer import follow_schedule, make_optimizer, trainable
from sufo_core.training.pretrained import Pretrained
from sufo_core.training.process import release_memory
from sufo_core.training.steps import RecordedSteps, Steps
from sufo_core.training.vocabulary import narrow_vocabulary, widen_vocabulary

# In tokens trained on × layers × width². Below this, compiling takes longer than it saves.
WORTH_COMPILING = 4e14
NAMES_SHARE = 0.03  # of the draws: a label's bare name, which is all that a rare one may have
# Of the way from chance to no errors: what a run that has learned reaches on its training reports.
LEARNED = 0.5


@dataclass(frozen=True)
class Examples:
    kind: TaskKind
    tokens: Sequence[Tokens]
    truth: np.ndarray  # label indices, or scores
    splits: np.ndarray
    outputs: int
    # To train on as well: other readings of every training report, and each label's name.
    perturbed: Sequence[Sequence[Tokens]] = field(default_factory=list)  # (readings, reports)
    names: Sequence[Tokens] = field(default_factory=list)


def stage_work(plan: Schedule, splits: np.ndarray) -> int:
    """What a stage will pass to `advance`, in forward passes of one report."""
    return TRAINING_COST * plan.draws(int((splits == "train").sum())) + len(splits)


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
        start_features: np.ndarray,
    ) -> None:
        """`start_features` (reports, width) are those of the pretrained model's last layer."""
        torch.manual_seed(seed)
        self._rng = np.random.default_rng(seed)
        self._examples, self._settings, self._advance = examples, settings, advance
        self._train = train = np.flatnonzero(examples.splits == "train")
        self._validation = np.flatnonzero(examples.splits == "validation")
        self._regresses = examples.kind.loss == "mse"
        self.schedule = schedule(settings, len(train), examples.outputs)
        self._steps_per_stage = math.ceil(self.schedule.draws(len(train)) / settings.batch_size)

        # Scores are learned in standard units, so that one learning rate suits any scale.
        truth, self._mean, self._spread = examples.truth[train], 0.0, 1.0
        if self._regresses:
            self._mean, self._spread = truth.mean(), truth.std()
            truth = ((truth - self._mean) / self._spread).astype(np.float32)
        readings = [[examples.tokens[row] for row in train.tolist()], *examples.perturbed]
        inputs = [*(report for reading in readings for report in reading), *examples.names]
        named = np.arange(len(examples.names), dtype=truth.dtype)
        targets = np.concatenate([np.tile(truth, len(readings)), named])

        encoder = pretrained.load_weights(attention_dropout=settings.attention_dropout)
        is_apart = SECOND + "input_ids" in inputs[0]
        pooler = settings.head == "pooler" and not is_apart
        self.model = Classifier(encoder, pretrained.tokenizer, examples.outputs, pooler=pooler)
        if is_apart:
            self.model.set_head(cosine_head(start_features[train], truth))
        elif settings.head == "fitted" and not self._regresses:
            fit_head = standardised_centroid_head if pretrained.is_decoder else centroid_head
            self.model.set_head(fit_head(start_features[train], truth, examples.outputs))
        self._adapted = add_adapters(encoder, pretrained.lora) if pretrained.lora else None
        if self._adapted:
            self.model.use_fast_path = False  # which reads the frozen weights directly
        else:
            narrow_vocabulary(encoder, [*examples.tokens, *inputs], self.model.batcher.pad_id)
        if device == "cpu":
            use_fast_dropout(encoder)
        self.model.to(device)
        self._optimizer = make_optimizer(self.model, encoder, settings)
        can_record = device == "cuda" and self.model.use_fast_path and not is_apart
        self.model.compiled = can_record and self._is_worth_compiling()
        self._steps = (RecordedSteps if can_record else Steps)(
            self.model, self._optimizer, inputs, targets, settings, examples.kind
        )

        self.history: list[Validation] = []
        self._step = 0
        self._losses: list[Tensor] = []
        self._best_weights: dict[str, Tensor] = {}
        self._best_snapshot: Snapshot | None = None

    @property
    def best(self) -> Validation:
        """The checkpoint that is kept."""
        if self._settings.checkpoint == "last":
            return self.history[-1]
        return max(self.history, key=lambda moment: moment.merit(self._settings.select_by))

    @property
    def stages_done(self) -> int:
        return self._step // self._steps_per_stage

    def snapshot(self, *, exact: bool = True) -> Snapshot:
        """The model's view of every report now."""
        features = self.model.extract(self._examples.tokens, self._advance, exact=exact)
        return Snapshot(features, self._outputs(features))

    def train_stage(self) -> Snapshot:
        drawn = self._draw()
        size, every = self._settings.batch_size, self._settings.validate_every
        for start in range(0, len(drawn), size):
            self._take_step(drawn[start : start + size])
            if every and self._step % every == 0 and start + size < len(drawn):
                reports = [self._examples.tokens[row] for row in self._validation.tolist()]
                self._validate(self._outputs(self.model.extract(reports)))
        is_last = self.stages_done == self.schedule.stages
        snapshot = self.snapshot(exact=is_last)
        if not snapshot.is_finite:
            raise DivergedError
        self._validate(snapshot.logits[self._validation], snapshot if is_last else None)
        return snapshot

    def finish(self) -> Snapshot:
        """Make `model` the checkpoint that is kept, fit for any text, and give its view."""
        if self.best is not self.history[-1]:
            self.model.load_state_dict(self._best_weights, strict=False)
        # Four times the model's size, which the analyses can use.
        self._best_weights.clear()
        self._optimizer.zero_grad()
        del self._optimizer, self._steps
        release_memory()
        snapshot = self._best_snapshot or self.snapshot()
        if self._adapted:
            self._adapted.merge_and_unload()
        widen_vocabulary(self.model.encoder)
        head = self.model.linear_head()
        scaled = head.weights * self._spread, head.bias * self._spread + self._mean
        self.model.set_head(LinearHead(*scaled))
        return snapshot

    def has_learned(self, snapshot: Snapshot) -> bool:
        """Whether it fits its own training reports, as even a hard task's model comes to."""
        truth, logits = self._examples.truth[self._train], snapshot.logits[self._train]
        if self._regresses:
            return bool(np.square(logits[:, 0] - truth).mean() < truth.var())
        is_right = logits.argmax(axis=1) == truth
        recalls = [is_right[truth == label].mean() for label in np.unique(truth)]
        chance = 1 / len(recalls)
        return bool(np.mean(recalls) > chance + LEARNED * (1 - chance))

    def state(self) -> dict[str, np.ndarray]:
        """All that the next stage depends on."""
        tensors: dict[str, Tensor] = {
            f"model/{name}": weight for name, weight in trainable(self.model).items()
        }
        if self.best is not self.history[-1]:
            tensors |= {f"best/{name}": weight for name, weight in self._best_weights.items()}
        for index, moments in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": own for name, own in moments.items()}
        tensors["dropout"] = torch.get_rng_state()
        facts = self._step, list(map(astuple, self.history)), self._rng.bit_generator.state
        arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
        return arrays | {"facts": np.array(json.dumps(facts))}

    def resume(self, state: Mapping[str, np.ndarray]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            names = (name for name in state if name.startswith(prefix))
            return {name.removeprefix(prefix): torch.from_numpy(state[name]) for name in names}

        self._step, history, self._rng.bit_generator.state = json.loads(str(state["facts"]))
        self.history = [Validation(*moment) for moment in history]
        self.model.load_state_dict(under("model/"), strict=False)
        self._best_weights = under("best/") or under("model/")
        stored = self._optimizer.state_dict()
        for name, tensor in under("optimizer/").items():
            index, moment = name.split("/")
            stored["state"].setdefault(int(index), {})[moment] = tensor
        self._optimizer.load_state_dict(stored)
        torch.set_rng_state(torch.from_numpy(state["dropout"]))

    def _is_worth_compiling(self) -> bool:
        config, tokens = self.model.encoder.config, self._examples.tokens
        trained_on = self.schedule.epochs * sum(
            len(tokens[row]["input_ids"]) for row in self._train.tolist()
        )
        work = trained_on * config.num_hidden_layers * config.hidden_size**2
        return bool(work > WORTH_COMPILING and find_spec("triton") and shutil.which("gcc"))

    def _draw(self) -> np.ndarray:
        """A stage's rows among the inputs. Rare labels are drawn more often than they occur."""
        examples, rng, reports = self._examples, self._rng, len(self._train)
        truth, count = examples.truth[self._train], self.schedule.draws(reports)
        if self._regresses:
            return np.resize(rng.permutation(reports), count)
        weights = 1 / np.bincount(truth)[truth] ** self._settings.balance
        rows = rng.choice(reports, count, p=weights / weights.sum())
        readings = 1 + len(examples.perturbed)
        if examples.perturbed:
            rows += reports * rng.integers(readings, size=count)
        if examples.names:
            names = reports * readings + rng.integers(len(examples.names), size=count)
            rows = np.where(rng.random(count) < NAMES_SHARE, names, rows)
        return rows

    def _take_step(self, rows: np.ndarray) -> None:
        if not self._losses:  # Just after a validation, which turns dropout off.
            self.model.train()
        steps = self._steps_per_stage * self.schedule.stages
        follow_schedule(self._optimizer, self._step, steps, self._settings.warmup)
        self._losses.append(self._steps.take(rows))
        self._step += 1
        self._advance(TRAINING_COST * len(rows))

    def _outputs(self, features: np.ndarray) -> np.ndarray:
        outputs = self.model.outputs(features[-1])
        return np.asarray(outputs * self._spread + self._mean, dtype=np.float32)

    def _validate(self, logits: np.ndarray, snapshot: Snapshot | None = None) -> None:
        validation = validate(
            logits,
            self._examples.truth[self._validation],
            step=self._step,
            epoch=self._step
            * self.schedule.epochs
            / (self._steps_per_stage * self.schedule.stages),
            train_loss=float(torch.stack(self._losses).mean()) * float(self._spread) ** 2,
        )
        self._losses.clear()
        self.history.append(validation)
        if self.best is validation:
            self._best_snapshot = snapshot
            if self._settings.checkpoint == "best":
                weights = trainable(self.model)
                self._best_weights = {name: own.detach().clone() for name, own in weights.items()}
