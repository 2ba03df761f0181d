/* LINPACK as a benchmark: which sizes and variants a job gets, and how one of them is measured. */
#ifndef BENCH_BENCHMARKS_LINPACK_JOB_H
#define BENCH_BENCHMARKS_LINPACK_JOB_H

#include <time.h>

#include "bench/lu/check.h"
#include "bench/lu/solve.h"
#include "bench/runner/benchmark.h"

#define LEDGER_SHARE 0.09 /* of the job's time, at most */

enum linpack_variant { VARIANT_NATIVE, VARIANT_VENDOR, VARIANT_EMULATED, VARIANT_COUNT };

struct linpack_settings {
    int64_t n;
    enum linpack_variant variant;
    struct linpack_memo *memo;
    int64_t update_depth; /* of the GEMM that its ledger holds it against; 0 for none */
};

static inline struct linpack_settings *linpack_settings(const struct point *point)
{
    return point->settings;
}

/* What a point remembers while it is released between its turns. */
struct linpack_memo {
    bool rehearsed;
    double *checked_x;
    struct lu_check check;
    double stalled_seconds;
    int solves;
    time_t started, ended; /* the latest of them */
};

/* A job's `state`. */
struct linpack_job {
    struct lu_device devices[MAX_JOINED_DEVICES];
    struct lu_setup setup; /* for the native variant */
    bool wanted[VARIANT_COUNT];
    json_t *tuning_warnings;
    bool adds_curve, adds_emulated; /* to the default size, as the short suite does */
    double rate, emulated_rate;     /* estimated, of all devices; 0 if unknown */
    struct linpack_memo memos[MAX_SIZES * VARIANT_COUNT];
};

extern const char *const linpack_variants[VARIANT_COUNT + 1];

bool linpack_job_start(struct linpack_job *linpack, const struct job *job, enum lu_arithmetic arithmetic,
                       struct error *err);
/* Those saved for a lone device or a rank's, until linpack_finish. */
void linpack_load_tunings(struct linpack_job *linpack, const struct job *job);
struct lu_setup linpack_setup(const struct linpack_job *linpack, enum linpack_variant variant);
/* False is ERROR_NO_MEMORY, and names the largest size that fits. */
bool linpack_check_fit(const struct linpack_job *linpack, const struct job *job, enum linpack_variant variant,
                       int64_t n, struct error *err);

/* At least half of the job's, as timing many devices in turn may take longer than the whole job has. */
double linpack_seconds_left(const struct job *job, double deadline);
/* Measures the devices' rates where they are needed, and lists the job's sizes. `advice` gets a sentence if a
 * longer run would score higher. */
bool linpack_choose_sizes(struct linpack_job *linpack, struct job *job, int64_t *sizes, int *count,
                          char **advice, struct error *err);
/* For an emulated solve that nobody asked for: the largest size that fits, and takes half as long as the
 * native one at `native_n`. */
int64_t linpack_choose_emulated_size(struct linpack_job *linpack, const struct job *job, int64_t native_n);
double linpack_expected_seconds(const struct linpack_job *linpack, enum linpack_variant variant, int64_t n);

/* A benchmark's `admit`, `add_points` and `finish`, for LU_NATIVE or LU_MIXED. It labels the points itself.
 */
bool linpack_admit(struct job *job, enum lu_arithmetic arithmetic, struct error *err);
bool linpack_add_points(struct job *job, enum lu_arithmetic arithmetic, struct error *err);
void linpack_finish(struct job *job);

/* `linpack`'s `add_references` and `explain`. */
void linpack_add_ledger_gemms(struct job *job);
void linpack_add_ledger(json_t *result, const json_t *earlier, const json_t *devices);
extern const struct benchmark linpack_benchmark;

/* A short solve is warmed up by a dropped sample, a long one by a smaller system. */
extern const struct point_steps linpack_short_steps, linpack_long_steps;

#endif
