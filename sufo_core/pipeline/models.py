"""The models of a study, loaded no sooner than they are needed: torch takes seconds to import."""

import hashlib
from importlib.util import find_spec
from typing import TYPE_CHECKING

from sufo_core.corpus.passages import Budget
from sufo_core.corpus.reports import Corpus
from sufo_core.corpus.study_file import model_folder
from sufo_core.errors import SufoError
from sufo_core.hashing import digest

if TYPE_CHECKING:
    from sufo_core.training.pretrained import Pretrained


class Models:
    def __init__(self, corpus: Corpus) -> None:
        self._settings = corpus.settings
        if not self._settings.models:
            raise SufoError(f"{corpus.study_file} names no model. Add a [models.NAME] section.")
        self._folders = {
            name: model_folder(model, corpus.study_file)
            for name, model in self._settings.models.items()
        }
        self._loaded: dict[str, Pretrained] = {}
        self.identities = {name: self._identify(name) for name in self._folders}

    def load(self, name: str) -> "Pretrained":
        if name not in self._loaded:
            if not (find_spec("torch") and find_spec("transformers")):
                raise SufoError(
                    "Training needs torch and transformers. In SUFO's folder, run: "
                    'pip install ".[train]"'
                )
            from sufo_core.training.pretrained import Pretrained

            model = self._settings.models[name]
            source = self._folders[name] or model.source
            self._loaded[name] = Pretrained(name, source, model.revision)
        return self._loaded[name]

    def budgets(self) -> list[Budget]:
        """The first model's tokenizer counts `max_tokens`; the rest only keep their own limits.

        So every model reads the same text, and adding a model does not retrain the others.
        """
        first, *others = map(self.load, self._folders)
        return [
            first.budget(self._settings.training.max_tokens),
            *(model.budget(model.longest_input) for model in others),
        ]

    def _identify(self, name: str) -> str:
        """A hub model by its name, a folder by its contents."""
        folder, model = self._folders[name], self._settings.models[name]
        if folder is None:
            return digest(model.source, model.revision)
        contents = {}
        for path in filter(lambda path: path.is_file(), folder.glob("[!.]*")):
            with path.open("rb") as file:
                contents[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
        return digest(contents)
