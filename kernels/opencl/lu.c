/* The LU steps that allocate, make and move entries. */
#include "kernels/opencl/lu.h"

#include <stdio.h>
#include <stdlib.h>

#define ENTRY_BYTES ((int64_t)sizeof(double))
#define LARGEST_SLAB_BYTES (2 * GIB - 1) /* offsets then fit 32 bits, in CLBlast and in drivers' copies */

enum { LARGEST_TILE = 8192, OFFER_BYTES = (2 + SIDE) * 8 };

static struct lu_advice advise(struct device *device, enum lu_arithmetic arithmetic, int64_t order)
{
    (void)arithmetic, (void)order;
    return device->info.kind == DEVICE_GPU ? (struct lu_advice){1024, 128, 16}
                                           : (struct lu_advice){256, 64, 8};
}

/* A matrix with its sizes worked out, and no buffers yet. */
static struct matrix plan(struct device *device, const struct lu_shape *shape)
{
    int64_t slab_bytes = min64(device->info.largest_buffer_bytes, LARGEST_SLAB_BYTES);
    int64_t width = max64(slab_bytes / ENTRY_BYTES / max64(shape->rows, 1), 1);
    struct gemm_shape product = {PRECISION_FP64, .m = shape->columns, .n = shape->rows,
                                 .k = shape->panel_width};
    /* The urgent queue only ever updates the next panel's columns. */
    struct blas_workspace bulk =
                              blas_plan(device, &product, min64(max64(shape->rows / 11, 512), LARGEST_TILE)),
                          urgent = blas_plan(device, &product, max64(shape->panel_width, 512));
    return (struct matrix){.device = device,
                           .shape = *shape,
                           .slab_width = width > 128 ? width / 128 * 128 : width,
                           .staged_entries = min64(shape->rows * shape->columns / 256 + KIB, MIB),
                           .workspaces = {[QUEUE_BULK] = bulk, [QUEUE_URGENT] = urgent}};
}

static int64_t slab_count(const struct matrix *a)
{
    return divide_up(a->shape.columns, a->slab_width);
}

/* One list of a matrix's buffers serves to count, to allocate and to release them. */
struct visit {
    enum { COUNTING, ALLOCATING, RELEASING } purpose;
    struct device *device;
    int64_t bytes;
    struct error failure;
};

static void visit_buffer(struct visit *visit, cl_mem *buffer, int64_t bytes)
{
    visit->bytes += bytes;
    if (visit->purpose == ALLOCATING && visit->failure.kind == ERROR_NONE)
        *buffer = opencl_allocate(visit->device, bytes, &visit->failure);
    if (visit->purpose == RELEASING)
        opencl_release(visit->device, *buffer);
}

static void visit_buffers(struct visit *visit, struct matrix *a)
{
    const struct lu_shape *shape = &a->shape;
    for (int64_t i = 0; a->slabs && i < slab_count(a); i++)
        visit_buffer(visit, &a->slabs[i],
                     shape->rows * min64(a->slab_width, shape->columns - i * a->slab_width) * ENTRY_BYTES);
    for (int slot = 0; slot < shape->slots; slot++)
        visit_buffer(visit, &a->slots[slot], packed_bytes(shape->panel_height, shape->panel_width));
    for (int role = 0; role < COMPUTE_QUEUES; role++) {
        visit_buffer(visit, &a->workspaces[role].buffer, a->workspaces[role].bytes);
        visit_buffer(visit, &a->origins[role], shape->panel_height * (int64_t)sizeof(cl_int));
        visit_buffer(visit, &a->offers[role], 2 * (divide_up(shape->panel_height, GROUP) + 1) * OFFER_BYTES);
        visit_buffer(visit, &a->pivots[role], SIDE * sizeof(cl_int));
    }
    for (int role = 0; role < QUEUE_COUNT; role++) {
        visit_buffer(visit, &a->staged[role], a->staged_entries * ENTRY_BYTES);
        visit_buffer(visit, &a->staged_list[role], a->staged_entries * (int64_t)sizeof(cl_int));
    }
    visit_buffer(visit, &a->met_zero, sizeof(cl_int));
}

static int64_t footprint(struct device *device, const struct lu_shape *shape)
{
    struct matrix without_slabs = plan(device, shape);
    struct visit visit = {.purpose = COUNTING, .bytes = shape->rows * shape->columns * ENTRY_BYTES};
    visit_buffers(&visit, &without_slabs);
    return visit.bytes;
}

