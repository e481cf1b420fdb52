"""Launches and modules in the inspector."""

import json

import pytest
from playwright.sync_api import expect

import kmeta
from tests.support.cases import ROOT, TESTS
from tests.support.helpers import array
from tests.support.pages import choose, downloaded, drop, paste, settle, submit

ADD = (ROOT / "examples/documents/add.ttir").read_text()
CUBIN = (ROOT / "examples/documents/after.cubin").read_bytes()


def cells(page, card):
    rows = page.locator(f"#{card} tbody tr").all()
    return [row.locator("td").all_text_contents() for row in rows]


def ptx(names):
    entries = "".join(f".visible .entry {name}() {{ ret; }}\n" for name in names)
    return f".version 8.0\n.target sm_80\n.address_size 64\n{entries}".encode()


def add(code=ADD):
    arguments = [{"doc": array([1000])}] * 3 + [{"value": 1000}]
    return {"kind": "launch", "code": code, "grid": [4], "arguments": arguments}


def test_the_page_opens_on_a_launch_with_each_access(page):
    assert page.locator(".marks li").all_text_contents() == [
        "read x: in bounds",
        "out_of_bounds",
        "write out: faulty",
    ]
    expect(page.locator(".line.is-bad code")).to_have_text("tl.store(out + i, values)")
    expect(page.locator("#findings")).to_contain_text("error: out_of_bounds at copy.py:8")


def test_only_a_proved_launch_looks_good(page):
    paste(page, add())
    expect(page.locator(".headline.good")).to_have_text("Valid and proved")
    paste(page, add(ADD.replace("arith.muli", "future.product")))
    expect(page.locator(".headline.open")).to_have_text("Not proved")
    expect(page.locator("#accesses .good")).to_have_count(0)
    expect(page.locator(".marks li").last).to_contain_text("not proved")


def test_a_whole_float_stays_a_float(page):
    doc = kmeta.Launch(grid=[1], arguments=[{"value": 2.0}, {"value": 1e30}, {"value": 2}])
    drop(page, doc.to_bytes())
    assert kmeta.read_document(downloaded(page, "Download JSON")).to_bytes() == doc.to_bytes()


def test_the_verdict_follows_the_form_of_dropped_ir(page):
    drop(page, ADD.encode("utf-16"))
    expect(page.locator("#findings")).to_be_hidden()
    fields = page.locator(".launch-form input[required]")
    expect(fields).to_have_count(5)
    for field, text in zip(fields.all(), ["4", *["f32[1000]"] * 3, "1000"], strict=True):
        field.fill(text)
    expect(page.locator(".headline")).to_have_text("Valid and proved")
    fields.nth(3).fill("f32[999]")
    expect(page.locator("#findings")).to_contain_text("out_of_bounds")
    expect(fields.nth(3)).to_be_focused()
    assert kmeta.read_document(downloaded(page, "Download JSON")).arguments[2].doc.shape == [999]
    fields.nth(3).fill("")
    expect(page.locator("#findings")).to_be_hidden()


def test_dropped_ptx_keeps_its_table_beside_its_launch(page):
    drop(page, ptx(["idle"]))
    page.fill(".launch-form [name=grid]", "1")
    page.fill(".launch-form [name=block]", "32")
    expect(page.locator(".headline")).to_have_text("Valid and proved")
    expect(page.locator("#kernels tbody")).to_contain_text("idle")
    page.fill(".launch-form [name=block]", "")
    expect(page.locator(".headline")).to_contain_text("Nothing was proved")
    choose(page, "Compiled kernels")
    expect(page.locator(".launch-form")).to_be_hidden()


def test_occupancy_is_rounded_as_on_the_command_line_and_takes_dynamic_memory(page):
    choose(page, "Compiled kernels")
    assert cells(page, "kernels")[0][7] == f"{1 / 8:.0%}" == "12%"
    page.fill("#kernels [name=dynamic_shared_bytes]", "60000")
    page.press("#kernels [name=dynamic_shared_bytes]", "Enter")
    # Three blocks of 8 warps fit 228 KiB, of 64 warps in all.
    expect(page.locator("#kernels tbody tr").last).to_contain_text("6000025638%")


@pytest.mark.parametrize("width_px", [390, 1280])
def test_no_name_or_column_is_cut(page, width_px):
    page.set_viewport_size({"width": width_px, "height": 800})
    kernel = {"name": "long_" * 80, "format": "cubin", "target": "sm_90", "registers": 32}
    paste(page, {"kind": "module", "kernels": [kernel]})
    expect(page.locator("#kernels td").first).to_have_text(kernel["name"])
    for box in page.locator("#kernels .answer, #hex .answer").all():
        assert box.evaluate("(box) => box.scrollWidth <= box.clientWidth")
    for box in page.locator("#kernels td, #kernels td *").all():
        assert box.evaluate("(box) => box.scrollHeight <= box.clientHeight")


def test_a_dropped_binary_gives_a_table_to_sort_and_filter(page):
    drop(page, CUBIN)
    module = kmeta.scan(CUBIN).doc
    fits = kmeta.occupancy(module).kernels
    assert [(row[0], row[2], row[7]) for row in cells(page, "kernels")] == [
        (one.label, str(one.registers), f"{fit.occupancy:.0%}")
        for one, fit in zip(module.kernels, fits, strict=True)
    ]
    registers = sorted(one.registers for one in module.kernels)
    for expected in (registers[::-1], registers):
        page.get_by_role("button", name="registers").click()
        assert [int(row[2]) for row in cells(page, "kernels")] == expected
    page.fill("[name=filter]", "STAGE sm_86")
    assert [row[0] for row in cells(page, "kernels")] == ["stage"]
    submit(page, "block", "512")
    expect(page.locator("#kernels tbody")).to_contain_text("512100%")
    assert downloaded(page, "Download blob") == module.to_bytes()
    choose(page, "Compiled kernels")
    assert [row[6] for row in cells(page, "kernels")] == ["256"] * 3


def test_an_unknown_occupancy_gives_its_reason(page):
    drop(page, CUBIN)
    page.select_option("#device", "sm_90")
    expect(page.locator("#kernels .note").last).to_contain_text("does not run on sm_90")
    assert {row[7] for row in cells(page, "kernels")} == {"?"}


def test_a_large_module_stays_out_of_the_editor(page):
    drop(page, ptx(f"k{number}" for number in range(2100)))
    page.get_by_role("button", name="Inspect", exact=True).click()
    settle(page)
    expect(page.locator("#kernels")).to_be_visible()
    expect(page.locator("#kernels caption")).to_have_text("The first 2000 of 2100 rows")
    expect(page.locator("#caption")).to_contain_text("too large for the editor")
    page.fill("[name=filter]", "k999")
    assert [row[0] for row in cells(page, "kernels")] == ["k999"]
    assert len(json.loads(downloaded(page, "Download JSON"))["kernels"]) == 2100


def test_a_binary_that_cannot_be_read_is_named(page):
    drop(page, (TESTS / "samples/binaries/images_dg2.zebin").read_bytes())
    expect(page.locator("#source-refusal")).to_contain_text("Intel zebin")
    drop(page, CUBIN[:500])
    expect(page.locator("#source-refusal")).to_contain_text("cut or damaged")
