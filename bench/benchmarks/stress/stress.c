/* The parent of `stress`: one worker per device, all at once. */
#include "bench/benchmarks/stress/stress.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench/benchmarks/stress/siblings.h"
#include "bench/benchmarks/stress/tally.h"
#include "bench/runner/preflight.h"
#include "bench/runner/protocol.h"
#include "common/base.h"
#include "common/record/record.h"
#include "common/worker.h"
#include "hosts/detect/sysfs.h"

#define SAVE_SECONDS 2.0
#define GPU_STOP_CELSIUS 90.0
#define CPU_STOP_CELSIUS 100.0
enum { MOST_ALARMS = 20 }; /* per device */

struct stress {
    struct session *session;
    struct stress_limits limits;
    void (*alarm)(const char *text);
    size_t count;
    struct tally *tallies;
    struct worker *workers;
    double *expected; /* the seconds of each one's round */
    double started;   /* the load; 0 while the workers prepare */
    double saved;
};

/* Each of several joined devices is also a device set of its own. */
static bool is_single(const struct device_set *set)
{
    return json_array_size(set->devices) == 1;
}

bool stress_check(const struct session *session, struct error *err)
{
    bool any = false;
    for (int i = 0; i < session->sets.count; i++) {
        const struct device_set *set = &session->sets.list[i];
        if (!is_single(set))
            continue;
        if (!check_device_set(session, set, err))
            return false;
        any = any || device_set_can_run(set, &stress_benchmark, err) || err->kind != ERROR_UNSUPPORTED;
    }
    return any;
}

static void raise_alarm(const struct stress *stress, const struct tally *tally, double time, const char *what)
{
    char *text = must_format("%s at %.1f s: %s", field_text(tally->device, "id", ""),
                             stress->started ? time - stress->started : 0, what);
    stress->alarm(text);
    free(text);
}

static json_t *utc_time(double seconds_ago)
{
    char text[32];
    time_t then = time(NULL) - (time_t)seconds_ago;
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&then, &(struct tm){0}));
    return json_string(text);
}

static void hear_wrong(struct stress *stress, struct tally *tally, const json_t *message)
{
    double time = field_number(message, "time");
    json_int_t round = json_integer_value(field(message, "round"));
    tally_add_mark(tally, (struct mark){time, round});
    if (++tally->wrong_count > MOST_LISTED_WRONG)
        return;
    json_t *entry = json_pack("{sO sI sf so sO}", "device", field(tally->device, "id"), "round", round,
                              "seconds", time - stress->started, "time", utc_time(monotonic_seconds() - time),
                              "text", field(message, "text"));
    json_array_append_new(tally->wrong, entry);
    char *what =
        must_format("WRONG RESULT in round %" PRId64 ": %s", (int64_t)round, field_text(message, "text", ""));
    if (tally->wrong_count <= MOST_ALARMS)
        raise_alarm(stress, tally, time, what);
    free(what);
    if (tally->wrong_count == 1)
        stress->saved = 0;
}

static void check_interference(struct tally *tally, pid_t worker)
{
    struct load_mark now = interference_mark(tally->device, worker);
    json_t *found = interference_between(tally->device, &tally->load, &now);
    /* The other devices' workers are load on the CPU, but no strangers. */
    json_array_clear(tally->shared);
    FOR_EACH_ITEM (entry, found)
        if (!field_is(entry, "cause", "load"))
            json_array_append(tally->shared, entry);
    json_decref(found);
}

static void end_worker(struct stress *stress, size_t index, bool finished)
{
    struct tally *tally = &stress->tallies[index];
    struct error how;
    if (!stress->workers[index].pid)
        return;
    worker_stop(&stress->workers[index], &how);
    if (!finished && !tally->fault.kind)
        tally->fault = how;
    if (tally->fault.kind && !interrupted())
        raise_alarm(stress, tally, monotonic_seconds(), tally->fault.message);
    stress->saved = 0;
}

static void hear(struct stress *stress, size_t index, const json_t *message)
{
    struct tally *tally = &stress->tallies[index];
    if (field(message, "expected"))
        stress->expected[index] = field_number(message, "expected");
    if (field_is(message, "event", "ready")) {
        tally->size = json_integer_value(field(message, "size"));
        tally->precision = (enum precision)json_integer_value(field(message, "precision"));
        tally->work = field_number(message, "work");
    } else if (field_is(message, "event", "rounds")) {
        tally_add_mark(tally, (struct mark){field_number(message, "time"),
                                            json_integer_value(field(message, "rounds"))});
    } else if (field_is(message, "event", "gap")) {
        tally_add_gap(tally, (struct window){field_number(message, "start"), field_number(message, "stop")});
    } else if (field_is(message, "event", "wrong")) {
        hear_wrong(stress, tally, message);
    } else if (field_is(message, "event", "error")) {
        error_from_json(message, &tally->fault);
    } else if (field_is(message, "event", "done")) {
        stress->workers[index].closed = true;
        end_worker(stress, index, true);
    }
}