static void release(struct matrix *a)
{
    if (!a)
        return;
    visit_buffers(&(struct visit){.purpose = RELEASING, .device = a->device}, a);
    free(a->slabs);
    free(a);
}

static bool met_zero_pivot(struct matrix *a)
{
    static const cl_int no = 0;
    cl_int met = 0;
    opencl_read(&a->device->queues[QUEUE_BULK], &met, a->met_zero, 0, sizeof met);
    opencl_write(&a->device->queues[QUEUE_BULK], a->met_zero, 0, &no, sizeof no);
    opencl_finish(a->device, &(struct error){0});
    return met;
}

static struct matrix *allocate(struct device *device, const struct lu_shape *shape, struct error *err)
{
    if (shape->arithmetic != LU_NATIVE) {
        error_set(err, ERROR_UNSUPPORTED, "the opencl back end solves only in native FP64");
        return NULL;
    }
    struct gemm_choice choice;
    if (!opencl_has_precision(device, PRECISION_FP64, err) ||
        !opencl_has_room(device, footprint(device, shape), err) ||
        !opencl_choose_gemm(device, PRECISION_FP64, &choice, err))
        return NULL;
    struct matrix *a = must_allocate(1, sizeof *a);
    *a = plan(device, shape);
    a->choice = choice;
    if (choice.library_wins)
        snprintf(device->update_kernel, sizeof device->update_kernel, "%s", blas_name(PRECISION_FP64));
    else
        name_tiling(choice.tiling, device->update_kernel, sizeof device->update_kernel);
    a->slabs = must_allocate((size_t)slab_count(a) + 1, sizeof(cl_mem));
    struct visit visit = {.purpose = ALLOCATING, .device = device};
    visit_buffers(&visit, a);
    if (visit.failure.kind == ERROR_NONE) {
        met_zero_pivot(a); /* clears it */
        return a;
    }
    *err = visit.failure;
    release(a);
    return NULL;
}

static const char *update_kernel(const struct device *device)
{
    return device->update_kernel;
}

static void generate(struct queue *q, struct matrix *a, struct range rows, struct range columns,
                     const struct generator *generator, int64_t global_row, int64_t global_column)
{
    FOR_EACH_PIECE(piece, a, columns, INT64_MAX)
    {
        struct view to = matrix_view(a, rows.first, piece.first);
        LAUNCH(q, LU_KERNEL("generate_entries"), PLANE(piece.count, divide_up(rows.count, SIDE)), VIEW(to),
               LONG(rows.count), LONG(piece.count), LONG(generator->n), LONG((cl_long)generator->seed),
               DOUBLE(generator->diagonal), LONG(global_row),
               LONG(global_column + piece.first - columns.first));
    }
}

/* Between some of the panel's rows and the matrix from (row, column) on. */
static void copy_panel(struct queue *q, struct matrix *a, struct panel panel, struct range rows, int64_t row,
                       int64_t column, bool into_matrix)
{
    struct range columns = {column, rows.count > 0 ? panel.width : 0};
    FOR_EACH_PIECE(piece, a, columns, INT64_MAX)
    {
        struct view block = matrix_view(a, row, piece.first);
        struct view packed = view_from(panel_view(a, panel), rows.first, piece.first - column);
        struct view to = into_matrix ? block : packed, from = into_matrix ? packed : block;
        LAUNCH(q, LU_KERNEL("copy_block"), PLANE(rows.count, piece.count), VIEW(to), VIEW(from),
               LONG(rows.count), LONG(piece.count));
    }
}

static void pack_panel(struct queue *q, struct matrix *a, struct panel panel, struct panel_place place)
{
    copy_panel(q, a, panel, (struct range){0, panel.width}, place.top_row, place.column, false);
    copy_panel(q, a, panel, (struct range){panel.width, panel.height - panel.width}, place.first_row,
               place.column, false);
}

static void store_diagonal(struct queue *q, struct matrix *a, struct panel panel, struct panel_place place)
{
    copy_panel(q, a, panel, (struct range){0, panel.width}, place.top_row, place.column, true);
}

/* The packed panel is all that `update` needs. */
static void accept_panel(struct queue *q, struct matrix *a, struct panel panel)
{
    (void)q, (void)a, (void)panel;
}

