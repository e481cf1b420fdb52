"""The form for a launch, mounted by itself."""

import pytest
from playwright.sync_api import expect

from tests.support.cases import SAMPLES
from tests.support.pages import hold, release

TRITON = SAMPLES / "triton/add.ttir"
PTX = SAMPLES / "cuda/kernels.ptx"
ADD = ["f32[1000]", "f32[1000]", "f32[1000]", "1000"]
MOUNT = """async (bytes) => {
    const { launchForm } = await import("./static/launch_form.js");
    const { toJson } = await import("./static/json.js");
    window.told = [];
    const form = await launchForm(
        new Uint8Array(bytes), (doc) => told.push(toJson(doc)), () => told.push(null)
    );
    if (form) document.body.replaceChildren(form);
    return form !== null;
}"""


def mount(page, content):
    return page.evaluate(MOUNT, list(content))


def settle(page):
    expect(page.locator(".launch-form")).to_have_attribute("aria-busy", "false")


def choose(page, label):
    page.select_option("[name=kernel]", label=label)
    settle(page)


def fill(page, arguments=(), **options):
    """Gives the last that the form has told: a launch's JSON, or None."""
    for name, text in (options | {f"argument-{n}": one for n, one in enumerate(arguments)}).items():
        page.fill(f"[name={name}]", text)
    settle(page)
    return page.evaluate("told.at(-1)")


def verdict(service, doc_text):
    result = service.http.post("/v1/validate", content=f'{{"doc": {doc_text}}}').json()
    return result["checks"]["bounds"]["verdict"]


def field_names(page):
    return page.locator("input").evaluate_all("(inputs) => inputs.map((input) => input.name)")


@pytest.mark.parametrize(
    ("path", "kernel", "options", "arguments", "too_small"),
    [
        (TRITON, "add", {"grid": "4"}, ADD, "f32[999]"),
        (PTX, "scale", {"grid": "4", "block": "256"}, [*ADD[:2], "2.0", "1000"], "f32[999]"),
        (
            SAMPLES / "binaries/multi_lz4.fatbin",
            "blur(float const*, float*, int)",
            {"grid": "1", "block": "256"},
            ["f32[256]", "f32[256]", "256"],
            "f32[255]",
        ),
        (
            SAMPLES / "spirv/spv/kernels.O2.spv",
            "scale",
            {"grid": "4", "block": "256"},
            [*ADD[:2], "2.0", "1000"],
            "f32[999]",
        ),
        (
            SAMPLES / "spirv/spv/pitched.spv",
            "main",
            {"grid": "1,2"},
            ["f32[64]", "f32[64]", "4", "32", "0", "4", "32", "0", "8", "8"],
            "f32[63]",
        ),
    ],
)
def test_the_verdict_follows_a_size(page, service, path, kernel, options, arguments, too_small):
    assert mount(page, path.read_bytes())
    choose(page, kernel)
    assert verdict(service, fill(page, arguments, **options)) == "proved"
    assert verdict(service, fill(page, [too_small])) == "faulty"


def test_triton_asks_for_a_grid_and_its_arguments(page):
    mount(page, TRITON.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert field_names(page) == ["grid", *(f"argument-{place}" for place in range(4))]
    expect(page.get_by_label("out")).to_have_attribute("placeholder", "f32[1024]")
    assert fill(page, ADD[:2], grid="4") is None
    expect(page.locator("[role=status]")).to_have_text("Still to fill in: out, n.")


def test_a_refusal_stands_beside_its_field_until_it_is_mended(page):
    mount(page, TRITON.read_bytes())
    assert fill(page, ADD, grid="4")
    assert fill(page, ["f32[1000]", "<b>y</b>"]) is None
    expect(page.locator("[role=status]")).to_contain_text("y: ")
    expect(page.locator("[role=status]")).to_contain_text("<b>y</b>")
    expect(page.locator("[aria-invalid=true]")).to_have_attribute("name", "argument-1")
    assert fill(page, ADD)
    expect(page.locator("[role=status]")).to_be_empty()
    expect(page.locator("[aria-invalid]")).to_have_count(0)


def test_numbers_stay_exact(page):
    mount(page, PTX.read_bytes())
    doc = fill(page, [str(2**64 - 1), str(2**53 + 1), "2.0", "1"], grid="1", block="1")
    assert all(f'"value": {number}' in doc for number in (2**64 - 1, 2**53 + 1, "2.0"))


def test_another_kernel_ends_the_launch_and_keeps_the_grid(page):
    mount(page, PTX.read_bytes())
    assert '"dynamic_shared_bytes": 64' in fill(
        page, [*ADD[:2], "2.0", "1000"], grid="4", block="256", dynamic_shared_bytes="64"
    )
    choose(page, "scale_no_guard")
    assert fill(page) is None
    expect(page.locator("[name=grid]")).to_have_value("4")
    assert '"name": "scale_no_guard"' in fill(page, [*ADD[:2], "2.0", "1000"])


def test_constants_are_parted_by_commas_or_spaces(page):
    mount(page, (SAMPLES / "spirv/spv/paint.spv").read_bytes())
    doc = fill(page, ["image[8,8]"], grid="1", constants="0 = 16, 1=4 2=true")
    assert '"specialization": {"0": 16, "1": 4, "2": true}' in doc


def test_a_late_answer_is_dropped(page):
    mount(page, TRITON.read_bytes())
    fill(page, ADD)
    held = hold(page, "form/launch")
    page.fill("[name=grid]", "4")
    while not held:
        page.wait_for_timeout(10)
    page.fill("[name=grid]", "")
    release(page, held)
    assert not any(page.evaluate("told"))


def test_a_file_without_code_gets_no_form(page):
    assert not mount(page, b"__global__ void fill(float* x) {}")
    assert not mount(page, (SAMPLES / "binaries/libhip_two.so").read_bytes())


def test_cut_code_gets_only_its_refusal(page):
    assert mount(page, PTX.read_bytes()[:1500])
    expect(page.locator(".launch-form")).to_contain_text("cut short")
    assert field_names(page) == []
