#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/benchmarks/linpack/tune_search.h"
#include "bench/benchmarks/linpack/tune_store.h"
#include "bench/cli/running.h"
#include "bench/runner/protocol.h"
#include "common/base.h"
#include "common/record/record.h"
#include "common/units.h"

static const struct option_spec options[] = {
    {"device", "LIST", "the devices to tune, one after another (default: the CPU and every idle GPU)"},
    {"size", "N[,N...]|P%", "the orders to tune for (default: the largest that the time allows)"},
    {"time", "DURATION", "the budget per device (default: 5m)"},
    {"reset", NULL, "forget the saved tunings: all, or those of --device and --size"},
    {"threads", "T", "CPU threads (default: one per physical core)"},
    {"cpus", "LIST", "the CPUs to run on, such as 0-7"},
    {"memory", "BYTES", "use at most this much of the host's memory, such as 4GB"},
    {"device-memory", "BYTES", "use at most this much of each GPU's memory"},
    {"json", NULL, "print the outcome as JSON"},
    {"hang-timeout", "DURATION", "end a worker that makes no progress for this long (default: 2m)"},
    {0},
};

struct tuning_run {
    struct listener listener;
    struct session *session;
    const struct device_set *set;
    json_t *outcomes;
    bool quiet;
    struct error failure;
    int64_t size;
    double deadline;
};

static void print_blocks(const json_t *blocks)
{
    double widest = field_number(blocks, "widest"), rows = field_number(blocks, "rows_per_width");
    if (rows > 0 && widest > field_number(blocks, "narrowest"))
        printf("blocks of %.0f that shrink to %.0f with 1/%.0f of the remaining rows", widest,
               field_number(blocks, "narrowest"), rows);
    else
        printf("blocks of %.0f", widest);
}

static void print_outcome(const json_t *outcome)
{
    bool improved = json_is_true(field(outcome, "improved"));
    clear_progress();
    printf("%s, N = %.0f: %s with %s", field_text(outcome, "device", ""), field_number(outcome, "size"),
           format_si(field_number(outcome, "flops"), "FLOP/s").text, improved ? "" : "the default, ");
    print_blocks(field(outcome, "blocks"));
    if (improved)
        printf(".\n  That is %.3f times the default's rate (%.3f to %.3f, over %.0f pairs).\n  Saved %s\n",
               field_number(outcome, "gain.ratio"), field_number(outcome, "gain.low"),
               field_number(outcome, "gain.high"), field_number(outcome, "gain.pairs"),
               field_text(outcome, "file", ""));
    else
        printf(".\n  None of %.0f others was faster beyond the noise, so the default stays.\n",
               field_number(outcome, "tried") - 1);
    if (json_is_true(field(outcome, "out_of_time")))
        puts("  The time ran out first: a longer --time may find more.");
    fflush(stdout);
}

static void keep_outcome(struct tuning_run *run, json_t *outcome)
{
    const json_t *device = record_device(run->session->record, run->set->id);
    int forgotten = 0;
    char *path = NULL;
    bool kept =
        json_is_true(field(outcome, "improved"))
            ? (path = tuning_save(device, outcome, &run->failure)) != NULL
            : tunings_forget(device, json_integer_value(field(outcome, "size")), &forgotten, &run->failure);
    put_text(outcome, "device", run->set->id);
    put_text(outcome, "file", path);
    json_array_append(run->outcomes, outcome);
    if (kept && !run->quiet)
        print_outcome(outcome);
    free(path);
}

static json_t *hear(struct listener *listener, json_t *message)
{
    struct tuning_run *run = (struct tuning_run *)listener;
    if (field_is(message, "event", "step")) {
        listener->expected = field_number(message, "expected");
        run->size = json_integer_value(field(message, "size"));
    } else if (field_is(message, "event", "tuned")) {
        keep_outcome(run, field(message, "tuning"));
    } else if (field_is(message, "event", "error")) {
        error_from_json(message, &run->failure);
    }
    return NULL;
}

