// The INT8 products of all moduli on Hopper's tensor cores, each sum reduced to one byte before it leaves the
// registers. Two blocks form a cluster, and share the fast side's squares by multicast.
#include "kernels/cuda/cluster.cuh"
#include "kernels/cuda/emulation_kernels.h"

constexpr int STAGES = 4, SQUARE_BYTES = SQUARE * SQUARE, STAGE_BYTES = 3 * SQUARE_BYTES;
constexpr int CONSUMERS = 256, THREADS = CONSUMERS + 32, SHARED_BYTES = STAGES * STAGE_BYTES + 1024;

struct fused_work {
    residues fast, slow;
    product_residues to;
    int wave;   // clusters that run at once
    int rounds; // pairs of tiles for each cluster: few, so that a panel's launches find SMs soon
    int band;   // pairs of slow tiles that stay in the L2 cache while the fast side passes
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
static __device__ int is_built = 1;

struct tile {
    int plane, slow, fast;
};

// Clusters that run at the same time take neighbouring tiles.
static __device__ tile tile_for(const fused_work &work, int round)
{
    int cluster = blockIdx.x / 2, pairs = work.to.slow_tiles / 2, plane = pairs * work.to.fast_tiles;
    int index = (cluster / work.wave * work.rounds + round) * work.wave + cluster % work.wave;
    int within = index % plane, first = within / (work.band * work.to.fast_tiles) * work.band;
    int height = min(work.band, pairs - first), in_band = within - first * work.to.fast_tiles;
    return {index / plane, 2 * (first + in_band % height) + (int)(blockIdx.x % 2), in_band / height};
}

// Shared-memory addresses. A stage is the block's slow square, then the two fast ones.
struct pipeline {
    unsigned stages, barriers;

    __device__ unsigned stage(unsigned step) const
    {
        return stages + step % STAGES * STAGE_BYTES;
    }

    __device__ unsigned filled(unsigned step) const
    {
        return barriers + step % STAGES * 8;
    }

    __device__ unsigned drained(unsigned step) const
    {
        return filled(step) + STAGES * 8;
    }

    // Both blocks write this stage, so each warp tells both that it has read it.
    __device__ void release(unsigned step) const
    {
        if (threadIdx.x % 32 < 2)
            asm volatile("{\n.reg .b32 remote;\nmapa.shared::cluster.u32 remote, %0, %1;\n"
                         "mbarrier.arrive.shared::cluster.b64 _, [remote];\n}" ::"r"(drained(step)),
                         "r"(threadIdx.x % 32)
                         : "memory");
    }
};

static __device__ void produce(const fused_work &work, pipeline line, tile at, unsigned &step)
{
    int half = blockIdx.x % 2, depth = work.fast.depth;
    const int8_t *slow = work.slow.bytes + at.plane * work.slow.plane + (int64_t)at.slow * SQUARE * depth;
    const int8_t *fast =
        work.fast.bytes + at.plane * work.fast.plane + (int64_t)(2 * at.fast + half) * SQUARE * depth;
    for (int offset = 0; offset < SQUARE * depth; offset += SQUARE_BYTES, step++) {
        await_barrier(line.drained(step), ~step / STAGES & 1);
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(line.filled(step)),
                     "n"(STAGE_BYTES)
                     : "memory");
        asm volatile(
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                line.stage(step)),
            "l"(slow + offset), "n"(SQUARE_BYTES), "r"(line.filled(step))
            : "memory");
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
                     "[%0], [%1], %2, [%3], %4;" ::"r"(line.stage(step) + (1 + half) * SQUARE_BYTES),
                     "l"(fast + offset), "n"(SQUARE_BYTES), "r"(line.filled(step)), "h"((uint16_t)3)
                     : "memory");
    }
}

// Lines of 128 bytes with the 128-byte swizzle, in groups of eight.
static __device__ uint64_t matrix_descriptor(unsigned address)
{
    return (address & 0x3ffff) >> 4 | 1ull << 16 | (1024ull >> 4) << 32 | 1ull << 62;
}

#define SUMS_4(i) "+r"(sums[i]), "+r"(sums[i + 1]), "+r"(sums[i + 2]), "+r"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)

