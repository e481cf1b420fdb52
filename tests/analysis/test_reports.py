"""Fault reports, from real runs wherever the tool needs no GPU."""

import re
import shutil
import subprocess

import pytest

import kmeta
from tests.support.cases import SAMPLES
from tests.support.helpers import array, codes, refused

needs_compiler = pytest.mark.skipif(shutil.which("gcc") is None, reason="gcc is not installed")

PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int count, char **words) {{
    char *volatile p = malloc(80), source[200] = {{0}};
    printf("x is at address %p\\n", (void *)p);
    fflush(stdout);
    {fault};
}}"""


def report_of(fault, sanitizer, folder):
    flags = ["-g", "-fno-builtin", f"-fsanitize={sanitizer}", "-o", folder / "a"]
    subprocess.run(
        ["gcc", "-x", "c", "-", *flags], input=PROGRAM.format(fault=fault), text=True, check=True
    )
    # Older runtimes fail at random where addresses are spread over more bits than they expect.
    for _ in range(20):
        run = subprocess.run(
            folder / "a", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=60
        )
        if "x is at" in run.stdout:
            return run.stdout
    raise AssertionError(run.stdout[:999])


@needs_compiler
@pytest.mark.parametrize(
    ("fault", "region", "overrun", "is_exact", "warnings"),
    [
        ("return *(int *)(p + 84)", "after", 4, True, []),
        ("p[-1] = 0", "before", 1, True, []),
        ("memcpy(p + 40, source, 60)", "after", 1, False, []),
        ("memcpy(p, source, 100)", "after", 20, False, []),
        ("memset(p - 4, 0, 10)", "before", 4, False, []),
        ("free(p); return p[21]", "element", 0, True, ["use_after_free"]),
    ],
)
def test_address_sanitizer(fault, region, overrun, is_exact, warnings, tmp_path):
    result = kmeta.locate(array([4, 20], "uint8"), text=report_of(fault, "address", tmp_path))
    [found] = result.locations
    assert (found.region, found.overrun_bytes, found.overrun_exact) == (region, overrun, is_exact)
    assert codes(result) == warnings


@needs_compiler
def test_ubsans_misaligned_load(tmp_path):
    text = report_of("return *(volatile int *)(p + 6)", "alignment", tmp_path)
    result = kmeta.locate(array([20], address=re.search("0x[0-9a-f]+", text)[0]), text=text)
    assert [(one.point, one.byte, one.access_size) for one in result.locations] == [([1], 2, 4)]
    assert codes(result) == ["misaligned"]


@pytest.mark.parametrize(("state", "warnings"), [("alloc'd", []), ("free'd", ["use_after_free"])])
def test_valgrind(state, warnings):
    text = f"""==9== Invalid read of size 4
==9==    at 0x109161: main (a.c:5)
==9==  Address 0x4a43094 is 4 bytes after a block of size 80 {state}"""
    result = kmeta.locate(array([20]), text=text)
    assert [(one.distance, one.access_size) for one in result.locations] == [(4, 4)]
    assert codes(result) == warnings


def test_real_reports_of_compute_sanitizer_give_the_base():
    def located(name, size):
        text = (SAMPLES / "reports" / f"{name}.txt").read_text()
        return [
            (one.region, one.distance) for one in kmeta.locate(array([size]), text=text).locations
        ]

    assert located("split_k_unmasked_atomic.no_caching", 70) == [("after", 0), ("after", 4)]
    with refused("invalid_document", saying="2097152 bytes, and the view has 4000"):
        located("shift_before_start.default_allocator", 1000)
    with refused("malformed_request", saying="no faulting address"):
        located("add_missing_mask.default_allocator", 1000)


def test_allocations_of_one_size_are_kept_apart():
    text = "".join(
        f"Invalid __global__ read of size 4 bytes\n"
        f"Access to {base + 16 + gap:#x} is out of bounds\n"
        f"and is {gap + 1} bytes after the nearest allocation at {base:#x} of size 16 bytes\n"
        for base, gap in ((0x1000, 0), (0x9000, 8))
    )
    result = kmeta.locate(array([4]), text=text)
    assert ([one.distance for one in result.locations], codes(result)) == (
        [0, 8],
        ["address_unknown"],
    )


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("Address 0x1000 holds the weights\nthe address 0x2000 is next", "no faulting"),
        (
            "Potential WAW hazard detected at __shared__ 0x0\n== Read access at 0x570 in f",
            "racecheck",
        ),
        ("Invalid write of size 4 at global memory address 0x1000000000028", "Oclgrind"),
        ("========= Leaked 1,024 bytes at 0x7f00", "no faulting"),
    ],
)
def test_other_addresses_are_no_faults(text, saying):
    with refused("malformed_request", "/text", saying):
        kmeta.locate(array([4], address=0x1000), text=text)


def test_a_page_is_never_said_to_overrun_more_than_it_must():
    text = "Memory access fault by GPU node-1 (Agent handle: 0x55d0c0) on address 0x1000. Reason: x"
    [inside], [past] = (
        kmeta.locate(array([4], address=a), text=text).locations for a in (0x1800, 16)
    )
    assert (inside.overrun_bytes, inside.overrun_exact, past.overrun_bytes) == (0, False, 1)
