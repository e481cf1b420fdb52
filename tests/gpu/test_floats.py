"""Each float instruction and op that kmeta follows gives on a GPU what kmeta expects of it."""

import numpy as np
import pytest
import torch

import kmeta
from kmeta.kinds.launch.tracing import trace_of
from kmeta.trace.steps import Access
from tests.launches import float_kernels as kernels
from tests.support import floats

cupy = pytest.importorskip("cupy")

COUNT = 1000


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    cases = enumerate(floats.PTX_CASES)
    code = "".join(floats.ptx_kernel(case, f"k{place}", as_offset=False) for place, case in cases)
    (path := tmp_path_factory.mktemp("floats") / "floats.ptx").write_text(floats.PTX_HEAD + code)
    return cupy.RawModule(path=str(path))


def name_of(case):
    return " ".join([case.text, case.kinds[0], case.result])


@pytest.mark.parametrize("case", floats.PTX_CASES, ids=name_of)
def test_an_instruction_of_ptx(module, case):
    columns = floats.operands(case.kinds, COUNT)
    out = cupy.zeros(len(columns[0]), f"int{floats.bits_of(case.result)}")
    kernel = module.get_function(f"k{floats.PTX_CASES.index(case)}")
    kernel((len(out),), (1,), (*map(cupy.asarray, columns), out))
    floats.assert_holds(case, columns, floats.expected_of_ptx(case, columns), out.get(), COUNT)


@pytest.mark.parametrize("case", kernels.CASES, ids=name_of)
def test_an_op_of_triton(case):
    columns = floats.operands(case.kinds, COUNT)
    inputs = [torch.tensor(column) for column in (columns * 3)[:3]]
    kernel, dtype = kernels.single[(len(columns[0]),)], f"int{floats.bits_of(case.result)}"
    with kmeta.triton.capture() as launches:
        target = torch.zeros(1, dtype=torch.int8)
        kernel(*inputs, target, **kernels.constants_of(case, as_offset=True))
    out = torch.tensor(np.zeros(len(columns[0]), dtype)).cuda()
    on_gpu = [tensor.cuda() for tensor in inputs]
    kernel(*on_gpu, out, **kernels.constants_of(case, as_offset=False))
    floats.assert_holds(case, columns, floats.offsets_of(launches[0]), out.cpu().numpy(), COUNT)


@pytest.mark.parametrize("value", [0.1, -1 / 3, 1.9999, 2.0, 1e-6, 1e-40, -0.0, float("inf")])
def test_the_arguments_of_triton(value):
    kernel, out = kernels.typed_arguments[(1,)], torch.zeros(4, dtype=torch.int64, device="cuda")
    with kmeta.triton.capture() as launches:
        kernel(out, value, value, value, value, True)
    kernel(out, value, value, value, value, False)
    *narrow, double = out.tolist()
    accesses = list(trace_of(launches[0]).steps_of(Access))[4:]
    for bits, access in zip([*narrow, double & 0xFFFFFFFFFF], accesses, strict=True):
        assert access.offset.low <= 8 * bits <= access.offset.high <= access.offset.low + 16
