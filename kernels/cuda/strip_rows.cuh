// One thread's rows of a strip, and the steps of their LU.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/cuda/column_vote.cuh"

constexpr int MAX_THREADS = 512, MAX_ROWS = 4;
constexpr int TURN = 4; // columns between two rotations of a leaf

// Without the division's branch for subnormal numbers, so that it overlaps the pivot search.
__device__ inline double reciprocal_of(double value)
{
    double guess;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(value));
    double error = fma(-value, guess, 1.0);
    guess = fma(guess, fma(error, error, error), guess);
    return fma(guess, fma(-value, guess, 1.0), guess);
}

// Predicated: the compiler would branch around each access, and they would no longer overlap.
__device__ inline double load_if(bool wanted, const double *from)
{
    double value = 0;
    asm volatile("{\n.reg .pred p;\nsetp.ne.b32 p, %2, 0;\n@p ld.global.cg.f64 %0, [%1];\n}"
                 : "+d"(value)
                 : "l"(from), "r"((int)wanted));
    return value;
}

__device__ inline void store_if(bool wanted, double *to, double value)
{
    asm volatile("{\n.reg .pred p;\nsetp.ne.b32 p, %2, 0;\n@p st.global.f64 [%0], %1;\n}" ::"l"(to),
                 "d"(value), "r"((int)wanted));
}

// Room for the leaves after the first. It is odd, so that a warp's rows lie in different banks.
__host__ __device__ inline int staged_stride(int width)
{
    return (width - 1) / WIDEST_LEAF * WIDEST_LEAF + 1;
}

