/* Child processes. A worker is a second process of this program, with JSON lines to and from it, and dies
 * with its parent. A tool is any short-lived program whose output is wanted. */
#ifndef COMMON_WORKER_H
#define COMMON_WORKER_H

#include <jansson.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "common/error.h"

struct worker {
    pid_t pid; /* 0 once it is stopped */
    int socket;
    bool closed;    /* it will send no more */
    double silence; /* the seconds waited since it last sent anything */
    char *buffer;
    size_t used;
};

/* Runs `flopmark COMMAND`, whose standard output goes to standard error. Only the main thread calls this. */
bool worker_start(struct worker *worker, const char *command, struct error *err);
/* Waits until one of them sends something or closes, a signal arrives, or the time is up. */
void workers_wait(struct worker *workers, size_t count, double seconds);
/* The next whole message that has arrived, or NULL. The caller releases it. */
json_t *worker_next(struct worker *worker);
/* Tells one that waits for a message that none will come, so that it exits. Follow it with worker_stop. */
void worker_dismiss(struct worker *worker);
/* Ends it if it still runs, and sets `how` to how it ended, for when that was too soon. */
void worker_stop(struct worker *worker, struct error *how);

bool send_line(int socket, const json_t *message);

/* In the worker: its parent, as one of these. False if flopmark did not start this process. */
bool worker_attach(struct worker *parent);
/* Blocks for the next message; NULL once the other side has closed. */
json_t *worker_receive(struct worker *other);

struct tool {
    const char *const *argv; /* argv[0] is a path */
    double time_limit;
    const atomic_bool *cancel; /* ends it early once true; or NULL */
    char *output;              /* gets at most `capacity` bytes; the rest is dropped */
    size_t capacity, length;
};

/* True if it exited with 0 in time. The error completes "it ...": "exited with status 3". Whatever it started
 * is ended with it. */
bool tool_run(struct tool *tool, struct error *err);

#endif
