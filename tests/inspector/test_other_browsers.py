"""Exact 64-bit numbers in Firefox, and a refusal in a browser that cannot keep them."""

import json
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect
from websockets.sync.client import connect

from tests.support.helpers import array
from tests.support.pages import paste, settle
from tests.support.service import wait_until

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
HUGE = array([2**53 + 1], "uint8", address=2**63 + 1)


@pytest.fixture
def firefox(service, tmp_path):
    """Evaluates scripts in the inspector. Playwright drives only its own build, so this is BiDi."""
    if FIREFOX is None:
        pytest.skip("Firefox is not installed")
    command = [FIREFOX, "--headless", "--profile", tmp_path, "--remote-debugging-port", "0"]
    with (log := tmp_path / "log.txt").open("w") as stream:
        process = subprocess.Popen(command, stdout=stream, stderr=stream)

    def send(method, **params):
        socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        return json.loads(socket.recv(60))["result"]

    def evaluate(script):
        target = {"context": tab}
        reply = send("script.evaluate", expression=script, target=target, awaitPromise=False)
        return reply["result"].get("value")

    try:
        address = wait_until(lambda: re.search(r"ws://\S+", log.read_text()), "Firefox")[0]
        with connect(f"{address}/session", proxy=None) as socket:
            send("session.new", capabilities={})
            tab = send("browsingContext.create", type="tab")["context"]
            send("browsingContext.navigate", context=tab, url=service.url, wait="complete")
            yield evaluate
    finally:
        process.terminate()
        process.wait(60)


def test_firefox_keeps_64_bit_numbers(firefox):
    def wait_for(selector, words):
        script = f"document.querySelector({selector!r}).textContent"
        wait_until(lambda: words in firefox(script), words)

    def submit(name, text):
        field = f"document.getElementsByName({name!r})[0]"
        firefox(f"{field}.value = {json.dumps(text)}; {field}.form.requestSubmit()")

    wait_for("#accesses", "1 of 2 proved")
    submit("doc", json.dumps(HUGE))
    wait_for("#summary", str(2**53 + 1))
    wait_for("#hex", hex(2**63 + 1))
    submit("addresses", str(last := 2**63 + 2**53 + 1))
    wait_for("#locate", f"{last:#x} is byte 0 of element [{2**53}]")


@pytest.mark.parametrize(
    "doc", [HUGE, {"kind": "launch", "grid": [1], "arguments": [{"value": 2.0}]}]
)
def test_an_old_browser_refuses_and_does_not_round(blank_page, service, doc):
    blank_page.add_init_script(
        """const parse = JSON.parse;
        JSON.parse = (text, see) => parse(text, see && ((key, value) => see(key, value)));"""
    )
    blank_page.goto(service.url)
    settle(blank_page)
    expect(blank_page.locator("#accesses")).to_contain_text("1 of 2 proved")
    paste(blank_page, doc)
    expect(blank_page.locator("#source-refusal")).to_contain_text("this browser is too old")
    expect(blank_page.locator("#save-json")).to_be_disabled()