static void tick(struct listener *listener)
{
    const struct tuning_run *run = (struct tuning_run *)listener;
    char *activity = must_format("tuning %s", run->set->id);
    double now = monotonic_seconds();
    show_progress(&(struct progress){.activity = activity,
                                     .size = run->size,
                                     .elapsed = now - run->session->started,
                                     .left = fmax(run->deadline - now, 0)});
    free(activity);
}

static int tune_device_set(struct tuning_run run, double seconds)
{
    if (!device_set_can_run(run.set, run.session->suite.benchmarks[0], &run.failure) &&
        run.failure.kind == ERROR_UNSUPPORTED) {
        fprintf(stderr, "Skipping %s: %s\n", run.set->id, run.failure.message);
        return EXIT_PASSED;
    }
    run.deadline = monotonic_seconds() + seconds;
    json_t *task_request = session_task_request(run.session, run.set, "tune");
    put_number(task_request, "seconds", seconds);
    struct error how;
    enum ending ending =
        run.failure.kind ? ENDED_WELL : supervise(run.session, task_request, &run.listener, &how);
    json_decref(task_request);
    clear_progress();
    if (ending == ENDED_EARLY || ending == ENDED_HUNG)
        run.failure = how;
    if (!run.failure.kind)
        return EXIT_PASSED;
    error_prefix(&run.failure, "%s: ", run.set->id);
    return report_error(&run.failure);
}

static int search(struct session *session, const struct arguments *args)
{
    struct error err;
    session->suite = (struct suite){.benchmarks = {suite_find("linpack")}, .count = 1};
    run_preflight(session, true);
    if (interrupted())
        return EXIT_INTERRUPTED;
    if (!check_preflight(session, &err) || !tunings_prepare(&err))
        return report_error(&err);
    print_device_warnings(session->record);
    struct tuning_run run = {
        {.hear = hear, .tick = tick}, session, .outcomes = json_array(), .quiet = option(args, "json")};
    int status = EXIT_PASSED;
    for (int t = 0; t < session->sets.count && !interrupted(); t++) {
        run.set = &session->sets.list[t];
        if (json_array_size(run.set->devices) > 1) {
            fprintf(stderr, "%s: each of these is tuned alone, and a joined solve uses no tuning\n",
                    run.set->id);
            continue;
        }
        int own = tune_device_set(run, option(args, "time") ? session->request.seconds : TUNE_SECONDS);
        status = status == EXIT_PASSED ? own : status;
    }
    json_t *document = json_pack("{so}", "tunings", run.outcomes);
    if (run.quiet)
        print_json(document);
    json_decref(document);
    return interrupted() ? EXIT_INTERRUPTED : status;
}

static bool forget_sizes(const struct request *request, const json_t *device, int *count, struct error *err)
{
    for (int i = 0; i < request->size_count; i++)
        if (!tunings_forget(device, request->sizes[i], count, err))
            return false;
    return request->size_count > 0 || tunings_forget(device, 0, count, err);
}

static int reset(struct session *session, const struct arguments *args)
{
    const struct request *request = &session->request;
    const json_t *devices = field(session->record, "devices");
    struct error err;
    int count = 0;
    bool ok =
        request->memory_fraction == 0 ||
        error_set(&err, ERROR_INPUT, "--size: give --reset the orders that were tuned, not a percentage");
    ok = ok && (request->devices || forget_sizes(request, NULL, &count, &err));
    for (size_t i = 0; ok && request->devices && i < json_array_size(devices); i++)
        ok = forget_sizes(request, json_array_get(devices, i), &count, &err);
    if (!ok)
        return report_error(&err);
    json_t *document = json_pack("{si}", "forgotten", count);
    if (option(args, "json"))
        print_json(document);
    else
        printf("Forgot %d saved tuning%s.\n", count, plural(count));
    json_decref(document);
    return EXIT_PASSED;
}

static int tune(const struct arguments *args)
{
    return with_session(args, option(args, "reset") ? reset : search);
}

const struct command tune_command = {
    .name = "tune",
    .summary = "Search for a device's fastest LINPACK blocks, and save them for later runs",
    .options = options,
    .run = tune,
};
