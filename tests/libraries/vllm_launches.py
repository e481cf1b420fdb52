"""Calls of vLLM's Triton kernels, on seeded ragged batches. They need `vllm_wheel.importable`."""

from functools import partial
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import torch
import triton.language as tl

from tests.libraries.vllm_wheel import module

PAGE_TOKENS, LONGEST_TOKENS, VOCABULARY = 16, 2_048, 32_000
FP8 = torch.float8_e4m3fn
TILES = {"BLOCK_SIZE_M": 64, "BLOCK_SIZE_N": 64, "BLOCK_SIZE_K": 32}


def meta(*shape, dtype=torch.bfloat16):
    return torch.empty(shape, dtype=dtype, device="meta")


def f32(*shape):
    return meta(*shape, dtype=torch.float32)


def host(*shape, dtype=torch.bfloat16):
    """For code that takes an address, or makes its integers on this tensor's device."""
    return torch.empty(shape, dtype=dtype)


def ints(values, dtype=torch.int32):
    return torch.tensor(np.ascontiguousarray(values), dtype=dtype)


def starts(lengths):
    return ints([0, *np.cumsum(lengths)])


def attention(name):
    return module(f"attention.ops.{name}")


def layer(name):
    return module(f"model_executor.layers.{name}")


class Batch(NamedTuple):
    """Each sequence has some tokens in the cache, of which the last are its queries."""

    lengths: np.ndarray
    queries: np.ndarray
    table: np.ndarray
    pages: int

    @property
    def size(self):
        return len(self.lengths)

    @property
    def tokens(self):
        return int(self.queries.sum())


def ragged(size=300, *, has_prompts=True, padding=-1):
    """A third of the sequences are prompts, and the others decode one token."""
    random, pages = np.random.default_rng(1), size * 400 // 3
    lengths, queries = random.integers(20, LONGEST_TOKENS + 1, size), np.ones(size, int)
    if has_prompts:
        queries[::3] = np.minimum(lengths, random.integers(2, 130, size))[::3]
    is_used = np.arange(0, LONGEST_TOKENS, PAGE_TOKENS) < lengths[:, None]
    table = np.full(is_used.shape, padding)
    table[is_used] = random.permutation(pages)[: is_used.sum()]
    return Batch(lengths, queries, table, pages)


def unified(batch):
    keys, values = meta(2, batch.pages, PAGE_TOKENS, 8, 128)
    attention("triton_unified_attention").unified_attention(
        q=meta(batch.tokens, 32, 128), k=keys, v=values, out=meta(batch.tokens, 32, 128),
        cu_seqlens_q=starts(batch.queries), max_seqlen_q=int(batch.queries.max()),
        seqused_k=ints(batch.lengths), max_seqlen_k=int(batch.lengths.max()),
        softmax_scale=0.1, causal=True, window_size=(-1, -1), block_table=ints(batch.table),
        softcap=0, q_descale=None, k_descale=f32(1), v_descale=f32(1),
    )  # fmt: skip


def unified_with_exact_table():
    """48 tokens fill three pages, and tiles of 32 tokens look up a fourth."""
    unified(Batch(np.array([48]), np.array([2]), np.array([[5, 1, 3]]), pages=8))


def _prefill_arguments(batch):
    new = (meta(batch.tokens, heads, 128) for heads in (32, 8, 8, 32))
    caches = meta(batch.pages, 8, 16, PAGE_TOKENS, 8), meta(batch.pages, 8, 128, PAGE_TOKENS)
    tables = ints(batch.table), starts(batch.queries), ints(batch.lengths)
    longest = int(batch.lengths.max()), int(batch.queries.max())
    return *new, "auto", *caches, *tables, *longest, f32(1), f32(1)


def prefix_prefill():
    for slopes in (None, f32(32)):
        arguments = _prefill_arguments(ragged(padding=0))
        attention("prefix_prefill").context_attention_fwd(*arguments, alibi_slopes=slopes)


