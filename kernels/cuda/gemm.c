/* The GEMM steps' memory, copies and checks. The products themselves are in gemm_library.c and emulation.c.
 */
#include "kernels/cuda/gemm.h"

#include <limits.h>
#include <stdlib.h>

#include "common/base.h"
#include "kernels/gemm_host.h"

struct gemm_layout aligned_layout(struct gemm_shape shape, enum gemm_operand operand)
{
    shape.m = round_up(shape.m, ALIGNED_SIZE);
    shape.n = round_up(shape.n, ALIGNED_SIZE);
    shape.k = round_up(shape.k, ALIGNED_SIZE);
    return gemm_layout(&shape, operand);
}

static int64_t operand_bytes(const struct gemm_shape *shape, enum gemm_operand operand)
{
    return aligned_layout(*shape, operand).bytes;
}

static struct emulation_size emulation_size_of(const struct gemm_shape *shape)
{
    return (struct emulation_size){shape->m, shape->n, shape->k,
                                   shape->moduli ? shape->moduli : GEMM_USUAL_MODULI};
}

static bool supports(struct device *device, const struct gemm_shape *shape, struct error *err)
{
    if (max64(shape->m, max64(shape->n, shape->k)) > INT_MAX - ALIGNED_SIZE)
        return error_set(err, ERROR_UNSUPPORTED, "cuBLAS takes sizes below 2^31");
    if (shape->arithmetic == GEMM_EMULATED)
        return emulation_supported(device, err);
    return library_supports(device, shape, err);
}

static int64_t footprint(struct device *device, const struct gemm_shape *shape)
{
    bool emulated = shape->arithmetic == GEMM_EMULATED;
    return operand_bytes(shape, GEMM_A) + operand_bytes(shape, GEMM_B) + operand_bytes(shape, GEMM_C) +
           (int64_t)sizeof(struct gemm_scratch) +
           (emulated ? emulation_footprint(device, emulation_size_of(shape))
                     : library_workspace_bytes(shape));
}

static void release(struct product *p)
{
    if (!p)
        return;
    cuda_finish(p->device, &(struct error){0});
    emulation_release(p->emulation);
    library_close(p);
    for (int i = 0; i < GEMM_OPERANDS; i++)
        cuda_release(p->device, p->operands[i]);
    cuda_release(p->device, p->scratch);
    free(p);
}

static bool allocate_memory(struct product *p, struct error *err)
{
    struct device *device = p->device;
    cudaStream_t stream = device->queues[QUEUE_BULK].stream;
    for (enum gemm_operand i = GEMM_A; i < GEMM_OPERANDS; i++) {
        struct gemm_layout padded = aligned_layout(p->shape, i);
        p->layouts[i] = gemm_layout(&p->shape, i);
        p->layouts[i].stride = padded.stride;
        if (!(p->operands[i] = cuda_allocate(device, padded.bytes, err)))
            return false;
        CUDA_TRY(device, cudaMemsetAsync(p->operands[i], 0, (size_t)padded.bytes, stream));
    }
    if (!(p->scratch = cuda_allocate(device, sizeof *p->scratch, err)))
        return false;
    CUDA_TRY(device, cudaMemsetAsync(p->scratch, 0, sizeof *p->scratch, stream));
    return cuda_finish(device, err);
}

static bool open_routine(struct product *p, struct error *err)
{
    if (p->shape.arithmetic != GEMM_EMULATED)
        return library_open(p, err);
    p->emulation = emulation_allocate(p->device, emulation_size_of(&p->shape), err);
    return p->emulation != NULL;
}

static struct product *allocate(struct device *device, const struct gemm_shape *shape, struct error *err)
{
    if (!supports(device, shape, err))
        return NULL;
    struct product *p = must_allocate(1, sizeof *p);
    *p = (struct product){.device = device, .shape = *shape};
    if (allocate_memory(p, err) && open_routine(p, err))
        return p;
    release(p);
    return NULL;
}

char *product_columns(const struct product *p, enum gemm_operand operand, int64_t first)
{
    const struct gemm_layout *layout = &p->layouts[operand];
    bool across = operand == GEMM_B && p->shape.transpose_b;
    return p->operands[operand] + first * (across ? 1 : layout->stride) * layout->entry_bytes;
}

static int algorithms(struct product *p)
{
    return 1 + p->lt_count;
}

static const char *algorithm_name(struct product *p, int algorithm)
{
    return p->emulation ? emulation_name(p->emulation) : library_algorithm_name(p, algorithm);
}

static bool fill(struct product *p, enum gemm_operand operand, const struct gemm_pattern *pattern,
                 struct error *err)
{
    struct device *device = p->device;
    if (!cuda_finish(device, err))
        return false;
    const struct gemm_layout *layout = &p->layouts[operand];
    cudaStream_t stream = device->queues[QUEUE_BULK].stream;
    size_t size = (size_t)layout->entry_bytes;
    int64_t rows = min64(pattern->rows, layout->rows), columns = min64(pattern->columns, layout->columns);
    if (CUDA_TRY(device, cudaMemcpy2DAsync(p->operands[operand], layout->stride * size, pattern->entries,
                                           pattern->rows * size, rows * size, columns, cudaMemcpyHostToDevice,
                                           stream)))
        CUDA_TRY(device, launch_gemm_repeat(stream, layout, p->operands[operand], rows, columns));
    return cuda_finish(device, err);
}

