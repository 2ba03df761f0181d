/* The GEMM steps, on CLBlast or on our own kernel. */
#include <math.h>
#include <stdlib.h>

#include "kernels/gemm_host.h"
#include "kernels/opencl/multiply.h"

enum { ANSWER_BYTES = 8 };
enum { ALGORITHM_LIBRARY, ALGORITHM_OWN, ALGORITHMS };

struct product {
    struct device *device;
    struct gemm_shape shape;
    cl_mem operands[GEMM_OPERANDS], answer;
    struct blas_workspace workspace;
    struct gemm_choice choice;
    char own_name[48];
};

static bool supports(struct device *device, const struct gemm_shape *shape, struct error *err)
{
    return opencl_has_precision(device, shape->precision, err) &&
           (shape->arithmetic == GEMM_NATIVE ||
            error_set(err, ERROR_UNSUPPORTED, "the opencl back end has no emulated FP64"));
}

static struct blas_workspace plan_workspace(struct device *device, const struct gemm_shape *shape)
{
    return blas_plan(device, shape, max64(shape->m, shape->n));
}

static int64_t footprint(struct device *device, const struct gemm_shape *shape)
{
    int64_t bytes = ANSWER_BYTES + plan_workspace(device, shape).bytes;
    for (enum gemm_operand operand = GEMM_A; operand < GEMM_OPERANDS; operand++)
        bytes += gemm_layout(shape, operand).bytes;
    return bytes;
}

static void release(struct product *product)
{
    if (!product)
        return;
    for (int operand = 0; operand < GEMM_OPERANDS; operand++)
        opencl_release(product->device, product->operands[operand]);
    opencl_release(product->device, product->answer);
    opencl_release(product->device, product->workspace.buffer);
    free(product);
}

static bool allocate_operand(struct product *product, enum gemm_operand operand, struct error *err)
{
    struct gemm_layout layout = gemm_layout(&product->shape, operand);
    if (layout.rows * layout.columns > BLAS_MOST_ENTRIES) {
        error_set(err, ERROR_NO_MEMORY, "CLBlast takes only matrices of fewer than 2^31 entries");
        return error_hint(err, "use --size 46080 or less");
    }
    return (product->operands[operand] = opencl_allocate(product->device, layout.bytes, err)) != NULL;
}

static struct product *allocate(struct device *device, const struct gemm_shape *shape, struct error *err)
{
    struct gemm_choice choice;
    if (!supports(device, shape, err) || !opencl_has_room(device, footprint(device, shape), err) ||
        !opencl_choose_gemm(device, shape->precision, &choice, err))
        return NULL;
    struct product *product = must_allocate(1, sizeof *product);
    *product = (struct product){.device = device,
                                .shape = *shape,
                                .workspace = plan_workspace(device, shape),
                                .choice = choice_for(device, choice, shape)};
    name_tiling(product->choice.tiling, product->own_name, sizeof product->own_name);
    if (allocate_operand(product, GEMM_A, err) && allocate_operand(product, GEMM_B, err) &&
        allocate_operand(product, GEMM_C, err) &&
        (product->answer = opencl_allocate(device, ANSWER_BYTES, err)) &&
        (product->workspace.buffer = opencl_allocate(device, product->workspace.bytes, err)))
        return product;
    release(product);
    return NULL;
}

static int algorithms(struct product *product)
{
    (void)product;
    return ALGORITHMS;
}

static const char *algorithm_name(struct product *product, int algorithm)
{
    if (algorithm == ALGORITHM_OWN)
        return product->own_name;
    return blas_name(product->shape.precision);
}

static struct kernel kernel_named(const struct product *product, const char *name)
{
    return (struct kernel){PROGRAM_GEMM, product->shape.precision, name, 0};
}

static struct grid grid_over(const struct product *product, const struct gemm_layout *layout)
{
    return LINE(min64(opencl_full_grid(product->device), layout->rows * layout->columns));
}

/* A small table for one launch, outside the memory limit. Waits for every queue. */
static cl_mem lend_table(struct device *device, const void *entries, int64_t bytes, struct error *err)
{
    if (!opencl_finish(device, err))
        return NULL;
    cl_int status;
    cl_mem table = clCreateBuffer(device->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, (size_t)bytes,
                                  (void *)entries, &status);
    if (!opencl_check(device, status, "clCreateBuffer"))
        *err = device->failure;
    return table;
}

static bool return_table(struct device *device, cl_mem table, struct error *err)
{
    bool finished = opencl_finish(device, err);
    clReleaseMemObject(table);
    return finished;
}

