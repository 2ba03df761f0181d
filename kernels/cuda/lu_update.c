/* Applies a factored panel to the matrix, and substitutes back. cuBLAS sees the matrix as its transpose. */
#include "kernels/cuda/lu.h"

#include "kernels/cuda/confined.h"

/* Under this height a panel takes longer than its update, on a card with fast FP64. */
enum { PANEL_RULES_BELOW = 9216 };

/* Where U's rows span more of the matrix than this, the update is about 2% faster from a packed copy. */
#define SPARSE_ROWS_BYTES (512 * MIB)

/* In this first part of its rows U's entries have not grown yet, so the errors of fewer moduli hardly count.
 */
#define EARLY_PART 0.08

/* Below this depth, making and combining the residues costs more than it saves. */
enum { LEAST_EMULATED_DEPTH = 1024 };

void cuda_lu_multiply(struct queue *q, struct matrix *a, struct dgemm product)
{
    struct emulation *emulation = a->scratch[q->role].emulation;
    if (!emulation || product.k < LEAST_EMULATED_DEPTH) {
        cuda_multiply(q, product);
        return;
    }
    emulation_use_moduli(emulation, LU_MODULI);
    emulated_multiply(q, emulation, product);
}

/* Gathered pivot rows, and where their solution goes. */
struct row_solve {
    struct queue *q;
    struct matrix *a;
    const double *l, *inverses;
    int64_t l_stride, columns;
    double *gathered, *solved;
    int64_t gathered_stride, solved_stride;
};

/* All of it is products, with the inverted diagonal blocks: several times as fast as cuBLAS's trsm. */
static void solve_rows(const struct row_solve *s, struct range rows)
{
    struct dgemm p = {.m = s->columns, .b_transposed = true};
    if (rows.count <= STRIP_WIDTH) {
        p.n = p.k = rows.count;
        p.alpha = 1;
        p.a = s->gathered + rows.first * s->gathered_stride, p.a_stride = s->gathered_stride;
        p.b = s->inverses + rows.first * STRIP_WIDTH, p.b_stride = STRIP_WIDTH;
        p.c = s->solved + rows.first * s->solved_stride, p.c_stride = s->solved_stride;
        cuda_multiply(s->q, p);
        return;
    }
    struct range top = {rows.first, split_point(rows.count, STRIP_WIDTH)};
    struct range bottom = {top.first + top.count, rows.count - top.count};
    solve_rows(s, top);
    p.n = bottom.count, p.k = top.count;
    p.alpha = -1, p.beta = 1;
    p.a = s->solved + top.first * s->solved_stride, p.a_stride = s->solved_stride;
    p.b = s->l + top.first * s->l_stride + bottom.first, p.b_stride = s->l_stride;
    p.c = s->gathered + bottom.first * s->gathered_stride, p.c_stride = s->gathered_stride;
    cuda_lu_multiply(s->q, s->a, p);
    solve_rows(s, bottom);
}

/* Swaps the rows, and solves for U in the matrix or, if `packed`, in the scratch too. Returns where U is. */
static struct row_solve make_upper_rows(struct queue *q, struct matrix *a, const struct lu_update *update,
                                        struct range columns, bool packed)
{
    struct panel panel = update->panel;
    double *top = entry_at(a, update->u_row, columns.first), *scratch = a->scratch[q->role].pivot_rows;
    int64_t stride = packed_stride(columns.count);
    /* Packed, each solved block takes the place of the gathered block before it. */
    struct row_solve solve = {.q = q,
                              .a = a,
                              .l = panel_values(a, panel),
                              .l_stride = packed_stride(panel.height),
                              .inverses = a->slots[panel.slot].inverses,
                              .columns = columns.count,
                              .gathered = scratch + STRIP_WIDTH * stride,
                              .gathered_stride = stride,
                              .solved = packed ? scratch : top,
                              .solved_stride = packed ? stride : a->stride};
    if (packed && !update->swap) {
        solve.gathered = top;
        solve.gathered_stride = a->stride;
    } else {
        CUDA_TRY(q->device, launch_gather_pivot_rows(
                                q->stream, top, a->stride, columns.count, (int)panel.width,
                                update->swap ? panel_lists(a, panel) : NULL, solve.gathered, stride));
    }
    solve_rows(&solve, (struct range){0, panel.width});
    if (packed && update->u_row < update->first_row)
        CUDA_TRY(q->device, launch_gather_pivot_rows(q->stream, scratch, stride, columns.count,
                                                     (int)panel.width, NULL, top, a->stride));
    return solve;
}

