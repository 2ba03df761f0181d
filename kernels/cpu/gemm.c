/* Matrix products: the library's threaded GEMM, or its kernel on tiles that our threads share. The columns
 * are padded as the LU's are, or at a power of two they would all compete for the same few cache lines. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "kernels/cpu/memory.h"
#include "kernels/cpu/packed_gemm.h"
#include "kernels/cpu/shared_product.h"
#include "kernels/cpu/steps.h"
#include "kernels/gemm_host.h"

enum { ALGORITHM_PLAIN, ALGORITHM_TILED, ALGORITHMS };

struct product {
    struct device *device;
    struct gemm_shape shape;
    struct gemm_layout layouts[GEMM_OPERANDS];
    char *operands[GEMM_OPERANDS];
    struct packing_space space;
    atomic_uint_fast64_t digest;
};

static bool supports(struct device *device, const struct gemm_shape *shape, struct error *err)
{
    (void)device;
    if (shape->arithmetic != GEMM_NATIVE)
        return error_set(err, ERROR_UNSUPPORTED, "the CPU back end does not emulate FP64");
    if (shape->precision != PRECISION_FP64 && shape->precision != PRECISION_FP32)
        return error_set(err, ERROR_UNSUPPORTED, "the CPU back end has no %s GEMM",
                         precision_name(shape->precision));
    if (max64(shape->m, max64(shape->n, shape->k)) > INT32_MAX)
        return error_set(err, ERROR_UNSUPPORTED, "the BLAS takes sizes below 2^31");
    return true;
}

static int64_t thread_bytes(const struct gemm_shape *shape)
{
    int entry_bytes = precision_bytes(shape->precision);
    return packing_a_bytes(packing_limits_for(entry_bytes), entry_bytes, shape->m, shape->k);
}

static int64_t space_bytes(const struct device *device, const struct gemm_shape *shape)
{
    int entry_bytes = precision_bytes(shape->precision);
    return device_threads(device) * thread_bytes(shape) +
           packing_b_bytes(packing_limits_for(entry_bytes), entry_bytes, shape->n, shape->k);
}

static struct gemm_layout padded_layout(const struct gemm_shape *shape, enum gemm_operand operand)
{
    struct gemm_layout layout = gemm_layout(shape, operand);
    layout.stride = packed_stride(layout.rows);
    return layout;
}

static int64_t padded_bytes(struct gemm_layout layout)
{
    return layout.stride * layout.columns * layout.entry_bytes;
}

static int64_t footprint(struct device *device, const struct gemm_shape *shape)
{
    int64_t bytes = space_bytes(device, shape);
    for (int operand = 0; operand < GEMM_OPERANDS; operand++)
        bytes += padded_bytes(padded_layout(shape, operand));
    return bytes;
}

static void release(struct product *product)
{
    if (!product)
        return;
    for (int operand = 0; operand < GEMM_OPERANDS; operand++)
        device_release(product->device, product->operands[operand]);
    device_release(product->device, product->space.a);
    free(product);
}

static struct product *allocate(struct device *device, const struct gemm_shape *shape, struct error *err)
{
    if (!supports(device, shape, err))
        return NULL;
    struct product *product = must_allocate(1, sizeof *product);
    product->device = device;
    product->shape = *shape;
    char *memory = device_allocate_spread(device, space_bytes(device, shape), err);
    int64_t a_bytes = thread_bytes(shape);
    if (memory)
        product->space = (struct packing_space){
            .b = memory + device_threads(device) * a_bytes, .a = memory, .a_bytes = a_bytes};
    for (int operand = 0; memory && operand < GEMM_OPERANDS; operand++) {
        product->layouts[operand] = padded_layout(shape, operand);
        memory = product->operands[operand] =
            device_allocate_spread(device, padded_bytes(product->layouts[operand]), err);
    }
    if (!memory) {
        release(product);
        return NULL;
    }
    return product;
}

static int algorithms(struct product *product)
{
    (void)product;
    return ALGORITHMS;
}

static const char *algorithm_name(struct product *product, int algorithm)
{
    bool single = product->shape.precision == PRECISION_FP32;
    if (algorithm == ALGORITHM_PLAIN)
        return single ? "sgemm" : "dgemm";
    if (product->space.a_bytes == 0)
        return single ? "sgemm on shared tiles" : "dgemm on shared tiles";
    return single ? "sgemm's kernel on shared tiles" : "dgemm's kernel on shared tiles";
}

/* A pass over an operand, in which each thread has some of the columns. */
struct operand_pass {
    struct product *product;
    enum gemm_operand operand;
    const struct gemm_pattern *pattern;
    const struct gemm_expectation *expectation;
    struct gemm_findings *findings; /* for each thread */
    uint64_t *digest;
};

static struct range columns_of(const struct operand_pass *pass, int64_t thread)
{
    int64_t columns = pass->product->layouts[pass->operand].columns;
    int threads = device_threads(pass->product->device);
    int64_t first = columns * thread / threads;
    return (struct range){first, columns * (thread + 1) / threads - first};
}

static void fill_columns(void *context, int thread)
{
    const struct operand_pass *pass = context;
    gemm_fill_columns(&pass->product->layouts[pass->operand], pass->product->operands[pass->operand],
                      pass->pattern, columns_of(pass, thread));
}

