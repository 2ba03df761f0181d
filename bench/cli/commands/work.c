/* The worker process of `run`, `list` and `stress`. */
#include <stdlib.h>

#include "bench/cli/command.h"
#include "bench/runner/job.h"
#include "bench/runner/session.h"
#include "common/json.h"
#include "common/worker.h"

static json_t *deliver_to_parent(void *context, json_t *message)
{
    struct worker *parent = context;
    bool sent = send_line(parent->socket, message);
    return sent && json_is_true(field(message, "ask")) ? worker_receive(parent) : NULL;
}

static int work(const struct arguments *args)
{
    (void)args;
    struct worker parent;
    if (!worker_attach(&parent)) {
        struct error err;
        error_set(&err, ERROR_INPUT, "only flopmark itself starts a worker");
        error_hint(&err, "use 'flopmark run'");
        return report_error(&err);
    }
    json_t *task_request;
    for (bool stays = true; stays && (task_request = worker_receive(&parent)); json_decref(task_request)) {
        serve_task(task_request, &(struct channel){.deliver = deliver_to_parent, .context = &parent});
        stays = json_is_true(field(task_request, "stay"));
    }
    free(parent.buffer);
    return EXIT_PASSED;
}

const struct command work_command = {
    .name = WORKER_COMMAND,
    .options = (const struct option_spec[]){{0}},
    .run = work,
};
