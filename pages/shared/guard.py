"""Keeps the dashboard to this machine. It has no sign-in, so nobody else may reach it."""

import re
from ipaddress import ip_address

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

REFUSAL = "SUFO shows patients' text and has no sign-in, so it serves only this computer."
PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
# The browser itself then refuses any request to another address.
CONTENT_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; "
    "form-action 'self'; frame-ancestors 'none'"
)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def require_loopback_address(address: str | None) -> None:
    if not is_loopback(address):
        raise SystemExit(f"{REFUSAL} Leave server.address at 127.0.0.1.")


def is_direct_local_visit(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    host, origin = headers.get("host", ""), headers.get("origin")
    return (
        is_loopback(scope["client"][0] if scope.get("client") else None)
        and is_loopback(re.sub(r":\d+$", "", host).strip("[]"))
        # Left to Streamlit, a foreign origin makes it ask a public service for our address.
        and origin in (None, f"http://{host}")
        and not any(name in headers for name in PROXY_HEADERS)
    )


class LoopbackOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["content-security-policy"] = CONTENT_POLICY
            await send(message)

        if scope["type"] == "lifespan" or is_direct_local_visit(scope):
            await self._app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await WebSocketClose(code=1008)(scope, receive, send)
        else:
            await PlainTextResponse(REFUSAL, status_code=403)(scope, receive, send)
