/* The loaded BLAS's entry points. Integers are passed as 64 bits, which a little-endian library with 32-bit
 * integers reads alike. */
#ifndef KERNELS_CPU_BLAS_LIBRARY_H
#define KERNELS_CPU_BLAS_LIBRARY_H

#include <sched.h>

#include "common/base.h"
#include "kernels/backend.h"

#define BLAS_BUFFER_BYTES (129 * MIB) /* the most that OpenBLAS maps for one */

/* The last two are the lengths of the strings, which Fortran passes. */
typedef void gemm_routine(const char *transpose_a, const char *transpose_b, const int64_t *m,
                          const int64_t *n, const int64_t *k, const void *alpha, const void *a,
                          const int64_t *a_stride, const void *b, const int64_t *b_stride, const void *beta,
                          void *c, const int64_t *c_stride, size_t, size_t);

struct blas_library {
    gemm_routine *dgemm, *sgemm;
    /* Each of these is NULL where the library lacks it. */
    void (*dgetrf)(const int64_t *rows, const int64_t *columns, double *a, const int64_t *a_stride,
                   void *pivots, int64_t *info);
    void (*dgetrs)(const char *transposed, const int64_t *order, const int64_t *sides, const double *a,
                   const int64_t *a_stride, const void *pivots, double *b, const int64_t *b_stride,
                   int64_t *info, size_t);
    void (*set_threads)(int64_t threads);
    int (*pin_own_thread)(int thread, size_t bytes, cpu_set_t *cpus); /* the last is the caller */
    void (*openmp_parallel)(void (*function)(void *), void *context, unsigned threads, unsigned flags);
    void (*set_openmp_threads)(int threads);
    int (*openmp_thread)(void);
    void *(*take_buffer)(int position);
    void (*return_buffer)(void *buffer); /* it stays mapped */

    int most_threads; /* of its own */
    int most_callers; /* at once */
    char description[sizeof((struct device_info *)0)->library];
    char warning[sizeof((struct device_info *)0)->warning];
    char solver_name[96];
};

/* Only for the first user in a process: it changes the environment while it works. */
bool blas_library_open(struct blas_library *library, struct error *err);

#endif
