"""A shared server, behind a local proxy and a mock OIDC provider."""

from types import SimpleNamespace

import pytest
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect

import sufo_core
from sufo_core.review.session import Review
from sufo_core.review.store import VerdictStore
from sufo_core.study.manifest import read_manifest
from tests.browser import driver
from tests.browser.proxy import proxy_to
from tests.support import SECRET, edit, twin_of

LEAD, REVIEWER = "lead@work.example", "reviewer@work.example"
SIGN_IN_FILE = """
[auth]
redirect_uri = "{url}/oauth2callback"
cookie_secret = "only-for-this-test-0123456789abcdef"
client_id = "sufo"
client_secret = "only-for-this-test"
server_metadata_url = "http://127.0.0.1:{provider}/.well-known/openid-configuration"

[people]
leads = ["lead@work.example"]
reviewers = ["reviewer@work.example"]
"""


@pytest.fixture
def shared(serve, study, tmp_path, monkeypatch, request):
    """Its parameter, if any, names a studies folder."""
    more = ("--studies", tmp_path / request.param) if hasattr(request, "param") else ()
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # The mock has no TLS.
    port, file = driver.free_port(), tmp_path / "sign-in.toml"
    with run_server_in_thread() as provider, proxy_to(port) as url:
        file.write_text(SIGN_IN_FILE.format(url=url, provider=provider.server_port))
        server = serve("sufo_core", "app", study.folder, "--sign-in", file, *more, port=port)
        yield SimpleNamespace(url=url, direct=server.url, file=file, server=server)


def sign_in(page, url, name):
    page.goto(url)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_placeholder("sub").fill(name)
    page.get_by_role("button", name="Authorize").click()
    page.get_by_role("button", name="Sign out").wait_for()
    driver.settle(page)


def links(page):
    return page.get_by_test_id("stTopNavLink")


def test_a_proxy_is_refused_without_sign_in(page, server):
    with proxy_to(server.port) as url:
        assert page.goto(f"{url}/review").status == 403
        expect(page.get_by_text("serves only this computer")).to_be_visible()


def test_a_deep_link_on_a_cold_server_waits_for_sign_in_and_names_the_reviewer(page, shared, study):
    sent = []
    page.on("websocket", lambda socket: socket.on("framereceived", sent.append))
    link = f"{shared.url}/review?task=size&report={study.reports.at['0042', 'key']}"
    page.goto(link)
    expect(page.get_by_text("Sign in to SUFO")).to_be_visible()
    driver.settle(page)
    assert sent
    assert not any(word.encode() in frame for word in (SECRET, "colour") for frame in sent)
    expect(links(page)).to_have_count(0)

    sign_in(page, link, REVIEWER.upper())
    driver.wait_for_report(page, "0042")
    page.keyboard.press("5")
    expect(page.locator(".desk-status")).to_have_text("Saved. 0042: Boundary")
    expect(page.get_by_role("button", name="Change name")).to_have_count(0)
    assert [event.reviewer for event in VerdictStore(study.folder).events()] == [REVIEWER]

    # Taken off the list, a reviewer with the page still open can save nothing more. That holds
    # also once the file has been away, as it is while a deployment replaces it.
    away = shared.file.rename(shared.file.with_name("away"))
    page.wait_for_timeout(2000)
    away.rename(shared.file)
    page.wait_for_timeout(1000)
    edit(shared.file, f'"{REVIEWER}"', "")
    page.keyboard.press("0")
    expect(page.get_by_text("is not on this study's list")).to_be_visible()
    expect(page.locator(".sufo-report")).to_have_count(0)
    assert len(VerdictStore(study.folder).events()) == 1
    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("button", name="End session").click()
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()