static bool fill(struct product *product, enum gemm_operand operand, const struct gemm_pattern *pattern,
                 struct error *err)
{
    (void)err;
    device_drain(product->device);
    device_run(product->device, device_threads(product->device), fill_columns,
               &(struct operand_pass){.product = product, .operand = operand, .pattern = pattern});
    return true;
}

static void check_columns(void *context, int thread)
{
    const struct operand_pass *pass = context;
    pass->findings[thread] =
        gemm_check_columns(&pass->product->layouts[GEMM_C], pass->product->operands[GEMM_C],
                           pass->expectation, columns_of(pass, thread));
}

static bool check(struct product *product, const struct gemm_expectation *expectation,
                  struct gemm_findings *findings, struct error *err)
{
    (void)err;
    int threads = device_threads(product->device);
    struct operand_pass pass = {.product = product,
                                .operand = GEMM_C,
                                .expectation = expectation,
                                .findings = must_allocate(threads, sizeof *findings)};
    device_drain(product->device);
    device_run(product->device, threads, check_columns, &pass);
    *findings = pass.findings[0];
    for (int thread = 1; thread < threads; thread++)
        *findings = gemm_merge_findings(*findings, pass.findings[thread]);
    free(pass.findings);
    return true;
}

static void digest_columns(const void *argument, int64_t task)
{
    const struct operand_pass *pass = argument;
    struct product *product = pass->product;
    atomic_fetch_add(
        &product->digest,
        gemm_digest_columns(&product->layouts[GEMM_C], product->operands[GEMM_C], columns_of(pass, task)));
}

static void deliver_digest(const void *argument, int64_t task __attribute__((unused)))
{
    const struct operand_pass *pass = argument;
    *pass->digest = atomic_exchange(&pass->product->digest, 0);
}

static void digest(struct queue *q, struct product *product, uint64_t *to)
{
    struct operand_pass pass = {.product = product, .operand = GEMM_C, .digest = to};
    queue_submit(q,
                 (struct batch){digest_columns, &pass, sizeof pass, device_threads(product->device), false});
    queue_submit(q, (struct batch){deliver_digest, &pass, sizeof pass, 1, false});
}

static struct multiplication columns_of_product(const struct product *product, struct range columns)
{
    const struct gemm_shape *shape = &product->shape;
    struct multiplication whole = {
        .entry_bytes = product->layouts[GEMM_C].entry_bytes,
        .transpose_a = shape->transpose_a,
        .transpose_b = shape->transpose_b,
        .m = shape->m,
        .n = columns.first + columns.count,
        .k = shape->k,
        .alpha = shape->update ? -1 : 1,
        .beta = shape->update ? 1 : 0,
        .a = product->operands[GEMM_A],
        .b = product->operands[GEMM_B],
        .c = product->operands[GEMM_C],
        .a_stride = product->layouts[GEMM_A].stride,
        .b_stride = product->layouts[GEMM_B].stride,
        .c_stride = product->layouts[GEMM_C].stride,
    };
    return multiplication_from(whole, 0, columns.first, 0);
}

struct call {
    struct device *device;
    struct multiplication product;
};

static void call_library(const void *argument, int64_t task __attribute__((unused)))
{
    const struct call *call = argument;
    blas_multiply_threaded(call->device, &call->product);
}

static void multiply(struct queue *q, struct product *product, int algorithm, struct range columns)
{
    struct call call = {product->device, columns_of_product(product, columns)};
    if (algorithm == ALGORITHM_TILED)
        submit_product(q, &call.product, &product->space);
    else
        queue_submit(q, (struct batch){call_library, &call, sizeof call, 1, true});
}

struct operand_copy {
    const struct product *product;
    enum gemm_operand operand;
    struct range bytes;
    char *outside;
    bool uploading;
};

static void copy_columns(const void *argument, int64_t task __attribute__((unused)))
{
    const struct operand_copy *copy = argument;
    const struct gemm_layout *layout = &copy->product->layouts[copy->operand];
    for (int64_t done = 0; done < copy->bytes.count;) {
        struct gemm_rectangle part =
            gemm_first_rectangle(layout, (struct range){copy->bytes.first + done, copy->bytes.count - done});
        char *inside = copy->product->operands[copy->operand] + part.offset, *outside = copy->outside + done;
        memcpy(copy->uploading ? inside : outside, copy->uploading ? outside : inside, part.column_bytes);
        done += part.column_bytes;
    }
}

static void upload(struct queue *q, struct product *product, enum gemm_operand operand, struct range bytes,
                   const void *from)
{
    struct operand_copy copy = {product, operand, bytes, (char *)from, true};
    queue_submit(q, (struct batch){copy_columns, &copy, sizeof copy, 1, false});
}

static void download(struct queue *q, struct product *product, enum gemm_operand operand, struct range bytes,
                     void *to)
{
    struct operand_copy copy = {product, operand, bytes, to, false};
    queue_submit(q, (struct batch){copy_columns, &copy, sizeof copy, 1, false});
}

const struct gemm_steps cpu_gemm_steps = {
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