static void read_panel(struct queue *q, struct matrix *a, struct panel panel, void *to)
{
    opencl_read(q, to, a->slots[panel.slot], 0, packed_bytes(panel.height, panel.width));
}

static void write_panel(struct queue *q, struct matrix *a, struct panel panel, const void *from)
{
    opencl_write(q, a->slots[panel.slot], 0, from, packed_bytes(panel.height, panel.width));
}

/* Rows in host memory, and the way that they travel. */
struct host_rows {
    double *entries;
    int64_t stride;
    bool to_device;
};

static void move_block(struct queue *q, struct view block, int64_t rows, int64_t columns,
                       struct host_rows host)
{
    const size_t origin[] = {block.start % block.down * ENTRY_BYTES, block.start / block.down, 0};
    const size_t corner[3] = {0}, region[] = {columns * ENTRY_BYTES, rows, 1};
    size_t pitch = block.down * ENTRY_BYTES, host_pitch = max64(host.stride, columns) * ENTRY_BYTES;
    if (host.to_device)
        (void)OPENCL_TRY(q->device, clEnqueueWriteBufferRect, q->handle, block.buffer, CL_FALSE, origin,
                         corner, region, pitch, 0, host_pitch, 0, host.entries, 0, NULL, NULL);
    else
        (void)OPENCL_TRY(q->device, clEnqueueReadBufferRect, q->handle, block.buffer, CL_FALSE, origin,
                         corner, region, pitch, 0, host_pitch, 0, host.entries, 0, NULL, NULL);
}

/* Listed rows pass through the queue's staging buffer, as many at a time as it holds. */
static void move_listed(struct queue *q, struct matrix *a, struct row_set rows, struct range piece,
                        struct host_rows host)
{
    struct view block = matrix_view(a, 0, piece.first), staged = {a->staged[q->role], 0, piece.count, 1};
    for (int64_t done = 0, count; done < rows.count; done += count) {
        count = min64(rows.count - done, a->staged_entries / piece.count);
        struct host_rows part = {host.entries + done * host.stride, host.stride, host.to_device};
        opencl_write(q, a->staged_list[q->role], 0, rows.list + done, count * (int64_t)sizeof *rows.list);
        if (host.to_device)
            move_block(q, staged, count, piece.count, part);
        LAUNCH(q, LU_KERNEL("move_listed_rows"), PLANE(piece.count, count), VIEW(block),
               BUFFER(a->staged_list[q->role]), BUFFER(staged.buffer), LONG(count), LONG(piece.count),
               LONG(host.to_device));
        if (!host.to_device)
            move_block(q, staged, count, piece.count, part);
    }
}

static void move_rows(struct queue *q, struct matrix *a, struct row_set rows, struct range columns,
                      struct host_rows host)
{
    if (rows.count == 0)
        return;
    FOR_EACH_PIECE(piece, a, columns, rows.list ? a->staged_entries : INT64_MAX)
    {
        if (rows.list)
            move_listed(q, a, rows, piece, host);
        else
            move_block(q, matrix_view(a, rows.first, piece.first), rows.count, piece.count, host);
        host.entries += piece.count;
    }
}

static void read_rows(struct queue *q, struct matrix *a, struct row_set rows, struct range columns, void *to,
                      int64_t stride)
{
    move_rows(q, a, rows, columns, (struct host_rows){to, stride, false});
}

static void write_rows(struct queue *q, struct matrix *a, struct row_set rows, struct range columns,
                       const void *from, int64_t stride)
{
    move_rows(q, a, rows, columns, (struct host_rows){(double *)from, stride, true});
}

const struct lu_steps opencl_lu_steps = {
    .advise = advise,
    .footprint = footprint,
    .allocate = allocate,
    .release = release,
    .generate = generate,
    .pack_panel = pack_panel,
    .factor_panel = opencl_factor_panel,
    .accept_panel = accept_panel,
    .store_diagonal = store_diagonal,
    .update = opencl_update,
    .solve_triangle = opencl_solve_triangle,
    .eliminate = opencl_eliminate,
    .read_panel = read_panel,
    .write_panel = write_panel,
    .read_rows = read_rows,
    .write_rows = write_rows,
    .met_zero_pivot = met_zero_pivot,
    .update_kernel = update_kernel,
};