// sums (64 x 256, over four warps) = slow fast', 32 deep, plus what they held if they accumulate.
static __device__ __forceinline__ void multiply(int (&sums)[128], uint64_t slow, uint64_t fast,
                                                int accumulate)
{
    asm volatile(
        "{\n.reg .pred accumulate;\nsetp.ne.b32 accumulate, %130, 0;\n"
        "wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 {"
        "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
        "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
        "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
        "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, "
        "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "
        "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "
        "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, "
        "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
        "}, %128, %129, accumulate;\n}"
        : SUMS_64(0), SUMS_64(64)
        : "l"(slow), "l"(fast), "r"(accumulate));
}

static __device__ __forceinline__ void consume(const fused_work &work, const modulus &by, pipeline line,
                                               tile at, unsigned &step, int (&sums)[128])
{
    int group = __shfl_sync(0xffffffffu, threadIdx.x / 128, 0);
    for (int done = 0; done < work.fast.depth; done += SQUARE, step++) {
        uint64_t slow = matrix_descriptor(line.stage(step) + group * SQUARE_BYTES / 2);
        uint64_t fast = matrix_descriptor(line.stage(step) + SQUARE_BYTES);
        await_barrier(line.filled(step), step / STAGES & 1);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int part = 0; part < SQUARE / 32; part++)
            multiply(sums, slow + 2 * part, fast + 2 * part, done + part);
        asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 1;" ::: "memory");
        if (done)
            line.release(step - 1);
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS_64(0), SUMS_64(64)::"memory");
    line.release(step - 1);
    int64_t index = ((int64_t)at.plane * work.to.slow_tiles + at.slow) * work.to.fast_tiles + at.fast;
    uint4 *to = (uint4 *)work.to.words + index * (TILE_SLOW * TILE_FAST / 16) + threadIdx.x;
#pragma unroll
    for (int part = 0; part < 8; part++) {
        auto word = [&](int j) {
            int i = 16 * part + 4 * j;
            return reduce_four(by, sums[i], sums[i + 1], sums[i + 2], sums[i + 3]);
        };
        __stcs(to + part * CONSUMERS, make_uint4(word(0), word(1), word(2), word(3)));
    }
}

static __global__ void __cluster_dims__(2, 1, 1) __launch_bounds__(THREADS, 1)
    fused_products(const __grid_constant__ basis set, const __grid_constant__ fused_work work)
{
    extern __shared__ char stages[];
    __shared__ uint64_t barriers[2 * STAGES];
    pipeline line = {(shared_address(stages) + 1023) & ~1023u, shared_address(barriers)};
    if (threadIdx.x < STAGES) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(line.filled(threadIdx.x)));
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(line.drained(threadIdx.x)),
                     "n"(2 * CONSUMERS / 32));
        asm volatile("fence.mbarrier_init.release.cluster;\nfence.proxy.async;" ::: "memory");
    }
    meet_cluster();
    unsigned step = 0;
    tile at;
    if (__shfl_sync(0xffffffffu, threadIdx.x / 32, 0) < CONSUMERS / 32) {
        int sums[128] = {};
        for (int round = 0; round < work.rounds && (at = tile_for(work, round)).plane < set.count; round++)
            consume(work, set.moduli[at.plane], line, at, step, sums);
    } else if (threadIdx.x == CONSUMERS) {
        for (int round = 0; round < work.rounds && (at = tile_for(work, round)).plane < set.count; round++)
            produce(work, line, at, step);
    }
    __syncwarp();
    meet_cluster(); // neither block may leave while the other still signals it
}
#else
static __device__ int is_built = 0;

static __global__ void fused_products(const basis, const fused_work)
{
    __trap();
}
#endif

extern "C" cudaError_t find_fused_products(int *available)
{
    cudaError_t status = cudaMemcpyFromSymbol(available, is_built, sizeof *available);
    if (status != cudaSuccess || !*available)
        return status;
    return cudaFuncSetAttribute(fused_products, cudaFuncAttributeMaxDynamicSharedMemorySize, SHARED_BYTES);
}

extern "C" cudaError_t launch_fused_products(cudaStream_t stream, int sms, const basis *set, residues fast,
                                             residues slow, product_residues to)
{
    fused_work work = {fast, slow, to, (sms + 1) / 2, 8, 8};
    int pairs = set->count * to.slow_tiles / 2 * to.fast_tiles, batch = work.wave * work.rounds;
    fused_products<<<(pairs + batch - 1) / batch * work.wave * 2, THREADS, SHARED_BYTES, stream>>>(*set,
                                                                                                   work);
    return cudaGetLastError();
}
