"""Using the inspector as a person would."""

import json

from playwright.sync_api import expect

PADDED = "Array with padded rows"
BLUR = "Kernel that reads one row too far"


def settle(page):
    expect(page.locator("#results")).to_have_attribute("aria-busy", "false")


def paste(page, doc):
    page.fill("#json", doc if isinstance(doc, str) else json.dumps(doc))
    page.press("#json", "Control+Enter")
    settle(page)


def drop(page, content):
    page.evaluate(
        """(bytes) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped"));
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }""",
        list(content),
    )
    settle(page)


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path().read_bytes()


def choose(page, example):
    page.select_option("#example", example)
    settle(page)


def submit(page, field, text):
    page.fill(f"[name={field}]", text)
    page.press(f"[name={field}]", "Enter")


def hold(page, operation):
    """Keeps the operation's requests waiting, in the list that this gives."""
    held = []
    page.route(f"**/v1/{operation}", lambda route: held.append(route))
    return held


def release(page, held):
    """Lets the first request through, and gives the page the time to act on its answer."""
    while not held:
        page.wait_for_timeout(10)
    with page.expect_request_finished(lambda request: request == held[0].request):
        held[0].continue_()
    page.wait_for_timeout(300)


def is_dimmed(page, selector):
    return page.locator(selector).evaluate(
        """(node) => {
            for (; node; node = node.parentElement)
                if (getComputedStyle(node).opacity < 1) return true;
            return false;
        }"""
    )
