/* Algorithm 0 is cublasGemmEx, or cuBLASLt left to itself where only that has the precision. The others are
 * what cuBLASLt's heuristics propose for the padded operands. The compute type is always named, and sums are
 * never narrowed. */
#include <stdio.h>

#include "common/base.h"
#include "kernels/cuda/gemm.h"
#include "kernels/gemm_host.h"

#if CUBLAS_VERSION >= 130100
#define HAS_FP64_EMULATION
/* The library that is found at run time may be an earlier 13. */
#pragma weak cublasSetFixedPointEmulationMantissaBitCountPointer
#endif

#define LT_WORKSPACE_BYTES \
    (32 * MIB) /* what cuBLAS's manual advises for Hopper, and enough for earlier cards */

#define NAMED(constant) constant, #constant
static const struct mode {
    int capability; /* the least that has it */
    bool aligned;   /* TN only, in multiples of 16 */
    cublasComputeType_t compute;
    const char *name;
} modes[PRECISION_COUNT] = {
    [PRECISION_FP64] = {0, false, NAMED(CUBLAS_COMPUTE_64F)},
    [PRECISION_FP32] = {0, false, NAMED(CUBLAS_COMPUTE_32F)},
    [PRECISION_TF32] = {80, false, NAMED(CUBLAS_COMPUTE_32F_FAST_TF32)},
    [PRECISION_FP16] = {53, false, NAMED(CUBLAS_COMPUTE_32F)},
    [PRECISION_BF16] = {80, false, NAMED(CUBLAS_COMPUTE_32F)},
    [PRECISION_FP8] = {89, true, NAMED(CUBLAS_COMPUTE_32F)},
    [PRECISION_INT8] = {61, true, NAMED(CUBLAS_COMPUTE_32I)},
};

static const cudaDataType_t types[] = {
    [FORMAT_FP64] = CUDA_R_64F,  [FORMAT_FP32] = CUDA_R_32F,    [FORMAT_FP16] = CUDA_R_16F,
    [FORMAT_BF16] = CUDA_R_16BF, [FORMAT_FP8] = CUDA_R_8F_E4M3, [FORMAT_INT8] = CUDA_R_8I,
    [FORMAT_INT32] = CUDA_R_32I,
};

static enum gemm_format scalar_format(const struct gemm_shape *shape)
{
    if (shape->precision == PRECISION_INT8)
        return FORMAT_INT32;
    return shape->precision == PRECISION_FP64 ? FORMAT_FP64 : FORMAT_FP32;
}

