"""One task's model with its gate: it answers new reports, and says which to accept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sufo_core.corpus.reports import report_parts
from sufo_core.prediction.gate import USUAL_SHARE, Gate, Screen
from sufo_core.review.held_out import joint_confidence
from sufo_core.stats.selective import conformal_radius, threshold_for
from sufo_core.study.batches import ACCEPTED, REVIEW, Reason, TaskModel
from sufo_core.tasks import SIMILARITY

if TYPE_CHECKING:
    from sufo_core.training.fitted import FittedModel

NEW = -1  # in place of a fold, for a report that the study was not tested on
Member = tuple["FittedModel", Screen]


@dataclass(frozen=True, eq=False)
class Predictor:
    about: TaskModel
    gate: Gate
    accuracy: float
    load: Callable[[int], Member]  # by fold, when first needed
    # By the hash of its text, the fold that was tested on a report of the study itself: any other
    # fold's model has learned its label.
    tested_in: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def threshold(self) -> float:
        """For labels, the least confidence that is accepted; for a score, the interval's radius.

        It is infinite where the held-out reports cannot show the accuracy.
        """
        if self.about.kind == SIMILARITY.name:
            return conformal_radius(self.gate.confidence, self.accuracy)
        return threshold_for(self.gate.curve(), self.accuracy)

    def answer(self, reports: pd.DataFrame) -> pd.DataFrame:
        """For rows (text, second, text_hash, is_blank), under the same index."""
        folds = pd.Series(
            [self.tested_in.get(own, NEW) for own in reports["text_hash"]], reports.index
        )
        parts = (self._answer(reports[folds == fold], fold) for fold in folds.unique())
        found = pd.concat(parts).loc[reports.index]
        is_blank = reports["is_blank"].to_numpy()
        reason = np.select(
            [
                is_blank,
                found["novelty"] > USUAL_SHARE,
                found.pop("lacks_finding"),
                found.pop("is_unsure"),
            ],
            [
                Reason.BLANK.value,
                Reason.UNUSUAL.value,
                Reason.NO_FINDING.value,
                Reason.UNSURE.value,
            ],
            "",
        )
        # What a model says of no text is no answer.
        unanswered = found.columns.intersection(["predicted", "confidence", "low", "high"])
        found.loc[is_blank, unanswered] = None
        return found.assign(status=np.where(reason == "", ACCEPTED, REVIEW), reason=reason)

    def _answer(self, reports: pd.DataFrame, fold: int) -> pd.DataFrame:
        model, screen = self.load(self.about.fold if fold == NEW else fold)
        texts = reports["text"].tolist()
        # The study's own reports are worked out in full precision, as its stored answers were.
        said = model.predict(list(map(report_parts, texts, reports["second"])), exact=fold != NEW)
        read = screen.read(texts, model.reader.cues)
        found = pd.DataFrame(screen.project(said.features), reports.index, ["pc1", "pc2"]).assign(
            predicted=said.answers,
            spans=pd.Series(
                [np.array(own, np.int32).ravel() for own in said.passages], reports.index
            ),
            novelty=self.gate.novelty_rank(read.signs),
            lacks_finding=self.gate.lacks_finding(read.finding),
        )
        if self.about.kind == SIMILARITY.name:
            is_known = np.isfinite(self.threshold)
            radius = self.threshold if is_known else np.nan
            return found.assign(
                confidence=self.accuracy if is_known else np.nan,
                low=said.answers - radius,
                high=said.answers + radius,
                is_unsure=not is_known,
            )
        confidence = joint_confidence(said.logits.argmax(axis=1), said.probabilities, read.linear)
        return found.assign(confidence=confidence, is_unsure=~(confidence >= self.threshold))

    def promise(self) -> str:
        """A sentence on what is accepted, and on what grounds."""
        start, held_out = f"{self.about.task}, by {self.about.model}:", len(self.gate.confidence)
        if np.isinf(self.threshold):
            return (
                f"{start} its {held_out} held-out reports cannot show {self.accuracy:.1%} "
                "accuracy, so nothing is accepted. Review the study's queue, so that wrong labels "
                "do not count against the model; set `folds`; add reports; or ask for less."
            )
        if self.about.kind == SIMILARITY.name:
            return f"{start} {self.accuracy:.1%} of scores should lie within {self.threshold:.3g}."
        at = self.gate.curve().set_index("threshold").loc[self.threshold]
        return (
            f"{start} answers with a confidence of {self.threshold:.3f} or more are accepted. That "
            f"took {at['coverage']:.0%} of {held_out} held-out reports, and {at['accuracy']:.1%} "
            "of those were right."
        )
