/* Splits the gap between a LINPACK result and its peak into measured causes that add up. */
#ifndef BENCH_BENCHMARKS_LINPACK_LEDGER_H
#define BENCH_BENCHMARKS_LINPACK_LEDGER_H

#include <jansson.h>

struct ledger_evidence {
    /* Results of a standalone GEMM of the update's shape, which together cover the result's devices: each
     * needs a "value", and "peak_observed" if known. NULL means that none was measured. */
    const json_t *gemms;
    const json_t *default_gemms; /* likewise, as deep as the "default_block" that the solve did not use */
    double out_of_reach; /* the part of the peak that only matrix units have, if the back end lacks them */
};

/* Sets the result's "losses" and "ledger". It reads "value", "seconds", both peaks, "conditions" and, where a
 * solve has them, "default_block", "narrowed_for_memory" and "lost_seconds": {"copies", "communication"}. */
void ledger_write(json_t *result, struct ledger_evidence evidence);

#endif
