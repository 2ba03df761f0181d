/* The LU steps' table: a matrix's memory, and the steps that only move data. */
#include "kernels/cuda/lu.h"

#include <stdlib.h>

#include "kernels/cuda/confined.h"
#include "kernels/lu_memory.h"

static struct lu_advice advise(struct device *device, enum lu_arithmetic arithmetic, int64_t order)
{
    return cuda_lu_advice(device->fp64_flops, arithmetic, order);
}

static void place_parts(struct matrix *a, const struct cuda_lu_layout *layout)
{
    char *memory = a->memory;
    a->stride = layout->stride;
    a->values = (void *)memory;
    a->zero_pivot = (void *)(memory + layout->zero_pivot);
    for (int i = 0; i < a->shape.slots; i++)
        a->slots[i] =
            (struct slot){memory + layout->slots[i].packed, (void *)(memory + layout->slots[i].inverses)};
    for (int role = QUEUE_BULK; role <= QUEUE_URGENT; role++) {
        const struct cuda_scratch_layout *at = &layout->scratch[role];
        struct scratch *scratch = &a->scratch[role];
        scratch->pivot_columns = at->pivot_columns;
        scratch->pivot_rows = (void *)(memory + at->pivot_rows);
        scratch->x = (void *)(memory + at->x);
        scratch->origin = (void *)(memory + at->origin);
        scratch->moves = (void *)(memory + at->moves);
        scratch->mailbox = memory + at->mailbox;
        scratch->notices = (void *)(memory + at->notices);
    }
}

/* The urgent queue only ever updates the next panel's columns. A panel's own products pass through in bands.
 */
static struct emulation_size emulation_for(const struct lu_shape *shape, int role)
{
    int64_t columns = role == QUEUE_BULK ? shape->columns + 1 : shape->panel_width + 2;
    return (struct emulation_size){columns, shape->panel_height, shape->panel_width, LU_MODULI};
}

static int64_t footprint(struct device *device, const struct lu_shape *shape)
{
    int64_t bytes = cuda_lu_layout(device->sms, shape).bytes;
    for (int role = QUEUE_BULK; role <= QUEUE_URGENT && shape->arithmetic == LU_EMULATED; role++)
        bytes += emulation_footprint(device, emulation_for(shape, role));
    return bytes;
}

static void release(struct matrix *a)
{
    if (!a)
        return;
    for (int role = QUEUE_BULK; role <= QUEUE_URGENT; role++)
        emulation_release(a->scratch[role].emulation);
    voting_close(a->voting);
    cuda_release(a->device, a->memory);
    free(a);
}

static struct matrix *allocate(struct device *device, const struct lu_shape *shape, struct error *err)
{
    struct matrix *a = must_allocate(1, sizeof *a);
    *a = (struct matrix){.device = device, .shape = *shape};
    struct cuda_lu_layout layout = cuda_lu_layout(device->sms, shape);
    a->memory = cuda_allocate(device, layout.bytes, err);
    bool allocated = a->memory != NULL;
    for (int role = QUEUE_BULK; allocated && role <= QUEUE_URGENT && shape->arithmetic == LU_EMULATED; role++)
        allocated =
            (a->scratch[role].emulation = emulation_allocate(device, emulation_for(shape, role), err));
    if (allocated && shape->votes)
        allocated = (a->voting = voting_open(device, shape->panel_width, err));
    if (allocated) {
        place_parts(a, &layout);
        cudaStream_t stream = device->queues[QUEUE_BULK].stream;
        confined_open(device);
        CUDA_TRY(device, find_strip_limits(device->sms, &a->limits));
        if (device->parts > 0)
            a->limits.cluster = (int)min64(a->limits.cluster, device->green.cluster);
        CUDA_TRY(device, cudaMemsetAsync(a->memory, 0, (size_t)layout.bytes, stream));
        for (int role = QUEUE_BULK; role <= QUEUE_URGENT && shape->panel_height > 0; role++)
            CUDA_TRY(device,
                     launch_number_rows(stream, a->scratch[role].origin, (int)shape->panel_height, 0, 1, 0));
        if (cuda_finish(device, err))
            return a;
    }
    release(a);
    return NULL;
}

