#include "kernels/cuda/gemm_kernels.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>

namespace
{

constexpr int THREADS = 256;
constexpr int64_t BLOCKS = 4096;

/* A thread keeps to one row, and takes every gridDim.y-th column. */
dim3 grid_over(const struct gemm_layout &layout)
{
    int64_t down = (layout.rows + THREADS - 1) / THREADS;
    return dim3(unsigned(down), unsigned(std::min(layout.columns, (BLOCKS + down - 1) / down)));
}

template <typename Bits>
__global__ void repeat(struct gemm_layout layout, Bits *matrix, unsigned rows, unsigned columns)
{
    unsigned i = blockIdx.x * THREADS + threadIdx.x;
    if (i >= layout.rows)
        return;
    const Bits *source = matrix + i % rows;
    for (unsigned j = blockIdx.y; j < layout.columns; j += gridDim.y)
        if (i >= rows || j >= columns)
            matrix[i + j * layout.stride] = source[j % columns * layout.stride];
}

template <typename Entry> __device__ double widen(Entry entry)
{
    return double(entry);
}

template <> __device__ double widen(__half entry)
{
    return __half2float(entry);
}

template <> __device__ double widen(__nv_bfloat16 entry)
{
    return __bfloat162float(entry);
}

template <typename Entry>
__global__ void check(struct gemm_layout layout, const Entry *matrix, gemm_expectation expectation,
                      gemm_tally *tally)
{
    unsigned i = blockIdx.x * THREADS + threadIdx.x;
    if (i >= layout.rows)
        return;
    const double *row = expectation.values + i % unsigned(expectation.rows);
    unsigned long long wrong = 0, first = 0;
    for (unsigned j = blockIdx.y; j < layout.columns; j += gridDim.y) {
        double expected = row[j % unsigned(expectation.columns) * expectation.rows];
        double error = fabs(widen(matrix[i + j * layout.stride]) - expected);
        if (!(error <= expectation.absolute + expectation.relative * fabs(expected)) && wrong++ == 0)
            first = i + j * layout.rows;
    }
    if (wrong) {
        atomicAdd(&tally->wrong, wrong);
        atomicMin(&tally->first_wrong, first);
    }
}

/* Each half of a word counts an odd number of times, so that no change to one entry can cancel. */
__global__ void digest(const ulonglong2 *memory, int64_t words, unsigned long long *total)
{
    unsigned long long sum = 0;
    for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < words; i += gridDim.x * THREADS) {
        ulonglong2 word = memory[i];
        sum += word.x * (4 * i + 1) + word.y * (4 * i + 3);
    }
    for (int distance = warpSize / 2; distance; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
    if (threadIdx.x % warpSize == 0)
        atomicAdd(total, sum);
}

template <typename Bits>
cudaError_t launch_repeat(cudaStream_t stream, const struct gemm_layout &layout, void *matrix, int64_t rows,
                          int64_t columns)
{
    repeat<<<grid_over(layout), THREADS, 0, stream>>>(layout, static_cast<Bits *>(matrix), unsigned(rows),
                                                      unsigned(columns));
    return cudaGetLastError();
}

template <typename Entry>
cudaError_t launch_check(cudaStream_t stream, const struct gemm_layout &layout, const void *matrix,
                         const gemm_expectation &expectation, gemm_tally *tally)
{
    check<<<grid_over(layout), THREADS, 0, stream>>>(layout, static_cast<const Entry *>(matrix), expectation,
                                                     tally);
    return cudaGetLastError();
}

} // namespace

cudaError_t launch_gemm_repeat(cudaStream_t stream, const struct gemm_layout *layout, void *matrix,
                               int64_t rows, int64_t columns)
{
    auto launch = layout->entry_bytes == 8   ? launch_repeat<uint64_t>
                  : layout->entry_bytes == 4 ? launch_repeat<uint32_t>
                  : layout->entry_bytes == 2 ? launch_repeat<uint16_t>
                                             : launch_repeat<uint8_t>;
    return launch(stream, *layout, matrix, rows, columns);
}

cudaError_t launch_gemm_check(cudaStream_t stream, const struct gemm_layout *layout, const void *matrix,
                              const struct gemm_expectation *expectation, struct gemm_tally *tally)
{
    switch (layout->format) {
    case FORMAT_FP64:
        return launch_check<double>(stream, *layout, matrix, *expectation, tally);
    case FORMAT_FP32:
        return launch_check<float>(stream, *layout, matrix, *expectation, tally);
    case FORMAT_FP16:
        return launch_check<__half>(stream, *layout, matrix, *expectation, tally);
    case FORMAT_BF16:
        return launch_check<__nv_bfloat16>(stream, *layout, matrix, *expectation, tally);
    case FORMAT_INT32:
        return launch_check<int32_t>(stream, *layout, matrix, *expectation, tally);
    default:
        return cudaErrorInvalidValue;
    }
}

cudaError_t launch_gemm_digest(cudaStream_t stream, const void *memory, int64_t words,
                               unsigned long long *sum)
{
    unsigned blocks = unsigned(std::min((words + THREADS - 1) / THREADS, BLOCKS / 2));
    digest<<<blocks, THREADS, 0, stream>>>(static_cast<const ulonglong2 *>(memory), words, sum);
    return cudaGetLastError();
}
