/* The steps that bench/lu builds LINPACK from. A back end holds one rank's share of [A | b] in a layout of
 * its choice, and sees only local indices: which block lives where is the schedule's business. */
#ifndef KERNELS_LU_STEPS_H
#define KERNELS_LU_STEPS_H

#include "kernels/backend.h"
#include "kernels/election.h"
#include "kernels/generator.h"

struct matrix;
struct solver;

struct range {
    int64_t first, count;
};

struct span {
    void *memory;
    int64_t bytes;
};

enum lu_arithmetic {
    LU_NATIVE,   /* FP64 throughout */
    LU_EMULATED, /* FP64 storage and panels; the update from exact INT8 products */
    LU_MIXED,    /* FP32 storage, no pivoting, the update in the fastest format of 16 bits or more */
};

static inline int64_t lu_entry_bytes(enum lu_arithmetic arithmetic)
{
    return arithmetic == LU_MIXED ? sizeof(float) : sizeof(double);
}

enum { LU_MAX_SLOTS = 4 };

struct lu_shape {
    enum lu_arithmetic arithmetic;
    int64_t rows, columns;
    int slots;                         /* packed panels held at once */
    int64_t panel_height, panel_width; /* the most that a slot holds */
    bool votes;                        /* `factor_voted` takes the place of `factor_panel` */
    int64_t n;                         /* of the whole system, for LU_MIXED */
};

/* A packed panel is all that passes between ranks, so every back end stores it alike:
 *   int32_t source[width]  the panel row that became pivot row i
 *   int32_t displaced[width]  where source[i] >= width, the top row that took its place; else -1
 *   double values[]        from packed_values_offset() bytes on, by columns packed_stride() apart. Once
 *                          factored: L11 and U11 in the top `width` rows, L21 below, rows in pivoted order */
struct panel {
    int slot;
    int64_t height, width; /* height >= width */
};

/* Where a panel lies in the matrix. Its top square need not touch the rows below it. */
struct panel_place {
    int64_t top_row, first_row, column;
};

static inline int64_t packed_values_offset(int64_t width)
{
    return (2 * width * (int64_t)sizeof(int32_t) + 255) / 256 * 256;
}

/* An odd number of 128-byte lines: aligned for wide loads, and spread over a cache's sets. */
static inline int64_t packed_stride(int64_t height)
{
    return ((height + 15) / 16 | 1) * 16;
}

static inline int64_t packed_bytes(int64_t height, int64_t width)
{
    return packed_values_offset(width) + packed_stride(height) * width * (int64_t)sizeof(double);
}

/* One panel applied to a range of columns, in three parts:
 *   1. laswp: if `swap`, the panel's pivoting moves the rows, with panel row 0 at `u_row`;
 *   2. trsm: U, the panel's `width` rows from `u_row` on, becomes inv(L11) U;
 *   3. gemm: the `height - width` rows from `first_row` on lose L21 U.
 * With `swap`, first_row is u_row + width. Without it, U was put there by `write_rows`, perhaps in spare rows
 * below the others, which are then left undefined. */
struct lu_update {
    struct panel panel;
    int64_t u_row, first_row;
    struct range columns;
    bool swap;
};

/* `count` rows: those in `list`, or those from `first` on if it is NULL. */
struct row_set {
    int64_t first, count;
    const int32_t *list;
};

/* What suits the device, for a solve of some order; a saved tuning or --block overrides it. */
struct lu_advice {
    int64_t widest, narrowest; /* block widths (HPL's NB); each is a multiple of `narrowest` */
    int64_t rows_per_width;    /* a block is at most the remaining rows over this wide; 0 keeps `widest` */
};

/* Host memory given to a step, lists too, stays valid and untouched until the step has happened. Empty ranges
 * are allowed. Only QUEUE_BULK and QUEUE_URGENT take `factor_panel`, `update` and the substitutions. */
