"""Every page, by keyboard alone and as axe-core sees it."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from pages.shared.navigation import MENU, TITLES
from tests.browser.driver import settle, tab_to

SIMILARITY_PAGES = ("similarity", "errors", "decoding", "gold_rsa")
OTHER_PAGES = [name for name in TITLES if name not in SIMILARITY_PAGES]
# The controls that the Tab key passes over. Arrow keys move within a group, and a chart's zoom
# buttons and the desk's answers have other ways.
PASSED_OVER = """() => [...document.querySelectorAll(
    "[data-testid=stMain] :is(a[href], button, input, select, textarea, summary)"
)].filter(own => own.checkVisibility({visibilityProperty: true}) && !own.disabled
    && own.tabIndex < 0
    && !own.closest(`.modebar, .desk, [role=radiogroup], [role=tablist], [data-testid=stSelectbox],
        [data-testid=stMultiSelect], [data-testid=stFileUploader], [data-testid=stNumberInput]`)
).map(own => own.outerHTML.slice(0, 200))"""


def press(page, control, key="Shift+Tab"):
    tab_to(page, control, key)
    page.keyboard.press("Enter")
    settle(page)


def open_by_keyboard(page, name):
    links = page.locator("[data-testid=stTopNavLink], [data-testid=stTopNavDropdownLink]")
    link = links.filter(has=page.get_by_text(TITLES[name], exact=True)).first
    if heading := next(heading for heading, names in MENU.items() if name in names):
        tab_to(page, page.get_by_test_id("stTopNavSection").filter(has_text=heading).first)
        page.keyboard.press("Enter")
        press(page, link, "ArrowDown")
    else:
        press(page, link)
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    assert page.title().startswith(TITLES[name])


def faults(page):
    """A chart's thousands of points would take axe-core most of its time."""
    found = (
        Axe()
        .run(
            page, {"exclude": ".main-svg .cartesianlayer"}, options={"resultTypes": ["violations"]}
        )
        .response["violations"]
    )
    return page.evaluate(PASSED_OVER) + [
        (one["id"], node["html"][:200])
        for one in found
        for node in one["nodes"]
        if one["impact"] in ("serious", "critical")
    ]


@pytest.mark.parametrize(
    ("fixture", "theme", "names"),
    [
        pytest.param("compared", "light", OTHER_PAGES, marks=pytest.mark.slow),
        ("scored", "dark", [*SIMILARITY_PAGES, "review"]),
    ],
)
def test_no_page_has_a_serious_fault(new_page, serve, request, tmp_path, fixture, theme, names):
    folder = shutil.copytree(request.getfixturevalue(fixture), tmp_path / "study")
    server = serve("sufo_core", "app", folder, "--no-browser", "--studies", tmp_path / "studies")
    page, found = new_page(color_scheme=theme), {}
    page.goto(server.url)
    page.locator(".sufo-study").wait_for()
    for name in names:
        if name == "adjudicate":  # It is the desk again, and has no place in the menu.
            continue
        open_by_keyboard(page, name)
        if name == "review":
            tab_to(page, page.get_by_label("Your name"))
            page.keyboard.type("Tester\n")
            page.locator(".desk[data-step]").wait_for()
            settle(page)
        found[name] = faults(page)
    assert {name: own for name, own in found.items() if own} == {}


def test_a_cell_and_its_reports_open_with_no_mouse(page, server):
    page.goto(f"{server.url}/dynamics")
    press(page, page.get_by_role("button", name="Open a cell"))
    assert "layer=3&epoch=4" in page.url
    first = page.locator(".sufo-id").text_content()
    press(page, page.get_by_role("button", name="Next"))
    expect(page.locator(".sufo-id")).not_to_have_text(first)
    press(page, page.get_by_role("button", name="Review this report"))
    expect(page.get_by_label("Your name")).to_be_visible()
