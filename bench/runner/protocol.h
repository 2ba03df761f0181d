/* What passes between the parent and a worker: one JSON object a line, over a socket.
 *
 * The parent sends a task request: {"task": its name, "options", "record",
 * "devices": [id]}, and what the task needs besides. One of several workers also gets how many are
 * "side_by_side", and its own "cpus". With "stay", it waits for another request when this one is done.
 * The worker sends messages, each with an "event":
 *   beat      it is alive; perhaps how much of the step is "done"
 *   step      it starts on a "point": the seconds "expected" for the step, and those "left" in the job
 *   device    a "device" that it found, and that the record lacks
 *   preflight for each benchmark, whether it can run
 *   points    the "points"; the reply has those that an earlier worker "finished" (*)
 *   watch     these "points" are about to be measured (*)
 *   more      does the meter want more than these "windows" of the "point"? (*)
 *   result    the "result" of a "point"; the reply has it with peaks and power (*)
 *   derived   all the job's "results", as the benchmark left them
 *   error     the task as a whole failed
 *   done      its last word on this task
 * For those with (*) it waits for a reply, so that the parent's work never falls into a timed step. */
#ifndef BENCH_RUNNER_PROTOCOL_H
#define BENCH_RUNNER_PROTOCOL_H

#include "bench/runner/benchmark.h"
#include "hosts/meters/meter.h"

/* The worker's way to the parent: a socket or, with --in-process, the parent's own handler. */
struct channel {
    /* Borrows the message. Returns a new reply to one that has "ask"; NULL then means "stop". */
    json_t *(*deliver)(void *context, json_t *message);
    void *context;
    const struct ranks *ranks;
};

/* Both release `message`, which may be NULL. */
void channel_tell(const struct channel *channel, const char *event, json_t *message);
json_t *channel_ask(const struct channel *channel, const char *event, json_t *message);

json_t *error_to_json(const struct error *err);
void error_from_json(const json_t *object, struct error *err);
json_t *peak_to_json(const struct point_peak *peak);
struct point_peak peak_from_json(const json_t *object); /* its texts are the object's */
json_t *windows_to_json(const struct window *windows, size_t count);
struct window *windows_from_json(const json_t *array); /* the caller frees them */

#endif
