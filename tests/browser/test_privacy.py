from http.client import HTTPConnection

import pytest

from pages.shared.guard import is_direct_local_visit, require_loopback_address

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


@pytest.mark.parametrize("address", [None, "0.0.0.0", "::", "server.invalid"])
def test_the_app_does_not_start_on_another_address(address):
    with pytest.raises(SystemExit, match="only this computer"):
        require_loopback_address(address)
