"""The models of a study, loaded no sooner than they are needed: torch takes seconds to import."""

from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from sufo_core.config.hub import cached_commit, fetch_commit
from sufo_core.config.study_file import model_folder
from sufo_core.corpus.reports import Corpus
from sufo_core.errors import SufoError, how_to_install
from sufo_core.hashing import digest, file_hash
from sufo_core.reading.passages import Budget
from sufo_core.study.reader import Study

if TYPE_CHECKING:
    from sufo_core.training.pretrained import Pretrained

# What a Trainer keeps to resume from: large, and no part of the model.
RESUME_FILES = ("optimizer.", "scheduler.", "rng_state", "scaler.")


def has_torch() -> bool:
    return bool(find_spec("torch") and find_spec("transformers"))


def require_torch() -> None:
    if not has_torch():
        raise SufoError(f"Training needs torch and transformers. {how_to_install('train')}")


def folder_identity(folder: Path) -> str:
    files = (path for path in folder.glob("[!.]*") if path.is_file())
    return digest({p.name: file_hash(p) for p in files if not p.name.startswith(RESUME_FILES)})


class Models:
    def __init__(self, corpus: Corpus, trust_code: bool = False, device: str = "auto") -> None:
        self.device = device  # for the little that they do outside a run
        self._settings, self._trust_code = corpus.settings, trust_code
        self._folders = {
            name: model_folder(model, corpus.study_file)
            for name, model in self._settings.models.items()
        }
        self._loaded: dict[str, Pretrained] = {}
        self._used_commits: dict[str, str] = {}
        # Those that SUFO fine-tunes itself, on passages.
        self.own = [
            name
            for name, model in self._settings.models.items()
            if model.source and not model.trained
        ]

    def __getstate__(self) -> dict[str, object]:
        """Another process loads its own."""
        return vars(self) | {"_loaded": {}}

    def remember(self, earlier: Study) -> None:
        """Note the commits that a study has used, so that a finished one needs no hub."""
        for run in earlier.ended:
            name, commit = run.id.model, run.record.model_revision
            now, then = (own.models.get(name) for own in (self._settings, earlier.settings))
            if (
                commit
                and now
                and then
                and (now.source, now.revision) == (then.source, then.revision)
            ):
                self._used_commits[name] = commit

    @cached_property
    def commits(self) -> dict[str, str | None]:
        """Of the hub models: this computer's copy, else the study's, else the hub's latest."""
        commits = {}
        for name, model in self._settings.models.items():
            if model.source and not self._folders[name]:
                named = model.source, model.revision
                try:
                    known = cached_commit(*named) or self._used_commits.get(name)
                    commits[name] = known or fetch_commit(*named)
                except SufoError as error:
                    raise SufoError(f"Model {name}: {error}") from None
        return commits

    @cached_property
    def identities(self) -> dict[str, str]:
        """A hub model by its name and commit, a folder by its contents; and how it is loaded."""
        identities = {}
        for name, model in self._settings.models.items():
            folder = self._folders[name]
            own = (
                folder_identity(folder) if folder else digest(model.source, self.commits.get(name))
            )
            identities[name] = digest(own, model.loading) if model.loading else own
        return identities

    def load(self, name: str) -> "Pretrained":
        if name not in self._loaded:
            require_torch()
            from sufo_core.training.pretrained import Pretrained

            model, commit = self._settings.models[name], self.commits.get(name)
            source = self._folders[name] or str(model.source)
            self._loaded[name] = Pretrained(
                name, source, commit, trust_code=self._trust_code, **model.loading
            )
        return self._loaded[name]

    def budgets(self) -> list[Budget]:
        """The first model's tokenizer counts `max_tokens`; the rest only keep their own limits.

        So every model reads the same text, and adding a model does not retrain the others.
        """
        first, *others = map(self.load, self.own)
        pair = len(self._settings.data.text) == 2
        return [
            first.budget(self._settings.training.max_tokens, pair=pair),
            *(model.budget(model.longest_input, pair=pair) for model in others),
        ]
