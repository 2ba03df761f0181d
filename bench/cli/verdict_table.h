/* The document of `check` as text, on standard output. */
#ifndef BENCH_CLI_VERDICT_TABLE_H
#define BENCH_CLI_VERDICT_TABLE_H

#include "common/record/view.h"

/* "80.0% of peers, 62.1% of peak" */
struct phrase describe_against(const json_t *verdict);

/* A row for each verdict. Without `every_point`, only for the results that `run` shows, and what is bad. */
struct verdict_rows {
    bool with_host, every_point;
    struct table *table; /* NULL at first */
    size_t unlisted;
};
/* For a check_request's `hear`. */
void verdict_rows_add(void *context, const json_t *verdict, const json_t *record, struct result result);
/* Prints them, if there are any. */
void verdict_rows_close(struct verdict_rows *rows);

/* The tally, then each cause with its devices and its fix. */
void print_findings(const json_t *document, bool every_case);
void print_fleet(const json_t *document, size_t runs);

/* Judges one run as `check` does by default, and prints the findings. */
void print_verdicts_of(const json_t *record);

#endif
