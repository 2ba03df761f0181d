// From Hopper on, a kernel's launch can overlap the end of the one before it in its stream. A panel is a
// chain of short kernels, so that shows in a small solve.
#pragma once

#include "kernels/cuda/cluster.cuh"

// A kernel that may be launched early calls this before it touches the device's memory.
__device__ inline void await_previous_kernel()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

#ifdef HAS_CLUSTERS
inline cudaLaunchAttribute early_attribute(bool early)
{
    cudaLaunchAttribute attribute = {};
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = early;
    return attribute;
}
#endif

template <class... Parameters, class... Arguments>
cudaError_t launch_kernel(cudaStream_t stream, [[maybe_unused]] bool early, void (*kernel)(Parameters...),
                          int blocks, int threads, Arguments... arguments)
{
#ifdef HAS_CLUSTERS
    if (early) {
        cudaLaunchAttribute attribute = early_attribute(true);
        cudaLaunchConfig_t launch = {dim3(blocks), dim3(threads), 0, stream, &attribute, 1};
        return cudaLaunchKernelEx(&launch, kernel, arguments...);
    }
#endif
    kernel<<<blocks, threads, 0, stream>>>(arguments...);
    return cudaGetLastError();
}
