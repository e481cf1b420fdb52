"""The inspector's answers about documents, in a real browser."""

import json

import pytest
from playwright.sync_api import expect

import kmeta
from kmeta.kinds.registry import KINDS
from tests.support.cases import ROOT
from tests.support.helpers import array, kernel
from tests.support.pages import BLUR, PADDED, choose, downloaded, paste, submit
from tests.support.service import Service

DOCUMENTS = ROOT / "examples/documents"


def test_every_example_shows_without_a_refusal(page):
    kinds = set()
    for name in page.locator("#example option").all_text_contents()[:-1]:
        choose(page, name)
        kinds.add(kind := json.loads(page.input_value("#json"))["kind"])
        expect(page.locator("#summary")).to_contain_text(kind)
        expect(page.locator("#hex")).to_contain_text("magic_begin")
        assert not "".join(page.locator(".refusal").all_text_contents())
        assert page.locator("#tiles").is_visible() == (kind == "kernel")
        if kind not in ("image_set", "module"):
            expect(page.locator("#picture img")).not_to_have_js_property("naturalWidth", 0)
    assert kinds == set(KINDS) - {"gbe_program"}


def test_64_bit_values_stay_exact(page):
    doc = array([2**53 + 1], "uint8", address=2**63 + 1)
    paste(page, doc)
    expect(page.locator("#summary")).to_contain_text(str(2**53 + 1))
    page.fill("[name=addresses]", hex(2**63 + 2**53 + 1))
    page.press("[name=addresses]", "Enter")
    expect(page.locator("#locate .answer")).to_contain_text(f"element [{2**53}]")
    assert downloaded(page, "Download blob") == kmeta.encode(doc)
    assert kmeta.read_document(downloaded(page, "Download JSON")) == kmeta.Array(**doc)


def test_cropping_by_keyboard_alone_with_the_refusal_beside_its_cause(page):
    choose(page, PADDED)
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


def test_a_crop_is_saved_under_a_name_of_its_own(page):
    pitched = kmeta.read_document(text := (DOCUMENTS / "pitched.json").read_text())
    paste(page, text)
    page.fill("[name=min]", "100,200")
    submit(page, "extent", "50,60")
    crop = kmeta.crop(pitched, [100, 200], [50, 60]).doc
    assert downloaded(page, "Save the crop as a blob") == crop.to_bytes()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the crop as JSON").click()
    assert download.value.suggested_filename == "array-crop.json"
    assert kmeta.read_document(download.value.path().read_bytes()) == crop
    assert downloaded(page, "Download blob") == pitched.to_bytes()


def test_a_crop_goes_when_its_numbers_change(page):
    choose(page, PADDED)
    page.fill("[name=min]", "1,1")
    submit(page, "extent", "2,2")
    expect(page.locator("#crop .answer")).to_contain_text("moved by")
    with page.expect_request("**/v1/draw") as redrawn:
        page.fill("[name=extent]", "2,9999")
    assert "min" not in redrawn.value.post_data_json
    expect(page.locator("#crop .answer")).to_be_hidden()


def test_tiles_that_do_not_fit_say_by_how_much(page):
    paste(page, (DOCUMENTS / "matmul.json").read_text())
    page.select_option("#device", "sm_86")
    is_past_high = "(meter) => meter.value > meter.high && meter.optimum < meter.low"
    submit(page, "copies", "2")
    expect(page.locator("#tiles")).to_contain_text("98304 of 101376 bytes: fits, 3072 to spare")
    assert not page.locator("meter").evaluate(is_past_high)
    submit(page, "copies", "3")
    expect(page.locator("#tiles")).to_contain_text(f"not fit, {3 * 49152 - 101376} bytes over")
    expect(page.locator("#tiles")).to_contain_text("One copy takes 49152 bytes")
    assert page.locator("meter").evaluate(is_past_high)


def test_addresses_are_hexadecimal_and_locations_are_sentences(page):
    choose(page, PADDED)
    assert '"address": "0x7f3000000000"' in page.input_value("#json")
    expect(page.locator("#hex")).to_contain_text("/address0x7f3000000000")
    submit(page, "addresses", "0x7f3000003832 0x7f3000003fd0 0x7f2ffffffffd")
    expect(page.locator("#locate .answer p")).to_have_text(
        [
            "0x7f3000003832 is byte 2 of element [7, 12] of the view.",
            "0x7f3000003fd0 is in the padding of the view. The nearest element is [7, 499].",
            "0x7f2ffffffffd is 2 bytes before the view. The nearest element is [0, 0].",
        ]
    )


def test_a_kernel_with_no_picture_is_no_error(page):
    paste(page, kernel({"i": (8,)}, {"name": "A", "element_size": 4, "reads": [["i"]]}))
    expect(page.locator("#picture .note")).to_contain_text("There is no picture")
    expect(page.locator("#locate")).to_be_hidden()
    assert not "".join(page.locator(".refusal").all_text_contents())


def test_a_constant_called_address_stays_a_number(page):
    argument = {"name": "A", "doc": array([8], address=64), "reads": [["address"]]}
    paste(page, doc := kernel({"i": (8,)}, argument, constants={"address": 3}))
    assert kmeta.read_document(downloaded(page, "Download JSON")) == kmeta.Kernel(**doc)


@pytest.mark.parametrize("width_px", [390, 1280])
def test_everything_can_be_read_at_this_width(page, width_px):
    page.set_viewport_size({"width": width_px, "height": 800})
    for example in page.locator("#example option").all_text_contents()[:-1]:
        choose(page, example)
        assert page.evaluate("document.documentElement.scrollWidth") <= width_px, example
    choose(page, BLUR)
    picture = page.locator("#picture img")
    expect(picture).not_to_have_css("min-width", "auto")
    assert picture.evaluate("(image) => 12 * image.width / image.naturalWidth") >= 10
    assert page.locator("#summary .answer").evaluate("(box) => box.scrollWidth <= box.clientWidth")
    page.fill("[name=addresses]", "Invalid read\n" * 6)
    field = page.locator("[name=addresses]")
    assert field.evaluate("(box) => box.scrollHeight <= box.clientHeight")


def test_the_page_asks_for_the_token(blank_page, tmp_path):
    with Service(tmp_path, KMETA_TOKEN="sesame") as guarded:
        blank_page.goto(guarded.url)
        expect(blank_page.locator("#token")).to_be_focused()
        blank_page.keyboard.type("wrong\n")
        expect(blank_page.locator("#token-form")).to_contain_text("did not accept")
        blank_page.fill("#token", "sesame")
        blank_page.keyboard.press("Enter")
        expect(blank_page.locator("#findings")).to_contain_text("out_of_bounds")
        expect(blank_page.locator("#token-form")).to_be_hidden()


@pytest.mark.parametrize(
    ("operation", "words"), [("crop", "moved_bytes"), ("decode", "host_dirty")]
)
def test_the_api_reference_runs_its_examples_offline(blank_page, service, operation, words):
    blank_page.goto(f"{service.url}/docs#/operations/{operation}")
    blank_page.get_by_role("button", name="Execute").click()
    expect(blank_page.locator(".live-responses-table")).to_contain_text(words)


def test_the_api_reference_shows_64_bit_numbers_exactly(blank_page, service):
    blank_page.goto(f"{service.url}/docs#/operations/describe")
    request = {"doc": array([2**53 + 1], "uint8")}
    blank_page.fill(".body-param__text", json.dumps(request))
    blank_page.get_by_role("button", name="Execute").click()
    reply = blank_page.locator(".live-responses-table")
    expect(reply).to_contain_text(f'"elements": {2**53 + 1}')
