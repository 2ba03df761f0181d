/* A typed view of a record, for all that read one. The views point into the JSON, which stays the store, so
 * that unknown fields survive. An unknown number is NAN, and the view of NULL is one of nothing. */
#ifndef COMMON_RECORD_VIEW_H
#define COMMON_RECORD_VIEW_H

#include "common/json.h"
#include "common/phrase.h"
#include "common/stats.h"

enum origin { ORIGIN_MEASURED, ORIGIN_IMPORTED, ORIGIN_PROJECTED };

enum origin record_origin(const json_t *record);
const char *origin_name(enum origin origin);
/* The label, or else the host's name, or else the first device's. Never NULL. */
const char *record_name(const json_t *record);
/* False if the run was interrupted or killed, or still runs. */
bool record_is_complete(const json_t *record);
json_t *record_results(const json_t *record);
bool record_is_mpi(const json_t *record);
/* The host's name, or else the record's. Under MPI it is rank 0's. */
const char *record_host(const json_t *record);
const char *record_rank_host(const json_t *record, size_t rank, const char *otherwise);
/* The hosts of its MPI ranks, as the keys of a new object. */
json_t *record_rank_hosts(const json_t *record);
bool record_spans_hosts(const json_t *record);
/* The file of the TOP500 or Green500 list of which it is a row, or NULL. */
const char *record_list(const json_t *record);

struct result {
    json_t *json;
    size_t index; /* in its array, within FOR_EACH_RESULT */
    const char *benchmark, *variant, *device, *precision, *arithmetic, *unit; /* "" where absent */
    const char *reason, *hint, *summary;                                      /* or NULL */
    json_t *parameters, *samples, *warnings, *notes, *interference, *losses;
    bool passed, failed, skipped;
    bool is_rmax, is_time, emulated, noisy, above_peak, lower_bound;
    bool peak_measured;    /* the device is unknown, so its peak is the FMA loop's rate */
    bool out_of_core;      /* part of the matrix lay in the host's memory */
    bool imitated_network; /* its devices were slowed as if a network joined them */
    bool cache_resident;   /* its data fit in a cache */
    double size;           /* N */
    double grid_ranks;     /* P x Q, or 0 */
    double value;          /* only if it passed */
    double speed;          /* the value, or one over a time: higher is always better */
    double seconds, spread, peak, peak_observed, efficiency, efficiency_observed;
    double watts, per_watt;
    const char *power_scope, *power_source; /* "" where absent */
    double versus_vendor;
    struct interval range; /* of a projection */
};

struct result result_view(const json_t *json);
struct result result_at(const json_t *results, size_t index);
#define FOR_EACH_RESULT(each, results) \
    for (struct result(each) = result_at(results, 0); (each).json; \
         (each) = result_at(results, (each).index + 1))

/* Likewise, without the brief results that only fill out a plot's curve. One that failed is not left out. */
struct result next_case(const json_t *results, size_t index);
#define FOR_EACH_CASE(each, results) \
    for (struct result(each) = next_case(results, 0); (each).json; \
         (each) = next_case(results, (each).index + 1))

/* It says so, has a value, and its own check does not contradict it. */
bool result_passed(const json_t *result);
bool result_is_rmax(const json_t *result);

bool benchmark_starts(struct result result, const char *prefix);
/* Healthy devices differ widely in it, and so do its samples. Its noise is no cause for alarm. */
bool varies_when_healthy(struct result result);

/* A higher rate or a shorter time. Any pass is better than a failure, and anything is better than nothing. */
bool result_is_better(struct result result, struct result other);

/* Picks passed results. NULL is any. */
struct filter {
    const char *benchmark, *variant, *precision;
    const char *parameter, *text; /* a parameter that has this text */
    bool (*test)(struct result result);
    const char *device;
};

bool result_is_emulated(struct result result); /* these two are for `test` */
bool result_is_native(struct result result);
bool filter_accepts(const struct filter *filter, const json_t *result);
struct result results_best(const json_t *results, struct filter filter);
size_t results_failed(const json_t *results);
/* The best GEMM in a precision's own arithmetic, and a sustained one if there is any. */
struct result results_gemm(const json_t *results, const char *device, const char *precision);

/* The best result that counts as Rmax. A NULL device is any. */
struct result record_rmax(const json_t *record, const char *device);
/* The best triad that shows a device's memory bandwidth: not a cache's, nor one process's. */
struct result record_triad(const json_t *record, const char *device);

/* What a device, or with NULL a whole machine, scores in FP64 LINPACK. A projection's stands for its Rmax. */
struct score {
    struct result rmax;
    double rpeak, efficiency;
};
struct score record_score(const json_t *record, const char *device);

