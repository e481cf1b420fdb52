"""`kmeta.spirv.check`."""

import numpy as np
import pytest

import kmeta
from kmeta.checking import spirv_files
from tests.support.helpers import refused
from tests.support.spirv import EXAMPLES, SAMPLES, needs_clang, needs_glslang, shader

check = kmeta.spirv.check
SPV = SAMPLES / "spv"


def floats(*shape):
    return np.zeros(shape, "f4")


def fails(code="out_of_bounds"):
    return pytest.raises(kmeta.spirv.LaunchError, match=code)


@needs_clang
@pytest.mark.parametrize("form", [str, lambda path: path, lambda path: path.read_text()])
def test_a_kernel_takes_its_arguments_in_order_or_by_name(form):
    source, scratch = form(EXAMPLES / "sum.cl"), kmeta.LocalAccessor(element_size=4, range=[64])
    assert check(source, "sum", 2, 64, floats(100), floats(2), scratch, 100).proved
    assert check(source, None, 2, 64, floats(100), n=100, scratch=scratch, sums=floats(2)).proved
    with fails(r"sums\[get_group_id"):
        check(source, "sum", 2, 64, floats(100), floats(1), scratch, 100)
    with refused("malformed_request", saying="did you mean 'sums'"):
        check(source, None, 2, 64, floats(100), sum=floats(2), scratch=scratch, n=100)


def test_a_shader_takes_keywords_or_a_dict():
    binary = (SPV / "scale.spv").read_bytes()
    named = {"x": floats(100), "y": floats(100), "a": 2.5, "n": np.uint32(100)}
    assert check(binary, None, 2, **named).proved
    assert check(binary, None, 2, named).proved
    assert check(binary, None, 2, 64, named).proved
    with fails():
        check(binary, None, 2, named | {"y": {"doc": floats(100), "bound_bytes": 396}})
    with refused("malformed_request", saying="no number, array or document"):
        check(binary, None, 2, named | {"y": None})


def test_a_shader_takes_arguments_with_their_bindings():
    x, y = (kmeta.LaunchArgument(doc=floats(100), binding=number) for number in (0, 1))
    assert check(SPV / "scale.spv", None, 2, None, y, x, a=1, n=100).proved
    with fails():
        check(SPV / "scale.spv", None, 2, None, y, x, a=1, n=101)


def test_structs_are_dicts_and_vectors_are_tuples():
    plane = {"stride_x": 4, "stride_y": 64, "first": 0}
    named = {"src": floats(6, 16)[:, :10], "dst": floats(6, 16), "from": plane, "to": plane}
    assert check(SPV / "pitched.spv", None, (2, 2), named, size=(10, 6)).proved
    with fails("in the gap"):
        check(SPV / "pitched.spv", None, (2, 2), named, size=(11, 6))
    for size in (10, (10, 6, 1)):
        with refused("malformed_request", saying="each of size.x and size.y"):
            check(SPV / "pitched.spv", None, (2, 2), named, size=size)


def test_contents_are_read_unless_a_range_is_given():
    index = np.arange(32, dtype="i4") % 4
    named = {"table": floats(4), "index": index, "y": floats(32)}
    assert check(SPV / "gather.spv", None, 1, named).proved
    index[17] = 4
    with fails(r"thread \[17, 0, 0\]"):
        check(SPV / "gather.spv", None, 1, named)
    assert check(SPV / "gather.spv", None, 1, named, value_ranges=[(index, 0, 3)]).proved
    assert check(SPV / "gather.spv", None, 1, named, specialization={7: True}).proved


@needs_glslang
def test_one_document_given_twice_is_one_array():
    declarations = (
        "layout(binding=0) buffer X {float x[];}; layout(binding=1) buffer Y {float y[];};"
    )
    source = shader(declarations, "y[i] = x[i + 1];")
    x, y = (kmeta.Array(shape=[9], dtype="f32") for _ in range(2))
    assert check(source, None, 1, x=x, y=y).proved
    with fails("data_race"):
        check(source, None, 1, x=x, y=x)


@needs_clang
def test_the_compilers_warnings_are_issued():
    source = "#warning mind this\nkernel void k(global int *y) { y[0] = 1; }"
    with pytest.warns(kmeta.spirv.LaunchWarning, match="mind this"):
        check(source, None, 1, 1, np.zeros(1, "i4"))


def test_other_code_is_refused():
    with refused("malformed_request", saying="use kmeta.cuda"):
        check(".version 8.0\n.target sm_90\n", None, 1, 1)


@needs_glslang
def test_a_sweep_compiles_once_and_shrinks_its_fault(monkeypatch):
    compiles, real = [], spirv_files.compiled_shader
    monkeypatch.setattr(
        spirv_files, "compiled_shader", lambda *given: compiles.append(given) or real(*given)
    )
    declarations = "layout(binding=0) buffer Y {float y[];}; layout(binding=1) uniform P {uint n;};"
    source = shader(declarations, "if (i < n) y[i < 20 ? i : i + 1] = 1;")
    with fails() as caught:
        kmeta.sweep(lambda n: check(source, None, 8, y=floats(n), n=n), {"n": range(1, 60)})
    assert caught.value.sizes == {"n": 21}
    assert len(compiles) == 1