static bool fill(struct product *product, enum gemm_operand operand, const struct gemm_pattern *pattern,
                 struct error *err)
{
    struct device *device = product->device;
    struct gemm_layout layout = gemm_layout(&product->shape, operand);
    cl_mem table =
        lend_table(device, pattern->entries, pattern->rows * pattern->columns * layout.entry_bytes, err);
    if (!table)
        return false;
    LAUNCH(&device->queues[QUEUE_BULK], kernel_named(product, "fill_operand"), grid_over(product, &layout),
           BUFFER(product->operands[operand]), LONG(layout.rows * layout.columns), LONG(layout.rows),
           BUFFER(table), LONG(pattern->rows), LONG(pattern->columns));
    return return_table(device, table, err);
}

/* Stores the value nearest to `bound` that does not lie beyond it, as seen from `side` x infinity. */
static void store_bound(enum gemm_format format, void *bounds, int64_t index, double bound, float side)
{
    gemm_store(format, bounds, index, bound);
    double stored = gemm_load(format, bounds, index);
    if ((bound - stored) * side > 0)
        gemm_store(format, bounds, index, nextafterf((float)stored, side * INFINITY));
}

/* The device compares with bounds in C's own format, and so needs no FP64 to check FP32. */
static cl_mem lend_bounds(struct device *device, const struct gemm_layout *layout,
                          const struct gemm_expectation *expectation, struct error *err)
{
    int64_t count = expectation->rows * expectation->columns;
    void *bounds = must_allocate(2 * (size_t)count, (size_t)layout->entry_bytes);
    for (int64_t i = 0; i < count; i++) {
        double value = expectation->values[i];
        double tolerance = expectation->absolute + expectation->relative * fabs(value);
        store_bound(layout->format, bounds, 2 * i, value - tolerance, 1);
        store_bound(layout->format, bounds, 2 * i + 1, value + tolerance, -1);
    }
    cl_mem table = lend_table(device, bounds, 2 * count * layout->entry_bytes, err);
    free(bounds);
    return table;
}

static bool check(struct product *product, const struct gemm_expectation *expectation,
                  struct gemm_findings *findings, struct error *err)
{
    struct queue *q = &product->device->queues[QUEUE_BULK];
    struct gemm_layout layout = gemm_layout(&product->shape, GEMM_C);
    cl_mem bounds = lend_bounds(q->device, &layout, expectation, err);
    if (!bounds)
        return false;
    static const cl_uint none[] = {0, CL_UINT_MAX};
    cl_uint found[2] = {0};
    opencl_write(q, product->answer, 0, none, sizeof none);
    LAUNCH(q, kernel_named(product, "check_product"), grid_over(product, &layout),
           BUFFER(product->operands[GEMM_C]), LONG(layout.rows * layout.columns), LONG(layout.rows),
           BUFFER(bounds), LONG(expectation->rows), LONG(expectation->columns), BUFFER(product->answer));
    opencl_read(q, found, product->answer, 0, sizeof found);
    bool finished = return_table(q->device, bounds, err);
    *findings = (struct gemm_findings){found[0], found[1]};
    return finished;
}

static struct view operand_view(const struct product *product, enum gemm_operand operand, bool transposed)
{
    struct view stored = {product->operands[operand], 0, 1, gemm_layout(&product->shape, operand).rows};
    return transposed ? view_transposed(stored) : stored;
}

static void multiply(struct queue *q, struct product *product, int algorithm, struct range columns)
{
    struct gemm_shape part = product->shape;
    part.n = columns.count;
    struct view a = operand_view(product, GEMM_A, part.transpose_a);
    struct view b = view_from(operand_view(product, GEMM_B, part.transpose_b), 0, columns.first);
    struct view c = view_from(operand_view(product, GEMM_C, false), 0, columns.first);
    if (algorithm == ALGORITHM_OWN)
        opencl_multiply(q, product->choice, &part, a, b, c);
    else
        blas_multiply(q, &product->workspace, &part, a, b, c);
    (void)OPENCL_TRY(q->device, clFlush, q->handle);
}

static void digest(struct queue *q, struct product *product, uint64_t *to)
{
    static const uint64_t zero = 0;
    struct gemm_layout layout = gemm_layout(&product->shape, GEMM_C);
    opencl_write(q, product->answer, 0, &zero, sizeof zero);
    LAUNCH(q, kernel_named(product, "digest_product"), grid_over(product, &layout),
           BUFFER(product->operands[GEMM_C]), LONG(layout.rows * layout.columns), BUFFER(product->answer));
    opencl_read(q, to, product->answer, 0, sizeof *to);
}

static void upload(struct queue *q, struct product *product, enum gemm_operand operand, struct range bytes,
                   const void *from)
{
    opencl_write(q, product->operands[operand], bytes.first, from, bytes.count);
}

static void download(struct queue *q, struct product *product, enum gemm_operand operand, struct range bytes,
                     void *to)
{
    opencl_read(q, to, product->operands[operand], bytes.first, bytes.count);
}

const struct gemm_steps opencl_gemm_steps = {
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
