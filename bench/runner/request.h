/* What the user asked for. Zero, NULL and empty lists mean "not given": the benchmark then chooses. */
#ifndef BENCH_RUNNER_REQUEST_H
#define BENCH_RUNNER_REQUEST_H

#include <jansson.h>
#include <stdint.h>

#include "common/precision.h"

enum { MAX_SIZES = 64, LARGEST_BLOCK = 1 << 24 };
#define SUITE_SECONDS 90.0

struct request {
    json_t *options; /* as typed, by name, with "benchmarks" as an array; the texts below point into it */

    int64_t sizes[MAX_SIZES];
    int size_count;
    double memory_fraction; /* --size 80% is 0.8 of the free memory; then size_count is 0 */
    int64_t block;
    int grid_rows, grid_columns;
    unsigned precisions; /* bit i is enum precision i */
    json_t *variants;    /* an array of lower-case names */
    int threads;
    const char *cpus;
    double seconds;      /* the budget per device; never 0 */
    double hang_seconds; /* the silence after which a worker counts as hung; never 0 */
    int repeat;
    uint64_t seed; /* HPL's unless given */
    int64_t memory_limit, device_memory_limit;
    bool full; /* sweeps and the largest sizes, in place of the short forms */

    const char *devices, *meter, *machine, *label, *out;
    double watts;
    bool in_process;
};

/* Checks every option. The request keeps a reference to `options`, also when it fails. */
bool request_parse(json_t *options, struct request *request, struct error *err);
void request_release(struct request *request);

/* A number that `flopmark run` takes for one benchmark. */
struct benchmark_option {
    const char *name, *placeholder, *help;
    int64_t least, most; /* of a whole number; any other kind needs `parse` */
    bool (*parse)(const char *text, double *number, struct error *err);
    bool harmless; /* a run without its benchmark ignores it, and does not refuse it */
};

bool benchmark_option_parse(const struct benchmark_option *option, const char *text, double *number,
                            struct error *err);
/* 0 if it was not given. suite_choose() has refused a wrong one. */
double request_number(const struct request *request, const struct benchmark_option *option);

/* Was it listed? With no list, the answer is `by_default`. */
bool request_wants_variant(const struct request *request, const char *variant, bool by_default);
bool request_wants_precision(const struct request *request, enum precision precision, bool by_default);
enum precision request_first_precision(const struct request *request, enum precision by_default);
/* "stream.triad" is wanted by `run`, by `run stream` and by `run stream.triad`. */
bool request_wants_name(const struct request *request, const char *name);

/* The short run of every benchmark, as `make bench` makes it. */
bool request_is_short_suite(const struct request *request);

#endif
