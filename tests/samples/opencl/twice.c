// twice COUNT [crash]: ITEMS work items double COUNT floats, with a guard that is off by one.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>

static const char *source = "kernel void twice(global float *x, int n) {\n"
                            "    int i = get_global_id(0);\n"
                            "    if (i <= n) x[i] *= FACTOR;\n"
                            "}\n";

int main(int count, char **words) {
    cl_int n = atoi(words[1]);
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "-D FACTOR=2 -cl-mad-enable", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "twice", NULL);
    cl_mem x = clCreateBuffer(context, CL_MEM_READ_WRITE, n * sizeof(float), NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof x, &x);
    clSetKernelArg(kernel, 1, sizeof n, &n);
    size_t items = ITEMS, group = 32;
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
    if (count > 2) abort();
    return clFinish(queue);
}
