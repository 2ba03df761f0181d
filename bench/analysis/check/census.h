/* A first pass over the records: what each host has, what was measured on it, and which results are the
 * newest. */
#ifndef BENCH_ANALYSIS_CHECK_CENSUS_H
#define BENCH_ANALYSIS_CHECK_CENSUS_H

#include "bench/analysis/check/check.h"

/* A slot is a device's place in its host, which outlasts a change of card or of numbering. */
#define ANY_SLOT ""
#define JOINED_SLOT "+" /* stands for every solve on several GPUs */

/* A record while it is open. */
struct run {
    json_t *record; /* unpacked */
    size_t index;
    json_t *host;
    double time;        /* NAN if it cannot be set in order with others */
    bool size_is_typed; /* else each device chose its sizes */
    enum swept swept;
    bool *superseded; /* for each result */
    json_t *models, *places;
};

/* A host is {"name", "number", "runs", "measured": {slot: [the latest time of each work]}, "completed"}. A
 * job on several hosts and an imported log are entered as hosts with no name. One with a name also has its
 * inventory: "devices": {slot: device}, and the "record", "scopes" (of --device), "memory_bytes" and "driver"
 * if it has a record of its own. "earlier_gpus" is {name: the most of them that an older run found}, and
 * "backend_failed" says that the newest search for all GPUs met a back end that did not work. */
struct census {
    const json_t *records;
    json_t *hosts;
    json_t *models; /* of device, each as {"record", "device"} */
    /* A work is a benchmark, or one of its parts, or the series of a title. Each is {"name", "benchmark",
     * "whole": the number of its benchmark, "is_titled"}. */
    json_t *works, *work_numbers;
    struct census_entry *entries;
};

/* It numbers models and works as `like` does, which may be NULL. `visit` gets each record that is no
 * projection: host by host, and the newest first. */
struct census census_take(const json_t *records, const struct census *like,
                          void (*visit)(void *context, const struct run *run), void *context);
void census_free(struct census *census);

/* When it started; NAN unless it was measured, and has a host and a date. */
double record_time(const json_t *record);

struct run run_open(const struct census *census, size_t index);
void run_close(struct run *run);

/* Of a result's "device". The models are a key, which is empty if one is unknown. */
const char *run_slot(const struct run *run, const char *ids);
const char *run_models(const struct run *run, const char *ids);
struct phrase models_of_one(size_t model); /* the key of a single device of that model */
/* How many GPUs those are, or 0 if one is no GPU. */
int run_gpus(const struct run *run, const char *ids);
/* The power limit of the first of them that has one, or NAN. */
double run_power_limit(const struct run *run, const char *ids);

/* The time of the newest result that was not skipped; 0 if that has no date, and NAN if there is none. The
 * work is a benchmark's name, or titled_work(), or "" for any. */
double last_measured(const struct census *census, const json_t *host, const char *slot, const char *work);
struct phrase titled_work(struct result result);
/* "stream" for "stream.triad" */
struct phrase whole_benchmark(const char *name);

/* Keys of what was measured, without the device. */
struct workload {
    struct phrase exact;
    struct phrase any_size; /* the same for whatever a device may choose by its speed or its memory */
    bool scales;            /* its rate can be held against that at another size */
};
struct workload workload_of(struct result result);

/* Numbers names from 0, in the order in which they come. `numbers` is an object that keeps them. */
int number_for(json_t *numbers, const char *name);
/* The index of the device's model, which is added if it is new. */
size_t model_number(json_t *models, const json_t *record, struct device_view device);
struct device_view model_device(const json_t *model);

/* Adds what the record says of its hosts' hardware, unless a newer one has said it. */
void note_inventory(json_t *hosts, const struct run *run);
/* Of a host's inventory. Its main GPU is the first of those whose name is the most frequent; NULL if none. */
const json_t *main_gpu(const json_t *host);
int count_gpus(const json_t *host, const char *name); /* NULL is any */
/* "580.178.04"; empty if it is unknown. */
struct phrase driver_version(const json_t *host);
/* Hosts of one kind have the same names of CPU and main GPU. */
struct phrase host_kind(const json_t *host);
json_t *group_hosts(const struct census *census); /* {kind: [each host with a record of its own]} */
/* Its record lists every GPU, and not only those that --device named. */
bool lists_all_gpus(const json_t *record);
/* Its --device has a "+". */
bool joins_named_devices(const json_t *record);

#endif
