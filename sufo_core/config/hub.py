"""Looks a model up without loading it, and so without torch."""

import json
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from sufo_core.config.models import Model
from sufo_core.config.study_file import model_folder
from sufo_core.errors import SufoError, did_you_mean

HUB_SECONDS = 5
LOCAL_ADVICE = "With no way to the hub, copy the model to a folder and give that as its source."


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    vocabulary: int = 30_522


SMALL, BASE = Shape(6, 384), Shape(12, 768)
# Offered for a new study, and the names that a mistyped one is held against.
KNOWN = {
    "sentence-transformers/all-MiniLM-L6-v2": SMALL,
    "sentence-transformers/paraphrase-MiniLM-L3-v2": Shape(3, 384),
    "sentence-transformers/all-MiniLM-L12-v2": Shape(12, 384),
    "distilbert/distilbert-base-uncased": Shape(6, 768),
    "google-bert/bert-base-uncased": BASE,
    "google-bert/bert-base-cased": BASE,
    "FacebookAI/roberta-base": Shape(12, 768, 50_265),
    "dmis-lab/biobert-v1.1": BASE,
    "emilyalsentzer/Bio_ClinicalBERT": BASE,
    "microsoft/BiomedNLP-PubMedBERT-base-uncased-abstract": BASE,
}
DEFAULT_MODEL = next(iter(KNOWN))
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
TOKENIZER_FILES = ("tokenizer.json", "vocab.*", "*.model")
SHAPE_KEYS = (
    ("num_hidden_layers", "n_layers", "n_layer"),
    ("hidden_size", "dim", "d_model"),
    ("vocab_size",),
)


def look_up(model: Model, study_file: Path) -> tuple[Shape, str]:
    """Its shape, or a likely one; and why it cannot be had, if so."""
    source, folder = str(model.source), model_folder(model, study_file)
    shape = KNOWN.get(source, BASE)
    try:
        config_file = folder / "config.json" if folder else _fetch_config(source, model.revision)
    except SufoError as error:
        return shape, str(error)
    with suppress(ValueError, TypeError, StopIteration):
        config = json.loads(config_file.read_bytes()) if config_file else {}
        shape = Shape(*[next(int(config[k]) for k in keys if k in config) for keys in SHAPE_KEYS])
    return shape, ""


def name_advice(source: str) -> str:
    """What to try when a source cannot be loaded."""
    hint = "" if source in KNOWN else did_you_mean(source, KNOWN)
    return f"{hint.strip() or 'Check the name.'} {LOCAL_ADVICE}"


def hub_problem(error: BaseException, source: str) -> str:
    """Why the hub gave no model, from an error and those behind it. Empty if they do not say."""
    chain = [error]
    while (behind := chain[-1].__cause__ or chain[-1].__context__) and behind not in chain:
        chain.append(behind)
    # By name, since the HTTP library behind the hub's client has changed more than once.
    kinds = {kind.__name__ for own in chain for kind in type(own).__mro__}
    responses = (getattr(own, "response", None) for own in chain)
    status = next((own.status_code for own in responses if own is not None), 0)
    if "GatedRepoError" in kinds:
        return f"{source} is gated. Accept its terms on the hub, then run: hf auth login"
    if "SSLCertVerificationError" in kinds:
        return (
            "the hub's certificate is not trusted here. If your network inspects traffic, set "
            f"SSL_CERT_FILE to its certificate. {LOCAL_ADVICE}"
        )
    if "RevisionNotFoundError" in kinds:
        return f"{source} has no such revision."
    if kinds & {"RepositoryNotFoundError", "HFValidationError"} or status in (401, 404):
        return f"the hub gives no model named {source}. {name_advice(source)}"
    if "ProxyError" in kinds or status in (403, 407):
        return f"a proxy or firewall refused the request for {source}. {LOCAL_ADVICE}"
    if status == 429:
        return "the hub has had too many requests from here. Wait a while, or run: hf auth login"
    return f"the hub has a fault (HTTP {status}). Try again later." if status >= 500 else ""


def cached_commit(source: str, revision: str | None) -> str | None:
    """The commit of this computer's copy of a hub model, if it has one."""
    folder = cached_model(source, revision)
    return folder.name if folder else None


def fetch_commit(source: str, revision: str | None) -> str | None:
    config_file = _fetch_config(source, revision)
    return config_file.parent.name if config_file else None


def cached_model(source: str, revision: str | None) -> Path | None:
    """The folder of a hub model whose weights and tokenizer this computer has."""
    if not (config_file := _cached_config(source, revision)):
        return None
    folder = config_file.parent
    needed = [WEIGHT_FILES, TOKENIZER_FILES]
    for index in folder.glob("*.index.json"):  # of weights that come in several files
        parts = json.loads(index.read_bytes())["weight_map"].values()
        needed = [TOKENIZER_FILES, *((part,) for part in parts)]
    has_all = all(any(any(folder.glob(name)) for name in names) for names in needed)
    return folder if has_all else None


def _cached_config(source: str, revision: str | None) -> Path | None:
    if not find_spec("huggingface_hub"):
        return None
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # a name that no model can have
        path = try_to_load_from_cache(source, "config.json", revision=revision)
        return Path(path) if isinstance(path, str) else None
    return None


def _fetch_config(source: str, revision: str | None) -> Path | None:
    """Only the model's name leaves this computer, and only if it has no copy."""
    if (cached := _cached_config(source, revision)) or not find_spec("huggingface_hub"):
        return cached
    import huggingface_hub as hub

    try:
        # Unlike a download, this is not tried again and again.
        address = hub.hf_hub_url(source, "config.json", revision=revision)
        hub.get_hf_file_metadata(address, timeout=HUB_SECONDS)
        return Path(hub.hf_hub_download(source, "config.json", revision=revision))
    except Exception as error:  # Its HTTP library has errors of its own, and has changed before.
        unreached = f"the hub cannot be reached for {source}. {name_advice(source)}"
        raise SufoError(hub_problem(error, source) or unreached) from None
