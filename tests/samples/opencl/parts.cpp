// parts COUNT: a kernel that is linked from two parts and a header writes 64 of COUNT integers.
#define CL_HPP_TARGET_OPENCL_VERSION 300
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>
#include <cstdlib>

int main(int, char **words) {
    cl::Program header(std::string("int place(int i);\n"));
    cl::Program helper(std::string("int place(int i) { return STEP * i; }\n"));
    cl::Program main(std::string("#include \"my/place.h\"\n"
                                 "kernel void spread(global int *y) {\n"
                                 "    y[place(get_global_id(0))] = 1;\n"
                                 "}\n"));
    const char *name = "my/place.h";
    helper.compile("-DSTEP=2");
    clCompileProgram(main(), 0, nullptr, "", 1, &header(), &name, nullptr, nullptr);
    std::vector<cl::Kernel> kernels;
    cl::linkProgram(main, helper).createKernels(&kernels);
    cl::Buffer y(CL_MEM_READ_WRITE, std::atoi(words[1]) * sizeof(int));
    kernels[0].setArg(0, y);
    cl::CommandQueue queue = cl::CommandQueue::getDefault();
    queue.enqueueNDRangeKernel(kernels[0], cl::NullRange, cl::NDRange(64), cl::NDRange(16));
    queue.finish();
}
