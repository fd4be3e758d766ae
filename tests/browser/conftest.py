import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driver import Server, launch
from tests.support import SECRET

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def page(browser):
    """A small screen without WebGL. The test fails if the page asks for any other host."""
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    page, faults = context.new_page(), []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    context.route(lambda url: not url.startswith("http://127.0.0.1:"), refuse)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def serve(tmp_path):
    """Starts servers. The test fails if one reaches out, crashes or logs a report."""
    servers = []

    def start(*command, **environment):
        servers.append(Server(tmp_path / "server.log", *command, **environment))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
        log = server.log.read_text()
        assert not any(word in log for word in ("BLOCKED", "Traceback", SECRET)), log


@pytest.fixture
def server(serve, study):
    return serve("sufo_core", "app", study.folder, "--no-browser")
