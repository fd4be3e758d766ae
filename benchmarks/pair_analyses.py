"""The time and memory of all that follows a similarity run's training: 12 layers, 412 test pairs.

The model has BERT-base's shape and random weights, and the pairs are synthetic.

python -m benchmarks.pair_analyses
"""

import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import transformers as hf

import sufo_core
from sufo_core.corpus.datasets import synthetic_pairs
from sufo_core.training.finetune import FineTuning

TOKENIZER = "google-bert/bert-base-uncased"
SPLITS = ["test"] * 412 + ["validation"] * 16 + ["train"] * 32
STUDY_FILE = """
data = { path = "pairs.csv", text = ["sentence_a", "sentence_b"], id = "pair_id", split = "split" }
tasks.task.score = "score"
models.model.source = "./model"
training = { epochs = 1, pairs = "together" }
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder, marks, best = Path(scratch), [], FineTuning.finish
        hf.BertModel(hf.BertConfig()).save_pretrained(folder / "model")
        hf.AutoTokenizer.from_pretrained(TOKENIZER).save_pretrained(folder / "model")
        synthetic_pairs.generate(len(SPLITS)).assign(split=SPLITS).to_csv(folder / "pairs.csv")
        (folder / "study.toml").write_text(STUDY_FILE)

        def when_training_ends(tuning: FineTuning) -> object:
            marks.append(time.perf_counter())
            snapshot = best(tuning)  # which lets go of the optimiser
            Path("/proc/self/clear_refs").write_text("5")  # Linux starts its peak memory anew.
            return snapshot

        with patch.object(FineTuning, "finish", when_training_ends):
            study = sufo_core.run(folder / "study.toml", folder / "study", progress=False)
        for table in sufo_core.tables(study):
            sufo_core.show(study, table)
        peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2]
        print(f"{time.perf_counter() - marks[0]:.0f} s, {int(peak.split()[0]) / 1e6:.2f} GB")