// A thread keeps ROWS rows for the whole strip, and WIDTH columns of them (a leaf) in registers. Rows never
// move here: one that becomes a pivot row just stops being live. The leaf rotates through its registers, so
// the column loop needs little unrolling and stays in the instruction cache. The columns right of the leaf
// wait in the panel or, if STAGED, in the shared memory of the cluster's blocks.
template <int WIDTH, int ROWS, bool VOTED, bool STAGED> struct strip_rows {
    static constexpr int GROUP = 8 / ROWS; // columns that are updated together

    struct storage {
        uint64_t keys[2][MAX_THREADS / 32]; // each warp's best
        candidate<WIDTH> offer;
        alignas(16) double lower[WIDTH][WIDTH + 2];       // the leaf's L11, by columns
        alignas(16) double upper[STRIP_WIDTH][WIDTH + 2]; // its pivot rows right of the leaf, by columns
        int pivots[STRIP_WIDTH];
    };
    storage &shared;
    const strip &part;
    double leaf[ROWS][WIDTH];
    bool live[ROWS], met_zero = false;

    __device__ strip_rows(storage &shared, const strip &part) : shared(shared), part(part)
    {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            live[r] = row(r) < part.height;
    }

    __device__ static int row(int r)
    {
        return (blockIdx.x * ROWS + r) * blockDim.x + threadIdx.x;
    }

    template <int COUNT> __device__ void load(double (&to)[ROWS][COUNT], int first) const
    {
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const double *entry = part.values + first * part.stride + row(r);
            int count = live[r] ? part.width - first : 0;
#pragma unroll
            for (int c = 0; c < COUNT; c++, entry += part.stride)
                to[r][c] = load_if(c < count, entry);
        }
    }

    template <int COUNT>
    __device__ void store(const double (&from)[ROWS][COUNT], int first, const bool (&wanted)[ROWS]) const
    {
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            double *entry = part.values + first * part.stride + row(r);
            int count = wanted[r] ? part.width - first : 0;
#pragma unroll
            for (int c = 0; c < COUNT; c++, entry += part.stride)
                store_if(c < count, entry, from[r][c]);
        }
    }

    // Where the block's i-th row would have its column 0.
    __device__ double *staged_row(int i) const
    {
        extern __shared__ double staged[];
        return staged + i * staged_stride(part.width) - WIDTH;
    }

    __device__ void begin_staging() const
    {
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            double *to = staged_row(r * blockDim.x + threadIdx.x);
            const double *entry = part.values + WIDTH * part.stride + row(r);
#pragma unroll 4
            for (int column = WIDTH; column < part.width && live[r]; column++, entry += part.stride)
                __pipeline_memcpy_async(to + column, entry, sizeof *entry);
        }
        __pipeline_commit();
    }

    // Past the strip's width these are leftovers, which are never stored in the panel.
    template <int COUNT> __device__ void load_staged(double (&to)[ROWS][COUNT], int first) const
    {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
#pragma unroll
            for (int c = 0; c < COUNT; c++)
                to[r][c] = staged_row(r * blockDim.x + threadIdx.x)[first + c];
    }

    // Other blocks may be reading the rows that are no longer live.
    template <int COUNT> __device__ void store_staged(const double (&from)[ROWS][COUNT], int first) const
    {
#pragma unroll
        for (int r = 0; r < ROWS; r++)
#pragma unroll
            for (int c = 0; c < COUNT; c++)
                if (live[r])
                    staged_row(r * blockDim.x + threadIdx.x)[first + c] = from[r][c];
    }

    __device__ void load_leaf(int first)
    {
        if (STAGED && first > 0)
            load_staged(leaf, first);
        else
            load(leaf, first);
        if (STAGED && first == 0)
            begin_staging();
        // What the last leaf stored is published before this leaf's letters, which vouch for it.
        if (!STAGED && first > 0 && first + WIDTH < part.width)
            __threadfence();
    }

    // For all threads of the block. The next pivot's column is in register c. True in the one warp that has
    // the block's best row, and has put it into `offer`: if all warps stored theirs, they would wait for each
    // other.
    __device__ bool offer(int c) const
    {
        uint64_t key = 0;
        int best = 0;
        double value = 1;
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            if (live[r] && (!VOTED || row(r) >= part.vote.first_offered) && pivot_key(leaf[r][c]) > key)
                key = pivot_key(leaf[r][c]), best = r, value = leaf[r][c];
        double reciprocal = reciprocal_of(value);
        reciprocal = value != 0 ? reciprocal : 0;
        asm volatile("" : "+d"(reciprocal)); // or it would be put off until the lane is known
        unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
        bool leads = best_lane(key) == lane;
        if (leads)
            shared.keys[c & 1][warp] = key;
        __syncthreads();
        if (best_lane(lane < blockDim.x / 32 ? shared.keys[c & 1][lane] : 0) != warp)
            return false;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            if (leads && r == best) {
#pragma unroll
                for (int d = 0; d < WIDTH; d++)
                    shared.offer.values[d] = d == c ? reciprocal : leaf[r][d];
                shared.offer.key = key;
                shared.offer.row = row(r);
            }
        }
        __syncwarp();
        return true;
    }

    // The leaf has been rotated by `turned` columns, which now fill its last registers.
    __device__ void eliminate(int first, int turned, int c, const candidate<WIDTH> &pivot)
    {
        int pivot_row = (int)pivot.row;
        double reciprocal = pivot.values[c], kept = pivot.values[threadIdx.x % WIDTH], factors[ROWS];
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            live[r] = live[r] && row(r) != pivot_row;
            factors[r] = live[r] ? leaf[r][c] * reciprocal : 0;
            leaf[r][c] = live[r] ? factors[r] : leaf[r][c];
        }
