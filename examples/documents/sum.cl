// Each work group adds up its part of x.
kernel void sum(global const float *x, global float *sums, local float *scratch, uint n) {
    uint me = get_local_id(0), i = get_global_id(0);
    scratch[me] = i < n ? x[i] : 0.0f;
    for (uint step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < step) scratch[me] += scratch[me + step];
    }
    if (me == 0) sums[get_group_id(0)] = scratch[0];
}
