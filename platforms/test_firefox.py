"""The grid and the desk in Firefox. It needs `firefox-esr` or `firefox`, and `geckodriver`."""

import shutil

import pytest
from selenium.webdriver import ActionChains, Firefox, FirefoxOptions, FirefoxService, Keys
from selenium.webdriver.support.wait import WebDriverWait

from sufo_core.review.store import VerdictStore
from tests.browser.driver import POSITION, Server


@pytest.fixture
def firefox():
    options = FirefoxOptions()
    options.add_argument("--headless")
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
    assert shutil.which("geckodriver"), "Put geckodriver on the path."
    with Firefox(options, FirefoxService(shutil.which("geckodriver"))) as browser:
        browser.set_window_size(1366, 850)
        yield browser


@pytest.fixture
def server(example, tmp_path):
    started = Server(tmp_path / "server.log", "sufo_core", "app", example, "--no-browser")
    yield started
    started.kill()


def shown(browser, selector, text=""):
    def find(_):
        found = browser.find_elements(
            "css selector", f"[data-test-script-state=notRunning] {selector}"
        )
        return next((one for one in found if text in one.text), None)

    return WebDriverWait(browser, 90, ignored_exceptions=[Exception]).until(find)


def click_point(browser, trace, index, right=0, down=0):
    shown(browser, ".js-plotly-plot .scatterlayer .point")
    ActionChains(browser).pause(2).perform()
    x, y = browser.execute_script(f"return ({POSITION})(arguments[0])", [trace, index, 0])
    mouse = ActionChains(browser)
    mouse.w3c_actions.pointer_action.move_to_location(x + right, y + down).pause(0.3).click()
    mouse.perform()


def test_from_the_grid_to_verdicts_by_key_and_by_mouse(firefox, server, example, tmp_path):
    firefox.get(f"{server.url}/dynamics")
    click_point(firefox, 0, 1, 60, 25)
    shown(firefox, "button", "Back to the grid")
    assert "layer=1&epoch=1" in firefox.current_url
    click_point(firefox, 0, 0)
    shown(firefox, ".sufo-heading", "1 selected")
    picked = shown(firefox, ".sufo-id").text
    firefox.save_screenshot(tmp_path / "cell.png")

    shown(firefox, "button", "Review this report").click()
    shown(firefox, "input[aria-label='Your name']").send_keys("Tester", Keys.ENTER)
    shown(firefox, ".desk-id", picked)
    ActionChains(firefox).pause(1).send_keys("5").perform()
    shown(firefox, ".desk-status", f"Saved. {picked}: Boundary")
    firefox.save_screenshot(tmp_path / "desk.png")
    ActionChains(firefox).pause(1).click(shown(firefox, ".desk button", "Undo")).perform()
    shown(firefox, ".desk-id", picked)
    ActionChains(firefox).pause(1).click(shown(firefox, ".desk button", "Inconsistent")).perform()
    shown(firefox, ".desk-status", f"Saved. {picked}: Inconsistent")
    events = VerdictStore(example).events()
    assert [event.category for event in events] == ["boundary", None, "inconsistent"]
