/* The mixed-precision LU's arithmetic. cuBLAS sees every block as its transpose. */
#include "kernels/cuda/mixed.h"

#include "kernels/cuda/dgemm.h"

enum { ALIGNED = 8 }; /* cuBLAS's fast kernels want sides that are multiples of this */

/* From Hopper on, cuBLAS's FP16 kernels keep their SMs to the end, whatever the priorities. So the update
 * leaves some to the next panel's inversion: the more, the shorter the update that is to hide it. */
static int spared_sms(const struct device *device, struct panel panel)
{
    if (device->capability < 90 || device->sms < 96)
        return 0;
    return panel.height > 49152 ? 4 : panel.height > 8192 ? 12 : 32;
}

/* A block of a matrix that is stored by rows. */
struct block {
    void *first;
    int64_t stride;
};

/* c (rows x columns) = alpha a b + beta c, from FP16 or TF32 inputs. */
static void multiply(struct queue *q, bool half, int64_t rows, int64_t columns, int64_t depth, float alpha,
                     struct block a, struct block b, float beta, struct block c)
{
    cudaDataType type = half ? CUDA_R_16F : CUDA_R_32F;
    int64_t bytes = half ? 2 : 4;
    /* Cards with a display do these at least 16 times as fast as FP64, tensor cores or not. */
    struct launch_tile tile = longest_launch(q->device, 16 * q->device->fp64_flops, columns, rows, depth);
    for (int64_t i = 0; i < rows; i += tile.n)
        for (int64_t j = 0; j < columns; j += tile.m)
            CUBLAS_TRY(
                q->device,
                cublasGemmEx(q->blas, CUBLAS_OP_N, CUBLAS_OP_N, (int)min64(tile.m, columns - j),
                             (int)min64(tile.n, rows - i), (int)depth, &alpha, (char *)b.first + j * bytes,
                             type, (int)b.stride, (char *)a.first + i * a.stride * bytes, type, (int)a.stride,
                             &beta, (float *)c.first + i * c.stride + j, CUDA_R_32F, (int)c.stride,
                             half ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT));
}

static void narrow(struct queue *q, struct block from, int64_t rows, int64_t columns, float scale,
                   struct block to)
{
    CUDA_TRY(q->device,
             launch_narrow(q->stream, from.first, from.stride, rows, columns, scale, to.first, to.stride));
}

static void copy_square(struct queue *q, struct block from, int64_t order, struct block to)
{
    const size_t real = sizeof(float);
    CUDA_TRY(q->device,
             cudaMemcpy2DAsync(to.first, (size_t)to.stride * real, from.first, (size_t)from.stride * real,
                               (size_t)order * real, (size_t)order, cudaMemcpyDeviceToDevice, q->stream));
}

/* In place, through the Schur complement of the top left part. `work` holds order^2 entries. The products
 * take in a border of zeros, up to an ALIGNED order, and leave it so. */
static void invert(struct queue *q, struct mixed_matrix *a, float *block, int64_t order, float *work)
{
    int64_t stride = a->block_stride;
    if (order <= INVERSE_LEAF) {
        CUDA_TRY(q->device, launch_invert_leaf(q->stream, block, stride, (int)order, a->zero_pivot));
        return;
    }
    int64_t top = split_point(order, INVERSE_LEAF), bottom = round_up(order - top, ALIGNED);
    struct block d = {block, stride}, b = {block + top, stride};
    struct block c = {block + top * stride, stride}, e = {block + top * stride + top, stride};
    struct block right = {work, bottom}, left = {work + top * bottom, top};
    invert(q, a, d.first, top, work);
    multiply(q, false, top, bottom, top, 1, d, b, 0, right);
    multiply(q, false, bottom, top, top, 1, c, d, 0, left);
    multiply(q, false, bottom, bottom, top, -1, c, right, 1, e);
    invert(q, a, e.first, order - top, work + 2 * top * bottom);
    multiply(q, false, top, bottom, bottom, -1, right, e, 0, b);
    multiply(q, false, bottom, top, bottom, -1, e, left, 0, c);
    multiply(q, false, top, top, bottom, -1, b, left, 1, d);
}

