"""The view of a launch: its verdict, its source, its witness, and a list of several."""

import json

import pytest
from playwright.sync_api import expect

import kmeta
from tests.inspector.dropping import drop_files
from tests.support.cases import ROOT
from tests.support.helpers import array
from tests.support.pages import hold, paste, release

ADD = (ROOT / "examples/documents/add.ttir").read_text()
CUBIN = (ROOT / "examples/documents/after.cubin").read_bytes()
REPORT = (ROOT / "examples/cuda-launch/report.txt").read_bytes()
# The code has line 10 before line 9, and each thread skips an element.
SHIFT = """.version 8.0
.target sm_90
.address_size 64
.file 1 "/src/shift.cu"
.entry shift(.param .u64 data) {
.reg .b32 t; .reg .b64 p; ld.param.u64 p, [data]; mov.u32 t, %tid.x; mad.wide.u32 p, t, 8, p;
.loc 1 10 1
ld.global.u32 t, [p+8];
.loc 1 9 1
st.global.u32 [p], t;
ret; }
"""
SOURCE = "\r\n" * 8 + "  data[2 * i] = <b>next;\r\n  next = data[2 * i + 2];\r\n"


def shift(threads=64, **fields):
    arguments = [{"name": "data", "doc": array([200], "int32")}]
    launch = {"kind": "launch", "code": SHIFT, "grid": [1], "block": [threads]}
    return launch | {"arguments": arguments} | fields


def add(length=1000, code=ADD):
    arguments = [{"doc": array([1000])}] * 2 + [{"doc": array([length])}, {"value": 1000}]
    return {"kind": "launch", "code": code, "grid": [4], "arguments": arguments}


@pytest.mark.parametrize("width_px", [390, 1280])
def test_a_saved_launch_opens_on_its_verdict(page, width_px):
    page.set_viewport_size({"width": width_px, "height": 700})
    page.locator("#hex").scroll_into_view_if_needed()
    drop_files(page, {"add.json": add(999)})
    expect(page.locator(".headline")).to_have_text("Not valid")
    for part in (".headline", ".checks"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert list(json.loads(page.input_value("#json")))[-1] == "code"


def test_only_the_proved_checks_are_green(page):
    for doc in (shift(), add(), add(999), add(code=ADD.replace("arith.muli", "future.product"))):
        paste(page, doc)
        checks = dict(kmeta.validate(doc).checks)
        words = [f"{name} {one.verdict}".replace("_", " ") for name, one in checks.items()]
        expect(page.locator(".checks li")).to_have_text(words)
        proved = [one for one in words if one.endswith(" proved") and " not " not in one]
        assert page.locator(".checks .good").all_text_contents() == proved


def test_a_race_between_the_lanes_of_a_warp_is_not_green(page):
    paste(page, shift(32))
    expect(page.locator(".headline.open")).to_have_text("In bounds, with warnings: races")


def test_lines_are_sorted_and_marked_by_a_race_and_their_traffic(page):
    saved = [{"file": "/src/shift.cu", "line": 9, "text": "data[2 * i] = next;"}]
    paste(page, shift(source_lines=saved))
    expect(page.locator(".line .number")).to_have_text(["9", "10"])
    expect(page.locator(".line code")).to_have_text(["data[2 * i] = next;"])
    store, load = page.locator(".line.is-bad").all()
    expect(store).to_contain_text("data_race with the read at line 10")
    expect(load).to_contain_text("data_race with the write at line 9")
    # Two warps, each of which spans 256 bytes to store 128.
    expect(store).to_contain_text("data stores: 16 sectors, 2 times the ideal of 8")


def test_a_dropped_source_file_gives_the_text(page):
    paste(page, shift())
    expect(page.locator("#accesses .note")).to_contain_text("drop /src/shift.cu")
    drop_files(page, {"Shift.CU": SOURCE.encode("utf-16")})
    lines = ["data[2 * i] = <b>next;", "next = data[2 * i + 2];"]
    expect(page.locator(".line code")).to_have_text(lines)
    expect(page.locator("#accesses")).to_contain_text("16 sectors")


def test_the_lines_do_not_wait_for_traffic_and_late_traffic_is_dropped(page):
    held = hold(page, "traffic")
    page.fill("#json", json.dumps(shift()))
    page.press("#json", "Control+Enter")
    expect(page.locator(".line .number")).to_have_text(["9", "10"])
    paste(page, add())
    release(page, held)
    expect(page.locator(".line .number")).to_have_text(["13", "14", "15"])


def test_the_witness_is_drawn_on_its_array(page):
    with page.expect_request(
        lambda one: '"min"' in (one.post_data or "") and "draw" in one.url
    ) as asked:
        paste(page, add(999))
    request = asked.value.post_data_json
    assert (request["doc"]["shape"], request["min"], request["extent"]) == ([999], [998], [1])
    expect(page.locator("#witness figcaption")).to_contain_text("writes just after out")
    expect(page.locator("#witness img")).not_to_have_js_property("naturalWidth", 0)
    paste(page, add())
    expect(page.locator("#witness")).to_be_hidden()


def test_several_launches_are_listed_with_the_faults_first(page):
    unknown = add(code=ADD.replace("arith.muli", "future.product"))
    files = {"a.json": add(), "b.json": unknown, "c.json": "{", "d.bin": kmeta.encode(shift())}
    drop_files(page, files | {"shift.cu": SOURCE})
    expect(page.locator("#launches button")).to_have_text(["d.bin", "c.json", "b.json", "a.json"])
    expect(page.locator("#launches .good")).to_have_count(1)
    expect(page.locator(".line code")).to_have_count(2)
    page.get_by_role("button", name="a.json").click()
    expect(page.locator(".headline")).to_have_text("Valid and proved")
    expect(page.locator("#launches [aria-current]")).to_have_text("a.json")


@pytest.mark.parametrize(
    "content",
    [{"kind": "launch", "grid": [1]}, {"kind": "module", "kernels": []}, SHIFT],
    ids=["no code", "no kernels", "ptx"],
)
def test_nothing_is_green_where_nothing_was_checked(page, content):
    drop_files(page, {"file": content})
    expect(page.locator(".headline")).to_contain_text("Nothing was proved")
    expect(page.locator("#findings .good")).to_have_count(0)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("cut.cubin", CUBIN[:500], "cut or damaged"),
        ("blur.cu", "int mask = 0xff;", "is source code"),
        ("softmax.py", "import triton", "is source code"),
        ("notes.txt", "nothing to see here", "is no document"),
    ],
    ids=["cut", "cu", "py", "text"],
)
def test_a_refused_file_takes_the_last_verdict_away(page, name, content, words):
    paste(page, add())
    expect(page.locator(".headline.good")).to_be_visible()
    drop_files(page, {name: content})
    expect(page.locator("#source-refusal")).to_contain_text(words)
    expect(page.locator("#findings")).to_be_hidden()


def test_a_report_on_a_launch_with_no_addresses_asks_for_them(page):
    drop_files(page, {"report.txt": REPORT})
    expect(page.locator("#source-refusal")).to_contain_text('Give each array its "address"')
