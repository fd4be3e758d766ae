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
def new_page(browser):
    """Opens small screens without WebGL. The test fails if one asks for any other host."""
    contexts, faults = [], []

    def note_other_hosts(request):
        """The browser finds none of them. The mock sign-in service asks for a style sheet."""
        is_own = request.url.startswith(("http://127.0.0.1:", "blob:", "data:", "file:"))
        if not is_own and "/oauth2/" not in request.frame.url:
            faults.append(request.url)

    def watch(page):
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))

    def open_browser(**options):
        contexts.append(browser.new_context(viewport={"width": 1280, "height": 720}, **options))
        contexts[-1].on("request", note_other_hosts)
        contexts[-1].on("page", watch)
        return contexts[-1].new_page()

    yield open_browser
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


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
