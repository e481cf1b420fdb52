"""Halide's own runtime builds and launches these, at a size that no tile divides."""

import halide as hl
import numpy as np

x, y, xo, yo, xi, yi = map(hl.Var, "x y xo yo xi yi".split())
for name, tail in (
    ("blur", hl.TailStrategy.ShiftInwards),
    ("transpose", hl.TailStrategy.GuardWithIf),
    ("lookup", hl.TailStrategy.GuardWithIf),
):
    image, f, g = hl.ImageParam(hl.Float(32), 2, "image"), hl.Func("f"), hl.Func(name)
    padded = hl.BoundaryConditions.repeat_edge(image)
    if name == "blur":
        f[x, y] = padded[x - 1, y] + padded[x, y] + padded[x + 1, y]
        g[x, y] = f[x, y - 1] + f[x, y] + f[x, y + 1]
    elif name == "transpose":
        f[x, y] = padded[x, y]
        g[x, y] = f[y, x]
    else:
        f[x] = hl.sqrt(x)
        g[x, y] = f[hl.clamp(hl.i32(image[x, y] * 255), 0, 255)]
    g.gpu_tile(x, y, xo, yo, xi, yi, 16, 8, tail)
    if name == "lookup":
        f.compute_root().gpu_tile(x, xo, xi, 64)
    else:
        f.compute_at(g, xo).gpu_threads(x, y)
    run = g.compile_to_callable([image], hl.Target("host-opencl"))
    output = hl.Buffer(np.zeros((77, 101), "f"))
    run(hl.Buffer(np.zeros((77, 101), "f")), output)
    output.copy_to_host()
