/* cuSOLVER's whole solvers, as the baseline: getrf with getrs in FP64, and DHgesv in mixed precision. */
#include "kernels/cuda/lu.h"

#include <cusolverDn.h>
#include <stdlib.h>

#include "common/base.h"

/* cuSOLVER loses up to 14% at an odd order, which would flatter our ratio. So it gets A with a border of the
 * identity, which changes no entry of x. */
enum { ORDER_GRAIN = 8 };

struct solver {
    struct device *device;
    enum lu_arithmetic arithmetic;
    int64_t n, order, stride; /* the order includes the border */
    cusolverDnHandle_t handle;
    double *system; /* by columns: A, b, and for DHgesv x */
    int64_t *pivots;
    int *info;
    void *work, *host_work;
    size_t work_bytes, host_work_bytes;
};

static bool solver_check(struct device *device, cusolverStatus_t status, const char *what)
{
    if (status != CUSOLVER_STATUS_SUCCESS && device->failure.kind == ERROR_NONE)
        error_set(&device->failure, status == CUSOLVER_STATUS_ALLOC_FAILED ? ERROR_NO_MEMORY : ERROR_DEVICE,
                  "cuSOLVER's %s failed with status %d", what, (int)status);
    return status == CUSOLVER_STATUS_SUCCESS;
}

static const char *name(enum lu_arithmetic arithmetic)
{
    return arithmetic == LU_NATIVE  ? "cuSOLVER getrf + getrs"
           : arithmetic == LU_MIXED ? "cuSOLVER DHgesv"
                                    : NULL;
}

static struct solver describe(struct device *device, enum lu_arithmetic arithmetic, int64_t n)
{
    return (struct solver){device, arithmetic, n, round_up(n, ORDER_GRAIN), .stride = round_up(n, 32)};
}

static double *column_at(const struct solver *s, int64_t column)
{
    return s->system + column * s->stride;
}

static double *solution(const struct solver *s)
{
    return column_at(s, s->order + (s->arithmetic == LU_MIXED));
}

static int64_t system_bytes(const struct solver *s)
{
    return s->stride * (s->order + 2) * (int64_t)sizeof(double);
}

static bool open_handle(struct solver *s)
{
    int n = (int)s->order, stride = (int)s->stride;
    if (!cuda_enter(s->device) || !solver_check(s->device, cusolverDnCreate(&s->handle), "set-up") ||
        !solver_check(s->device, cusolverDnSetStream(s->handle, s->device->queues[QUEUE_BULK].stream),
                      "set-up"))
        return false;
    cusolverStatus_t status =
        s->arithmetic == LU_MIXED
            ? cusolverDnDHgesv_bufferSize(s->handle, n, 1, NULL, stride, NULL, NULL, stride, NULL, stride,
                                          NULL, &s->work_bytes)
            : cusolverDnXgetrf_bufferSize(s->handle, NULL, s->order, s->order, CUDA_R_64F, NULL, s->stride,
                                          CUDA_R_64F, &s->work_bytes, &s->host_work_bytes);
    return solver_check(s->device, status, "workspace query");
}

/* Estimated, since sizing asks for many orders; `allocate` takes what cuSOLVER itself asks for. */
static int64_t footprint(struct device *device, enum lu_arithmetic arithmetic, int64_t order)
{
    struct solver s = describe(device, arithmetic, order);
    return system_bytes(&s) * (arithmetic == LU_MIXED ? 2 : 1) + s.order * 1024 * (int64_t)sizeof(double);
}

static void release(struct solver *s)
{
    if (!s)
        return;
    cuda_release(s->device, s->system);
    cuda_release(s->device, s->pivots);
    cuda_release(s->device, s->info);
    cuda_release(s->device, s->work);
    if (s->handle)
        cusolverDnDestroy(s->handle);
    free(s->host_work);
    free(s);
}

static bool suits_watchdog(const struct device *device, int64_t order, struct error *err)
{
    const double longest_launch = 0.2, update_depth = 512;
    if (!device->watchdog ||
        2 * update_depth * (double)order * (double)order < longest_launch * device->fp64_flops)
        return true;
    error_set(err, ERROR_UNSUPPORTED, "cuSOLVER's launches at this size could trip the display's watchdog");
    return error_hint(err, "use a smaller --size, or a GPU that drives no display");
}

