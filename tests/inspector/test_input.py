"""What is typed and dropped: nothing is lost or misread, and no old answer looks current."""

import json

import pytest
from playwright.sync_api import expect

import kmeta
from tests.support.cases import ROOT, TESTS
from tests.support.helpers import array
from tests.support.pages import (
    BLUR,
    PADDED,
    choose,
    downloaded,
    drop,
    hold,
    is_dimmed,
    paste,
    release,
    settle,
    submit,
)

PROGRAM = (TESTS / "cases/blobs/program_1_3_reloc_skl.bin").read_bytes()
TYPED = (ROOT / "examples/cuda-launch/in.json").read_text()
REPORT = (ROOT / "examples/cuda-launch/report.txt").read_bytes()


def test_dropped_documents(page):
    drop(page, PROGRAM)
    expect(page.locator("#findings")).to_contain_text("relocation_outside_constants")
    expect(page.locator("#picture")).to_be_hidden()
    assert downloaded(page, "Download blob") == PROGRAM
    drop(page, PROGRAM[:-4] + b"oops")
    expect(page.locator("#hex .damaged")).to_contain_text("6f 6f 70 73/total_size")
    expect(page.locator("#findings")).to_be_hidden()
    for rows, encoding in enumerate(["utf-16", "utf-16-le", "utf-16-be", "utf-8-sig"], 1):
        drop(page, json.dumps(array([rows, 11])).encode(encoding))
        expect(page.locator("#summary")).to_contain_text(f"[{rows}, 11]")


@pytest.mark.parametrize(
    ("content", "place", "words"),
    [
        (REPORT + b"caf\xe9", "#locate", "is just after the view"),
        (PROGRAM[:600], "#hex", "cut short"),
        (b"", "#source-refusal", "is empty"),
        ('{"name": "caf\xe9"}'.encode("latin-1"), "#source-refusal", "save it as UTF-8"),
    ],
    ids=["report", "cut", "empty", "latin-1"],
)
def test_a_file_that_is_no_document_leaves_the_text(page, content, place, words):
    page.fill("#json", TYPED)
    drop(page, content)
    expect(page.locator(place)).to_contain_text(words)
    expect(page.locator("#json")).to_have_value(TYPED)
    expect(page.locator("#json")).not_to_have_attribute("aria-invalid", "true")


def test_typed_text_can_be_brought_back(page):
    expect(page.locator("#bring-back")).to_be_hidden()
    paste(page, TYPED)
    page.press("#example", "ArrowUp")
    page.press("#example", "ArrowUp")
    settle(page)
    expect(page.locator("#json")).not_to_have_value(TYPED)
    page.fill("#json", "{half done")
    drop(page, PROGRAM)
    for text in ("{half done", TYPED, "{half done"):
        page.click("#bring-back")
        expect(page.locator("#json")).to_have_value(text)


def test_a_reload_keeps_the_text(page):
    page.fill("#json", "{half done")
    choose(page, PADDED)
    paste(page, array([7, 11]))
    page.reload()
    expect(page.locator("#summary")).to_contain_text("[7, 11]")
    page.click("#bring-back")
    expect(page.locator("#json")).to_have_value("{half done")


def test_old_answers_are_dimmed_and_late_ones_dropped(page):
    choose(page, PADDED)
    assert not is_dimmed(page, "#findings .good")
    held = hold(page, "decode")
    page.get_by_role("button", name="Inspect", exact=True).click()
    assert is_dimmed(page, "#findings .good")
    page.fill("#json", "other text")
    release(page, held)
    assert is_dimmed(page, "#findings .good")
    expect(page.locator("#save-json")).to_be_disabled()


def test_a_slow_verdict_does_not_leave_the_last_one_bright(page):
    choose(page, PADDED)
    held = hold(page, "validate")
    page.select_option("#example", BLUR)
    expect(page.locator("#summary")).to_contain_text("kernel")
    assert is_dimmed(page, "#findings .good")
    page.fill("#json", "other text")
    release(page, held)
    expect(page.locator("#findings")).not_to_contain_text("out_of_bounds")


def test_another_example_starts_with_fresh_fields(page):
    choose(page, PADDED)
    page.fill("[name=min]", "1,1")
    submit(page, "extent", "2,2")
    choose(page, BLUR)
    submit(page, "addresses", "0x10")
    submit(page, "copies", "7")
    choose(page, "Sliding windows")
    fields = {"min": "", "extent": "", "addresses": "", "copies": "1"}
    assert {name: page.input_value(f"[name={name}]") for name in fields} == fields
    expect(page.locator("#crop .answer")).to_be_hidden()
    expect(page.locator("#locate .answer")).to_be_hidden()


@pytest.mark.parametrize("blob", [PROGRAM, kmeta.encode(array([3]))], ids=["program", "array"])
@pytest.mark.parametrize("share", [0.5, 0.99])
def test_a_cut_blob_is_shown_where_it_ends(page, blob, share):
    drop(page, cut := blob[: int(len(blob) * share)])
    offset = f"{kmeta.inspect(cut).error.blob_offset:#08x}"
    expect(page.locator("#hex .refusal")).to_contain_text("cut short")
    expect(page.locator("#hex .refusal")).to_contain_text(offset)
    expect(page.locator("#hex .damaged td").first).to_have_text(offset)
    for part in (".damaged", ".refusal"):
        expect(page.locator(f"#hex {part}")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("example", "field", "text", "words"),
    [
        (BLUR, "copies", "2.5", "“2.5” will not do"),
        (BLUR, "copies", "1,000", "“1,000” will not do"),
        (BLUR, "copies", "", "The field is empty"),
        (BLUR, "addresses", "0x103832, 0x10zz", "“0x10zz” is not a whole number"),
        (BLUR, "addresses", "1,000", "“000” starts with a zero"),
        (BLUR, "addresses", " ", "Type an address"),
        (BLUR, "addresses", "no fault in these words", "report"),
        (PADDED, "extent", "2, x", "“x” is not a whole number"),
    ],
)
def test_a_slip_is_named_and_its_field_marked(page, example, field, text, words):
    choose(page, example)
    submit(page, field, text)
    expect(page.locator(f"form:has([name={field}]) .refusal")).to_contain_text(words)
    expect(page.locator("[aria-invalid]")).to_have_attribute("name", field)


@pytest.mark.parametrize(
    ("text", "words"), [(" ", "no document yet"), (array([1.5]), "malformed_request at /shape/0")]
)
def test_a_slip_in_the_editor_is_placed_in_what_was_typed(page, text, words):
    paste(page, text)
    expect(page.locator("#source-refusal")).to_contain_text(words)
    expect(page.locator("#json")).to_have_attribute("aria-invalid", "true")
