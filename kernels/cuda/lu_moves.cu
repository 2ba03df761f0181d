// LINPACK's memory-bound kernels. Grids are flat, since only their first dimension passes 65535.
#include "kernels/cuda/early_launch.cuh"
#include "kernels/cuda/lu_kernels.h"

constexpr int THREADS = 256;

static unsigned blocks_for(int64_t count, int per_block)
{
    return (unsigned)((count + per_block - 1) / per_block);
}

template <class T> static __device__ void move_within(T *column, bool active, const int32_t *moves)
{
    int i = threadIdx.x, source = active ? moves[i] : 0, displaced = active ? moves[STRIP_WIDTH + i] : -1;
    T pivot = active ? column[source] : T(), moved = displaced >= 0 ? column[displaced] : T();
    __syncthreads();
    if (active)
        column[i] = pivot;
    if (displaced >= 0)
        column[source] = moved;
}

static __global__ void move_rows(double *panel, int64_t stride, int width, const int32_t *moves,
                                 int32_t *origin)
{
    await_previous_kernel();
    if (blockIdx.x == 0)
        move_within(origin, threadIdx.x < width, moves);
    else
        move_within(panel + (blockIdx.x - 1) * stride, threadIdx.x < width, moves);
}

extern "C" cudaError_t launch_move_rows(cudaStream_t stream, int early, double *panel, int64_t stride,
                                        int panel_width, int first, int strip_width, const int32_t *moves,
                                        int32_t *origin)
{
    return launch_kernel(stream, early, move_rows, panel_width + 1, STRIP_WIDTH, panel + first, stride,
                         strip_width, moves, origin + first);
}

static __global__ void number_rows(int32_t *origin, int height, int width, int voters, int voter)
{
    int row = blockIdx.x * THREADS + threadIdx.x;
    if (row < height)
        origin[row] = row < width ? row : width + (row - width) * voters + voter;
}

extern "C" cudaError_t launch_number_rows(cudaStream_t stream, int32_t *origin, int height, int width,
                                          int voters, int voter)
{
    number_rows<<<blocks_for(height, THREADS), THREADS, 0, stream>>>(origin, height, width, voters, voter);
    return cudaGetLastError();
}

// One block. It also puts `origin` back in order, which saves the next panel a launch.
static __global__ void list_moves(int32_t *origin, int width, int32_t *lists)
{
    for (int i = threadIdx.x; i < width; i += blockDim.x) {
        int source = origin[i];
        lists[i] = source;
        lists[width + i] = source >= width ? origin[source] : -1;
        origin[i] = i;
        if (source >= width)
            origin[source] = source;
    }
}

extern "C" cudaError_t launch_list_moves(cudaStream_t stream, int32_t *origin, int width, int32_t *lists)
{
    list_moves<<<1, THREADS, 0, stream>>>(origin, width, lists);
    return cudaGetLastError();
}

static __global__ void transpose(const double *from, int64_t from_stride, int64_t lines, int64_t length,
                                 double *to, int64_t to_stride)
{
    __shared__ double tile[32][33];
    unsigned across = (unsigned)((length + 31) / 32);
    int64_t line = (int64_t)(blockIdx.x / across) * 32, at = (int64_t)(blockIdx.x % across) * 32;
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
#pragma unroll
    for (int step = 0; step < 32; step += THREADS / 32)
        if (line + warp + step < lines && at + lane < length)
            tile[warp + step][lane] = from[(line + warp + step) * from_stride + at + lane];
    __syncthreads();
#pragma unroll
    for (int step = 0; step < 32; step += THREADS / 32)
        if (at + warp + step < length && line + lane < lines)
            to[(at + warp + step) * to_stride + line + lane] = tile[lane][warp + step];
}

extern "C" cudaError_t launch_transpose(cudaStream_t stream, const double *from, int64_t from_stride,
                                        int64_t lines, int64_t length, double *to, int64_t to_stride)
{
    if (lines > 0 && length > 0)
        transpose<<<blocks_for(lines, 32) * blocks_for(length, 32), THREADS, 0, stream>>>(
            from, from_stride, lines, length, to, to_stride);
    return cudaGetLastError();
}

constexpr int GATHER_PER_THREAD = 4;

