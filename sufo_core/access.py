"""Who may use a shared dashboard, by the sign-in file of docs/administrator/server.md."""

import json
import time
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sufo_core.errors import SufoError
from sufo_core.files import write_atomically


class NotAllowedError(SufoError):
    """The visitor has signed in, but not as someone who may be here."""


@dataclass(frozen=True)
class Person:
    name: str
    is_lead: bool


class Provider(BaseModel):
    """Streamlit's own section, which may hold more."""

    redirect_uri: str = Field(pattern=r"^https?://[^/{}]+(/.*)?/oauth2callback$")
    cookie_secret: str = Field(min_length=32)
    client_id: str
    client_secret: str
    server_metadata_url: str


class People(BaseModel):
    model_config = ConfigDict(extra="forbid")

    leads: list[str] = Field(min_length=1)
    reviewers: list[str] = []
    claim: str = "email"
    hours: float = Field(default=12, gt=0)


class SignIn(BaseModel):
    auth: Provider
    people: People

    @property
    def origin(self) -> str:
        """The one address under which the dashboard is served."""
        parts = urlsplit(self.auth.redirect_uri)
        return f"{parts.scheme}://{parts.netloc}"

    def name(self, claims: Mapping[str, Any]) -> str:
        return _plain(str(claims.get(self.people.claim) or ""))

    def person(self, claims: Mapping[str, Any]) -> Person | None:
        """From the provider's claims. None for a visitor who has yet to sign in, or to again."""
        age = time.time() - _issued_at(claims)
        if claims.get("is_logged_in") is not True or age > 3600 * self.people.hours:
            return None
        claim = self.people.claim
        name = self.name(claims)
        if not name:
            raise NotAllowedError(f"The sign-in service did not give your {claim}.")
        if claim == "email" and str(claims.get("email_verified")).lower() == "false":
            raise NotAllowedError(f"The sign-in service has not verified {name}.")
        is_lead = name in map(_plain, self.people.leads)
        if not (is_lead or name in map(_plain, self.people.reviewers)):
            raise NotAllowedError(f"{name} is not on this study's list. Ask its lead.")
        return Person(name, is_lead)


class SignOuts:
    """A sign-in is a cookie, which stays valid when the browser forgets it. This ends it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / ".signed-out.json"
        self._lock = Lock()
        # By name, when the latest sign-in that has ended was made, by the provider's clock.
        self._ended: dict[str, float] = {}
        with suppress(FileNotFoundError):
            self._ended = json.loads(self._path.read_bytes())

    def add(self, name: str, claims: Mapping[str, Any]) -> None:
        """End this sign-in, and the person's earlier ones."""
        with self._lock:
            self._ended[name] = max(self._ended.get(name, 0), _issued_at(claims))
            with suppress(OSError):  # It then holds until the server stops.
                write_atomically(self._path, json.dumps(self._ended).encode())

    def has_ended(self, name: str, claims: Mapping[str, Any]) -> bool:
        return _issued_at(claims) <= self._ended.get(name, -1)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def read_sign_in(sections: Mapping[str, Any]) -> SignIn:
    try:
        sign_in = SignIn.model_validate(sections)
    except ValidationError as error:
        # Never the value, which may be a secret.
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise SufoError(f"The sign-in file: {place}: {first['msg']}.") from None
    address = urlsplit(sign_in.origin)
    if address.scheme != "https" and not is_loopback(address.hostname):
        raise SufoError("The sign-in file: auth.redirect_uri must be https, for the text's sake.")
    return sign_in


def read_sign_in_files(*paths: Path) -> SignIn:
    """As they stand now. A later file's sections replace an earlier one's, as in Streamlit."""
    sections: dict[str, Any] = {}
    for path in paths:
        try:
            sections |= tomllib.loads(path.read_text("utf-8"))
        except OSError:
            raise SufoError("The sign-in file is missing, or cannot be read.") from None
        except ValueError as error:
            place = f": {error}" if isinstance(error, tomllib.TOMLDecodeError) else ""
            raise SufoError(
                f"The sign-in file is not valid TOML in UTF-8 without a byte-order mark{place}."
            ) from None
    return read_sign_in(sections)


def _issued_at(claims: Mapping[str, Any]) -> float:
    return float(claims.get("iat") or 0)


def _plain(name: str) -> str:
    # Only ASCII is folded: other letters may fold into someone else's address.
    return name.strip().encode().lower().decode()
