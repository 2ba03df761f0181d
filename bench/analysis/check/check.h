/* Is this number good? The document is that of docs/reference/verdicts.md. */
#ifndef BENCH_ANALYSIS_CHECK_CHECK_H
#define BENCH_ANALYSIS_CHECK_CHECK_H

#include "common/record/view.h"

/* The arrays but `records` may be NULL. Any record may be packed. */
struct check_request {
    const json_t *records;
    const json_t *left_out;   /* the files that were in a folder, but not taken */
    const json_t *references; /* records; without these or baselines, the shipped ones */
    bool uses_shipped;        /* set by the check itself */
    const json_t *baselines;  /* records that take the references' place */
    double tolerance;         /* NAN for each standard's own */
    const json_t *contract;   /* from contract_load(), or NULL */
    /* A fleet's verdicts do not fit in memory together. If this is set, it gets each one, and the document's
     * "verdicts" stays empty. The record lives only during the call. In a verdict that is not on a result,
     * result.json is NULL, and the record may be packed or NULL. */
    void (*hear)(void *context, const json_t *verdict, const json_t *record, struct result result);
    void *context;
};

/* {"accepted", "counts", "superseded", "bad_hosts", "hardware", "findings", "verdicts"}; NULL if the shipped
 * references are unreadable. */
json_t *check_records(struct check_request request, struct error *err);

/* What the user set on purpose for this run, with --energy-sweep. Such a record does not show how fast its
 * devices usually are. It may be packed. */
enum swept { SWEPT_NOTHING, SWEPT_LIMIT, SWEPT_CLOCK };
enum swept record_swept(const json_t *record);

/* "2 bad, 41 good, 7 no reference" */
struct phrase check_tally(const json_t *document);
/* "node17 cuda:3: ...", for a case of a finding. The caller frees it. */
char *check_case_text(const json_t *each);

#endif
