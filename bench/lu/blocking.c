#include "bench/lu/blocking.h"

#include <math.h>
#include <stdlib.h>

#include "common/base.h"

enum { SLIVER = 128, WIDE_BLOCK = 8 * SLIVER };

double lu_flops(int64_t n)
{
    double size = (double)n;
    return (2.0 / 3.0 * size + 1.5) * size * size;
}

double lu_matrix_bytes(enum lu_arithmetic arithmetic, int64_t n)
{
    return (double)n * (double)n * (double)lu_entry_bytes(arithmetic);
}

struct generator lu_system(enum lu_arithmetic arithmetic, int64_t n, uint64_t seed)
{
    return (struct generator){n, seed, arithmetic == LU_MIXED ? sqrt((double)n) : 0};
}

struct lu_blocking lu_blocking_start(enum lu_arithmetic arithmetic, int64_t n)
{
    return (struct lu_blocking){
        .arithmetic = arithmetic, .n = n, .grid_rows = 1, .grid_columns = 1, .slots = 2};
}

int64_t lu_blocking_remaining(const struct lu_blocking *blocking)
{
    if (blocking->block_count == 0)
        return blocking->n;
    const struct lu_block *last = &blocking->blocks[blocking->block_count - 1];
    return blocking->n - last->first - last->width;
}

void lu_blocking_append(struct lu_blocking *blocking, int64_t width, int grid_column)
{
    int64_t remaining = lu_blocking_remaining(blocking);
    if (blocking->block_count == blocking->capacity) {
        blocking->capacity = 2 * blocking->capacity + 64;
        blocking->blocks = must_resize(blocking->blocks, blocking->capacity, sizeof *blocking->blocks);
    }
    width = min64(width, remaining);
    blocking->blocks[blocking->block_count] =
        (struct lu_block){.first = blocking->n - remaining,
                          .width = width,
                          .row = (int)(blocking->block_count % blocking->grid_rows),
                          .column = grid_column};
    blocking->block_count++;
    blocking->widest = max64(blocking->widest, width);
}

int64_t lu_advised_width(struct lu_advice advice, int64_t remaining_rows)
{
    if (advice.rows_per_width == 0)
        return advice.widest;
    int64_t width = remaining_rows / advice.rows_per_width / advice.narrowest * advice.narrowest;
    return min64(advice.widest, max64(width, advice.narrowest));
}

void lu_blocking_fill(struct lu_blocking *blocking, struct lu_advice advice)
{
    while (lu_blocking_remaining(blocking) > 0)
        lu_blocking_append(blocking, lu_advised_width(advice, lu_blocking_remaining(blocking)), 0);
}

bool lu_blocking_ends_in_sliver(const struct lu_blocking *blocking)
{
    const struct lu_block *end = blocking->blocks + blocking->block_count;
    return blocking->block_count > 2 && end[-1].width < SLIVER && end[-2].width >= WIDE_BLOCK &&
           blocking->blocks[0].width == blocking->widest;
}

void lu_blocking_drop_sliver(struct lu_blocking *blocking)
{
    blocking->block_count--;
    blocking->widest = blocking->blocks[0].width += SLIVER;
    for (int64_t k = 1; k < blocking->block_count; k++)
        blocking->blocks[k].first += SLIVER;
    struct lu_block *last = &blocking->blocks[blocking->block_count - 1];
    last->width = blocking->n - last->first;
}

void lu_blocking_release(struct lu_blocking *blocking)
{
    free(blocking->blocks);
    *blocking = (struct lu_blocking){0};
}

struct lu_blocking lu_blocking_cyclic(enum lu_arithmetic arithmetic, int64_t n, struct lu_advice advice,
                                      int64_t least_width, int grid_rows, int grid_columns)
{
    struct lu_blocking blocking = lu_blocking_start(arithmetic, n);
    blocking.grid_rows = grid_rows;
    blocking.grid_columns = grid_columns;
    blocking.cyclic = true;
    blocking.slots = 3; /* so that one rank may run a step ahead of another */
    for (int64_t rows; (rows = lu_blocking_remaining(&blocking)) > 0;)
        lu_blocking_append(&blocking, max64(lu_advised_width(advice, rows), least_width),
                           (int)(blocking.block_count % grid_columns));
    return blocking;
}

/* Column j takes 2 N j - j^2 flops; this is the integral of that. */
static double flops_left_of(double column, double n)
{
    return column * column * (n - column / 3);
}

double lu_blocking_flop_share(const struct lu_blocking *blocking, int rank)
{
    double n = (double)blocking->n, flops = 0;
    for (int64_t k = 0; k < blocking->block_count; k++) {
        const struct lu_block *block = &blocking->blocks[k];
        if (block->column == rank % blocking->grid_columns)
            flops += flops_left_of((double)(block->first + block->width), n) -
                     flops_left_of((double)block->first, n);
    }
    return flops / flops_left_of(n, n) / blocking->grid_rows;
}