/* "gemm fp32 (vendor)" */
struct phrase result_title(struct result result);
/* "N 8192, sustained": every parameter, but settings such as the block size only where they tell it from
 * the results beside it. `varied` is what varied_settings() made of those; the caller releases it. */
struct phrase result_case(struct result result, const json_t *varied);
json_t *varied_settings(const json_t *results);
/* Keys. Results of one series differ only in their parameters. A workload says what was measured, and not
 * how it was tuned: only results of one workload can be held against each other. */
struct phrase result_series(struct result result);
struct phrase result_workload(struct result result);
bool result_is_offload_baseline(struct result result); /* the CPU's side of a GPU's result */
bool result_serves_ledger(struct result result);       /* a GEMM that was timed to explain a solve */
bool result_is_linpack(struct result result);          /* in FP64 or mixed precision */
/* "53.1 TFLOP/s" */
struct phrase result_rate(struct result result);
/* What must be said wherever the rate is quoted, as "too noisy to judge, shared"; mostly nothing. */
struct phrase result_doubts(struct result result);
/* "76.8 GFLOPS/W", with "(board)" if asked; "-" where it is unknown. */
struct phrase result_per_watt(struct result result, bool with_scope);

/* A sentence on the grid, the communicator and the slowest rank; empty for a solve on one device. */
struct phrase result_slowest_rank(struct result result);

struct device_view {
    json_t *json;        /* NULL if the record does not describe it */
    char id[200];        /* "cuda:0" */
    const char *name;    /* or NULL */
    bool is_cpu, is_gpu; /* an import's "system" is neither */
    const char
        *same_as;    /* the id of an earlier device that is this hardware through another back end, or NULL */
    bool is_virtual; /* a CPU of a virtual machine */
    double cores;
    const char *remaining; /* these two are FOR_EACH_DEVICE's own */
    size_t place;
};

/* The entry with this id, or NULL. Joined devices ("cpu+cuda:0") have no entry of their own. */
json_t *record_device(const json_t *record, const char *id);
struct device_view device_view(const json_t *record, const json_t *device);

/* Each device of a result: "cpu" and then "cuda:0" for "cpu+cuda:0". There is always one. */
struct device_view first_device(const json_t *record, const char *ids);
struct device_view next_device(const json_t *record, const struct device_view *previous);
#define FOR_EACH_DEVICE(each, record, ids) \
    for (struct device_view(each) = first_device(record, ids); (each).remaining; \
         (each) = next_device(record, &(each)))
bool devices_are_joined(const char *ids);
/* "cpu+cuda:10" includes "cuda:10", but not "cuda:1". */
bool devices_include(const char *ids, const char *part);
int count_devices(const char *ids);
/* The ids as they are or, for a whole cluster's, "rank0/cuda:0 and 511 more". */
struct phrase devices_label(const char *ids);
struct phrase devices_label_within(const char *ids, int most_listed);

/* "NVIDIA H100" for "cuda:0", and the names joined by " + " for "cpu+cuda:0". The caller frees it. */
char *record_device_name(const json_t *record, const char *ids);
/* The ids of all its devices, joined: "cpu+gpu:0". */
struct phrase record_all_devices(const json_t *record);
/* The entries of the distinct hardware behind ids such as "cpu+cuda:0+cuda:0", as a new array, with null for
 * one that the record lacks. The parts of a card give the whole card. */
json_t *record_hardware(const json_t *record, const char *ids);
/* The highest rated flop/s in a precision, summed for joined devices; NAN when unknown. */
double record_peak(const json_t *record, const char *ids, const char *precision);
/* Is any of their FP64 peaks the rate of an FMA loop, and not a rated one? */
bool record_peak_is_measured(const json_t *record, const char *ids);
/* The rated bandwidth of memory, summed. With NULL ids, that of a whole machine on paper. */
double record_bandwidth(const json_t *record, const char *ids);

/* Are these entries of one record the same piece of hardware, perhaps through two back ends? */
bool same_hardware(const json_t *device, const json_t *other);
/* The field, "serial" or "uuid", that shows whether two entries of any records are one card: they are not if
 * either differs. NULL if they have neither in common. */
const char *card_identifier(const json_t *device, const json_t *other);
/* Are these, of any records, the same model, so that they should be as fast as each other? */
bool same_model(struct device_view device, struct device_view other);
/* They go by one name on one back end, though one may have been built or set up differently. */
bool same_name(struct device_view device, struct device_view other);
/* "132 cores, 79.2 GiB, 700 W", which tells two models of one name apart. */
struct phrase device_build(struct device_view device);

#endif
