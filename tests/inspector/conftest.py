import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.pages import settle

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def blank_page(browser):
    """Fails the test on a script error, a breach of the policy, or a request to another host."""
    page, faults = browser.new_page(), []

    def keep_local(route):
        is_local = route.request.url.startswith(("http://127.0.0.1:", "blob:", "data:"))
        route.continue_() if is_local else (faults.append(route.request.url), route.abort())

    page.route("**/*", keep_local)
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def page(blank_page, service):
    policy = blank_page.goto(service.url).headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    settle(blank_page)
    return blank_page
