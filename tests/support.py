"""Small synthetic studies, and a tiny model that can learn them in seconds."""

import csv
import random
import secrets
import shutil

import numpy as np

import sufo_core

COLOURS = {"red": "crimson", "green": "olive", "blue": "azure"}
FILLER = ["the", "sample", "was", "cut", "and", "stained", "with", "care", "on", "arrival"]
SECRET = "zanzibar"
WORDS = [*FILLER, *COLOURS.values(), "shade", "size", "large", "small", SECRET, ":", ".", "|"]
MISLABELLED = {"0007", "0021", "0038", "0052", "0064", "0083", "0095", "0110", "0121", "0134"}
ARCHITECTURES = ["bert", "roberta", "distilbert", "mpnet", "deberta-v2", "modernbert", "xlnet"]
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

# Two models in two groups, two seeds for one, and an imbalance experiment.
COMPARISON_FILE = """
[data]
path = "reports.csv"
id = "id"
text = "text"

[tasks.colour]
label = "colour"
focus = ["shade"]

[tasks.size]
label = "size"
focus = ["size"]
imbalance = {{ labels = ["large", "small"], shares = [[50, 50], [80, 20]], size = 80 }}

[models.tiny]
source = '{model[0]}'
group = "general"
seeds = [0, 1]

[models."<b>deep</b>"]
source = '{model[1]}'
group = "*clinical*"

[training]
epochs = 3
max_tokens = 48
learning_rate = 3e-3
"""
DEEP = "<b>deep</b>"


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


def new_rows():
    """Reports that no study holds, with three that a model should not answer."""
    rows = make_rows(200)[160:]
    odd = {
        "blank": " ",
        "foreign": "Chest radiograph: clear lungs. The lungs and chest are normal. Size: large.",
        "silent": rows[0]["text"].rpartition("Size")[0],
    }
    return rows + [
        {"id": name, "colour": "", "size": "", "text": text} for name, text in odd.items()
    ]


PAIRS_FILE = """
[data]
path = "reports.csv"
id = "id"
text = ["first", "second"]

[tasks.likeness]
score = "score"

[tasks.bright]
label = "bright"

[models.tiny]
source = '{model[0]}'

[models.xlnet]
source = '{model[1]}'

[training]
epochs = 5
batch_size = 16
learning_rate = 3e-3
"""


def make_pairs(count=300):
    """Scored by the second sentence's colour and the first's size, on a scale of hundreds."""
    rng, rows = random.Random(0), []
    for index in range(count):
        shade, size = rng.randrange(3), rng.randrange(2)
        first = [["small", "large"][size], SECRET, *rng.choices(FILLER, k=rng.randint(1, 6))]
        second = [list(COLOURS.values())[shade], *rng.choices(FILLER, k=rng.randint(2, 6))]
        score = round(100 * shade + 60 * size + rng.gauss(0, 8), 1)
        pair = {"first": " ".join(first), "second": " ".join(second) + " <b>"}
        rows.append({"id": f"p{index:03}", **pair, "score": score, "bright": shade == 0})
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


def rerun(project, rows=None, **options):
    """Bring a project's study to a changed table, and train nothing. Returns the study."""
    from sufo_core.corpus.reports import read_corpus
    from sufo_core.pipeline.models import Models
    from sufo_core.pipeline.plan import make_plan
    from sufo_core.pipeline.succession import succession
    from sufo_core.study.reader import Study

    if rows:
        write_rows(project / "reports.csv", rows)
    corpus = read_corpus(project / "study.toml")
    step = succession(corpus, project / "study", **options)
    plan = make_plan(corpus, Models(corpus), step.earlier, [])
    step.take(corpus, plan.manifest, plan.tables)
    return Study(project / "study")


def twin_of(project, folder=None, title="Twin"):
    """Another study of the same table, as a second `sufo run` would make it."""
    from sufo_core.study.manifest import read_manifest, write_manifest

    twin = shutil.copytree(project, folder or project.with_name("twin"))
    manifest = read_manifest(twin / "study")
    own = {"id": secrets.token_hex(8)}
    own["settings"] = manifest.settings.model_copy(update={"title": title})
    write_manifest(twin / "study", manifest.model_copy(update=own))
    return twin


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def make_tokenizer(model_type):
    from transformers import BertTokenizer, XLNetTokenizer

    if model_type == "xlnet":
        specials = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>"]
        pieces = [*specials, *(f"▁{word}" for word in WORDS), ":", "."]
        return XLNetTokenizer(vocab=[(piece, -1.0) for piece in pieces], do_lower_case=True)
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    tokenizer = BertTokenizer(vocab={word: index for index, word in enumerate(vocabulary)})
    if model_type != "bert":
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
    return tokenizer


def make_model(folder, model_type="bert", kind="AutoModel", **changes):
    import torch
    import transformers

    tokenizer = make_tokenizer(model_type)
    tokenizer.save_pretrained(folder)
    shape = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    if model_type == "xlnet":
        shape = {"d_model": 32, "n_layer": 3, "n_head": 2, "d_inner": 64}
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        **shape | changes,
    )
    config.intermediate_size = config.hidden_dim = 64
    torch.manual_seed(0)
    getattr(transformers, kind).from_config(config).save_pretrained(folder)
    return folder


def clusters(seed=0, layers=3, reports=120, width=16, n_labels=3):
    """Features whose labels come apart more with each layer; their labels; and splits."""
    rng = np.random.default_rng(seed)
    labels = np.arange(reports) % n_labels
    centres = rng.normal(size=(n_labels, width))[labels]
    noise = rng.normal(size=(layers, reports, width))
    features = noise + np.linspace(0, 2, layers)[:, None, None] * centres
    splits = rng.choice(["train", "validation", "test"], reports, p=[0.6, 0.2, 0.2])
    return features.astype(np.float32), labels, splits


def shown(folder, name):
    """A table that must have rows, and no report text in them."""
    table = sufo_core.show(folder, name)
    assert len(table)
    assert SECRET not in table.to_csv()
    return table
