// Small unit lower triangular solves, for which cuBLAS takes several launches.
#include "kernels/cuda/early_launch.cuh"
#include "kernels/cuda/lu_kernels.h"

constexpr int WARPS = 8, PARTS = STRIP_WIDTH / 32;

// A warp solves one column, with entry 32 p + lane in x[p]. The block reads all of l at once, so that it
// waits for memory once, and passes it through shared memory 32 columns at a time.
static __device__ void solve_column(const double *l, int64_t stride, int order, double (&x)[PARTS])
{
    __shared__ double staged[32][STRIP_WIDTH];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    double read[STRIP_WIDTH / WARPS][PARTS];
#pragma unroll
    for (int i = 0; i < STRIP_WIDTH / WARPS; i++) {
#pragma unroll
        for (int p = i * WARPS / 32; p < PARTS; p++) {
            int row = 32 * p + lane, column = i * WARPS + warp;
            read[i][p] = row > column && row < order ? l[column * stride + row] : 0;
        }
    }
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
        if (32 * part >= order)
            break;
        __syncthreads();
#pragma unroll
        for (int i = 0; i < 32 / WARPS; i++)
#pragma unroll
            for (int p = part; p < PARTS; p++)
                staged[i * WARPS + warp][32 * p + lane] = read[32 / WARPS * part + i][p];
        __syncthreads();
#pragma unroll
        for (int c = 0; c < 32; c++) {
            double solved = __shfl_sync(0xffffffffu, x[part], c);
#pragma unroll
            for (int p = part; p < PARTS; p++)
                x[p] -= staged[c][32 * p + lane] * solved;
        }
    }
}

static __global__ void __launch_bounds__(32 * WARPS)
    solve_lower(const double *l, int order, double *b, int columns, int64_t stride)
{
    int column = blockIdx.x * WARPS + threadIdx.x / 32, lane = threadIdx.x % 32;
    int rows = column < columns ? order : 0;
    b += column * stride;
    await_previous_kernel();
    double x[PARTS];
#pragma unroll
    for (int p = 0; p < PARTS; p++)
        x[p] = 32 * p + lane < rows ? b[32 * p + lane] : 0;
    solve_column(l, stride, order, x);
#pragma unroll
    for (int p = 0; p < PARTS; p++)
        if (32 * p + lane < rows)
            b[32 * p + lane] = x[p];
}

static __global__ void __launch_bounds__(32 * WARPS)
    invert_diagonal(const double *panel, int64_t stride, int width, double *inverses)
{
    int column = blockIdx.x * WARPS + threadIdx.x / 32, lane = threadIdx.x % 32;
    int first = column / STRIP_WIDTH * STRIP_WIDTH;
    double x[PARTS];
#pragma unroll
    for (int p = 0; p < PARTS; p++)
        x[p] = first + 32 * p + lane == column;
    solve_column(panel + first * stride + first, stride, min(STRIP_WIDTH, width - first), x);
#pragma unroll
    for (int p = 0; p < PARTS; p++)
        inverses[(int64_t)column * STRIP_WIDTH + 32 * p + lane] = x[p];
}

extern "C" cudaError_t launch_solve_lower(cudaStream_t stream, int early, const double *l, int order,
                                          double *b, int columns, int64_t stride)
{
    return launch_kernel(stream, early, solve_lower, (columns + WARPS - 1) / WARPS, 32 * WARPS, l, order, b,
                         columns, stride);
}

extern "C" cudaError_t launch_invert_diagonal(cudaStream_t stream, const double *panel, int64_t stride,
                                              int width, double *inverses)
{
    invert_diagonal<<<(width + WARPS - 1) / WARPS, 32 * WARPS, 0, stream>>>(panel, stride, width, inverses);
    return cudaGetLastError();
}