struct lu_steps {
    struct lu_advice (*advise)(struct device *device, enum lu_arithmetic arithmetic, int64_t order);
    /* All that `allocate` takes of the device's memory. An arithmetic that it lacks is ERROR_UNSUPPORTED. */
    int64_t (*footprint)(struct device *device, const struct lu_shape *shape);
    struct matrix *(*allocate)(struct device *device, const struct lu_shape *shape, struct error *err);
    void (*release)(struct matrix *a);

    /* Fills local rows x columns with the system's entries from (global_row, global_column) on. */
    void (*generate)(struct queue *q, struct matrix *a, struct range rows, struct range columns,
                     const struct generator *generator, int64_t global_row, int64_t global_column);

    void (*pack_panel)(struct queue *q, struct matrix *a, struct panel panel, struct panel_place place);
    /* getrf: LU with partial pivoting of what the slot holds. A zero pivot or a NaN spoils values, never
     * indices. */
    void (*factor_panel)(struct queue *q, struct matrix *a, struct panel panel);
    /* Optional: the same for a panel whose rows lie on several ranks. All of them use this back end, and
     * `voting_capacity` is above 0 on each. It leaves `source` in the election's numbers, and no `displaced`.
     */
    void (*factor_voted)(struct queue *q, struct matrix *a, struct panel panel,
                         const struct election *election);
    int (*voting_capacity)(struct device *device);
    /* Readies a slot for `update` that was filled with a panel factored elsewhere. */
    void (*accept_panel)(struct queue *q, struct matrix *a, struct panel panel);
    /* Copies the panel's top square back. L21 is never stored: b is transformed on the way. */
    void (*store_diagonal)(struct queue *q, struct matrix *a, struct panel panel, struct panel_place place);
    void (*update)(struct queue *q, struct matrix *a, const struct lu_update *update);

    /* Back substitution in column `rhs`, over ranges of any width. With x as the columns.count entries of
     * that column from `x_row` on, and T as the upper triangle at (x_row, columns.first): x = inv(T) x. */
    void (*solve_triangle)(struct queue *q, struct matrix *a, struct range columns, int64_t x_row,
                           int64_t rhs);
    /* A(rows, rhs) -= A(rows, columns) x. */
    void (*eliminate)(struct queue *q, struct matrix *a, struct range rows, struct range columns,
                      int64_t x_row, int64_t rhs);

    /* A whole packed panel, packed_bytes() long, to and from host memory. */
    void (*read_panel)(struct queue *q, struct matrix *a, struct panel panel, void *to);
    void (*write_panel)(struct queue *q, struct matrix *a, struct panel panel, const void *from);
    /* Where the back end has `copy`: all of the slot that another rank needs in order to apply the panel. */
    struct span (*panel_span)(struct matrix *a, struct panel panel);
    /* Rows to and from memory where they are row-major, `stride` entries of lu_entry_bytes() apart. It is the
     * host's, or the back end's `allocate` gave it. A list, and memory for listed rows or for a single
     * column, must not be pageable. */
    void (*read_rows)(struct queue *q, struct matrix *a, struct row_set rows, struct range columns, void *to,
                      int64_t stride);
    void (*write_rows)(struct queue *q, struct matrix *a, struct row_set rows, struct range columns,
                       const void *from, int64_t stride);

    /* After `finish`: did a pivot of exactly zero occur since the last call? */
    bool (*met_zero_pivot)(struct matrix *a);

    /* Optional, where `allocate` chooses among kernels: the one that its latest call took for large updates.
     */
    const char *(*update_kernel)(const struct device *device);
};

/* The vendor's whole solver, as the baseline. These block. */
struct solver_steps {
    const char *(*name)(enum lu_arithmetic arithmetic); /* "cuSOLVER getrf + getrs"; NULL where it has none */
    int64_t (*footprint)(struct device *device, enum lu_arithmetic arithmetic, int64_t order);
    struct solver *(*allocate)(struct device *device, enum lu_arithmetic arithmetic, int64_t order,
                               struct error *err);
    void (*release)(struct solver *solver);
    bool (*generate)(struct solver *solver, const struct generator *generator, struct error *err);
    bool (*solve)(struct solver *solver, struct error *err); /* the timed part */
    bool (*read_solution)(struct solver *solver, double *x, struct error *err);
};

#endif
