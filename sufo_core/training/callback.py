"""A Trainer callback that shows its model to a recorder before training and after each epoch."""

from typing import Any, Protocol

from transformers import AutoTokenizer, TrainerCallback

from sufo_core.errors import SufoError


class Recorder(Protocol):
    def begin(self, model: Any, tokenizer: Any, seed: int) -> None: ...
    def add_epoch(self, step: int, epoch: float) -> None: ...
    def end(self) -> None: ...


class RecordingCallback(TrainerCallback):
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if state.global_step:
            raise SufoError(
                "A resumed training no longer has the pretrained model to compare with. Remove "
                "the callback, and name the output folder as `checkpoints` in the study file."
            )
        if state.is_world_process_zero:
            model, tokenizer = given["model"], given["processing_class"]
            if tokenizer is None:
                tokenizer = AutoTokenizer.from_pretrained(model.name_or_path)
            self._recorder.begin(model, tokenizer, args.seed)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if state.is_world_process_zero:
            self._recorder.add_epoch(state.global_step, state.epoch)

    def on_train_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if state.is_world_process_zero:
            self._recorder.end()
