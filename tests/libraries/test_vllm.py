"""The Triton kernels of vLLM 0.11.0, on ragged batches with page tables."""

from collections import defaultdict

import pytest

import kmeta
from tests.libraries import vllm_wheel
from tests.libraries.vllm_launches import CALLS, PAGED_ATTENTION

CONFIGS_JUDGED = 2


@pytest.fixture(scope="module")
def judged():
    """By the call and the kernel."""
    results = defaultdict(list)
    with vllm_wheel.importable():
        for name, call in CALLS.items():
            with kmeta.triton.capture() as launches:
                call()
            assert launches, name
            for launch in launches:
                if len(own := results[name, launch.name]) < CONFIGS_JUDGED:
                    own.append(kmeta.validate(launch))
    return results


def with_bounds(judged, verdict):
    return {
        key
        for key, results in judged.items()
        if any(result.checks.bounds.verdict == verdict for result in results)
    }


def test_nearly_all_kernels_are_decided(judged):
    assert len({kernel for _, kernel in judged}) >= 40
    left_open = {kernel for _, kernel in with_bounds(judged, "not_proved")}
    assert len(left_open) <= 3, left_open


def test_all_of_paged_attention_is_decided(judged):
    assert not {name for name, _ in with_bounds(judged, "not_proved")} & PAGED_ATTENTION.keys()


def test_the_read_past_an_exactly_sized_page_table_is_an_error(judged):
    [result] = judged["unified_with_exact_table", "kernel_unified_attention_2d"]
    [fault] = [finding for finding in result.findings if finding.severity == "error"]
    at = fault.witness
    assert (fault.code, at["argument"], at["byte_offset"]) == (
        "out_of_bounds",
        "block_tables_ptr",
        12,
    )


def test_no_other_kernel_is_blamed_without_cause(judged):
    # LoRA passes one adapter as the base of all.
    assert {name for name, _ in with_bounds(judged, "faulty")} == {
        "unified_with_exact_table",
        "lora",
    }