def paged_decode():
    arguments = _prefill_arguments(ragged(has_prompts=False))
    attention("chunked_prefill_paged_decode").chunked_prefill_paged_decode(*arguments)


def split_decode(cache_heads):
    batch, splits = ragged(has_prompts=False), 4
    keys, values = (meta(batch.pages, PAGE_TOKENS, cache_heads, 128) for _ in range(2))
    attention("triton_decode_attention").decode_attention_fwd(
        meta(batch.size, 8, 128), keys, values, meta(batch.size, 8, 128), f32(batch.size, 8),
        ints(batch.table), ints(batch.lengths), f32(batch.size, 8, splits, 129),
        splits, 0.1, PAGE_TOKENS,
    )  # fmt: skip


def fill_cache():
    batch = ragged()
    slots = (batch.table[batch.table >= 0, None] * PAGE_TOKENS + np.arange(PAGE_TOKENS)).ravel()
    slots = ints([*slots[: batch.tokens], *[-1] * 7], torch.int64)
    new = (meta(len(slots), 8, 128) for _ in range(2))
    attention("triton_reshape_and_cache_flash").triton_reshape_and_cache_flash(
        *new, *meta(2, batch.pages, PAGE_TOKENS, 8, 128), slots, "auto", f32(1), f32(1)
    )


def merge_states():
    output, prefix, suffix = (meta(4000, 32, 96) for _ in range(3))
    attention("triton_merge_attn_states").merge_attn_states(
        output, prefix, f32(32, 4000), suffix, f32(32, 4000), f32(32, 4000)
    )


def pack_and_unpack():
    batch, common = ragged(), attention("common")
    packed = common.pack_seq_triton(meta(batch.tokens, 200), ints(batch.queries))
    common.unpack_seq_triton(packed, ints(batch.queries))


def speculative_sampling():
    random, sampler = np.random.default_rng(4), module("v1.sample.rejection_sampler")
    drafts = random.integers(0, 6, 300)
    tokens, ends = int(drafts.sum()), starts(drafts)[1:]
    sampler.expand_batch_to_tokens(f32(300), ends, tokens)
    options = SimpleNamespace(
        all_greedy=False, all_random=False, temperature=torch.arange(300) % 2.0, generators={}
    )
    chances = (host(tokens, VOCABULARY, dtype=torch.float32) for _ in range(2))
    drafted, bonus = ints(random.integers(0, VOCABULARY, tokens)), ints(np.ones((300, 1)))
    sampler.rejection_sample(drafted, drafts.tolist(), 5, ends, *chances, bonus, options)


# vLLM keeps tables of their addresses, so they must live on.
_ADAPTERS = []


def lora(slices):
    tokens, rank, width = 3000, 16, 4096
    owners = np.random.default_rng(3).integers(-1, 6, tokens)
    used, counts = np.unique(owners, return_counts=True)
    routing = [owners, owners.argsort(stable=True), [*counts, 0, 0]]
    routing += [[0, *counts.cumsum(), 0, 0], [*used, -1, -1]]
    tables = *map(ints, routing), torch.tensor([False])
    down, up = (
        [host(8, 1, *shape) for _ in range(slices)] for shape in [(rank, width), (width, rank)]
    )
    _ADAPTERS.append((down, up))
    narrow = host(slices, tokens, rank, dtype=torch.float32)
    shrink, expand = (module(f"lora.ops.triton_ops.lora_{way}_op") for way in ("shrink", "expand"))
    shrink._lora_shrink(host(tokens, width), down, narrow, *tables, 1.0)
    expand._lora_expand(narrow, up, host(tokens, width * slices), *tables, add_inputs=True)


def _choices(experts=64):
    """Each of 1,000 tokens picks six experts."""
    return np.random.default_rng(2).random((1000, experts)).argsort()[:, :6]


