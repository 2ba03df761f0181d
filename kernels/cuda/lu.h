/* A share of [A | b] on a card. It is stored by rows, so a pivot's swap moves contiguous memory; with the
 * packed panel by columns, the update is cuBLAS's NT product, which draws the least power. */
#ifndef KERNELS_CUDA_LU_H
#define KERNELS_CUDA_LU_H

#include "kernels/cuda/dgemm.h"
#include "kernels/cuda/emulation.h"
#include "kernels/cuda/lu_kernels.h"
#include "kernels/cuda/lu_shared.h"
#include "kernels/cuda/voting.h"

/* With the usual number throughout, the residual would be above the native one. */
enum { LU_MODULI = GEMM_USUAL_MODULI + 1 };

struct slot {
    char *packed;
    double *inverses; /* of L11's diagonal blocks */
};

/* Each of the two computing queues has its own. */
struct scratch {
    double *pivot_rows; /* (STRIP_WIDTH + panel_width) x pivot_columns */
    int64_t pivot_columns;
    double *x; /* SUBSTITUTION_BLOCK */
    int32_t *origin, *moves;
    void *mailbox;
    unsigned serial;
    struct notices *notices;
    struct emulation *emulation; /* NULL in native arithmetic */
};

struct matrix {
    struct device *device;
    struct lu_shape shape;
    struct strip_limits limits;
    struct voting *voting; /* NULL unless the shape votes */
    char *memory;
    double *values;
    int64_t stride;
    int32_t *zero_pivot;
    struct slot slots[LU_MAX_SLOTS];
    struct scratch scratch[QUEUE_URGENT + 1];
};

static inline double *entry_at(const struct matrix *a, int64_t row, int64_t column)
{
    return a->values + row * a->stride + column;
}

static inline double *panel_values(const struct matrix *a, struct panel panel)
{
    return (double *)(void *)(a->slots[panel.slot].packed + packed_values_offset(panel.width));
}

static inline int32_t *panel_lists(const struct matrix *a, struct panel panel)
{
    return (int32_t *)(void *)a->slots[panel.slot].packed;
}

/* A product within a panel or the solve for U. An emulated LU emulates the deep ones. */
void cuda_lu_multiply(struct queue *q, struct matrix *a, struct dgemm product);
void cuda_factor_panel(struct queue *q, struct matrix *a, struct panel panel);
void cuda_factor_voted(struct queue *q, struct matrix *a, struct panel panel,
                       const struct election *election);
int cuda_voting_capacity(struct device *device);
void cuda_accept_panel(struct queue *q, struct matrix *a, struct panel panel);
void cuda_update(struct queue *q, struct matrix *a, const struct lu_update *update);
void cuda_solve_triangle(struct queue *q, struct matrix *a, struct range columns, int64_t x_row, int64_t rhs);
void cuda_eliminate(struct queue *q, struct matrix *a, struct range rows, struct range columns, int64_t x_row,
                    int64_t rhs);

#endif
