/* The mixed-precision steps' tables: the matrix's memory, and the products that refinement needs. */
#include "kernels/cuda/mixed.h"

#include <math.h>
#include <stdlib.h>

static struct lu_advice advise(struct device *device, enum lu_arithmetic arithmetic, int64_t order)
{
    (void)device, (void)arithmetic;
    /* A small solve waits for its inversions in any case, and gains more from deep products. The widest
     * changes midway between multiples of 256, since a grid's rate leaps there. */
    return (struct lu_advice){.widest = min64(8192, round_up((order + 128) / 11 + 1, 1024)),
                              .narrowest = 1024,
                              .rows_per_width = min64(12, max64(7, 3 + order / 8192))};
}

static int64_t lay_out(struct mixed_matrix *a)
{
    const struct lu_shape *shape = &a->shape;
    const int64_t width = shape->panel_width, single = sizeof(float), half = sizeof(uint16_t);
    struct carver carver = {a->memory, 0};
    a->stride = 2 * packed_stride(divide_up(shape->columns, 2));
    a->block_stride = round_up(width, 64);
    a->values = carve(&carver, shape->rows * a->stride * single);
    a->zero_pivot = carve(&carver, sizeof *a->zero_pivot);
    for (int i = 0; i < shape->slots; i++) {
        a->slots[i].diagonal = carve(&carver, a->block_stride * a->block_stride * single);
        a->slots[i].packed = carve(&carver, shape->panel_height * panel_stride(width) * half);
    }
    for (int role = QUEUE_BULK; role <= QUEUE_URGENT; role++) {
        a->upper[role].columns = round_up(role == QUEUE_BULK ? max64(shape->columns - 1, 1) : width, 64);
        a->upper[role].rows = carve(&carver, width * a->upper[role].columns * half);
    }
    a->inversion_work = carve(&carver, a->block_stride * a->block_stride * single);
    a->block_vector = carve(&carver, width * single);
    a->x = carve(&carver, shape->n * (int64_t)sizeof(double));
    a->product = carve(&carver, shape->n * (int64_t)sizeof(double));
    return carver.used;
}

static int64_t footprint(struct device *device, const struct lu_shape *shape)
{
    return lay_out(&(struct mixed_matrix){.device = device, .shape = *shape});
}

static void release(struct matrix *matrix)
{
    struct mixed_matrix *a = mixed_of(matrix);
    if (!a)
        return;
    cuda_release(a->device, a->memory);
    if (a->packed)
        cudaEventDestroy(a->packed);
    free(a);
}

static struct matrix *allocate(struct device *device, const struct lu_shape *shape, struct error *err)
{
    struct mixed_matrix *a = must_allocate(1, sizeof *a);
    *a = (struct mixed_matrix){.device = device, .shape = *shape, .scale = 1};
    int64_t bytes = lay_out(a);
    a->memory = cuda_allocate(device, bytes, err);
    if (a->memory) {
        lay_out(a);
        CUDA_TRY(device, cudaEventCreateWithFlags(&a->packed, cudaEventDisableTiming));
        CUDA_TRY(device, cudaMemsetAsync(a->memory, 0, (size_t)bytes, device->queues[QUEUE_BULK].stream));
        if (cuda_finish(device, err))
            return (struct matrix *)a;
    }
    release((struct matrix *)a);
    return NULL;
}

static void generate(struct queue *q, struct matrix *matrix, struct range rows, struct range columns,
                     const struct generator *generator, int64_t global_row, int64_t global_column)
{
    struct mixed_matrix *a = mixed_of(matrix);
    struct patch patch = {global_row,    global_column, rows.count,
                          columns.count, a->stride,     .by_columns = false};
    a->scale = 64 * (float)fmax(generator->diagonal, 1); /* inv(D) then has a diagonal that rounds well */
    if (cuda_enter(q->device))
        CUDA_TRY(q->device, launch_generate_fp32(q->stream, *generator, patch,
                                                 mixed_entry(a, rows.first, columns.first)));
}

static void accept_panel(struct queue *q, struct matrix *a, struct panel panel)
{
    (void)q, (void)a, (void)panel; /* `update` reads nothing but the span */
}