def _in_blocks(choices, experts):
    """The choices by expert, padded to whole blocks, each block's expert, and the length used."""
    block, order, owners = TILES["BLOCK_SIZE_M"], [], []
    for expert in range(experts):
        own = np.flatnonzero(choices == expert)
        order += [*own, *[choices.size] * (-len(own) % block)]
        owners += [expert] * (len(order) // block - len(owners))
    room = choices.size + experts * (block - 1)
    padded = order + [choices.size] * (room - len(order))
    return ints(padded), ints(owners + [0] * (-(-room // block) - len(owners))), ints([len(order)])


def fused_experts(kind, experts=64, width=2816, depth=2048):
    choices, fused = _choices(experts), layer("fused_moe.fused_moe")
    tokens, picks = choices.shape
    inputs, weights, scales, block = (
        meta(tokens, depth),
        meta(experts, width, depth),
        [None] * 2,
        None,
    )
    if kind == "fp8":
        inputs, weights, block = inputs.to(FP8), weights.to(FP8), [128, 128]
        scales = f32(tokens, depth // 128), f32(experts, width // 128, depth // 128)
    elif kind == "int4":
        weights, block = meta(experts, width, depth // 2, dtype=torch.uint8), [0, 128]
        scales = None, meta(experts, width, depth // 128)
    with patch.object(fused, "should_moe_wna16_use_cuda", return_value=False):
        fused.invoke_fused_moe_kernel(
            inputs, weights, meta(tokens, picks, width), *scales, None, f32(tokens, picks),
            *_in_blocks(choices, experts), True, picks, TILES | {"GROUP_SIZE_M": 8}, tl.bfloat16,
            use_fp8_w8a8=kind == "fp8", use_int8_w8a8=False, use_int8_w8a16=False,
            use_int4_w4a16=kind == "int4", per_channel_quant=False, block_shape=block,
        )  # fmt: skip


def batched_experts():
    counts = np.bincount(_choices().ravel())
    most = int(counts.max())
    layer("fused_moe.fused_batched_moe").invoke_moe_batched_triton_kernel(
        meta(64, most, 2048), meta(64, 2816, 2048), meta(64, most, 2816), ints(counts),
        tl.bfloat16, *[None] * 3, *[False] * 3, TILES, False,
    )  # fmt: skip


def count_experts():
    local_numbers = ints([*range(32), *[-1] * 32])
    layer("fused_moe.utils").count_expert_num_tokens(ints(_choices()), 32, local_numbers)


def scatter_to_experts():
    choices = _choices()
    counts = np.bincount(choices.ravel())
    rows = int((counts + -counts % 128).sum())
    layer("fused_moe.deep_gemm_utils").ep_scatter(
        meta(1000, 2048, dtype=FP8), f32(1000, 16), ints(choices), ints(counts), None,
        ints([0] * 64), meta(rows, 2048, dtype=FP8), f32(rows, 16), ints([0] * rows),
        ints(choices * 0),
    )  # fmt: skip


def gather_from_experts():
    choices = _choices()
    rows = choices.ravel().argsort(stable=True).argsort().reshape(choices.shape)
    layer("fused_moe.deep_gemm_utils").ep_gather(
        meta(choices.size, 2048), ints(choices), f32(1000, 6), ints(rows), None, meta(1000, 2048)
    )


def _state_lines(lines):
    """For 300 sequences, of which the last is padding."""
    return ints([*np.random.default_rng(5).permutation(lines)[:299], -1])


def state_update():
    layer("mamba.ops.mamba_ssm").selective_state_update(
        meta(5000, 64, 64, 128), meta(300, 64, 64), meta(300, 64, 64), f32(64, 64, 128),
        meta(300, 8, 128), meta(300, 8, 128), meta(64, 64), None, meta(64, 64), True,
        _state_lines(5000), out=meta(300, 64, 64),
    )  # fmt: skip


def convolution():
    batch, conv = ragged(), layer("mamba.ops.causal_conv1d")
    states, weights = meta(1024, 3, 4096).transpose(1, 2), (meta(4096, 4), meta(4096))
    lines, has_state = _state_lines(1024), torch.arange(300) % 2 == 0
    inputs = host(batch.tokens, 4096).T
    conv.causal_conv1d_fn(inputs, *weights, states, starts(batch.queries), lines, has_state)
    conv.causal_conv1d_update(meta(300, 4096), states, *weights, "silu", conv_state_indices=lines)


def chunked_scan():
    batch = ragged()
    tokens, owners = batch.tokens, ints(np.arange(batch.size).repeat(batch.queries))
    layer("mamba.ops.ssd_combined")._mamba_chunk_scan_combined_fwd(
        meta(tokens, 64, 64), meta(tokens, 64), f32(64), meta(tokens, 8, 128), meta(tokens, 8, 128),
        256, meta(tokens, 64, 64), D=meta(64), dt_bias=meta(64), seq_idx=owners,
        cu_seqlens=starts(batch.queries), dt_softplus=True,
    )  # fmt: skip


def gated_norm():
    inputs, gate = meta(8000, 5120), meta(8000, 5120)
    layer("mamba.ops.layernorm_gated")._layer_norm_fwd(
        inputs, meta(5120), None, 1e-5, gate, group_size=640, is_rms_norm=True
    )


def four_bit_weights():
    awq = layer("quantization.awq_triton")
    weights, zeros = (meta(rows, 1376, dtype=torch.int32) for rows in (4096, 32))
    packed = weights, meta(32, 11008, dtype=torch.half), zeros
    awq.awq_dequantize_triton(*packed)
    awq.awq_gemm_triton(meta(300, 4096, dtype=torch.half), *packed, 8)


def eight_bit_weights():
    fp8, int8 = (layer(f"quantization.utils.{name}_utils") for name in ("fp8", "int8"))
    inputs, rest = meta(3001, 7168), (f32(5, 56), [128, 128], torch.bfloat16)
    fp8.per_token_group_quant_fp8(inputs, 128, column_major_scales=True)
    int8.per_token_quant_int8(inputs)
    for quantise, multiply in [
        (fp8.per_token_group_quant_fp8, fp8.w8a8_block_fp8_matmul),
        (int8.per_token_group_quant_int8, int8.w8a8_block_int8_matmul),
    ]:
        small, scales = quantise(inputs, 128)
        multiply(small, meta(576, 7168, dtype=small.dtype), scales, *rest)
    left, right = (meta(rows, 4096, dtype=torch.int8) for rows in (3000, 11008))
    layer("quantization.compressed_tensors.triton_scaled_mm").triton_scaled_mm(
        left, right.T, f32(3000, 1), f32(11008, 1), torch.bfloat16, meta(11008)
    )


def rotary_embedding():
    heads, angles = (meta(3000, 28 * 128), meta(3000, 4 * 128)), meta(2, 3, 3000, 64)
    layer("rotary_embedding.mrope").triton_mrope(*heads, *angles, [16, 24, 24], 128, 128, False)


PAGED_ATTENTION = {
    "unified_2d": lambda: unified(ragged()),
    "unified_3d": lambda: unified(ragged(8, has_prompts=False)),
    "unified_with_exact_table": unified_with_exact_table,
    "prefix_prefill": prefix_prefill,
    "paged_decode": paged_decode,
    "split_decode": partial(split_decode, 8),
    "grouped_split_decode": partial(split_decode, 2),
}
_PLAIN = [
    fill_cache, merge_states, pack_and_unpack, speculative_sampling, batched_experts,
    count_experts, scatter_to_experts, gather_from_experts, state_update, convolution,
    chunked_scan, gated_norm, four_bit_weights, eight_bit_weights, rotary_embedding,
]  # fmt: skip
CALLS = {
    **PAGED_ATTENTION,
    **{call.__name__: call for call in _PLAIN},
    "lora": partial(lora, 1),
    "sliced_lora": partial(lora, 3),
    "fused_experts": partial(fused_experts, "bf16"),
    "fp8_experts": partial(fused_experts, "fp8", 256, 4096, 7168),
    "int4_experts": partial(fused_experts, "int4"),
}
