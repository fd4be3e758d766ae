"""Small synthetic studies, and a tiny model that can learn them in seconds."""

import csv
import random

COLOURS = {"red": "crimson", "green": "olive", "blue": "azure"}
FILLER = ["the", "sample", "was", "cut", "and", "stained", "with", "care", "on", "arrival"]
SECRET = "zanzibar"
WORDS = [*FILLER, *COLOURS.values(), "shade", "size", "large", "small", SECRET, ":", ".", "|"]
MISLABELLED = {"0007", "0021", "0038", "0052", "0064", "0083", "0095", "0110", "0121", "0134"}
RELABEL = {"red": "green", "green": "blue", "blue": "red"}
AWKWARD = "<b>bold</b> **stars** $x$ <img src=x onerror=alert(1)>\n\n    indented &amp; \t tab"

STUDY_FILE = """
[data]
path = "reports.csv"
id = "id"
text = "text"

[tasks.colour]
label = "colour"
description = "The <i>shade</i> of the *sample*"
focus = ["shade"]

[tasks.size]
label = "size"
focus = ["size"]

[models.tiny]
source = '{model}'

[training]
epochs = 4
max_tokens = 48
learning_rate = 3e-3
"""


def make_rows(count=150):
    """Long reports that state their colour twice, far from the start."""
    rng = random.Random(0)

    def filler(lines):
        return "\n".join(" ".join(rng.choices(FILLER, k=8)) for _ in range(lines))

    rows = []
    for index in range(count):
        colour, size = rng.choice(list(COLOURS)), rng.choice(["large", "small"])
        finding = f"Shade: {COLOURS[colour]}."
        parts = [SECRET, AWKWARD, filler(12), finding, filler(40), finding, filler(4)]
        report_id = f"{index:04}"
        if report_id in MISLABELLED:
            colour = RELABEL[colour]
        text = "\n".join([*parts, f"Size: {size}."])
        rows.append({"id": report_id, "colour": colour, "size": size, "text": text})
    return rows


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write_study(folder, rows, study_file=STUDY_FILE, model="unused"):
    write_rows(folder / "reports.csv", rows)
    (folder / "study.toml").write_text(study_file.format(model=model), "utf-8")
    return folder / "study.toml"


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def make_model(folder, model_type="bert", **changes):
    import torch
    from transformers import AutoConfig, AutoModel, BertTokenizer

    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    tokenizer = BertTokenizer(vocab={word: index for index, word in enumerate(vocabulary)})
    if model_type != "bert":
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
    tokenizer.save_pretrained(folder)
    shape = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = AutoConfig.for_model(
        model_type, vocab_size=len(vocabulary), pad_token_id=0, **shape | changes
    )
    config.intermediate_size = config.hidden_dim = 64
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    return folder