/* The slot's FP16 rows from this one on. */
static struct block packed_rows(const struct mixed_matrix *a, struct panel panel, int64_t row)
{
    return (struct block){a->slots[panel.slot].packed + row * panel_stride(panel.width),
                          panel_stride(panel.width)};
}

static struct block diagonal_of(const struct mixed_matrix *a, struct panel panel)
{
    return (struct block){a->slots[panel.slot].diagonal, a->block_stride};
}

static struct block block_at(const struct mixed_matrix *a, int64_t row, int64_t column)
{
    return (struct block){mixed_entry(a, row, column), a->stride};
}

void mixed_pack_panel(struct queue *q, struct matrix *matrix, struct panel panel, struct panel_place place)
{
    struct mixed_matrix *a = mixed_of(matrix);
    if (!cuda_enter(q->device))
        return;
    if (panel.width % ALIGNED != 0) /* the border for `invert` */
        CUDA_TRY(q->device,
                 cudaMemsetAsync(a->slots[panel.slot].diagonal, 0,
                                 (size_t)(round_up(panel.width, ALIGNED) * a->block_stride) * sizeof(float),
                                 q->stream));
    copy_square(q, block_at(a, place.top_row, place.column), panel.width, diagonal_of(a, panel));
    narrow(q, block_at(a, place.first_row, place.column), panel.height - panel.width, panel.width, 1,
           packed_rows(a, panel, panel.width));
    /* The look-ahead needs more than the spared SMs, so it goes first. */
    CUDA_TRY(q->device, cudaEventRecord(a->packed, q->stream));
    CUDA_TRY(q->device, cudaStreamWaitEvent(q->device->queues[QUEUE_BULK].stream, a->packed, 0));
}

void mixed_factor_panel(struct queue *q, struct matrix *matrix, struct panel panel)
{
    struct mixed_matrix *a = mixed_of(matrix);
    if (!cuda_enter(q->device))
        return;
    bool is_first = panel.height == a->shape.n;
    cuda_aim_blas(q, is_first ? 0 : spared_sms(q->device, panel));
    invert(q, a, a->slots[panel.slot].diagonal, panel.width, a->inversion_work);
    cuda_aim_blas(q, 0);
    narrow(q, diagonal_of(a, panel), panel.width, panel.width, a->scale, packed_rows(a, panel, 0));
}

void mixed_store_diagonal(struct queue *q, struct matrix *matrix, struct panel panel,
                          struct panel_place place)
{
    struct mixed_matrix *a = mixed_of(matrix);
    if (cuda_enter(q->device))
        copy_square(q, diagonal_of(a, panel), panel.width, block_at(a, place.top_row, place.column));
}

static void update_columns(struct queue *q, struct mixed_matrix *a, const struct lu_update *update,
                           struct range columns)
{
    struct panel panel = update->panel;
    int64_t width = panel.width;
    struct block top = block_at(a, update->u_row, columns.first);
    struct block upper = {a->upper[q->role].rows, a->upper[q->role].columns};
    narrow(q, top, width, columns.count, 1, upper);
    multiply(q, true, width, columns.count, width, 1 / a->scale, packed_rows(a, panel, 0), upper, 0, top);
    narrow(q, top, width, columns.count, a->scale, upper);
    multiply(q, true, panel.height - width, columns.count, width, -1 / a->scale, packed_rows(a, panel, width),
             upper, 1, block_at(a, update->first_row, columns.first));
}

void mixed_update(struct queue *q, struct matrix *matrix, const struct lu_update *update)
{
    struct mixed_matrix *a = mixed_of(matrix);
    int64_t first = update->columns.first, end = first + update->columns.count;
    if (end <= first || !cuda_enter(q->device))
        return;
    if (end == a->shape.columns - 1) /* over the unused right-hand side */
        end = round_up(end, ALIGNED);
    int spared = q->role == QUEUE_BULK ? spared_sms(q->device, update->panel) : 0;
    cuda_aim_blas(q, spared ? q->device->sms - spared : 0);
    for (int64_t piece = a->upper[q->role].columns; first < end; first += piece)
        update_columns(q, a, update, (struct range){first, min64(piece, end - first)});
    cuda_aim_blas(q, 0);
}
