"""The pages, in a real browser."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import kmeta
from tests.support.cases import TESTS
from tests.support.helpers import array, kernel
from tests.support.service import Service

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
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


def test_every_example_shows_without_a_refusal(page):
    kinds = set()
    for name in page.locator("#example option").all_text_contents()[:-1]:
        page.select_option("#example", name)
        settle(page)
        kinds.add(kind := json.loads(page.input_value("#json"))["kind"])
        expect(page.locator("#summary")).to_contain_text(kind)
        expect(page.locator("#hex")).to_contain_text("magic_begin")
        assert not "".join(page.locator(".refusal").all_text_contents())
        assert page.locator("#tiles").is_visible() == (kind == "kernel")
        if kind != "image_set":
            expect(page.locator("#picture img")).not_to_have_js_property("naturalWidth", 0)
    assert len(kinds) == 9


def test_64_bit_values_stay_exact(page):
    doc = array([2**53 + 1], "uint8", address=2**63 + 1)
    paste(page, doc)
    expect(page.locator("#summary")).to_contain_text(str(2**53 + 1))
    page.fill("[name=addresses]", hex(2**63 + 2**53 + 1))
    page.press("[name=addresses]", "Enter")
    expect(page.locator("#locate .answer")).to_contain_text(f"element[{2**53}]")
    assert downloaded(page, "Download blob") == kmeta.encode(doc)
    assert kmeta.read_document(downloaded(page, "Download JSON")) == kmeta.Array(**doc)


def test_cropping_by_keyboard_alone_with_the_refusal_beside_its_cause(page):
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.name") == "min":
            break
    page.keyboard.type("8, 8")
    page.keyboard.press("Tab")
    page.keyboard.type("64, 999\n")
    expect(page.locator("#crop .refusal")).to_contain_text("out_of_bounds at /extent/1")
    expect(page.locator("[name=extent]")).to_have_attribute("aria-invalid", "true")
    page.keyboard.press("Backspace")
    page.keyboard.press("Enter")
    expect(page.locator("#crop .answer")).to_contain_text("moved by 16416 bytes")
    expect(page.locator("#crop .refusal")).to_be_hidden()
    page.get_by_role("button", name="Inspect the crop").press("Enter")
    expect(page.locator("#summary")).to_contain_text("[64, 99]")


def test_markup_in_a_name_stays_text_and_tiles_meet_a_device(page):
    name = "<img src=x onerror=alert(1)><b>"
    argument = {"name": name, "doc": array([9000], address=64), "reads": [["i+1"]]}
    paste(page, kernel({"i": (9000,)}, argument, name=name))
    for card in ("findings", "summary", "tiles", "hex"):
        expect(page.locator(f"#{card}")).to_contain_text(name)
    assert (page.locator("img").count(), page.locator("b").count()) == (1, 0)
    page.select_option("#device", "opencl")
    expect(page.locator("#tiles")).to_contain_text("36000 of 32768 bytes: does not fit")


def test_a_bad_document_clears_the_old_answers(page):
    paste(page, '{"kind": "array" 7}')
    expect(page.locator("#source-refusal")).to_contain_text("line 1, column 18: Expecting ','")
    expect(page.locator("#summary")).to_be_hidden()
    expect(page.locator("#save-blob")).to_be_disabled()


def test_dropped_files(page):
    blob = (TESTS / "cases/blobs/program_1_3_reloc_skl.bin").read_bytes()
    drop(page, blob)
    expect(page.locator("#findings")).to_contain_text("relocation_outside_constants")
    expect(page.locator("#picture")).to_be_hidden()
    assert downloaded(page, "Download blob") == blob
    drop(page, blob[:-4] + b"oops")
    expect(page.locator("#hex .damaged")).to_contain_text("6f 6f 70 73/total_size")
    expect(page.locator("#findings")).to_be_hidden()
    drop(page, json.dumps(array([7, 11])).encode("utf-16"))
    expect(page.locator("#summary")).to_contain_text("[7, 11]")


def test_the_page_asks_for_the_token(blank_page, tmp_path):
    with Service(tmp_path, KMETA_TOKEN="sesame") as guarded:
        blank_page.goto(guarded.url)
        expect(blank_page.locator("#token")).to_be_focused()
        blank_page.keyboard.type("wrong\n")
        expect(blank_page.locator("#token-form")).to_contain_text("did not accept")
        blank_page.fill("#token", "sesame")
        blank_page.keyboard.press("Enter")
        expect(blank_page.locator("#findings")).to_contain_text("Valid")
        expect(blank_page.locator("#token-form")).to_be_hidden()


@pytest.mark.parametrize(
    ("operation", "words"), [("crop", "moved_bytes"), ("decode", "host_dirty")]
)
def test_the_api_reference_runs_its_examples_offline(blank_page, service, operation, words):
    blank_page.goto(f"{service.url}/docs#/operations/{operation}")
    blank_page.get_by_role("button", name="Execute").click()
    expect(blank_page.locator(".live-responses-table")).to_contain_text(words)
