/* What the CUDA back end's GEMM files share. */
#ifndef KERNELS_CUDA_GEMM_H
#define KERNELS_CUDA_GEMM_H

#include <cublasLt.h>

#include "kernels/cuda/device.h"
#include "kernels/cuda/emulation.h"
#include "kernels/cuda/gemm_kernels.h"

enum { MOST_LT_ALGORITHMS = 8, ALIGNED_SIZE = 16 };

struct gemm_scratch {
    struct gemm_tally tally;
    unsigned long long digest;
    int mantissa_bits; /* that cuBLAS's emulation kept; negative if it did not emulate */
    double expected[GEMM_LONGEST_PERIOD * GEMM_LONGEST_PERIOD];
};

struct product {
    struct device *device;
    struct gemm_shape shape;
    struct gemm_layout layouts[GEMM_OPERANDS];
    char *operands[GEMM_OPERANDS];
    struct gemm_scratch *scratch; /* on the device, like the operands and the workspace */
    struct emulation *emulation;  /* for GEMM_EMULATED, in place of all that follows */

    void *workspace;
    int64_t workspace_bytes;
    cublasHandle_t emulating; /* for GEMM_VENDOR_EMULATED, so that no other work can take its mode */
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t lt_layouts[GEMM_OPERANDS];
    cublasLtMatmulHeuristicResult_t lt_algorithms[MOST_LT_ALGORITHMS]; /* from algorithm 1 on */
    int lt_count;
    char name[128];
};

/* An operand with the zeros that follow its rows and columns, up to sizes that cuBLAS's fast kernels take. */
struct gemm_layout aligned_layout(struct gemm_shape shape, enum gemm_operand operand);
/* Where the columns of op(B) or C start. */
char *product_columns(const struct product *p, enum gemm_operand operand, int64_t first);

/* gemm_library.c: products by cuBLAS and cuBLASLt. */
bool library_supports(const struct device *device, const struct gemm_shape *shape, struct error *err);
int64_t library_workspace_bytes(const struct gemm_shape *shape);
bool library_open(struct product *p, struct error *err);
void library_close(struct product *p);
const char *library_algorithm_name(struct product *p, int algorithm);
void library_multiply(struct queue *q, struct product *p, int algorithm, struct range columns);
/* After a product: false, as ERROR_UNSUPPORTED, if cuBLAS was to emulate and did not. */
bool library_kept_its_mode(struct product *p, struct error *err);

extern const struct gemm_steps cuda_gemm_steps;

#endif