static cublasOperation_t operation(bool transposed)
{
    return transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

static bool is_padded(const struct gemm_shape *shape)
{
    return shape->m % ALIGNED_SIZE || shape->n % ALIGNED_SIZE || shape->k % ALIGNED_SIZE;
}

static bool can_emulate(const struct device *device, struct error *err)
{
    if (device->capability < 80)
        return error_set(err, ERROR_UNSUPPORTED, "cuBLAS emulates FP64 from compute capability 8.0 on");
#ifdef HAS_FP64_EMULATION
    if (cublasSetFixedPointEmulationMantissaBitCountPointer)
        return true;
#endif
    return error_set(err, ERROR_UNSUPPORTED, "cuBLAS emulates FP64 from its version 13.1 on");
}

bool library_supports(const struct device *device, const struct gemm_shape *shape, struct error *err)
{
    const struct mode *mode = &modes[shape->precision];
    const char *name = precision_name(shape->precision);
    if (device->capability < mode->capability)
        return error_set(err, ERROR_UNSUPPORTED, "%s needs compute capability %d.%d, and this GPU has %d.%d",
                         name, mode->capability / 10, mode->capability % 10, device->capability / 10,
                         device->capability % 10);
    if (mode->aligned && (!shape->transpose_a || shape->transpose_b))
        return error_set(err, ERROR_UNSUPPORTED, "cuBLAS multiplies %s in the TN layout only", name);
    if (mode->aligned && is_padded(shape))
        return error_set(err, ERROR_UNSUPPORTED,
                         "cuBLAS multiplies %s only at sizes that are multiples of 16", name);
    return shape->arithmetic != GEMM_VENDOR_EMULATED || can_emulate(device, err);
}

int64_t library_workspace_bytes(const struct gemm_shape *shape)
{
    if (shape->arithmetic != GEMM_VENDOR_EMULATED)
        return LT_WORKSPACE_BYTES;
    /* Room for the operands' INT8 slices and the partial sums, lest cuBLAS allocate inside the timed call. */
    return min64(256 * MIB + 12 * (shape->m + shape->n) * shape->k + 16 * shape->m * shape->n, 8 * GIB);
}

static bool open_emulation(struct product *p)
{
#ifdef HAS_FP64_EMULATION
    struct device *device = p->device;
    return CUBLAS_TRY(device, cublasCreate(&p->emulating)) &&
           CUBLAS_TRY(device, cublasSetStream(p->emulating, device->queues[QUEUE_BULK].stream)) &&
           CUBLAS_TRY(device, cublasSetWorkspace(p->emulating, p->workspace, (size_t)p->workspace_bytes)) &&
           CUBLAS_TRY(device, cublasSetMathMode(p->emulating, CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH)) &&
           CUBLAS_TRY(device, cublasSetEmulationStrategy(p->emulating, CUBLAS_EMULATION_STRATEGY_EAGER)) &&
           CUBLAS_TRY(device, cublasSetFixedPointEmulationMantissaBitCountPointer(
                                  p->emulating, &p->scratch->mantissa_bits));
#else
    return p->emulating != NULL;
#endif
}

bool library_kept_its_mode(struct product *p, struct error *err)
{
    int bits = 0;
    if (p->emulating)
        CUDA_TRY(p->device,
                 cudaMemcpy(&bits, &p->scratch->mantissa_bits, sizeof bits, cudaMemcpyDeviceToHost));
    if (!cuda_finish(p->device, err))
        return false;
    return !p->emulating || bits > 0 ||
           error_set(err, ERROR_UNSUPPORTED, "cuBLAS was asked to emulate FP64, but used the native units");
}

static bool make_lt_layout(const struct product *p, enum gemm_operand operand, int64_t columns,
                           cublasLtMatrixLayout_t *made)
{
    struct gemm_shape part = p->shape;
    part.n = columns;
    struct gemm_layout layout = aligned_layout(part, operand);
    return CUBLAS_TRY(p->device, cublasLtMatrixLayoutCreate(made, types[layout.format], layout.rows,
                                                            layout.columns, p->layouts[operand].stride));
}

static bool describe_to_lt(struct product *p)
{
    struct device *device = p->device;
    int32_t a = operation(p->shape.transpose_a), b = operation(p->shape.transpose_b);
    bool ok =
        CUBLAS_TRY(device, cublasLtMatmulDescCreate(&p->operation, modes[p->shape.precision].compute,
                                                    types[scalar_format(&p->shape)])) &&
        CUBLAS_TRY(device,
                   cublasLtMatmulDescSetAttribute(p->operation, CUBLASLT_MATMUL_DESC_TRANSA, &a, sizeof a)) &&
        CUBLAS_TRY(device,
                   cublasLtMatmulDescSetAttribute(p->operation, CUBLASLT_MATMUL_DESC_TRANSB, &b, sizeof b));
    for (int i = 0; ok && i < GEMM_OPERANDS; i++)
        ok = make_lt_layout(p, (enum gemm_operand)i, p->shape.n, &p->lt_layouts[i]);
    return ok;
}

/* A cuBLAS handle holds a cuBLASLt one, and may be cast to it. */
static cublasLtHandle_t lt_handle(const struct product *p)
{
    return (cublasLtHandle_t)p->device->queues[QUEUE_BULK].blas;
}

/* Having no proposal is no failure: the plain call remains. */
static void ask_heuristics(struct product *p)
{
    struct device *device = p->device;
    cublasLtMatmulPreference_t preference = NULL;
    uint64_t bytes = (uint64_t)p->workspace_bytes;
    uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    if (!CUBLAS_TRY(device, cublasLtMatmulPreferenceCreate(&preference)))
        return;
    CUBLAS_TRY(device, cublasLtMatmulPreferenceSetAttribute(
                           preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &bytes, sizeof bytes));
    CUBLAS_TRY(device,
               cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                                    &reductions, sizeof reductions));
    if (cublasLtMatmulAlgoGetHeuristic(lt_handle(p), p->operation, p->lt_layouts[GEMM_A],
                                       p->lt_layouts[GEMM_B], p->lt_layouts[GEMM_C], p->lt_layouts[GEMM_C],
                                       preference, MOST_LT_ALGORITHMS, p->lt_algorithms,
                                       &p->lt_count) != CUBLAS_STATUS_SUCCESS)
        p->lt_count = 0;
    cublasLtMatmulPreferenceDestroy(preference);
}