def test_only_a_lead_sees_verdicts_and_can_follow_a_download_link(new_page, shared, study):
    Review(study, "colour", "other").judge("0007", "boundary")
    lead, reviewer, stranger = new_page(), new_page(), new_page()
    sign_in(reviewer, f"{shared.url}/export", REVIEWER)
    expect(reviewer.get_by_text("Runs finished")).to_be_visible()
    expect(links(reviewer)).to_have_text(["Overview", "Review"])
    expect(reviewer.get_by_role("button", name="CSV")).to_have_count(0)
    reviewer.goto(f"{shared.url}/adjudicate")
    expect(reviewer.get_by_text("Runs finished")).to_be_visible()

    sign_in(lead, f"{shared.url}/export", LEAD)
    expect(links(lead).filter(has_text="Studies")).to_have_count(0)
    with lead.expect_download() as download:
        lead.get_by_role("button", name="Download CSV").click()
    assert "boundary" in download.value.path().read_text()
    link = download.value.url
    assert lead.request.get(link).headers["cache-control"] == "no-store"
    assert [one.request.get(link).status for one in (lead, reviewer, stranger)] == [200, 403, 403]
    assert stranger.goto(shared.direct).status == 403
    sign_in(stranger, shared.url, "other@work.example")
    expect(stranger.get_by_text("is not on this study's list")).to_be_visible()
    assert stranger.request.get(link).status == 403

    shared.file.unlink()
    shared.file.write_text("[broken")
    lead.wait_for_timeout(2000)
    assert stranger.goto(shared.direct).status == lead.goto(shared.url).status == 403


@pytest.mark.slow
def test_a_blind_reviewer_has_one_page_and_the_lead_has_all(new_page, shared, project):
    edit(project / "study.toml", "[training]", "[review]\nblind = true\n[training]")
    sufo_core.run(project / "study.toml", project / "study", progress=False)
    reviewer, lead = new_page(), new_page()
    sign_in(reviewer, f"{shared.url}/outliers", REVIEWER)
    expect(reviewer.locator(".desk .sufo-legend")).to_have_text("search word")
    assert links(reviewer).all_text_contents() in ([], ["Review"])
    sign_in(lead, f"{shared.url}/outliers", LEAD)
    expect(lead.locator(".js-plotly-plot")).to_have_count(1)


@pytest.mark.parametrize("shared", ["."], indirect=True)
def test_only_a_lead_starts_or_switches_studies(new_page, shared, project):
    twin = read_manifest(twin_of(project) / "study").id
    lead, reviewer = new_page(), new_page()
    sign_in(reviewer, f"{shared.url}/studies", REVIEWER)
    expect(reviewer.get_by_text("Runs finished")).to_be_visible()
    reviewer.goto(f"{shared.url}/review?study={twin}")
    expect(reviewer.get_by_text("is not open to you")).to_be_visible()
    sign_in(lead, f"{shared.url}/studies?study={twin}", LEAD)
    expect(lead.get_by_role("heading", name="New study")).to_be_visible()
    lead.goto(f"{shared.url}/review?study=../{shared.file.parent.name}/project")
    expect(lead.get_by_text("is not here")).to_be_visible()


def test_signing_out_ends_other_tabs_and_the_old_cookie(new_page, shared, study):
    page, copied = new_page(), new_page()
    sign_in(page, f"{shared.url}/review", LEAD)
    tab = page.context.new_page()
    tab.goto(f"{shared.url}/review")
    tab.locator(".sufo-report").wait_for()
    copied.context.add_cookies(page.context.cookies())
    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("button", name="End session").click()
    expect(tab.get_by_role("button", name="Sign in")).to_be_visible()
    expect(tab.locator(".sufo-report")).to_have_count(0)

    shared.server.kill()
    shared.server.start()
    copied.goto(f"{shared.url}/review")
    expect(copied.get_by_role("button", name="Sign in")).to_be_visible()
    assert copied.request.get(f"{shared.url}/media/any.csv").status == 403
    sign_in(page, f"{shared.url}/review", LEAD)
    expect(page.locator(".sufo-report")).to_be_visible()