static void attend(struct stress *stress, size_t index)
{
    struct worker *worker = &stress->workers[index];
    struct tally *tally = &stress->tallies[index];
    for (json_t *message; (message = worker_next(worker)); json_decref(message))
        hear(stress, index, message);
    if (tally->work > 0 && !stress->started)
        worker->silence = 0; /* it waits for the others */
    if (worker->pid && (worker->closed ||
                        has_hung(stress->session, worker->silence, stress->expected[index], &tally->fault)))
        end_worker(stress, index, false);
}

static void start_when_ready(struct stress *stress)
{
    for (size_t i = 0; i < stress->count; i++)
        if (stress->workers[i].pid && stress->tallies[i].work == 0)
            return;
    for (size_t i = 0; i < stress->count; i++)
        if (stress->workers[i].pid)
            stress->tallies[i].load = interference_mark(stress->tallies[i].device, stress->workers[i].pid);
    stress->started = monotonic_seconds();
    json_t *go = json_object();
    for (size_t i = 0; i < stress->count; i++)
        if (stress->workers[i].pid) {
            tally_add_mark(&stress->tallies[i], (struct mark){stress->started, 0});
            send_line(stress->workers[i].socket, go);
        }
    json_decref(go);
}

static void stop_all(struct stress *stress, const char *why)
{
    for (size_t i = 0; i < stress->count; i++) {
        if (stress->workers[i].pid && !stress->tallies[i].fault.kind)
            stress->tallies[i].cut_short = why;
        end_worker(stress, i, true);
    }
}

static void check_heat(struct stress *stress)
{
    bool too_hot = false;
    for (size_t i = 0; i < stress->count; i++) {
        struct tally *tally = &stress->tallies[i];
        double celsius = stress->workers[i].pid ? meter_latest_celsius(tally->meter, 0) : NAN;
        if (celsius >= tally->stop_celsius) {
            error_format(&tally->fault, ERROR_DEVICE, "it reached %.0f C, and the run stops at %.0f C",
                         celsius, tally->stop_celsius);
            error_format_hint(&tally->fault, "check its cooling, or raise --stop-temperature");
            too_hot = true;
        }
    }
    if (too_hot)
        stop_all(stress, "another device became too hot");
}

/* NVIDIA's driver has a GPU, the user has not hidden it, and no back end found any. */
static bool gpus_went_unfound(const json_t *record)
{
    FOR_EACH_ITEM (device, field(record, "devices"))
        if (field_is(device, "kind", "gpu"))
            return false;
    glob_t files;
    sysfs_find("/dev/nvidia[0-9]*", &files);
    bool present = files.gl_pathc > 0;
    globfree(&files);
    /* CUDA stops at the first entry that is neither an index nor a UUID. Slurm sets this for every job. */
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return present && (!visible || isdigit((unsigned char)*visible) || !strncmp(visible, "GPU-", 4) ||
                       !strncmp(visible, "MIG-", 4));
}

/* Those that failed before they could be listed among the devices. */
static void add_unlisted_gpus(const json_t *record, json_t *results)
{
    bool unfound = gpus_went_unfound(record);
    FOR_EACH_ITEM (missing, field(record, "unavailable")) {
        if (!field(missing, "device") && !(unfound && missing_index == 0))
            continue;
        const char *id = field_text(missing, "device", field_text(missing, "backend", ""));
        json_t *result = result_new("stress", "native", id, PRECISION_FP64, UNIT_FLOPS);
        char *reason =
            must_format("a GPU is there, but cannot be loaded: %s", field_text(missing, "reason", ""));
        result_set_unpassed(result, "failed", reason,
                            field_text(missing, "hint", "to burn in the rest, list it with --device"));
        put_all(ensure_object(result, "check"),
                json_pack("{si si s[]}", "rounds", 0, "wrong_rounds", 0, "wrong"));
        json_array_append_new(results, result);
        free(reason);
    }
}

