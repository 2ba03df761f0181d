// The instructions by which the blocks of a thread-block cluster work together.
#pragma once

#include <cuda_runtime.h>

#if CUDART_VERSION >= 12010 // the first that knows st.async
#define HAS_CLUSTERS
#endif

// Older targets have no clusters, and the launchers never choose kernels that need them there.
#if __CUDA_ARCH__ >= 900
#define CLUSTER_ASM(...) asm volatile(__VA_ARGS__)
#else
#define CLUSTER_ASM(...) __trap()
#endif

__device__ inline unsigned shared_address(const void *local)
{
    return (unsigned)__cvta_generic_to_shared(local);
}

// Of the same place in another block's shared memory.
__device__ inline unsigned address_in(unsigned block, unsigned local)
{
    unsigned remote = 0;
    CLUSTER_ASM("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(local), "r"(block));
    return remote;
}

__device__ inline double read_in_cluster(unsigned address)
{
    double value = 0;
    CLUSTER_ASM("ld.shared::cluster.f64 %0, [%1];" : "=d"(value) : "r"(address) : "memory");
    return value;
}

__device__ inline void meet_cluster()
{
    CLUSTER_ASM("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
}

// For the phase of this parity of a barrier in the block's own shared memory.
__device__ inline void await_barrier(unsigned barrier, unsigned parity)
{
    for (unsigned done = 0; !done;)
        CLUSTER_ASM("{\n.reg .pred done;\nmbarrier.try_wait.parity.shared::cta.b64 done, [%1], %2;\n"
                    "selp.u32 %0, 1, 0, done;\n}"
                    : "=r"(done)
                    : "r"(barrier), "r"(parity)
                    : "memory");
}