static void generate(struct queue *q, struct matrix *a, struct range rows, struct range columns,
                     const struct generator *generator, int64_t global_row, int64_t global_column)
{
    struct patch patch = {global_row,    global_column, rows.count,
                          columns.count, a->stride,     .by_columns = false};
    if (cuda_enter(q->device))
        CUDA_TRY(q->device,
                 launch_generate(q->stream, *generator, patch, entry_at(a, rows.first, columns.first)));
}

static void pack_rows(struct queue *q, struct matrix *a, struct panel panel, struct range rows,
                      const double *from)
{
    CUDA_TRY(q->device, launch_transpose(q->stream, from, a->stride, rows.count, panel.width,
                                         panel_values(a, panel) + rows.first, packed_stride(panel.height)));
}

static void pack_panel(struct queue *q, struct matrix *a, struct panel panel, struct panel_place place)
{
    int64_t top = place.first_row == place.top_row + panel.width ? panel.height : panel.width;
    if (!cuda_enter(q->device))
        return;
    pack_rows(q, a, panel, (struct range){0, top}, entry_at(a, place.top_row, place.column));
    pack_rows(q, a, panel, (struct range){top, panel.height - top},
              entry_at(a, place.first_row, place.column));
}

static void store_diagonal(struct queue *q, struct matrix *a, struct panel panel, struct panel_place place)
{
    if (cuda_enter(q->device))
        CUDA_TRY(q->device,
                 launch_transpose(q->stream, panel_values(a, panel), packed_stride(panel.height), panel.width,
                                  panel.width, entry_at(a, place.top_row, place.column), a->stride));
}

static struct span panel_span(struct matrix *a, struct panel panel)
{
    return (struct span){a->slots[panel.slot].packed, packed_bytes(panel.height, panel.width)};
}

static void read_panel(struct queue *q, struct matrix *a, struct panel panel, void *to)
{
    cuda_copy(q, to, a->slots[panel.slot].packed, packed_bytes(panel.height, panel.width));
}

static void write_panel(struct queue *q, struct matrix *a, struct panel panel, const void *from)
{
    cuda_copy(q, a->slots[panel.slot].packed, from, packed_bytes(panel.height, panel.width));
}

static void read_rows(struct queue *q, struct matrix *a, struct row_set rows, struct range columns, void *to,
                      int64_t stride)
{
    cuda_move_rows(q, (struct stored_rows){a->values, a->stride, sizeof(double)}, rows, columns,
                   (struct stored_rows){to, stride, sizeof(double)}, true);
}

static void write_rows(struct queue *q, struct matrix *a, struct row_set rows, struct range columns,
                       const void *from, int64_t stride)
{
    cuda_move_rows(q, (struct stored_rows){a->values, a->stride, sizeof(double)}, rows, columns,
                   (struct stored_rows){(void *)from, stride, sizeof(double)}, false);
}

static bool met_zero_pivot(struct matrix *a)
{
    return cuda_take_flag(a->device, a->zero_pivot);
}

const struct lu_steps cuda_lu_steps = {
    .advise = advise,
    .footprint = footprint,
    .allocate = allocate,
    .release = release,
    .generate = generate,
    .pack_panel = pack_panel,
    .factor_panel = cuda_factor_panel,
    .factor_voted = cuda_factor_voted,
    .voting_capacity = cuda_voting_capacity,
    .accept_panel = cuda_accept_panel,
    .store_diagonal = store_diagonal,
    .update = cuda_update,
    .solve_triangle = cuda_solve_triangle,
    .eliminate = cuda_eliminate,
    .read_panel = read_panel,
    .write_panel = write_panel,
    .panel_span = panel_span,
    .read_rows = read_rows,
    .write_rows = write_rows,
    .met_zero_pivot = met_zero_pivot,
};
