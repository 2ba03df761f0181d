/* Matrix products, for `gemm`, `offload` and `stress`.
 *
 * The rows of A and the columns of B are random, but repeat with two small prime periods. The arithmetic
 * units see no difference, and the exact product is a small table that the host works out, so that every
 * entry of a C of any size is checked in one pass. bench/benchmarks/gemm/problem.h makes the patterns and the
 * table. */
#ifndef KERNELS_GEMM_STEPS_H
#define KERNELS_GEMM_STEPS_H

#include "common/precision.h"
#include "kernels/backend.h"
#include "kernels/lu_steps.h" /* struct range */

struct product; /* A, B and C in a device's memory, with the workspace to multiply them */

enum gemm_arithmetic {
    GEMM_NATIVE,          /* the precision's own units; 16 bits and FP8 accumulate in FP32, INT8 in INT32 */
    GEMM_EMULATED,        /* FP64 from exact INT8 products, by our own routine */
    GEMM_VENDOR_EMULATED, /* the same by the vendor's library */
};

/* The usual moduli match FP64 on entries of like size, and each further one on this many binades more. */
enum { GEMM_USUAL_MODULI = 14, GEMM_MOST_MODULI = 20, GEMM_BINADES_PER_MODULUS = 4 };

enum gemm_operand { GEMM_A, GEMM_B, GEMM_C, GEMM_OPERANDS };

/* C (m x n) = op(A) (m x k) op(B) (k x n). Each is stored by columns. */
struct gemm_shape {
    enum precision precision;
    enum gemm_arithmetic arithmetic;
    int64_t m, n, k;
    bool transpose_a, transpose_b;
    bool update; /* C -= op(A) op(B), as in LINPACK; FP64 and FP32 only. Otherwise C is never read */
    int moduli;  /* of GEMM_EMULATED; 0 for as many as match FP64 on entries of like size */
    int binades; /* FP64 test data is badly scaled over so many powers of two; back ends ignore this */
};

/* How entries are stored. TF32 is stored as FP32; FP8 is E4M3. */
enum gemm_format {
    FORMAT_FP64,
    FORMAT_FP32,
    FORMAT_FP16,
    FORMAT_BF16,
    FORMAT_FP8,
    FORMAT_INT8,
    FORMAT_INT32
};

struct gemm_layout {
    enum gemm_format format;
    int entry_bytes;
    int64_t rows, columns; /* as stored */
    int64_t stride; /* from column to column: `rows`, unless a back end leaves gaps in its own memory */
    int64_t bytes;  /* without any gaps */
};

/* C has the inputs' format, but BF16 for FP8 and INT32 for INT8. */
struct gemm_layout gemm_layout(const struct gemm_shape *shape, enum gemm_operand operand);

/* Stored entry (i, j) is entries[i % rows + j % columns * rows], which are in the operand's format. */
struct gemm_pattern {
    int64_t rows, columns;
    const void *entries;
};

/* With e = values[i % rows + j % columns * rows], C(i, j) is right if |C(i, j) - e| <= absolute + relative
 * |e|, which no NaN is. */
enum { GEMM_LONGEST_PERIOD = 128 };
struct gemm_expectation {
    int64_t rows, columns; /* at most GEMM_LONGEST_PERIOD */
    const double *values;
    double absolute, relative;
};

struct gemm_findings {
    int64_t wrong;       /* entries */
    int64_t first_wrong; /* the least i + j m among them; unset if there is none */
};

/* kernels/gemm_host.h has `fill`, `check` and `digest` for memory that the host can reach. */
struct gemm_steps {
    /* Can the device multiply this precision, arithmetic and layout, at these sizes? If not, the reason, as
     * ERROR_UNSUPPORTED. Sizes that are multiples of 16 are never the reason. */
    bool (*supports)(struct device *device, const struct gemm_shape *shape, struct error *err);
    int64_t (*footprint)(struct device *device,
                         const struct gemm_shape *shape); /* all that `allocate` takes */
    struct product *(*allocate)(struct device *device, const struct gemm_shape *shape, struct error *err);
    void (*release)(struct product *product);

    /* At least 1. Algorithm 0 is the plain library call; the others are worth timing against it. */
    int (*algorithms)(struct product *product);
    /* For the record: the routine and its math mode. It lasts until the next call. */
    const char *(*algorithm_name)(struct product *product, int algorithm);

    /* These two first wait for every queue, and block. */
    bool (*fill)(struct product *product, enum gemm_operand operand, const struct gemm_pattern *pattern,
                 struct error *err);
    bool (*check)(struct product *product, const struct gemm_expectation *expectation,
                  struct gemm_findings *findings, struct error *err);

    /* On QUEUE_BULK: computes these columns of C, of which the first is a multiple of 16. Algorithms other
     * than 0 are given all the columns. The same call on the same operands gives the same bits every time. */
    void (*multiply)(struct queue *q, struct product *product, int algorithm, struct range columns);
    /* On QUEUE_BULK: a checksum of C's bits, of the back end's choice, that a change to any one entry
     * changes. `to` is pinned memory. */
    void (*digest)(struct queue *q, struct product *product, uint64_t *to);

    /* A range of an operand's bytes, counted without gaps, from and to host memory, pinned or not, on any
     * queue. The memory stays valid and untouched until the step has happened. */
    void (*upload)(struct queue *q, struct product *product, enum gemm_operand operand, struct range bytes,
                   const void *from);
    void (*download)(struct queue *q, struct product *product, enum gemm_operand operand, struct range bytes,
                     void *to);
};

#endif
