/* The plain parts of gemm_steps.h, for operands that the host can reach. `matrix` is the whole operand; each
 * call works on a range of its stored columns, so that threads can share the work. */
#ifndef KERNELS_GEMM_HOST_H
#define KERNELS_GEMM_HOST_H

#include "kernels/gemm_steps.h"

double gemm_load(enum gemm_format format, const void *entries, int64_t index);
/* Rounds to the nearest value that the format has; the value must be within its range, or NaN for a float. */
void gemm_store(enum gemm_format format, void *entries, int64_t index, double value);

void gemm_fill_columns(const struct gemm_layout *layout, void *matrix, const struct gemm_pattern *pattern,
                       struct range columns);
struct gemm_findings gemm_check_columns(const struct gemm_layout *layout, const void *matrix,
                                        const struct gemm_expectation *expectation, struct range columns);
struct gemm_findings gemm_merge_findings(struct gemm_findings a, struct gemm_findings b);
/* The digest of a matrix is the wrapping sum of those of its ranges. */
uint64_t gemm_digest_columns(const struct gemm_layout *layout, const void *matrix, struct range columns);

/* Equal parts of neighbouring columns. */
struct gemm_rectangle {
    int64_t offset, column_bytes, columns;
};
/* The first of those, at most three, in which a range of bytes lies. The range is counted without gaps. */
struct gemm_rectangle gemm_first_rectangle(const struct gemm_layout *layout, struct range bytes);

#endif