#pragma unroll
        for (int d = (c + 1) & ~1; d < WIDTH; d += 2) {
            double2 u =
                d < TURN || d / TURN * TURN < WIDTH - turned ? *(const double2 *)&pivot.values[d] : double2{};
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                if (d > c)
                    leaf[r][d] -= factors[r] * u.x;
                leaf[r][d + 1] -= factors[r] * u.y;
            }
        }
        met_zero |= reciprocal == 0;
        if (threadIdx.x < WIDTH) {
            shared.lower[(turned + threadIdx.x) % WIDTH][turned + c] = kept;
            shared.pivots[first + turned + c] = pivot_row;
        }
    }

    __device__ void rotate()
    {
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            double old[WIDTH];
            memcpy(old, leaf[r], sizeof old);
#pragma unroll
            for (int d = 0; d < WIDTH; d++)
                leaf[r][d] = old[(d + TURN) % WIDTH];
        }
    }

    // Every block solves for the leaf's pivot rows itself. Block 0 stores them a leaf later, when no other
    // block can still be reading the old values.
    __device__ void exchange_pivot_rows(int first)
    {
        constexpr int BATCH = 4;
        int i = threadIdx.x % WIDTH, step = blockDim.x / WIDTH;
        bool stores =
            blockIdx.x == 0 && first > 0 && (!VOTED || shared.pivots[first - WIDTH + i] != ROW_ELSEWHERE);
        double *solved = part.values + (stores ? shared.pivots[first - WIDTH + i] : 0);
        const double *fresh = VOTED ? part.notices->visitors + i : part.values + shared.pivots[first + i];
        int64_t fresh_stride = VOTED ? WIDTH : part.stride;
        for (int start = first + threadIdx.x / WIDTH; start < part.width; start += BATCH * step) {
            double entries[BATCH];
#pragma unroll
            for (int b = 0, column = start; b < BATCH; b++, column += step)
                entries[b] =
                    load_if(column >= first + WIDTH && column < part.width, fresh + column * fresh_stride);
#pragma unroll
            for (int b = 0, column = start; b < BATCH && column < part.width; b++, column += step) {
                store_if(stores, solved + column * part.stride, shared.upper[column][i]);
                shared.upper[column][i] = entries[b];
            }
        }
    }

    __device__ void solve_column(int column, double (&u)[WIDTH])
    {
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
#pragma unroll
            for (int i = j + 1; i < WIDTH; i++)
                u[i] -= shared.lower[j][i] * u[j];
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            shared.upper[column][i] = u[i];
    }

    __device__ void solve_pivot_rows(int first)
    {
        int column = first + WIDTH + threadIdx.x;
        if (column >= part.width)
            return;
        double u[WIDTH];
        memcpy(u, shared.upper[column], sizeof u);
        solve_column(column, u);
    }

    // Every block reads the pivot rows from their blocks and solves for them, and they share the storing.
    __device__ void solve_staged_pivot_rows(int first)
    {
        int column = first + WIDTH + threadIdx.x, pivot = shared.pivots[first + threadIdx.x % WIDTH];
        int per_block = ROWS * blockDim.x;
        if (column - (int)threadIdx.x % 32 >= part.width)
            return;
        unsigned pivot_row =
            address_in(pivot / per_block, shared_address(staged_row(pivot % per_block) + first + WIDTH));
        double u[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            u[i] = read_in_cluster(__shfl_sync(WHOLE_WARP, pivot_row, i) +
                                   min(threadIdx.x, part.width - 1 - first - WIDTH) * sizeof(double));
        if (column >= part.width)
            return;
        solve_column(column, u);
        for (int i = blockIdx.x; i < WIDTH; i += gridDim.x)
            part.values[column * part.stride + shared.pivots[first + i]] = shared.upper[column][i];
    }

    __device__ void subtract(double (&from)[ROWS][GROUP], int column) const
    {
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
#pragma unroll
            for (int c = 0; c < GROUP; c++)
#pragma unroll
                for (int r = 0; r < ROWS; r++)
                    from[r][c] -= leaf[r][i] * shared.upper[column + c][i];
    }

    // These two store a factored leaf, and apply it to the columns right of it.
    __device__ void finish_leaf(int first, const bool (&was_live)[ROWS])
    {
        __syncthreads();
        if (VOTED && first + WIDTH < part.width)
            fetch_pivot_rows<WIDTH>(part, shared.pivots + first, first + WIDTH);
        exchange_pivot_rows(first);
        __syncthreads();
        store(leaf, first, was_live);
        solve_pivot_rows(first);
        __syncthreads();
        double next[ROWS][GROUP], now[ROWS][GROUP];
        load(next, first + WIDTH);
#pragma unroll 1
        for (int column = first + WIDTH; column < part.width; column += GROUP) {
            memcpy(now, next, sizeof now);
            load(next, column + GROUP);
            subtract(now, column);
            store(now, column, live);
        }
    }

    __device__ void finish_staged_leaf(int first, const bool (&was_live)[ROWS])
    {
        if (first + WIDTH < part.width) {
            __pipeline_wait_prior(0);
            meet_cluster();
            solve_staged_pivot_rows(first);
        }
        store(leaf, first, was_live);
        __syncthreads();
#pragma unroll 1
        for (int column = first + WIDTH; column < part.width; column += GROUP) {
            double now[ROWS][GROUP];
            load_staged(now, column);
            subtract(now, column);
            store_staged(now, column);
        }
    }
};
