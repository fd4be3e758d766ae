"""What is asked of the model hub, for which a server on loopback stands in."""

import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file

import sufo_core
from sufo_core.study.reader import Study
from tests.support import edit, make_rows, write_study

NAME, FIRST, SECOND = "lab/tiny", "a" * 40, "b" * 40


@pytest.fixture
def hub(tiny_model, tmp_path, monkeypatch):
    """Serves a model with only the old kind of weight file, which Transformers would convert."""
    folder = shutil.copytree(tiny_model, tmp_path / "served")
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    served = SimpleNamespace(requests=[], cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            served.requests.append(f"{self.command} {self.path}")
            file = folder / self.path.rpartition("/")[2]
            body = file.read_bytes() if "/resolve/" in self.path and file.is_file() else b""
            self.send_response(200 if body else 404)
            self.send_header("X-Repo-Commit", FIRST)
            self.send_header("X-Error-Code", "" if body else "EntryNotFound")
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_POST = answer  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(served.cache))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(
            "transformers.modeling_utils.auto_conversion",
            lambda *_, **__: served.requests.append("POST conversion"),
        )
        monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield served
        server.shutdown()


def test_the_hub_is_asked_only_for_what_is_lacking_and_its_commit_keys_the_runs(hub, tmp_path):
    study_file = write_study(tmp_path, make_rows(40), model=NAME)
    edit(study_file, "epochs = 4", "epochs = 1")

    def keys(name="study"):
        study = Study(sufo_core.run(study_file, tmp_path / name, device="cpu", progress=False))
        return {run.id.key: run.record.model_revision for run in study.runs()}

    first = keys()
    assert set(first.values()) == {FIRST}
    assert any("pytorch_model.bin" in request for request in hub.requests)
    assert not any(request.startswith("POST") for request in hub.requests)

    hub.requests.clear()
    sufo_core.check(study_file)
    assert keys("another") == first
    # Another program updates the model on this computer.
    cached = hub.cache / "models--lab--tiny"
    shutil.copytree(cached / "snapshots" / FIRST, cached / "snapshots" / SECOND)
    (cached / "refs" / "main").write_text(SECOND)
    updated = keys()
    assert set(updated.values()) == {SECOND}
    assert not updated.keys() & first.keys()
    shutil.rmtree(hub.cache)
    assert keys() == updated
    assert hub.requests == []
