"""What is asked of the model hub, for which a server on loopback stands in."""

import hashlib
import multiprocessing
import shutil
import ssl
import threading
from concurrent.futures import ProcessPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file

import sufo_core
from sufo_core import SufoError
from sufo_core.config.hub import fetch_commit, hub_problem
from sufo_core.study.reader import Study
from tests.support import edit, make_rows, write_study

NAME, FIRST, SECOND = "lab/tiny", "a" * 40, "b" * 40


# The status and error code with which the server refuses each of these models.
REFUSALS = {
    "gated": (403, "GatedRepo"),
    "absent": (401, "RepoNotFound"),
    "blocked": (403, ""),
    "busy": (429, ""),
    "broken": (503, ""),
}


def run(study_file, folder):
    """Says whether Transformers went to have the weights converted."""
    from transformers import modeling_utils

    conversions = []
    modeling_utils.auto_conversion = lambda *_, **__: conversions.append(1)
    sufo_core.run(study_file, folder, device="cpu", progress=False)
    return bool(conversions)


@pytest.fixture(scope="module")
def hub(tiny_model, tmp_path_factory):
    """Serves a model with the old kind of weight file, to a process that knows no other hub."""
    tmp_path = tmp_path_factory.mktemp("hub")
    folder = shutil.copytree(tiny_model, tmp_path / "served")
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    served = SimpleNamespace(requests=[], cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            served.requests.append(f"{self.command} {self.path}")
            file = folder / self.path.rpartition("/")[2]
            body = file.read_bytes() if "/resolve/" in self.path and file.is_file() else b""
            usual = (200, "") if body else (404, "EntryNotFound")
            status, code = REFUSALS.get(self.path.split("/")[2], usual)
            self.send_response(status)
            self.send_header("X-Repo-Commit", FIRST)
            self.send_header("X-Error-Code", code)
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_POST = answer  # noqa: N815

        def log_message(self, *_):
            pass

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        pytest.MonkeyPatch.context() as patch,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        patch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        patch.setenv("HF_HUB_CACHE", str(served.cache))
        patch.setenv("HF_HUB_OFFLINE", "0")
        patch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        patch.setenv("HF_HUB_ETAG_TIMEOUT", "10")
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
        served.call = lambda *given: process.submit(*given).result()
        yield served
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gated", "is gated"),
        ("absent", "no model named lab/absent"),
        ("blocked", "a proxy or firewall refused"),
        ("busy", "too many requests"),
        ("broken", "has a fault"),
    ],
)
def test_a_refusal_names_its_cause(hub, name, cause):
    with pytest.raises(SufoError, match=cause):
        hub.call(fetch_commit, f"lab/{name}", None)


def test_a_certificate_error_is_found_behind_others():
    error = OSError("no connection")
    assert hub_problem(error, NAME) == ""
    error.__cause__ = ssl.SSLCertVerificationError()
    assert "SSL_CERT_FILE" in hub_problem(error, NAME)


def test_the_hub_is_asked_only_for_what_is_lacking_and_its_commit_keys_the_runs(
    hub, tmp_path, monkeypatch
):
    study_file = write_study(tmp_path, make_rows(40), model=NAME)
    edit(study_file, "epochs = 4", "epochs = 1")
    edit(study_file, '[tasks.size]\nlabel = "size"\nfocus = ["size"]', "")

    def keys(name="study"):
        assert not hub.call(run, study_file, tmp_path / name)
        return {own.id.key: own.record.model_revision for own in Study(tmp_path / name).runs()}

    first = keys()
    assert set(first.values()) == {FIRST}
    assert any("pytorch_model.bin" in request for request in hub.requests)
    assert not any(request.startswith("POST") for request in hub.requests)

    hub.requests.clear()
    hub.call(sufo_core.check, study_file)
    assert keys("another") == first
    # Another program updates the model on this computer.
    cached = hub.cache / "models--lab--tiny"
    shutil.copytree(cached / "snapshots" / FIRST, cached / "snapshots" / SECOND)
    (cached / "refs" / "main").write_text(SECOND)
    updated = keys()
    assert set(updated.values()) == {SECOND}
    assert not updated.keys() & first.keys()
    assert hub.requests == []
    # A finished study does without both the copy and the hub.
    shutil.rmtree(hub.cache)
    monkeypatch.setitem(REFUSALS, "tiny", REFUSALS["broken"])
    assert keys() == updated
