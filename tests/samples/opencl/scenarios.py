"""Launches through pyopencl. Each has a kernel of its own name, so that one run tells them apart."""

import sys
import warnings

import numpy as np
import pyopencl as cl

warnings.simplefilter("ignore")
context = cl.create_some_context(interactive=False)
queue, FLAGS = cl.CommandQueue(context), cl.mem_flags
I = "get_global_id(0)"


def kernels(names, parameters, body, before="", options=()):
    text = before + "".join(f"kernel void {name}({parameters}) {{ {body} }}\n" for name in names.split())
    program = cl.Program(context, text).build(list(options))
    return [cl.Kernel(program, name) for name in names.split()]


def words(count):
    return cl.Buffer(context, FLAGS.READ_WRITE, 4 * count)


def holding(numbers):
    return cl.Buffer(context, FLAGS.COPY_HOST_PTR, hostbuf=np.array(numbers, "i4"))


def memory():
    whole = words(1024)
    names = "offset_ok offset_bad part_ok part_bad short_group"
    offset_ok, offset_bad, part_ok, part_bad, short_group = kernels(names, "global float *y", f"y[{I}] = 1;")
    offset_ok(queue, [8], [4], words(10), global_offset=[2])
    offset_bad(queue, [8], [4], words(10), global_offset=[3])
    part_ok(queue, [32], None, whole.get_sub_region(128, 128))
    part_bad(queue, [33], None, whole.get_sub_region(128, 128))
    try:
        short_group(queue, [10], [4], words(10))
    except cl.Error:
        pass
    apart, overlapping = kernels("apart overlapping", "global float *x, global float *y", f"y[{I}] = x[{I}];")
    apart(queue, [64], [8], whole.get_sub_region(0, 256), whole.get_sub_region(256, 256))
    overlapping(queue, [64], [8], whole.get_sub_region(0, 256), whole.get_sub_region(128, 256))

    body = "int i = get_local_id(0); s[i] = i; barrier(CLK_LOCAL_MEM_FENCE); y[get_global_id(0)] = s[7 - i];"
    local_ok, local_bad = kernels("local_ok local_bad", "global float *y, local float *s", body)
    local_ok(queue, [16], [8], whole, cl.LocalMemory(32))
    local_bad(queue, [16], [8], whole, cl.LocalMemory(8))
    [any_group] = kernels("any_group", "global float *y", "y[get_group_id(0) * 4 + get_local_id(0)] = 1;")
    any_group(queue, [8], None, words(32))
    [fenced] = kernels("fenced", "global int *y", f"y[{I}] = 1; barrier(CLK_GLOBAL_MEM_FENCE); y[8 + {I}] = y[7 - {I}];")
    fenced(queue, [8], None, words(16))
    [counting] = kernels("counting", "global int *y", "atomic_inc(y);")
    counting(queue, [64], None, words(1))

    null_ok, null_bad = kernels("null_ok null_bad", "global float *y, int n", f"if (y || n == 2) y[{I}] = 1;")
    null_ok(queue, [8], [8], None, np.int32(1))
    # It is never run, as it would crash.
    null_bad(queue, [1], [1], None, np.int32(2), wait_for=[never := cl.UserEvent(context)])
    return never


def values():
    before = "typedef struct { char tag; int count; float gain; } Job;\n"
    struct_ok, struct_bad = kernels("struct_ok struct_bad", "global float *y, Job job", f"if ({I} < job.count) y[{I}] = job.gain;", before)
    job = np.dtype([("tag", "i1"), ("count", "i4"), ("gain", "f4")], align=True)
    for gain in range(3):
        struct_ok(queue, [16], [8], words(10), np.array((1, 10, gain), job)[()])
    struct_bad(queue, [16], [8], words(10), np.array((1, 11, 0), job)[()])
    steps, float_ok, float_bad = kernels("steps", "global float *y, float a", f"y[{I}] += a;") + kernels(
        "float_ok float_bad", "global float *y, float a", f"y[{I} + (int)a] = 1;"
    )
    for step in range(50):
        steps(queue, [8], [8], words(8), np.float32(step))
    float_ok(queue, [8], [8], words(10), np.float32(2.5))
    for shift in 2.5, 3.5:
        float_bad(queue, [8], [8], words(10), np.float32(shift))

    names = "gather_ok gather_rewritten gather_computed gather_held_back"
    ok, rewritten, computed, held_back = kernels(names, "global int *at, global float *x, global float *y", f"y[{I}] = x[at[{I}]];")
    [raising] = kernels("raising", "global int *at", f"at[{I}] += 1;")
    x, y, at = words(4), words(4), holding([3, 2, 1, 0])
    for kernel in ok, rewritten, computed:
        kernel(queue, [4], [4], at, x, y)
    raising(queue, [4], [4], at)
    computed(queue, [4], [4], at, x, y)
    cl.enqueue_copy(queue, at, np.array([0, 5, 0, 0], "i4"))
    rewritten(queue, [4], [4], at, x, y)
    event = cl.UserEvent(context)
    held_back(queue, [4], [4], holding([0, 1, 2, 3]), x, y, wait_for=[event])
    event.set_status(cl.command_execution_status.COMPLETE)

    pixels = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
    picture, other = (cl.create_image(context, FLAGS.READ_WRITE, pixels, shape=(8, 4)) for _ in "ab")
    body = f"int2 p = (int2)({I}, get_global_id(1)); write_imagef(out, p, read_imagef(in, s, p + 1));"
    clamped, unclamped = kernels("clamped unclamped", "read_only image2d_t in, sampler_t s, write_only image2d_t out", body)
    for kernel, mode in (clamped, cl.addressing_mode.CLAMP_TO_EDGE), (unclamped, cl.addressing_mode.NONE):
        kernel(queue, [8, 4], [4, 2], picture, cl.Sampler(context, False, mode, cl.filter_mode.NEAREST), other)

    svm_ok, svm_bad = kernels("svm_ok svm_bad", "global int *y", f"y[{I} + 1] = 1;")
    shared = cl.csvm_empty(context, 16, "i4")
    svm_ok(queue, [7], [7], cl.SVM(shared[8:]))
    svm_bad(queue, [8], [8], cl.SVM(shared[8:]))
    queue.finish()

    source = cl.Program(context, f"kernel void reloaded(global float *y) {{ y[{I}] = 1; }}").build()
    again = cl.Program(context, context.devices, source.binaries).build()
    again.reloaded(queue, [8], [8], words(8))
    queue.finish()


def released():
    [kernel] = kernels("released", "global float *y", f"y[{I}] = 1;")
    kernel.set_arg(0, gone := words(8))
    gone.release()
    cl.enqueue_nd_range_kernel(queue, kernel, [8], [8])


def many():
    [kernel] = kernels("many", "global float *y", f"y[{I}] = 1;")
    for count in range(1, 6):
        kernel(queue, [count], [1], words(8))
    queue.finish()


def save():
    program = cl.Program(context, "kernel void cached(global float *y) { y[0] = 1; }").build()
    open(sys.argv[2], "wb").write(program.binaries[0])


def load():
    program = cl.Program(context, context.devices, [open(sys.argv[2], "rb").read()]).build()
    program.cached(queue, [1], [1], words(1)).wait()


def everything():
    import os

    values()
    memory()
    os._exit(0)


globals()[sys.argv[1]]()