static void save(struct stress *stress)
{
    json_t *results = field(stress->session->record, "results");
    json_array_clear(results);
    for (size_t i = 0; i < stress->count; i++) {
        if (stress->started && stress->workers[i].pid)
            check_interference(&stress->tallies[i], stress->workers[i].pid);
        json_array_append_new(results, tally_result(&stress->tallies[i], stress->count == 1));
    }
    compare_siblings(stress->session->record);
    add_unlisted_gpus(stress->session->record, results);
    session_save(stress->session);
    stress->saved = monotonic_seconds();
}

static void show(const struct stress *stress)
{
    int64_t rounds = 0, wrong = 0;
    double hottest = NAN, now = monotonic_seconds();
    for (size_t i = 0; i < stress->count; i++) {
        rounds += tally_rounds(&stress->tallies[i]);
        wrong += stress->tallies[i].wrong_count;
        hottest = fmax(hottest, meter_latest_celsius(stress->tallies[i].meter, 0));
    }
    char activity[128];
    int used =
        snprintf(activity, sizeof activity, "stress: %" PRId64 " rounds, %" PRId64 " wrong", rounds, wrong);
    if (!isnan(hottest))
        snprintf(activity + used, sizeof activity - (size_t)used, ", hottest %.0f C", hottest);
    double left = stress->limits.seconds - (stress->started ? now - stress->started : 0);
    stress->session->show(&(struct progress){
        .activity = activity, .elapsed = now - stress->session->started, .left = fmax(left, 0)});
}

static void add_device(struct stress *stress, const struct device_set *set)
{
    const struct session *session = stress->session;
    struct tally *tally = &stress->tallies[stress->count];
    struct worker *worker = &stress->workers[stress->count];
    /* The node has one meter, which the first device's result carries. */
    struct meter_options node = {.command = session->request.meter, .typed_watts = session->request.watts},
                         none = {0};
    tally->device = record_device(session->record, set->id);
    tally->devices = record_hardware(session->record, set->id);
    tally->meter = meter_start(tally->devices, stress->count++ ? &none : &node);
    tally->must_run = field_is(tally->device, "kind", "gpu") && !set->busy;
    /* For the result of a device that never starts. */
    tally->precision = request_first_precision(&session->request, PRECISION_FP64);
    tally->shared = json_array();
    tally->wrong = json_array();
    tally->stop_celsius = stress->limits.celsius > 0               ? stress->limits.celsius
                          : field_is(tally->device, "kind", "gpu") ? GPU_STOP_CELSIUS
                                                                   : CPU_STOP_CELSIUS;
    *worker = (struct worker){.closed = true};
    struct error err;
    if (!device_set_can_run(set, &stress_benchmark, &err) || !worker_start(worker, WORKER_COMMAND, &err)) {
        tally->fault = err;
        return;
    }
    json_t *task_request = session_task_request(session, set, "stress");
    put_number(task_request, "seconds", stress->limits.seconds);
    send_line(worker->socket, task_request);
    json_decref(task_request);
}

static bool any_running(const struct stress *stress)
{
    for (size_t i = 0; i < stress->count; i++)
        if (stress->workers[i].pid)
            return true;
    return false;
}

void stress_run(struct session *session, struct stress_limits limits, void (*alarm)(const char *text))
{
    size_t most = (size_t)session->sets.count;
    struct stress stress = {session,
                            limits,
                            alarm,
                            .tallies = must_allocate(most, sizeof *stress.tallies),
                            .workers = must_allocate(most, sizeof *stress.workers),
                            .expected = must_allocate(most, sizeof *stress.expected)};
    for (size_t i = 0; i < most; i++)
        if (is_single(&session->sets.list[i]))
            add_device(&stress, &session->sets.list[i]);
    while (any_running(&stress) && !interrupted()) {
        workers_wait(stress.workers, stress.count, TICK_SECONDS);
        for (size_t i = 0; i < stress.count && !interrupted(); i++)
            attend(&stress, i);
        if (!stress.started)
            start_when_ready(&stress);
        check_heat(&stress);
        if (monotonic_seconds() - stress.saved >= SAVE_SECONDS)
            save(&stress);
        if (session->show)
            show(&stress);
    }
    stop_all(&stress, "the run was interrupted");
    save(&stress);
    for (struct tally *tally = stress.tallies; tally < stress.tallies + stress.count; tally++) {
        meter_free(tally->meter);
        json_decref(tally->devices);
        json_decref(tally->shared);
        json_decref(tally->wrong);
    }
    free(stress.tallies);
    free(stress.workers);
    free(stress.expected);
}
