/* CLBlast's GEMM, in tiles that fit a workspace of ours: its own would be made anew in every call. */
#ifndef KERNELS_OPENCL_BLAS_H
#define KERNELS_OPENCL_BLAS_H

#include "kernels/gemm_steps.h"
#include "kernels/opencl/device.h"

/* Entry (i, j) of a block is entry start + i down + j across of its buffer. */
struct view {
    cl_mem buffer;
    int64_t start, down, across;
};

static inline const char *blas_name(enum precision precision)
{
    return precision == PRECISION_FP64 ? "CLBlastDgemm" : "CLBlastSgemm";
}

static inline struct view view_from(struct view view, int64_t row, int64_t column)
{
    view.start += row * view.down + column * view.across;
    return view;
}

static inline struct view view_transposed(struct view view)
{
    return (struct view){view.buffer, view.start, view.across, view.down};
}

/* CLBlast counts entries in 32 bits. */
#define BLAS_MOST_ENTRIES INT64_C(0x7fff0000)

struct blas_workspace {
    int64_t tile; /* the most rows and columns of C in one call */
    int64_t bytes;
    cl_mem buffer;
};

/* For products up to this shape: the largest tile, up to `tile`, whose workspace fits one buffer. */
struct blas_workspace blas_plan(const struct device *device, const struct gemm_shape *shape, int64_t tile);

/* `a` and `b` are op(A) and op(B). As the shape says, each operand is stored by columns or transposed. */
void blas_multiply(struct queue *q, const struct blas_workspace *workspace, const struct gemm_shape *shape,
                   struct view a, struct view b, struct view c);

#endif