static bool copy(struct queue *q, void *to, const void *from, int64_t bytes, enum cudaMemcpyKind kind)
{
    return cuda_enter(q->device) &&
           CUDA_TRY(q->device, cudaMemcpyAsync(to, from, (size_t)bytes, kind, q->stream));
}

static bool check(struct product *p, const struct gemm_expectation *expectation,
                  struct gemm_findings *findings, struct error *err)
{
    struct device *device = p->device;
    if (!cuda_finish(device, err) || !library_kept_its_mode(p, err))
        return false;
    struct queue *q = &device->queues[QUEUE_BULK];
    const struct gemm_tally empty = {0, ULLONG_MAX};
    struct gemm_tally tally = empty;
    struct gemm_expectation on_device = *expectation;
    on_device.values = p->scratch->expected;
    int64_t bytes = expectation->rows * expectation->columns * (int64_t)sizeof(double);
    if (copy(q, p->scratch->expected, expectation->values, bytes, cudaMemcpyHostToDevice) &&
        copy(q, &p->scratch->tally, &empty, sizeof empty, cudaMemcpyHostToDevice) &&
        CUDA_TRY(device, launch_gemm_check(q->stream, &p->layouts[GEMM_C], p->operands[GEMM_C], &on_device,
                                           &p->scratch->tally)))
        copy(q, &tally, &p->scratch->tally, sizeof tally, cudaMemcpyDeviceToHost);
    if (!cuda_finish(device, err))
        return false;
    *findings = (struct gemm_findings){(int64_t)tally.wrong, (int64_t)tally.first_wrong};
    return true;
}

static struct dgemm as_dgemm(const struct product *p, struct range columns)
{
    return (struct dgemm){.m = p->shape.m,
                          .n = columns.count,
                          .k = p->shape.k,
                          .alpha = p->shape.update ? -1 : 1,
                          .beta = p->shape.update ? 1 : 0,
                          .a = (const double *)p->operands[GEMM_A],
                          .b = (const double *)product_columns(p, GEMM_B, columns.first),
                          .c = (double *)product_columns(p, GEMM_C, columns.first),
                          .a_stride = p->layouts[GEMM_A].stride,
                          .b_stride = p->layouts[GEMM_B].stride,
                          .c_stride = p->layouts[GEMM_C].stride,
                          .a_transposed = p->shape.transpose_a,
                          .b_transposed = p->shape.transpose_b};
}

static void multiply(struct queue *q, struct product *p, int algorithm, struct range columns)
{
    if (!columns.count || !cuda_enter(q->device))
        return;
    if (p->emulation)
        emulated_multiply(q, p->emulation, as_dgemm(p, columns));
    else
        library_multiply(q, p, algorithm, columns);
}

static void digest(struct queue *q, struct product *p, uint64_t *to)
{
    unsigned long long *sum = &p->scratch->digest;
    int64_t words = operand_bytes(&p->shape, GEMM_C) / DIGEST_WORD_BYTES;
    if (cuda_enter(q->device) && CUDA_TRY(q->device, cudaMemsetAsync(sum, 0, sizeof *sum, q->stream)) &&
        CUDA_TRY(q->device, launch_gemm_digest(q->stream, p->operands[GEMM_C], words, sum)))
        copy(q, to, sum, sizeof *to, cudaMemcpyDeviceToHost);
}

static void copy_range(struct queue *q, struct product *p, enum gemm_operand operand, struct range bytes,
                       char *host, enum cudaMemcpyKind kind)
{
    const struct gemm_layout *layout = &p->layouts[operand];
    bool up = kind == cudaMemcpyHostToDevice;
    for (int64_t done = 0; done < bytes.count && cuda_enter(q->device);) {
        struct gemm_rectangle part =
            gemm_first_rectangle(layout, (struct range){bytes.first + done, bytes.count - done});
        char *inside = p->operands[operand] + part.offset, *to = up ? inside : host + done,
             *from = up ? host + done : inside;
        size_t width = (size_t)part.column_bytes, pitch = (size_t)(layout->stride * layout->entry_bytes);
        if (part.columns == 1)
            copy(q, to, from, part.column_bytes, kind);
        else
            CUDA_TRY(q->device, cudaMemcpy2DAsync(to, up ? pitch : width, from, up ? width : pitch, width,
                                                  (size_t)part.columns, kind, q->stream));
        done += part.column_bytes * part.columns;
    }
}

static void upload(struct queue *q, struct product *p, enum gemm_operand operand, struct range bytes,
                   const void *from)
{
    copy_range(q, p, operand, bytes, (char *)from, cudaMemcpyHostToDevice);
}

static void download(struct queue *q, struct product *p, enum gemm_operand operand, struct range bytes,
                     void *to)
{
    copy_range(q, p, operand, bytes, to, cudaMemcpyDeviceToHost);
}

const struct gemm_steps cuda_gemm_steps = {
    .supports = supports,
    .footprint = footprint,
    .allocate = allocate,
    .release = release,
    .algorithms = algorithms,
    .algorithm_name = algorithm_name,
    .fill = fill,
    .check = check,
    .multiply = multiply,
    .digest = digest,
    .upload = upload,
    .download = download,
};
