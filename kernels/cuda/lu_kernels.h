/* The launchers of LINPACK's own kernels. */
#ifndef KERNELS_CUDA_LU_KERNELS_H
#define KERNELS_CUDA_LU_KERNELS_H

#include <cuda_runtime_api.h>
#include <stdint.h>

#include "kernels/generator.h"
#include "kernels/lu_sizes.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What this card can hold at once. */
struct strip_limits {
    int blocks;        /* resident together; 0 without cooperative launches */
    int cluster;       /* in one cluster; 0 without clusters */
    int staging_bytes; /* of shared memory, that each block of a cluster has left for a strip's columns */
    int early;         /* the panel's kernels were built with the wait that lets them be launched early */
};

enum {
    MOST_MOVERS = 8,
    ROW_ELSEWHERE = 1 << 30, /* as a pivot: a row that only another rank has */
};

/* In the host's memory. Each flag, and the upper half of each word, holds the serial number of a column. */
struct ballot_box {
    uint64_t offer[BALLOT_HALVES] __attribute__((aligned(128)));
    uint64_t winner[BALLOT_HALVES] __attribute__((aligned(128)));
    unsigned leaf_sent __attribute__((aligned(128))), rows_sent[MOST_MOVERS];
    unsigned leaf_answered __attribute__((aligned(128))), rows_answered;
};

/* A strip's way to the other ranks of its grid column. */
struct strip_vote {
    struct ballot_box *box;     /* NULL if the panel is all here */
    double *rows_out, *rows_in; /* ballots of pivot rows, in the host's memory */
    int first_offered;          /* the rows above it are copies */
    int movers;                 /* blocks that move the rows afterwards */
};

/* Columns of a packed panel, from their diagonal down. Factoring leaves every row where it was, and says in
 * `moves` (source, then displaced, STRIP_WIDTH apart, as in a packed panel) where they belong. */
struct strip {
    double *values;
    int64_t stride;
    int height, width, leaf;
    int32_t *moves;
    int32_t *zero_pivot; /* set to 1 on meeting one */
    void *mailbox;       /* two letters for each SM, zeroed once */
    unsigned serial;     /* the columns that this mailbox has served */
    struct strip_vote vote;
    struct notices *notices;
};

cudaError_t find_strip_limits(int sms, struct strip_limits *limits);
/* For strips of this height. The ranks of a grid column must choose alike. */
struct strip_form {
    int widest; /* 1 if it is too tall to be resident */
    int leaf;   /* the columns that it keeps in registers, which are those that a vote carries */
};
struct strip_form choose_strip(struct strip_limits limits, int64_t height, int voted);
cudaError_t launch_factor_strip(cudaStream_t stream, struct strip_limits limits, struct strip strip);

/* Applies a strip's moves, which count from row `first`, to all columns of its panel and to `origin`, the
 * panel row that each row once was. */
cudaError_t launch_move_rows(cudaStream_t stream, int early, double *panel, int64_t stride, int panel_width,
                             int first, int strip_width, const int32_t *moves, int32_t *origin);
/* The same for a voted strip, whose pivot rows come from all ranks. */
cudaError_t launch_move_elected_rows(cudaStream_t stream, double *panel, int panel_width, int first,
                                     struct strip strip, int32_t *origin);
/* As election_row() numbers them. */
cudaError_t launch_number_rows(cudaStream_t stream, int32_t *origin, int height, int width, int voters,
                               int voter);
/* Writes a packed panel's source and displaced lists, and numbers the rows afresh. */
cudaError_t launch_list_moves(cudaStream_t stream, int32_t *origin, int width, int32_t *lists);

/* b = inv(l) b for a unit lower triangle of order <= STRIP_WIDTH; both by columns, `stride` apart. */
cudaError_t launch_solve_lower(cudaStream_t stream, int early, const double *l, int order, double *b,
                               int columns, int64_t stride);
/* The inverses of a panel's diagonal blocks, one after another, each STRIP_WIDTH square by columns. */
cudaError_t launch_invert_diagonal(cudaStream_t stream, const double *panel, int64_t stride, int width,
                                   double *inverses);

/* to[j * to_stride + i] = from[i * from_stride + j] for i < lines and j < length. */
cudaError_t launch_transpose(cudaStream_t stream, const double *from, int64_t from_stride, int64_t lines,
                             int64_t length, double *to, int64_t to_stride);
/* Copies the pivot rows of `a` to `u`, and fills their places from the top rows. NULL lists move nothing. */
cudaError_t launch_gather_pivot_rows(cudaStream_t stream, double *a, int64_t stride, int64_t columns,
                                     int width, const int32_t *lists, double *u, int64_t u_stride);
/* Between the listed rows of `a` and the lines, in the direction that `reads` says. */
cudaError_t launch_move_listed_rows(cudaStream_t stream, double *a, int64_t stride, const int32_t *list,
                                    int64_t rows, int64_t columns, double *lines, int64_t line_stride,
                                    int reads);
/* These two take FP64 or FP32 entries. */
cudaError_t launch_copy_vector(cudaStream_t stream, int entry_bytes, const void *from, int64_t from_step,
                               void *to, int64_t to_step, int64_t count);
/* y -= a x, or y = a x if it `replaces`, where `a` is by rows, and y has one entry in each of those rows. */
cudaError_t launch_eliminate(cudaStream_t stream, int entry_bytes, const void *a, int64_t stride,
                             int64_t rows, int columns, const void *x, void *y, int replaces);

/* Part of the system, from (row, column) on. */
struct patch {
    int64_t row, column, rows, columns;
    int64_t stride;
    int by_columns;
};
cudaError_t launch_generate(cudaStream_t stream, struct generator generator, struct patch patch, double *to);

#ifdef __cplusplus
}
#endif

#endif