bool library_open(struct product *p, struct error *err)
{
    p->workspace_bytes = library_workspace_bytes(&p->shape);
    if (!(p->workspace = cuda_allocate(p->device, p->workspace_bytes, err)))
        return false;
    if (p->shape.arithmetic == GEMM_VENDOR_EMULATED)
        open_emulation(p);
    else if (describe_to_lt(p))
        ask_heuristics(p);
    if (!cuda_finish(p->device, err))
        return false;
    return p->lt_count || p->shape.precision != PRECISION_FP8 ||
           error_set(err, ERROR_UNSUPPORTED, "cuBLASLt has no fp8 kernel for this GPU and shape");
}

void library_close(struct product *p)
{
    if (p->emulating)
        cublasDestroy(p->emulating);
    if (p->operation)
        cublasLtMatmulDescDestroy(p->operation);
    for (int i = 0; i < GEMM_OPERANDS; i++)
        if (p->lt_layouts[i])
            cublasLtMatrixLayoutDestroy(p->lt_layouts[i]);
    cuda_release(p->device, p->workspace);
}

const char *library_algorithm_name(struct product *p, int algorithm)
{
    const char *mode =
        p->emulating ? "CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT, eager" : modes[p->shape.precision].name;
    if (algorithm)
        snprintf(p->name, sizeof p->name, "cublasLtMatmul, heuristic %d of %d, %s%s", algorithm, p->lt_count,
                 mode, is_padded(&p->shape) ? ", padded with zeros" : "");
    else
        snprintf(p->name, sizeof p->name, "%s, %s",
                 p->shape.precision == PRECISION_FP8 ? "cublasLtMatmul" : "cublasGemmEx", mode);
    return p->name;
}

struct scalars {
    union {
        double fp64;
        float fp32;
        int32_t int32;
    } alpha, beta;
};

static void multiply_by_lt(struct queue *q, struct product *p, int algorithm, struct range columns,
                           const struct scalars *s)
{
    bool whole = columns.count == p->shape.n;
    cublasLtMatrixLayout_t b = whole ? p->lt_layouts[GEMM_B] : NULL, c = whole ? p->lt_layouts[GEMM_C] : NULL;
    void *result = product_columns(p, GEMM_C, columns.first);
    if (whole ||
        (make_lt_layout(p, GEMM_B, columns.count, &b) && make_lt_layout(p, GEMM_C, columns.count, &c)))
        CUBLAS_TRY(q->device, cublasLtMatmul(lt_handle(p), p->operation, &s->alpha, p->operands[GEMM_A],
                                             p->lt_layouts[GEMM_A], product_columns(p, GEMM_B, columns.first),
                                             b, &s->beta, result, c, result, c,
                                             algorithm ? &p->lt_algorithms[algorithm - 1].algo : NULL,
                                             p->workspace, (size_t)p->workspace_bytes, q->stream));
    if (!whole && b)
        cublasLtMatrixLayoutDestroy(b);
    if (!whole && c)
        cublasLtMatrixLayoutDestroy(c);
}

static void multiply_plainly(cublasHandle_t blas, struct product *p, struct range columns,
                             const struct scalars *s)
{
    const struct gemm_shape *shape = &p->shape;
    const struct gemm_layout *a = &p->layouts[GEMM_A], *b = &p->layouts[GEMM_B], *c = &p->layouts[GEMM_C];
    cublasComputeType_t compute = modes[shape->precision].compute;
#ifdef HAS_FP64_EMULATION
    if (p->emulating)
        compute = CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT;
#endif
    CUBLAS_TRY(p->device, cublasGemmEx(blas, operation(shape->transpose_a), operation(shape->transpose_b),
                                       (int)shape->m, (int)columns.count, (int)shape->k, &s->alpha,
                                       p->operands[GEMM_A], types[a->format], (int)a->stride,
                                       product_columns(p, GEMM_B, columns.first), types[b->format],
                                       (int)b->stride, &s->beta, product_columns(p, GEMM_C, columns.first),
                                       types[c->format], (int)c->stride, compute, CUBLAS_GEMM_DEFAULT));
}

void library_multiply(struct queue *q, struct product *p, int algorithm, struct range columns)
{
    struct scalars s;
    gemm_store(scalar_format(&p->shape), &s.alpha, 0, p->shape.update ? -1 : 1);
    gemm_store(scalar_format(&p->shape), &s.beta, 0, p->shape.update ? 1 : 0);
    if (algorithm || p->shape.precision == PRECISION_FP8) {
        multiply_by_lt(q, p, algorithm, columns, &s);
    } else if (p->emulating) {
        multiply_plainly(p->emulating, p, columns, &s);
    } else {
        CUBLAS_TRY(q->device, cublasSetMathMode(q->blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
        multiply_plainly(q->blas, p, columns, &s);
        CUBLAS_TRY(q->device, cublasSetMathMode(q->blas, CUBLAS_DEFAULT_MATH));
    }
}
