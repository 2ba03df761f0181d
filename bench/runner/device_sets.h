/* Turns --device into what a run measures: single devices, and sets of joined ones. */
#ifndef BENCH_RUNNER_DEVICE_SETS_H
#define BENCH_RUNNER_DEVICE_SETS_H

#include "bench/runner/request.h"
#include "common/worker.h"

struct device_set {
    char *id;            /* "cpu+cuda:0" */
    json_t *devices;     /* their ids */
    bool named;          /* the user named it: it runs even when busy, and is an error when it cannot run */
    bool for_comparison; /* one of several joined devices, measured alone too */
    struct error unusable;
    bool busy;           /* that is the reason */
    json_t *preflight;   /* the answer of preflight_task, or NULL */
    size_t result_count; /* in the record */

    /* See like_gpus.h. */
    int like;           /* like GPUs, and the solve that they share, have one number above 0 */
    bool side_by_side;  /* with the others of that number */
    json_t *cpus;       /* its worker's own during that, if there are enough */
    struct worker kept; /* between two of its jobs */
};

bool is_shared_solve(const struct device_set *set);

struct device_sets {
    struct device_set *list;
    int count;
};

/* Puts the inventory into the record, with "notes" on what was left out. Release the device sets in any case.
 */
bool device_sets_choose(const struct request *request, bool skip_timing, json_t *record,
                        struct device_sets *sets, struct error *err);
void device_sets_release(struct device_sets *sets);

/* Sets `unusable` if another process computes on a GPU of the device set that the user did not name. */
void device_set_check_idle(struct device_set *set, const json_t *record);

bool device_is_idle(const json_t *device, struct error *err);
/* A new description of one device, such as "cuda:1" or "cpu:0-3". */
json_t *device_look_up(const struct request *request, const char *id, struct error *err);

#endif