static void subtract_product(struct queue *q, struct matrix *a, const struct lu_update *update,
                             struct range columns, const double *u, int64_t u_stride)
{
    struct panel panel = update->panel;
    struct dgemm product = {.m = columns.count,
                            .n = panel.height - panel.width,
                            .k = panel.width,
                            .alpha = -1,
                            .beta = 1,
                            .a = u,
                            .a_stride = u_stride,
                            .b = panel_values(a, panel) + panel.width,
                            .b_stride = packed_stride(panel.height),
                            .b_transposed = true,
                            .c = entry_at(a, update->first_row, columns.first),
                            .c_stride = a->stride};
    struct emulation *emulation = a->scratch[q->role].emulation;
    if (emulation) {
        bool is_early = (double)product.n > (1 - EARLY_PART) * (double)a->shape.panel_height;
        emulation_use_moduli(emulation, is_early ? GEMM_USUAL_MODULI : LU_MODULI);
        emulated_multiply(q, emulation, product);
        return;
    }
    /* An odd row costs cuBLAS its aligned kernels. It is paired with the padding, or else goes alone. */
    if (update->first_row + product.n == a->shape.rows)
        product.n = round_up(product.n, 2);
    int64_t odd = product.n % 2;
    product.n -= odd;
    cuda_multiply(q, product);
    product.b += product.n;
    product.c += product.n * product.c_stride;
    product.n = odd;
    cuda_multiply(q, product);
}

static void apply_panel(struct queue *q, struct matrix *a, const struct lu_update *update)
{
    struct range columns = update->columns;
    /* b makes the count odd, which costs cuBLAS its aligned kernels; the padding beyond it holds zeros. */
    if (columns.first + columns.count == a->shape.columns)
        columns.count = round_up(columns.count, 2);
    const struct scratch *scratch = &a->scratch[q->role];
    bool sparse = update->panel.width * a->stride * (int64_t)sizeof(double) > SPARSE_ROWS_BYTES;
    bool packed = !scratch->emulation && (sparse || !update->swap); /* without a swap it saves a copy */
    int64_t pieces = divide_up(columns.count, scratch->pivot_columns);
    int64_t width = round_up(divide_up(columns.count, pieces), 128);
    for (int64_t done = 0; done < columns.count; done += width) {
        struct range piece = {columns.first + done, min64(width, columns.count - done)};
        struct row_solve u = make_upper_rows(q, a, update, piece, packed);
        if (packed)
            subtract_product(q, a, update, piece, u.solved, u.solved_stride);
    }
    if (!packed)
        subtract_product(q, a, update, columns, entry_at(a, update->u_row, columns.first), a->stride);
}

void cuda_update(struct queue *q, struct matrix *a, const struct lu_update *update)
{
    bool panel_rules = q->role == QUEUE_BULK && update->panel.height <= PANEL_RULES_BELOW &&
                       a->shape.arithmetic == LU_NATIVE;
    if (update->columns.count == 0 || update->panel.width == 0 || !cuda_enter(q->device))
        return;
    apply_panel(panel_rules ? confined_enter(q) : q, a, update);
    if (panel_rules)
        confined_leave(q);
}

static bool fetch_x(struct queue *q, struct matrix *a, int64_t row, int64_t rhs, int64_t count)
{
    return cuda_enter(q->device) &&
           CUDA_TRY(q->device, launch_copy_vector(q->stream, sizeof(double), entry_at(a, row, rhs), a->stride,
                                                  a->scratch[q->role].x, 1, count));
}

static void eliminate_fetched(struct queue *q, struct matrix *a, struct range rows, struct range columns,
                              int64_t rhs)
{
    CUDA_TRY(q->device, launch_eliminate(q->stream, sizeof(double), entry_at(a, rows.first, columns.first),
                                         a->stride, rows.count, (int)columns.count, a->scratch[q->role].x,
                                         entry_at(a, rows.first, rhs), false));
}

void cuda_eliminate(struct queue *q, struct matrix *a, struct range rows, struct range columns, int64_t x_row,
                    int64_t rhs)
{
    for (int64_t done = 0; done < columns.count; done += SUBSTITUTION_BLOCK) {
        struct range block = {columns.first + done, min64(SUBSTITUTION_BLOCK, columns.count - done)};
        if (fetch_x(q, a, x_row + done, rhs, block.count))
            eliminate_fetched(q, a, rows, block, rhs);
    }
}

void cuda_solve_triangle(struct queue *q, struct matrix *a, struct range columns, int64_t x_row, int64_t rhs)
{
    double *x = a->scratch[q->role].x;
    for (int64_t end = columns.count; end > 0;) {
        int64_t start = (end - 1) / SUBSTITUTION_BLOCK * SUBSTITUTION_BLOCK;
        struct range block = {columns.first + start, end - start};
        if (!fetch_x(q, a, x_row + start, rhs, block.count))
            return;
        CUBLAS_TRY(q->device, cublasDtrsv(q->blas, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT,
                                          (int)block.count, entry_at(a, x_row + start, block.first),
                                          (int)a->stride, x, 1));
        CUDA_TRY(q->device, launch_copy_vector(q->stream, sizeof(double), x, 1,
                                               entry_at(a, x_row + start, rhs), a->stride, block.count));
        eliminate_fetched(q, a, (struct range){x_row, start}, block, rhs);
        end = start;
    }
}