static struct span panel_span(struct matrix *a, struct panel panel)
{
    return (struct span){mixed_of(a)->slots[panel.slot].packed,
                         panel.height * panel_stride(panel.width) * (int64_t)sizeof(uint16_t)};
}

static struct stored_rows rows_of(struct matrix *a)
{
    return (struct stored_rows){mixed_of(a)->values, mixed_of(a)->stride, sizeof(float)};
}

static void read_rows(struct queue *q, struct matrix *a, struct row_set rows, struct range columns, void *to,
                      int64_t stride)
{
    cuda_move_rows(q, rows_of(a), rows, columns, (struct stored_rows){to, stride, sizeof(float)}, true);
}

static void write_rows(struct queue *q, struct matrix *a, struct row_set rows, struct range columns,
                       const void *from, int64_t stride)
{
    cuda_move_rows(q, rows_of(a), rows, columns, (struct stored_rows){(void *)from, stride, sizeof(float)},
                   false);
}

static bool met_zero_pivot(struct matrix *a)
{
    return cuda_take_flag(mixed_of(a)->device, mixed_of(a)->zero_pivot);
}

static void multiply_block(struct queue *q, struct mixed_matrix *a, struct range rows, struct range columns,
                           int64_t x_row, int64_t rhs, bool replaces)
{
    if (cuda_enter(q->device) &&
        CUDA_TRY(q->device, launch_copy_vector(q->stream, sizeof(float), mixed_entry(a, x_row, rhs),
                                               a->stride, a->block_vector, 1, columns.count)))
        CUDA_TRY(q->device,
                 launch_eliminate(q->stream, sizeof(float), mixed_entry(a, rows.first, columns.first),
                                  a->stride, rows.count, (int)columns.count, a->block_vector,
                                  mixed_entry(a, rows.first, rhs), replaces));
}

static void solve_lower(struct queue *q, struct matrix *a, struct range columns, int64_t x_row, int64_t rhs)
{
    multiply_block(q, mixed_of(a), (struct range){x_row, columns.count}, columns, x_row, rhs, true);
}

static void solve_triangle(struct queue *q, struct matrix *a, struct range columns, int64_t x_row,
                           int64_t rhs)
{
    (void)q, (void)a, (void)columns, (void)x_row, (void)rhs; /* the upper factor's diagonal blocks are I */
}

static void eliminate(struct queue *q, struct matrix *a, struct range rows, struct range columns,
                      int64_t x_row, int64_t rhs)
{
    multiply_block(q, mixed_of(a), rows, columns, x_row, rhs, false);
}

static bool multiply(struct matrix *matrix, const struct generator *generator, struct range rows,
                     const double *x, double *product, struct error *err)
{
    struct mixed_matrix *a = mixed_of(matrix);
    struct queue *q = &a->device->queues[QUEUE_BULK];
    cuda_copy(q, a->x, x, generator->n * (int64_t)sizeof *x);
    CUDA_TRY(a->device, launch_multiply_generated(q->stream, *generator, rows.first, rows.first + rows.count,
                                                  a->x, a->product));
    cuda_copy(q, product + rows.first, a->product + rows.first, rows.count * (int64_t)sizeof *product);
    return cuda_finish(a->device, err);
}

static const struct lu_steps mixed_lu_steps = {
    .advise = advise,
    .footprint = footprint,
    .allocate = allocate,
    .release = release,
    .generate = generate,
    .pack_panel = mixed_pack_panel,
    .factor_panel = mixed_factor_panel,
    .store_diagonal = mixed_store_diagonal,
    .accept_panel = accept_panel,
    .update = mixed_update,
    .solve_triangle = solve_triangle,
    .eliminate = eliminate,
    .panel_span = panel_span,
    .read_rows = read_rows,
    .write_rows = write_rows,
    .met_zero_pivot = met_zero_pivot,
};

const struct mixed_steps cuda_mixed_steps = {
    .lu = &mixed_lu_steps,
    .arithmetic = "fp16",
    .roundoff = 0x1p-11,
    .solve_lower = solve_lower,
    .multiply = multiply,
};
