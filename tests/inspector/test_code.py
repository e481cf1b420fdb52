"""Launches and modules in the inspector."""

import json

from playwright.sync_api import expect

import kmeta
from tests.support.cases import ROOT, TESTS
from tests.support.helpers import array
from tests.support.pages import choose, downloaded, drop, paste, submit

ADD = (ROOT / "examples/documents/add.ttir").read_text()
CUBIN = (ROOT / "examples/documents/after.cubin").read_bytes()


def cells(page, card):
    rows = page.locator(f"#{card} tbody tr").all()
    return [row.locator("td").all_text_contents() for row in rows]


def add(code=ADD):
    arguments = [{"doc": array([1000])}] * 3 + [{"value": 1000}]
    return {"kind": "launch", "code": code, "grid": [4], "arguments": arguments}


def test_the_page_opens_on_a_launch_with_each_access(page):
    assert cells(page, "accesses") == [
        ["copy.py:7", "read", "x", "proved", ""],
        ["copy.py:8", "write", "out", "faulty", "out_of_bounds"],
    ]
    expect(page.locator("#findings")).to_contain_text("error: out_of_bounds at copy.py:8")


def test_only_a_proved_launch_looks_good(page):
    paste(page, add())
    expect(page.locator("#findings .good")).to_have_text("Valid and proved")
    paste(page, add(ADD.replace("arith.muli", "future.product")))
    expect(page.locator("#findings .open")).to_have_text("Not proved")
    expect(page.locator("#findings .good")).to_have_count(0)
    assert {row[3] for row in cells(page, "accesses")} == {"not proved"}


def test_a_whole_float_stays_a_float(page):
    doc = kmeta.Launch(grid=[1], arguments=[{"value": 2.0}, {"value": 1e30}, {"value": 2}])
    drop(page, doc.to_bytes())
    assert kmeta.read_document(downloaded(page, "Download JSON")).to_bytes() == doc.to_bytes()


def test_dropped_ir_starts_a_launch(page):
    drop(page, ADD.encode("utf-16"))
    assert json.loads(page.input_value("#json"))["code"] == ADD
    expect(page.locator("#findings")).to_contain_text("arguments_differ")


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
    expect(page.locator("#kernels .note")).to_contain_text("does not run on sm_90")
    assert {row[7] for row in cells(page, "kernels")} == {"?"}


def test_a_large_module_stays_out_of_the_editor(page):
    entries = "".join(f".visible .entry k{number}() {{ ret; }}\n" for number in range(2100))
    drop(page, f".version 8.0\n.target sm_80\n.address_size 64\n{entries}".encode())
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
