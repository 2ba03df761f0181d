#include <cuda_fp16.h>

#include "kernels/cuda/mixed_kernels.h"

constexpr int THREADS = 256;

static __global__ void narrow(const float *from, int64_t from_stride, int64_t length, float scale,
                              uint16_t *to, int64_t to_stride, unsigned across)
{
    int64_t line = blockIdx.x / across, at = ((int64_t)(blockIdx.x % across) * THREADS + threadIdx.x) * 8;
    from += line * from_stride + at;
    to += line * to_stride + at;
    if (at + 8 <= length && ((uintptr_t)from | (uintptr_t)to) % 16 == 0) {
        float4 first = *(const float4 *)from, second = *(const float4 *)(from + 4);
        auto pair = [=](float low, float high) {
            __half2_raw both = __floats2half2_rn(low * scale, high * scale);
            return both.x | (unsigned)both.y << 16;
        };
        *(uint4 *)to = {pair(first.x, first.y), pair(first.z, first.w), pair(second.x, second.y),
                        pair(second.z, second.w)};
        return;
    }
    for (int i = 0; i < 8 && at + i < length; i++)
        to[i] = __half_as_ushort(__float2half_rn(from[i] * scale));
}

extern "C" cudaError_t launch_narrow(cudaStream_t stream, const float *from, int64_t from_stride,
                                     int64_t lines, int64_t length, float scale, uint16_t *to,
                                     int64_t to_stride)
{
    unsigned across = (unsigned)((length + 8 * THREADS - 1) / (8 * THREADS));
    if (lines > 0 && length > 0)
        narrow<<<across *(unsigned)lines, THREADS, 0, stream>>>(from, from_stride, length, scale, to,
                                                                to_stride, across);
    return cudaGetLastError();
}

constexpr int SIDE = INVERSE_LEAF / 32; // of a thread's square
static_assert(SIDE == 4, "a square's row is a float4");

// Gauss-Jordan steps within a warp's rows, which turn them into inv(P) times themselves, and P into inv(P).
// The lane `pivots` holds the square P.
static __device__ void normalize_rows(float (&own)[SIDE][SIDE], int pivots, int32_t *zero_pivot)
{
#pragma unroll
    for (int k = 0; k < SIDE; k++) {
        float column[SIDE];
#pragma unroll
        for (int i = 0; i < SIDE; i++) {
            column[i] = __shfl_sync(0xffffffffu, own[i][k], pivots);
            own[i][k] = (int)threadIdx.x == pivots ? i == k : own[i][k];
        }
        if (column[k] == 0)
            *zero_pivot = 1;
#pragma unroll
        for (int j = 0; j < SIDE; j++) {
            own[k][j] = __fdividef(own[k][j], column[k]);
#pragma unroll
            for (int i = 0; i < SIDE; i++)
                own[i][j] -= i == k ? 0 : column[i] * own[k][j];
        }
    }
}

// Block Gauss-Jordan in registers: thread (x, y) holds the x-th square of the y-th row of squares.
static __global__ void __launch_bounds__(32 * 32)
    invert_leaf(float *block, int64_t stride, int order, int32_t *zero_pivot)
{
    __shared__ __align__(16) float pivot_rows[2][SIDE][INVERSE_LEAF], pivot_columns[32][SIDE][SIDE];
    int x = threadIdx.x, y = threadIdx.y;
    float own[SIDE][SIDE], *square = block + SIDE * (y * stride + x);
    auto inside = [=](int i, int j) { return SIDE * y + i < order && SIDE * x + j < order; };
#pragma unroll
    for (int i = 0; i < SIDE; i++)
#pragma unroll
        for (int j = 0; j < SIDE; j++)
            own[i][j] = inside(i, j) ? square[i * stride + j] : i == j && x == y;
    for (int step = 0; SIDE * step < order; step++) {
        auto &rows = pivot_rows[step & 1];
        if (y == step) {
            normalize_rows(own, step, zero_pivot);
#pragma unroll
            for (int i = 0; i < SIDE; i++)
                *(float4 *)&rows[i][SIDE * x] = {own[i][0], own[i][1], own[i][2], own[i][3]};
        } else if (x == step) {
#pragma unroll
            for (int i = 0; i < SIDE; i++)
                *(float4 *)pivot_columns[y][i] = {own[0][i], own[1][i], own[2][i], own[3][i]};
            memset(own, 0, sizeof own);
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < SIDE && y != step; k++) {
            float4 row = *(float4 *)&rows[k][SIDE * x], column = *(float4 *)pivot_columns[y][k];
#pragma unroll
            for (int i = 0; i < SIDE; i++)
#pragma unroll
                for (int j = 0; j < SIDE; j++)
                    own[i][j] -= (&column.x)[i] * (&row.x)[j];
        }
        __syncwarp();
    }
#pragma unroll
    for (int i = 0; i < SIDE; i++)
#pragma unroll
        for (int j = 0; j < SIDE; j++)
            if (inside(i, j))
                square[i * stride + j] = own[i][j];
}

extern "C" cudaError_t launch_invert_leaf(cudaStream_t stream, float *block, int64_t stride, int order,
                                          int32_t *zero_pivot)
{
    invert_leaf<<<1, dim3(32, 32), 0, stream>>>(block, stride, order, zero_pivot);
    return cudaGetLastError();
}
