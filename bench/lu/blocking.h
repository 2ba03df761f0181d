/* A blocking is plain data: how [A | b] is cut into blocks, and which rank in a P x Q grid holds each. */
#ifndef BENCH_LU_BLOCKING_H
#define BENCH_LU_BLOCKING_H

#include "kernels/lu_steps.h"

/* Block k is both a range of columns and the same range of rows. */
struct lu_block {
    int64_t first, width;
    int row, column; /* in the grid: who holds those rows, and those columns */
};

struct lu_blocking {
    enum lu_arithmetic arithmetic;
    int64_t n;
    int grid_rows, grid_columns;
    bool cyclic; /* the blocks go round the grid's columns, as they always do round its rows */
    int slots;   /* packed panels that a rank holds at once; at least 2 */
    struct lu_block *blocks;
    int64_t block_count, capacity;
    int64_t widest;
    int64_t host_blocks; /* so many of the first blocks live in host memory; one rank only */
};

double lu_flops(int64_t n); /* HPL's count */
double lu_matrix_bytes(enum lu_arithmetic arithmetic, int64_t n);
/* HPL's system. For LU_MIXED, which does not pivot, it has sqrt(N) on the diagonal. */
struct generator lu_system(enum lu_arithmetic arithmetic, int64_t n, uint64_t seed);

/* An empty blocking for one rank. Blocks are then appended until they cover the matrix. */
struct lu_blocking lu_blocking_start(enum lu_arithmetic arithmetic, int64_t n);
int64_t lu_blocking_remaining(const struct lu_blocking *blocking);
/* The block is cut short at the matrix's edge. */
void lu_blocking_append(struct lu_blocking *blocking, int64_t width, int grid_column);
/* Covers what remains with blocks for grid column 0 that narrow as the advice says. */
void lu_blocking_fill(struct lu_blocking *blocking, struct lu_advice advice);
/* Whether wide blocks leave a last one of only a few columns. */
bool lu_blocking_ends_in_sliver(const struct lu_blocking *blocking);
/* The first block grows in its place, so that the blocks stay aligned and never widen. */
void lu_blocking_drop_sliver(struct lu_blocking *blocking);
void lu_blocking_release(struct lu_blocking *blocking);

int64_t lu_advised_width(struct lu_advice advice, int64_t remaining_rows);

/* HPL's block-cyclic distribution, but that the blocks narrow as the advice says, down to a limit. */
struct lu_blocking lu_blocking_cyclic(enum lu_arithmetic arithmetic, int64_t n, struct lu_advice advice,
                                      int64_t least_width, int grid_rows, int grid_columns);

/* The part of the factorization's flops that falls to a rank. */
double lu_blocking_flop_share(const struct lu_blocking *blocking, int rank);

#endif
