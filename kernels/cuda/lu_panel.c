/* Factors a packed panel: recursively, with cuBLAS between strips that one kernel each factors. */
#include "kernels/cuda/lu.h"

#include "common/base.h"

struct panel_work {
    struct queue *q;
    struct matrix *a;
    struct panel panel;
    double *values;
    int64_t stride;
    const struct election *election; /* NULL if all of the panel is here */
    struct strip_limits limits;
    int64_t tallest; /* these two choose the strips, alike on all ranks */
};

static double *at(const struct panel_work *work, int64_t row, int64_t column)
{
    return work->values + column * work->stride + row;
}

/* rows x columns -= (rows x inner) (inner x columns), all within the panel. */
static void subtract(const struct panel_work *work, struct range rows, struct range inner,
                     struct range columns)
{
    cuda_lu_multiply(work->q, work->a,
                     (struct dgemm){.m = rows.count,
                                    .n = columns.count,
                                    .k = inner.count,
                                    .alpha = -1,
                                    .beta = 1,
                                    .a = at(work, rows.first, inner.first),
                                    .b = at(work, inner.first, columns.first),
                                    .c = at(work, rows.first, columns.first),
                                    .a_stride = work->stride,
                                    .b_stride = work->stride,
                                    .c_stride = work->stride});
}

static void solve_lower(const struct panel_work *work, struct range rows, struct range columns)
{
    if (rows.count <= STRIP_WIDTH) {
        CUDA_TRY(work->q->device,
                 launch_solve_lower(work->q->stream, work->limits.early, at(work, rows.first, rows.first),
                                    (int)rows.count, at(work, rows.first, columns.first), (int)columns.count,
                                    work->stride));
        return;
    }
    struct range top = {rows.first, split_point(rows.count, STRIP_WIDTH)};
    struct range bottom = {top.first + top.count, rows.count - top.count};
    solve_lower(work, top, columns);
    subtract(work, bottom, top, columns);
    solve_lower(work, bottom, columns);
}

static void factor_strip(const struct panel_work *work, struct range columns, int leaf)
{
    struct queue *q = work->q;
    struct scratch *scratch = &work->a->scratch[q->role];
    struct strip strip = {.values = at(work, columns.first, columns.first),
                          .stride = work->stride,
                          .height = (int)(work->panel.height - columns.first),
                          .width = (int)columns.count,
                          .leaf = leaf,
                          .moves = scratch->moves,
                          .zero_pivot = work->a->zero_pivot,
                          .mailbox = scratch->mailbox,
                          .serial = scratch->serial,
                          .notices = scratch->notices};
    int first = (int)columns.first, width = (int)work->panel.width;
    scratch->serial += STRIP_WIDTH;
    if (!cuda_enter(q->device))
        return;
    if (work->election)
        voting_expect(work->a->voting, work->election, width, first, &strip);
    if (CUDA_TRY(q->device, launch_factor_strip(q->stream, work->limits, strip)))
        CUDA_TRY(q->device,
                 work->election
                     ? launch_move_elected_rows(q->stream, work->values, width, first, strip, scratch->origin)
                     : launch_move_rows(q->stream, work->limits.early, work->values, work->stride, width,
                                        first, strip.width, scratch->moves, scratch->origin));
}

static void factor_columns(const struct panel_work *work, struct range columns)
{
    struct strip_form form =
        choose_strip(work->limits, work->tallest - columns.first, work->election != NULL);
    if (columns.count <= form.widest) {
        factor_strip(work, columns, form.leaf);
        return;
    }
    struct range left = {columns.first, split_point(columns.count, form.widest)};
    struct range right = {left.first + left.count, columns.count - left.count};
    factor_columns(work, left);
    solve_lower(work, left, right);
    /* An odd height takes in a row of the padding, for cuBLAS's aligned kernels. */
    subtract(work, (struct range){right.first, round_up(work->panel.height, 2) - right.first}, left, right);
    factor_columns(work, right);
}

void cuda_accept_panel(struct queue *q, struct matrix *a, struct panel panel)
{
    if (panel.width > 0 && cuda_enter(q->device))
        CUDA_TRY(q->device,
                 launch_invert_diagonal(q->stream, panel_values(a, panel), packed_stride(panel.height),
                                        (int)panel.width, a->slots[panel.slot].inverses));
}

void cuda_factor_panel(struct queue *q, struct matrix *a, struct panel panel)
{
    if (panel.width == 0 || !cuda_enter(q->device))
        return;
    struct panel_work work = {
        q, a, panel, panel_values(a, panel), packed_stride(panel.height), NULL, a->limits, panel.height};
    factor_columns(&work, (struct range){0, panel.width});
    CUDA_TRY(q->device, launch_list_moves(q->stream, a->scratch[q->role].origin, (int)panel.width,
                                          panel_lists(a, panel)));
    cuda_accept_panel(q, a, panel);
}

void cuda_factor_voted(struct queue *q, struct matrix *a, struct panel panel, const struct election *election)
{
    if (panel.width == 0 || !cuda_enter(q->device))
        return;
    int32_t *origin = a->scratch[q->role].origin;
    struct strip_limits limits = {.blocks = election->capacity, .cluster = a->limits.cluster};
    struct panel_work work = {q,
                              a,
                              panel,
                              panel_values(a, panel),
                              packed_stride(panel.height),
                              election,
                              limits,
                              election->tallest};
    CUDA_TRY(q->device, launch_number_rows(q->stream, origin, (int)panel.height, (int)panel.width,
                                           election->voters, election->voter));
    factor_columns(&work, (struct range){0, panel.width});
    CUDA_TRY(q->device,
             launch_copy_vector(q->stream, sizeof *origin, origin, 1, panel_lists(a, panel), 1, panel.width));
    cuda_accept_panel(q, a, panel);
}

/* A strip that waits for another rank leaves room for NCCL's kernels, which may be what that rank waits for.
 */
int cuda_voting_capacity(struct device *device)
{
    struct strip_limits limits = {0};
    if (device->watchdog || !cuda_enter(device) || !CUDA_TRY(device, find_strip_limits(device->sms, &limits)))
        return 0;
    return limits.blocks - (int)min64(limits.blocks / 4, 16);
}