// Top rows are only read, and each vacated row is read and filled by the same thread, so nothing races.
static __global__ void gather_pivot_rows(double *a, int64_t stride, int64_t columns, int width,
                                         const int32_t *lists, double *u, int64_t u_stride)
{
    int i = blockIdx.x % width, source = lists ? lists[i] : i, displaced = lists ? lists[width + i] : -1;
    int64_t first = (int64_t)(blockIdx.x / width) * THREADS * GATHER_PER_THREAD + threadIdx.x;
    double pivot[GATHER_PER_THREAD] = {}, moved[GATHER_PER_THREAD] = {};
#pragma unroll
    for (int k = 0; k < GATHER_PER_THREAD; k++) {
        int64_t column = first + k * THREADS;
        if (column < columns)
            pivot[k] = a[source * stride + column];
        if (column < columns && displaced >= 0)
            moved[k] = a[displaced * stride + column];
    }
#pragma unroll
    for (int k = 0; k < GATHER_PER_THREAD; k++) {
        int64_t column = first + k * THREADS;
        if (column < columns)
            u[i * u_stride + column] = pivot[k];
        if (column < columns && displaced >= 0)
            a[source * stride + column] = moved[k];
    }
}

extern "C" cudaError_t launch_gather_pivot_rows(cudaStream_t stream, double *a, int64_t stride,
                                                int64_t columns, int width, const int32_t *lists, double *u,
                                                int64_t u_stride)
{
    gather_pivot_rows<<<blocks_for(columns, THREADS * GATHER_PER_THREAD) * width, THREADS, 0, stream>>>(
        a, stride, columns, width, lists, u, u_stride);
    return cudaGetLastError();
}

constexpr int LISTED_PER_BLOCK = 8 * THREADS * GATHER_PER_THREAD; // many, since the list is across the bus

static __global__ void move_listed_rows(double *a, int64_t stride, const int32_t *list, unsigned rows,
                                        int64_t columns, double *lines, int64_t line_stride, bool reads)
{
    __shared__ int32_t listed;
    unsigned i = blockIdx.x % rows;
    if (threadIdx.x == 0)
        listed = list[i];
    __syncthreads();
    double *row = a + listed * stride, *line = lines + i * line_stride, *to = reads ? line : row;
    const double *from = reads ? row : line;
    int64_t start = (int64_t)(blockIdx.x / rows) * LISTED_PER_BLOCK,
            end = min(start + LISTED_PER_BLOCK, columns);
    for (int64_t first = start + threadIdx.x; first < end; first += THREADS * GATHER_PER_THREAD) {
        double entries[GATHER_PER_THREAD];
#pragma unroll
        for (int k = 0; k < GATHER_PER_THREAD; k++)
            entries[k] = from[min(first + k * THREADS, end - 1)];
#pragma unroll
        for (int k = 0; k < GATHER_PER_THREAD; k++)
            if (first + k * THREADS < end)
                to[first + k * THREADS] = entries[k];
    }
}

extern "C" cudaError_t launch_move_listed_rows(cudaStream_t stream, double *a, int64_t stride,
                                               const int32_t *list, int64_t rows, int64_t columns,
                                               double *lines, int64_t line_stride, int reads)
{
    move_listed_rows<<<blocks_for(columns, LISTED_PER_BLOCK) * rows, THREADS, 0, stream>>>(
        a, stride, list, rows, columns, lines, line_stride, reads);
    return cudaGetLastError();
}

template <class T>
static __global__ void copy_vector(const void *from, int64_t from_step, void *to, int64_t to_step,
                                   int64_t count)
{
    int64_t i = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    if (i < count)
        ((T *)to)[i * to_step] = ((const T *)from)[i * from_step];
}

extern "C" cudaError_t launch_copy_vector(cudaStream_t stream, int entry_bytes, const void *from,
                                          int64_t from_step, void *to, int64_t to_step, int64_t count)
{
    auto kernel = entry_bytes == sizeof(double) ? copy_vector<double> : copy_vector<float>;
    kernel<<<blocks_for(count, THREADS), THREADS, 0, stream>>>(from, from_step, to, to_step, count);
    return cudaGetLastError();
}

template <class T>
static __global__ void eliminate(const void *a, int64_t stride, int64_t rows, int columns, const void *x,
                                 void *y, bool replaces)
{
    int64_t row = (int64_t)blockIdx.x * (THREADS / 32) + threadIdx.x / 32;
    if (row >= rows)
        return;
    T sum = 0, &entry = ((T *)y)[row * stride];
#pragma unroll 64 / sizeof(T)
    for (int column = threadIdx.x % 32; column < columns; column += 32)
        sum += ((const T *)a)[row * stride + column] * ((const T *)x)[column];
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_xor_sync(0xffffffffu, sum, distance);
    if (threadIdx.x % 32 == 0)
        entry = replaces ? sum : entry - sum;
}

extern "C" cudaError_t launch_eliminate(cudaStream_t stream, int entry_bytes, const void *a, int64_t stride,
                                        int64_t rows, int columns, const void *x, void *y, int replaces)
{
    auto kernel = entry_bytes == sizeof(double) ? eliminate<double> : eliminate<float>;
    if (rows > 0)
        kernel<<<blocks_for(rows, THREADS / 32), THREADS, 0, stream>>>(a, stride, rows, columns, x, y,
                                                                       replaces);
    return cudaGetLastError();
}
