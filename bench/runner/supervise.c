/* Starts workers, passes their messages on, and sees how each one ends. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/runner/job.h"
#include "bench/runner/session.h"
#include "common/base.h"
#include "common/json.h"
#include "common/units.h"
#include "common/worker.h"

#define SLOWEST_STEP 5 /* times as long as expected */

bool has_hung(const struct session *session, double silence, double expected, struct error *how)
{
    if (silence <= session->request.hang_seconds + SLOWEST_STEP * fmax(expected, 0))
        return false;
    error_format(how, ERROR_DEVICE, "the worker hung: it made no progress for %s",
                 format_duration(silence).text);
    error_format_hint(how, "if the device is only slow, raise --hang-timeout");
    return true;
}

static json_t *answer(struct listener *listener, json_t *message)
{
    json_t *reply = listener->hear(listener, message);
    return reply ? reply : json_object();
}

static json_t *deliver_here(void *context, json_t *message)
{
    struct listener *listener = context;
    json_t *copy = json_deep_copy(message), *reply = answer(listener, copy);
    if (listener->ranks)
        listener->ranks->expect_progress(SLOWEST_STEP * listener->expected);
    json_t *returned = interrupted() ? NULL : json_deep_copy(reply);
    json_decref(reply);
    json_decref(copy);
    if (listener->tick)
        listener->tick(listener);
    return returned;
}

static bool wants_another_worker(struct assignment *task)
{
    if (interrupted())
        task->ending = ENDED_INTERRUPTED;
    return !interrupted() && task->listener->goes_on &&
           task->listener->goes_on(task->listener, task->ending, &task->how);
}

static void serve_here(const struct session *session, struct assignment *task)
{
    struct listener *listener = task->listener;
    listener->worker = getpid();
    listener->ranks = session->ranks;
    task->ending = ENDED_WELL;
    do {
        listener->expected = 0;
        serve_task(task->request, &(struct channel){deliver_here, listener, session->ranks});
    } while (wants_another_worker(task));
    listener->worker = 0;
}

/* The ending stays ENDED_EARLY until the worker says that it is done. */
static void start(struct assignment *task, struct worker *worker)
{
    task->listener->expected = 0;
    task->ending = ENDED_EARLY;
    worker->silence = 0;
    while (!worker->pid && !worker_start(worker, WORKER_COMMAND, &task->how))
        if (!wants_another_worker(task))
            return;
    task->listener->worker = worker->pid;
    send_line(worker->socket, task->request);
}

static void hear_all(struct assignment *task, struct worker *worker)
{
    for (json_t *message; (message = worker_next(worker)); json_decref(message)) {
        json_t *reply = answer(task->listener, message);
        if (json_is_true(field(message, "ask")))
            send_line(worker->socket, reply);
        json_decref(reply);
        if (field_is(message, "event", "done"))
            task->ending = ENDED_WELL;
    }
}

static void attend(const struct session *session, struct assignment *task, struct worker *worker)
{
    struct listener *listener = task->listener;
    hear_all(task, worker);
    bool hung = has_hung(session, worker->silence, listener->expected, &task->how);
    if (listener->tick)
        listener->tick(listener);
    bool waits = task->kept && task->ending == ENDED_WELL;
    if (!worker->closed && !waits && !hung && !interrupted())
        return;
    /* A driver is slow to let a process exit, and the other workers should not wait for that. */
    if (hung || task->ending != ENDED_WELL)
        worker_stop(worker, hung ? &(struct error){0} : &task->how);
    listener->worker = 0;
    if (hung && task->ending != ENDED_WELL)
        task->ending = ENDED_HUNG;
    if (wants_another_worker(task)) {
        worker_stop(worker, &(struct error){0});
        start(task, worker);
    }
}

static bool any_runs(const struct assignment *tasks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (tasks[i].listener->worker)
            return true;
    return false;
}

void supervise_all(const struct session *session, struct assignment *tasks, size_t count)
{
    struct worker *workers = must_allocate(count, sizeof *workers);
    for (size_t i = 0; i < count; i++) {
        if (tasks[i].kept) {
            put_flag(tasks[i].request, "stay", true);
            workers[i] = *tasks[i].kept;
        }
        if (session->request.in_process)
            serve_here(session, &tasks[i]);
        else
            start(&tasks[i], &workers[i]);
    }
    while (any_runs(tasks, count)) {
        workers_wait(workers, count, interrupted() ? 0 : TICK_SECONDS);
        for (size_t i = 0; i < count; i++)
            if (tasks[i].listener->worker)
                attend(session, &tasks[i], &workers[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (!tasks[i].kept || workers[i].closed)
            worker_stop(&workers[i], &(struct error){0});
        if (tasks[i].kept)
            *tasks[i].kept = workers[i];
    }
    free(workers);
}

void dismiss_workers(const struct lineup *lineup)
{
    for (int i = 0; i < lineup->count; i++)
        worker_dismiss(&lineup->sets[i]->kept);
    for (int i = 0; i < lineup->count; i++)
        worker_stop(&lineup->sets[i]->kept, &(struct error){0});
}

enum ending supervise(const struct session *session, json_t *task_request, struct listener *listener,
                      struct error *how)
{
    struct assignment task = {.request = task_request, .listener = listener};
    supervise_all(session, &task, 1);
    *how = task.how;
    return task.ending;
}
