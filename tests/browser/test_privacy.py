import subprocess
import sys
from http.client import HTTPConnection
from traceback import format_exception

import pytest

from pages.shared.failures import discreet
from pages.shared.guard import is_direct_local_visit
from sufo_core.cli import main
from tests.browser.driver import ROOT
from tests.support import SECRET

SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "c2l4dGVlbiBieXRlcyEhIQ==",
}


def get(server, path, headers):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=20)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


def test_only_a_direct_visit_from_this_computer_is_served(server):
    for path, headers, status in (("/review", {}, 200), ("/_stcore/stream", SOCKET, 101)):
        for foreign in (
            {"Origin": "http://elsewhere.invalid"},
            {"Origin": "http://127.0.0.1:1"},
            {"Host": "elsewhere.invalid"},
            {"Host": "[broken"},
            {"X-Forwarded-For": "127.0.0.1"},
        ):
            assert get(server, path, headers | foreign).status == 403, foreign
        assert get(server, path, headers | {"Origin": server.url}).status == status
    assert "default-src 'self'" in get(server, "/", {}).headers["content-security-policy"]


def test_another_computer_is_refused_whatever_host_it_names():
    scope = {"type": "http", "headers": [(b"host", b"localhost:8501")]}
    assert is_direct_local_visit(scope | {"client": ("127.0.0.1", 1)})
    assert not is_direct_local_visit(scope | {"client": ("192.0.2.1", 1)})


@pytest.mark.parametrize(
    ("address", "secrets", "cause"),
    [
        *(
            (address, None, "only this computer")
            for address in (None, "0.0.0.0", "::", "a.invalid")
        ),
        ("127.0.0.1", "[auth", "not valid TOML"),
        ("127.0.0.1", "[people]\nleads = ['a']", "auth: Field required"),
    ],
)
def test_the_app_does_not_start_open_to_others(tmp_path, address, secrets, cause):
    if secrets:
        (tmp_path / "secrets.toml").write_text(secrets)
    options = {"server.address": address, "secrets.files": [str(tmp_path / "secrets.toml")]}
    # Importing the app opens no socket.
    script = f"from streamlit import config; [config.set_option(*o) for o in {options}.items()]"
    command = [sys.executable, "-c", f"{script}; import app"]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (ended.returncode, cause in ended.stderr) == (1, True), ended.stderr


def test_the_command_refuses_another_address_without_sign_in(trained, monkeypatch, capsys):
    monkeypatch.setattr("os.execv", None)
    monkeypatch.setattr("os.environ", {})
    assert main(["app", str(trained / "study"), "--address", "0.0.0.0"]) == 2
    assert "needs --sign-in" in capsys.readouterr().err


def test_an_unforeseen_failure_is_logged_without_its_message():
    with pytest.raises(RuntimeError) as raised, discreet():
        int(SECRET)
    logged = "".join(format_exception(raised.value))
    assert ("ValueError" in logged, "int(SECRET)" in logged, SECRET in logged) == (
        True,
        True,
        False,
    )
