/* The parent's side of a run: what to measure, the record, and the workers. */
#ifndef BENCH_RUNNER_SESSION_H
#define BENCH_RUNNER_SESSION_H

#include <sys/types.h>

#include "bench/runner/device_sets.h"
#include "bench/runner/suite.h"
#include "hosts/meters/health_watch.h"

#define WORKER_COMMAND "work"
#define TICK_SECONDS 0.25

struct progress {
    const char *activity; /* "cuda:0 linpack native fp64" */
    int64_t size;         /* or 0 */
    int sample;           /* from 1; 0 while it prepares */
    double elapsed, left; /* seconds, of the whole run */
};

struct session {
    struct request request;
    struct suite suite;
    struct device_sets sets;
    const struct ranks *ranks; /* under MPI, where only rank 0 has a `path` and saves */
    json_t *record;
    char *path;
    struct error unsaved; /* why the latest save failed, if it did */
    double started;
    bool has_news; /* results that came after the latest save */
    double rested; /* when the next save is no burden, for those that can wait */
    struct health_watch health;
    void (*show)(const struct progress *progress); /* may be NULL */
};

/* Checks the options and finds the devices. Follow it with session_close in any case. */
bool session_open(struct session *session, json_t *options, bool skip_timing, struct error *err);
/* The first half of that: no device is looked for. */
bool session_start(struct session *session, json_t *options, struct error *err);
void session_close(struct session *session);

/* Takes the first reading of the health of the GPUs that the run will load. */
void session_watch_health(struct session *session);

/* Records the idle power of the devices and of the node. No worker may be running. */
void session_measure_idle(struct session *session);

/* Puts results into the record in place of the set's last `replaced`, and returns how many it lists. The
 * record keeps the order of the sets, whenever each is measured. */
size_t session_list_results(struct session *session, struct device_set *set, size_t replaced,
                            const json_t *results);

/* The first save, which claims a file name; then each later one. */
bool session_create_file(struct session *session, struct error *err);
void session_save(struct session *session);
/* The last save: says whether the run got to its end, and has the GPUs' health after it. */
void session_finish(struct session *session);

/* From here on, Ctrl-C and SIGTERM only set what `interrupted` returns. */
void catch_interrupts(void);
bool interrupted(void);

/* A task request to a worker, for the caller to add to. */
json_t *session_task_request(const struct session *session, const struct device_set *set, const char *task);

enum ending { ENDED_WELL, ENDED_EARLY, ENDED_HUNG, ENDED_INTERRUPTED };

/* Takes a worker's messages. */
struct listener {
    json_t *(*hear)(struct listener *listener, json_t *message); /* returns a new reply, or NULL for {} */
    void (*tick)(struct listener *listener);                     /* optional */
    /* Optional, for when a worker has ended but not by Ctrl-C. True starts another on the same task. */
    bool (*goes_on)(struct listener *listener, enum ending ending, const struct error *how);
    pid_t worker;
    const struct ranks *ranks;
    double expected; /* the seconds that the present step should take */
};

struct assignment {
    json_t *request;
    struct listener *listener;
    /* Optional. A worker that is there takes the task, and one that ends well is left there. */
    struct worker *kept;
    enum ending ending; /* of its last worker */
    struct error how;
};

/* Runs tasks to their ends, each in a worker of its own and all at the same time. */
void supervise_all(const struct session *session, struct assignment *tasks, size_t count);
/* Runs one task to its end. `how` explains the two faults. */
enum ending supervise(const struct session *session, json_t *task_request, struct listener *listener,
                      struct error *how);
/* Has a worker been silent for too long, in a step that should take `expected` seconds? */
bool has_hung(const struct session *session, double silence, double expected, struct error *how);

/* Runs every benchmark on every device set, and saves the record after each result. */
void run_suite(struct session *session);

/* Device sets that are measured at the same time; mostly just one. */
struct lineup {
    struct device_set *sets[MAX_JOINED_DEVICES];
    int count;
    bool keeps_workers; /* for its next jobs, unless something fails */
};

/* Ends those that were kept. */
void dismiss_workers(const struct lineup *lineup);
void run_jobs(struct session *session, const struct lineup *lineup, const struct benchmark *benchmark,
              double seconds, double later_seconds);

#endif