static struct solver *allocate(struct device *device, enum lu_arithmetic arithmetic, int64_t order,
                               struct error *err)
{
    if (!name(arithmetic)) {
        error_set(err, ERROR_UNSUPPORTED, "cuSOLVER has no solver in this arithmetic");
        return NULL;
    }
    if (!suits_watchdog(device, order, err))
        return NULL;
    struct solver *s = must_allocate(1, sizeof *s);
    *s = describe(device, arithmetic, order);
    open_handle(s);
    if (cuda_finish(device, err) && (s->system = cuda_allocate(device, system_bytes(s), err)) &&
        (s->pivots = cuda_allocate(device, s->order * (int64_t)sizeof *s->pivots, err)) &&
        (s->info = cuda_allocate(device, sizeof *s->info, err)) &&
        (s->work = cuda_allocate(device, (int64_t)s->work_bytes, err))) {
        s->host_work = must_allocate(s->host_work_bytes, 1);
        return s;
    }
    release(s);
    return NULL;
}

static void write_border(struct solver *s, cudaStream_t stream)
{
    static const double one = 1;
    CUDA_TRY(s->device, cudaMemsetAsync(s->system, 0, (size_t)system_bytes(s), stream));
    for (int64_t i = s->n; i < s->order; i++)
        CUDA_TRY(s->device,
                 cudaMemcpyAsync(column_at(s, i) + i, &one, sizeof one, cudaMemcpyHostToDevice, stream));
}

static bool generate(struct solver *s, const struct generator *generator, struct error *err)
{
    cudaStream_t stream = s->device->queues[QUEUE_BULK].stream;
    struct patch a = {.rows = s->n, .columns = s->n, .stride = s->stride, .by_columns = true};
    struct patch b = {.column = s->n, .rows = s->n, .columns = 1, .stride = s->stride, .by_columns = true};
    if (!cuda_enter(s->device))
        return cuda_finish(s->device, err);
    if (s->order > s->n)
        write_border(s, stream);
    CUDA_TRY(s->device, launch_generate(stream, *generator, a, s->system));
    CUDA_TRY(s->device, launch_generate(stream, *generator, b, column_at(s, s->order)));
    return cuda_finish(s->device, err);
}

static bool solve_mixed(struct solver *s, struct error *err)
{
    int stride = (int)s->stride, iterations = 0;
    solver_check(s->device,
                 cusolverDnDHgesv(s->handle, (int)s->order, 1, s->system, stride, (int *)s->pivots,
                                  column_at(s, s->order), stride, solution(s), stride, s->work, s->work_bytes,
                                  &iterations, s->info),
                 "DHgesv");
    return cuda_finish(s->device, err) &&
           (iterations >= 0 ||
            error_set(err, ERROR_WRONG_ANSWER, "DHgesv did not converge (code %d) and fell back to FP64",
                      iterations));
}

static bool solve(struct solver *s, struct error *err)
{
    if (!cuda_enter(s->device))
        return cuda_finish(s->device, err);
    if (s->arithmetic == LU_MIXED)
        return solve_mixed(s, err);
    if (solver_check(s->device,
                     cusolverDnXgetrf(s->handle, NULL, s->order, s->order, CUDA_R_64F, s->system, s->stride,
                                      s->pivots, CUDA_R_64F, s->work, s->work_bytes, s->host_work,
                                      s->host_work_bytes, s->info),
                     "getrf"))
        solver_check(s->device,
                     cusolverDnXgetrs(s->handle, NULL, CUBLAS_OP_N, s->order, 1, CUDA_R_64F, s->system,
                                      s->stride, s->pivots, CUDA_R_64F, solution(s), s->stride, s->info),
                     "getrs");
    return cuda_finish(s->device, err);
}

static bool read_solution(struct solver *s, double *x, struct error *err)
{
    if (cuda_enter(s->device))
        CUDA_TRY(s->device, cudaMemcpyAsync(x, solution(s), (size_t)s->n * sizeof *x, cudaMemcpyDeviceToHost,
                                            s->device->queues[QUEUE_BULK].stream));
    return cuda_finish(s->device, err);
}

const struct solver_steps cuda_solver_steps = {
    .name = name,
    .footprint = footprint,
    .allocate = allocate,
    .release = release,
    .generate = generate,
    .solve = solve,
    .read_solution = read_solution,
};
