"""Sees every request before Streamlit does, and turns away those that may not be served."""

import json
import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from pages.shared import access
from sufo_core.access import is_loopback
from sufo_core.errors import SufoError

PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-original-", "x-real-ip", "x-client-ip")
# Streamlit serves these to whoever has the link. The pages check for themselves.
FOR_LEADS = re.compile(r"(?<!/static)/media/|/_stcore/(upload_file|agent|metrics)")
HEADERS = {
    # The browser itself then refuses any request to another address.
    "content-security-policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; "
    "form-action 'self'; frame-ancestors 'none'",
    "referrer-policy": "same-origin",
}


def is_direct_local_visit(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    host, origin = headers.get("host", ""), headers.get("origin")
    return (
        is_loopback(scope["client"][0] if scope.get("client") else None)
        and is_loopback(re.sub(r":\d+$", "", host).strip("[]"))
        # Left to Streamlit, a foreign origin makes it ask a public service for our address.
        and origin in (None, f"http://{host}")
        and not any(name.startswith(PROXY_HEADERS) for name in headers)
    )


def check_visit(scope: Scope) -> bool:
    """Says whether the visit came over TLS. Raises SufoError, with what the visitor is told."""
    if not access.needs_sign_in():
        if not is_direct_local_visit(scope):
            raise SufoError(access.REFUSAL)
        return False
    sign_in, headers = access.sign_in(), Headers(scope=scope)
    at_its_address = headers.get("host") == urlsplit(sign_in.origin).netloc
    if not at_its_address or headers.get("origin") not in (None, sign_in.origin):
        raise SufoError(f"SUFO is at {sign_in.origin}. A proxy must pass on the Host header.")
    if scope["type"] == "http" and FOR_LEADS.search(scope["path"]):
        person = access.person(_claims(Request(scope)))
        if not (person and person.is_lead):
            raise SufoError("Only a lead who is signed in may download this.")
    if scope["type"] == "http" and scope["path"].endswith("/auth/logout"):
        access.sign_out(_claims(Request(scope)))
    return sign_in.origin.startswith("https:")


def _claims(request: Request) -> dict[str, object]:
    # Streamlit has no public way to read its sign-in cookie outside a page. If this one goes,
    # downloads fail shut, and a test says so.
    from streamlit.web.server.starlette import starlette_auth_routes as routes

    cookie = routes._get_cookie_value_from_request(request, "_streamlit_user")
    return dict(json.loads(cookie)) if cookie else {}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        try:
            over_tls = check_visit(scope)
        except SufoError as error:
            if scope["type"] == "websocket":
                return await WebSocketClose(code=1008)(scope, receive, send)
            return await PlainTextResponse(str(error), status_code=403)(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                _add_policy(MutableHeaders(scope=message), scope["path"], over_tls=over_tls)
            await send(message)

        return await self._app(scope, receive, send_with_policy)


def _add_policy(headers: MutableHeaders, path: str, *, over_tls: bool) -> None:
    headers.update(HEADERS)
    if FOR_LEADS.search(path):
        headers["cache-control"] = "no-store"
    if over_tls:
        # Streamlit does not know that a proxy has added TLS.
        cookies = headers.getlist("set-cookie")
        del headers["set-cookie"]
        for cookie in cookies:
            headers.append("set-cookie", f"{cookie}; Secure")
