#include "kernels/cpu/blas.h"

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/cpu/affinity.h"
#include "kernels/cpu/blas_library.h"
#include "kernels/cpu/memory.h"

#define BYTES_PER_OWN_THREAD (16 * MIB) /* its stack, and a margin */

static struct blas_library library;
static struct error load_failure;
static sem_t callers;
static pthread_mutex_t exclusive = PTHREAD_MUTEX_INITIALIZER;
static int admitted_threads;
static int64_t mapped_buffers;

static void enter(void)
{
    while (sem_wait(&callers) != 0)
        continue;
}

/* The library's thread count and buffers belong to the process, which may have several devices. */
static void shut_out_callers(void)
{
    pthread_mutex_lock(&exclusive);
    for (int i = 0; i < library.most_callers; i++)
        enter();
}

static void let_in_callers(void)
{
    for (int i = 0; i < library.most_callers; i++)
        sem_post(&callers);
    pthread_mutex_unlock(&exclusive);
}

static void load_once(void)
{
    if (blas_library_open(&library, &load_failure))
        sem_init(&callers, 0, library.most_callers);
}

bool blas_load(struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (load_failure.kind != ERROR_NONE)
        *err = load_failure;
    return load_failure.kind == ERROR_NONE;
}

void blas_describe(struct device_info *info)
{
    int cpus = 0;
    free(allowed_cpus(&cpus));
    snprintf(info->library, sizeof info->library, "%s", library.description);
    if (*library.warning)
        snprintf(info->warning, sizeof info->warning, "%s", library.warning);
    else if (cpus > library.most_threads)
        snprintf(info->warning, sizeof info->warning,
                 "the BLAS's own threads are capped at %d, below the %d CPUs here, which can hold back the "
                 "vendor's solver; use an OpenBLAS built with a larger NUM_THREADS",
                 library.most_threads, cpus);
}

const char *blas_solver_name(void)
{
    return library.dgetrs ? library.solver_name : NULL;
}

/* In the pthreads build, the library's own threads keep one each beside those of ours. */
static int64_t buffers_for(int threads)
{
    return min64(library.openmp_parallel ? threads + 1 : 2 * threads, 2 * library.most_threads - 1);
}

static bool map_buffers(int64_t count)
{
    void **buffers = must_allocate(count, sizeof *buffers);
    int64_t taken = 0;
    for (; taken < count && (taken < mapped_buffers || address_space_left() > BLAS_BUFFER_BYTES); taken++)
        buffers[taken] = library.take_buffer(0);
    mapped_buffers = max64(mapped_buffers, taken);
    for (int64_t i = 0; i < taken; i++)
        library.return_buffer(buffers[i]);
    free(buffers);
    return taken == count;
}

bool blas_admit_threads(int threads, struct error *err)
{
    bool must_map = library.take_buffer && address_space_left() < INT64_MAX;
    shut_out_callers();
    int64_t buffers = buffers_for(admitted_threads + threads);
    bool admitted = !must_map || buffers <= mapped_buffers || map_buffers(buffers);
    admitted_threads += admitted ? threads : 0;
    let_in_callers();
    if (admitted)
        return true;
    error_set(err, ERROR_NO_MEMORY, "OpenBLAS needs %.0f MiB of address space for %d threads",
              (double)(buffers * BLAS_BUFFER_BYTES) / MIB, threads);
    return error_hint(err, "raise ulimit -v and ulimit -d, or use fewer threads");
}

void blas_dismiss_threads(int threads)
{
    pthread_mutex_lock(&exclusive);
    admitted_threads -= threads;
    pthread_mutex_unlock(&exclusive);
}

int64_t blas_address_space(int threads)
{
    return threads * BYTES_PER_OWN_THREAD + (library.take_buffer ? 0 : (threads + 1) * BLAS_BUFFER_BYTES);
}

struct multiplication multiplication_from(struct multiplication whole, int64_t row, int64_t column,
                                          int64_t term)
{
    struct multiplication p = whole;
    p.m -= row;
    p.n -= column;
    p.k -= term;
    p.a = (const char *)p.a +
          (p.transpose_a ? term + row * p.a_stride : row + term * p.a_stride) * p.entry_bytes;
    p.b = (const char *)p.b +
          (p.transpose_b ? column + term * p.b_stride : term + column * p.b_stride) * p.entry_bytes;
    p.c = (char *)p.c + (row + column * p.c_stride) * p.entry_bytes;
    return p;
}

static void call_gemm(const struct multiplication *p)
{
    const char *a_form = p->transpose_a ? "T" : "N", *b_form = p->transpose_b ? "T" : "N";
    float alpha = (float)p->alpha, beta = (float)p->beta;
    if (p->entry_bytes == sizeof(double))
        library.dgemm(a_form, b_form, &p->m, &p->n, &p->k, &p->alpha, p->a, &p->a_stride, p->b, &p->b_stride,
                      &p->beta, p->c, &p->c_stride, 1, 1);
    else
        library.sgemm(a_form, b_form, &p->m, &p->n, &p->k, &alpha, p->a, &p->a_stride, p->b, &p->b_stride,
                      &beta, p->c, &p->c_stride, 1, 1);
}

void blas_multiply(const struct multiplication *product)
{
    if (product->m <= 0 || product->n <= 0)
        return;
    enter();
    call_gemm(product);
    sem_post(&callers);
}

static void pin_openmp_thread(void *device)
{
    confine_thread(pthread_self(), &device_cpus(device)[library.openmp_thread()], 1);
}

/* Recent OpenBLAS leaves OpenMP's own count alone, and then waits for ever for threads that it did not get.
 */
static void set_threads(int threads)
{
    if (library.set_threads)
        library.set_threads(threads);
    if (library.set_openmp_threads)
        library.set_openmp_threads(threads);
}

static void begin_threaded(struct device *device)
{
    const int *cpus = device_cpus(device);
    int threads = (int)min64(device_threads(device), library.most_threads);
    shut_out_callers();
    confine_thread(pthread_self(), cpus, threads); /* threads that we cannot pin inherit this */
    set_threads(threads);
    if (library.openmp_parallel)
        library.openmp_parallel(pin_openmp_thread, device, threads, 0);
    for (int i = 0; library.pin_own_thread && i < threads; i++) {
        struct cpu_mask mask = cpu_mask_of(&cpus[(i + 1) % threads], 1);
        library.pin_own_thread(i, sizeof mask, mask.parts);
    }
}

static void end_threaded(struct device *device)
{
    set_threads(1);
    confine_thread(pthread_self(), device_cpus(device), 1);
    let_in_callers();
}

void blas_multiply_threaded(struct device *device, const struct multiplication *product)
{
    if (device_threads(device) == 1) { /* pinning takes longer than a small product */
        blas_multiply(product);
        return;
    }
    begin_threaded(device);
    call_gemm(product);
    end_threaded(device);
}

/* By the two halves of dgesv, which itself takes only one thread below N = 10000 in OpenBLAS 0.3.26. */
bool blas_solve_threaded(struct device *device, int64_t order, double *a, int64_t stride, int64_t *pivots,
                         double *b)
{
    int64_t sides = 1, info = 0;
    begin_threaded(device);
    library.dgetrf(&order, &order, a, &stride, pivots, &info);
    if (info == 0)
        library.dgetrs("N", &order, &sides, a, &stride, pivots, b, &stride, &info, 1);
    end_threaded(device);
    return info == 0;
}
