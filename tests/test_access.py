import time

import pytest

from sufo_core import SufoError
from sufo_core.access import NotAllowedError, Person, read_sign_in

AUTH = {
    "redirect_uri": "https://sufo.example/oauth2callback",
    "cookie_secret": "x" * 32,
    **dict.fromkeys(["client_id", "client_secret", "server_metadata_url"], "given"),
}
PEOPLE = {"leads": ["Lead@work.example"], "reviewers": ["one@work.example"]}


def person(**claims):
    sign_in = read_sign_in({"auth": AUTH, "people": PEOPLE})
    return sign_in.person({"is_logged_in": True, "iat": time.time()} | claims)


def test_the_list_gives_the_role_while_the_sign_in_is_fresh():
    assert person(email="LEAD@work.example") == Person("lead@work.example", is_lead=True)
    assert person(email="one@work.example") == Person("one@work.example", is_lead=False)
    assert person(email="one@work.example", iat=time.time() - 13 * 3600) is None
    assert person(email="one@work.example", is_logged_in=False) is None


@pytest.mark.parametrize(
    "claims",
    [
        {"email": "other@work.example"},
        {"email": "lead@wor\N{KELVIN SIGN}.example"},
        {"email": "lead@work.example", "email_verified": False},
        {"name": "lead@work.example"},
    ],
)
def test_nobody_else_is_let_in(claims):
    with pytest.raises(NotAllowedError):
        person(**claims)


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"auth": AUTH}, "people: Field required"),
        ({"people": PEOPLE}, "auth: Field required"),
        ({"auth": AUTH, "people": PEOPLE | {"reviewer": []}}, "people.reviewer"),
        ({"auth": AUTH | {"cookie_secret": "hush"}, "people": PEOPLE}, "at least 32"),
        (
            {
                "auth": AUTH | {"redirect_uri": "http://sufo.example/oauth2callback"},
                "people": PEOPLE,
            },
            "must be https",
        ),
    ],
)
def test_an_unsafe_sign_in_file_is_refused_without_its_secrets(sections, cause):
    with pytest.raises(SufoError, match=cause) as raised:
        read_sign_in(sections)
    assert "hush" not in str(raised.value)
