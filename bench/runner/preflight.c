/* Before anything is measured, a worker says what each device set can run. What the user named and cannot
 * have is refused. */
#include "bench/runner/preflight.h"

#include "bench/runner/job.h"
#include "bench/runner/like_gpus.h"
#include "common/json.h"

static bool admits_without_host(struct job *job)
{
    int64_t host_free_bytes = job->host_free_bytes;
    job->host_free_bytes = 0;
    bool admitted = job->benchmark->admit(job, &(struct error){0});
    job->host_free_bytes = host_free_bytes;
    return admitted;
}

/* Answers with {"unsupported": {benchmark: error}, "refused": {benchmark: error}}, and for one of several
 * like GPUs with "spills": {benchmark: true} where the size needs the host's memory. */
static bool answer_preflight(struct job *job, const json_t *task_request, struct error *err)
{
    const json_t *names = field(task_request, "benchmarks");
    bool sized = job->request->size_count || job->request->memory_fraction > 0;
    if (json_is_true(field(task_request, "open")) && !job_open_devices(job, err))
        return false;
    json_t *answer = json_object();
    for (size_t i = 0; i < json_array_size(names); i++) {
        const struct benchmark *benchmark = job->benchmark =
            suite_find(json_string_value(json_array_get(names, i)));
        struct error cause = {0};
        if (!job_is_supported(job, &cause))
            json_object_set_new(ensure_object(answer, "unsupported"), benchmark->name, error_to_json(&cause));
        else if (sized && benchmark->admit && (benchmark->joins || job->device_count == 1) &&
                 !benchmark->admit(job, &cause))
            json_object_set_new(ensure_object(answer, "refused"), benchmark->name, error_to_json(&cause));
        else if (sized && benchmark->admit && job->inner->side_by_side > 1 && !admits_without_host(job))
            put_flag(ensure_object(answer, "spills"), benchmark->name, true);
    }
    channel_tell(job->inner->channel, "preflight", answer);
    return true;
}

const struct task preflight_task = {"preflight", answer_preflight};

struct preflight_listener {
    struct listener listener;
    struct device_set *set;
};

static json_t *hear_preflight(struct listener *listener, json_t *message)
{
    struct device_set *set = ((struct preflight_listener *)listener)->set;
    if (field_is(message, "event", "preflight"))
        set->preflight = json_incref(message);
    else if (field_is(message, "event", "error"))
        error_from_json(message, &set->unusable);
    return NULL;
}

/* A crash here will happen again in the jobs, and fail their results. */
static bool note_hang(struct listener *listener, enum ending ending, const struct error *how)
{
    if (ending == ENDED_HUNG)
        ((struct preflight_listener *)listener)->set->unusable = *how;
    return false;
}

static void ask_lineup(struct session *session, const struct lineup *lineup, bool open)
{
    struct preflight_listener listeners[MAX_JOINED_DEVICES];
    struct assignment tasks[MAX_JOINED_DEVICES];
    size_t count = 0;
    for (int i = 0; i < lineup->count; i++) {
        if (lineup->sets[i]->unusable.kind)
            continue;
        json_t *task_request = session_task_request(session, lineup->sets[i], "preflight");
        put_flag(task_request, "open", open);
        put_integer(task_request, "side_by_side", lineup->count);
        for (int b = 0; b < session->suite.count; b++)
            json_array_append_new(ensure_array(task_request, "benchmarks"),
                                  json_string(session->suite.benchmarks[b]->name));
        listeners[count] =
            (struct preflight_listener){{.hear = hear_preflight, .goes_on = note_hang}, lineup->sets[i]};
        tasks[count] = (struct assignment){.request = task_request, .listener = &listeners[count].listener};
        count++;
    }
    supervise_all(session, tasks, count);
    for (size_t i = 0; i < count; i++)
        json_decref(tasks[i].request);
}

void run_preflight(struct session *session, bool open)
{
    for (int i = 0; open && i < session->sets.count; i++)
        device_set_check_idle(&session->sets.list[i], session->record);
    for (int i = 0; i < session->sets.count && !interrupted(); i++) {
        struct lineup lineup = lineup_at(session, i);
        ask_lineup(session, &lineup, open);
    }
}

static bool preflight_lists(const struct device_set *set, const char *list, const struct benchmark *benchmark,
                            struct error *err)
{
    const json_t *cause = json_object_get(field(set->preflight, list), benchmark->name);
    if (cause)
        error_from_json(cause, err);
    return cause != NULL;
}

bool benchmark_applies(const struct device_set *set, const struct benchmark *benchmark)
{
    return benchmark->joins || (json_array_size(set->devices) == 1 && !set->for_comparison);
}

bool needs_the_host(const struct device_set *set, const struct benchmark *benchmark)
{
    return benchmark->loads_host || json_object_get(field(set->preflight, "spills"), benchmark->name);
}

bool device_set_can_run(const struct device_set *set, const struct benchmark *benchmark, struct error *err)
{
    if (!benchmark_applies(set, benchmark)) {
        error_set(err, ERROR_UNSUPPORTED, "%s measures one device at a time", benchmark->name);
        return error_hint(err, "list the devices with commas, or use --device all");
    }
    if (set->unusable.kind) {
        *err = set->unusable;
        return false;
    }
    if (!preflight_lists(set, "unsupported", benchmark, err) &&
        !preflight_lists(set, "refused", benchmark, err))
        return true;
    err->kind = ERROR_UNSUPPORTED;
    return false;
}

static bool cannot_run(const char *benchmark, const char *device, struct error *err)
{
    error_prefix(err, "%s cannot run on %s: ", benchmark, device);
    err->kind = ERROR_UNSUPPORTED;
    return false;
}

bool check_device_set(const struct session *session, const struct device_set *set, struct error *err)
{
    const struct suite *suite = &session->suite;
    bool runs = false;
    for (int b = suite->count - 1; b >= 0; b--) {
        if (preflight_lists(set, "refused", suite->benchmarks[b], err)) {
            err->kind = err->kind == ERROR_NO_MEMORY ? ERROR_NO_MEMORY : ERROR_INPUT;
            return false;
        }
        runs = device_set_can_run(set, suite->benchmarks[b], err) || runs;
    }
    return runs || !set->named ||
           cannot_run(suite->count == 1 ? suite->benchmarks[0]->name : "the suite", set->id, err);
}

/* A device that is broken, not just lacking, counts as able: its results are to fail. */
static bool check_benchmark(const struct session *session, const struct benchmark *benchmark,
                            struct error *err)
{
    const char *device = "";
    for (int t = session->sets.count - 1; t >= 0; t--) {
        const struct device_set *set = &session->sets.list[t];
        if (!set->for_comparison && (device_set_can_run(set, benchmark, err) ||
                                     (err->kind != ERROR_UNSUPPORTED && err->kind != ERROR_NO_MEMORY)))
            return true;
        device = set->id;
    }
    return cannot_run(benchmark->name, device, err);
}

bool check_preflight(const struct session *session, struct error *err)
{
    for (int t = 0; t < session->sets.count; t++)
        if (!session->sets.list[t].for_comparison && !check_device_set(session, &session->sets.list[t], err))
            return false;
    for (int b = 0; session->suite.each_must_run && b < session->suite.count; b++)
        if (!check_benchmark(session, session->suite.benchmarks[b], err))
            return false;
    return true;
}

/* `key` is "benchmark" or "device". */
static bool check_ran(const json_t *results, const char *key, const char *name, struct error *err)
{
    struct result skipped = {0};
    FOR_EACH_RESULT (result, results) {
        if (!name_is_within(field_text(result.json, key, ""), name))
            continue;
        if (!result.skipped)
            return true;
        skipped = skipped.json ? skipped : result;
    }
    if (!skipped.json)
        return true;
    error_format(err, ERROR_UNSUPPORTED, "%s", skipped.reason);
    error_format_hint(err, "%s", skipped.hint ? skipped.hint : "");
    return cannot_run(skipped.benchmark, devices_label(skipped.device).text, err);
}

bool check_named_ran(const struct session *session, struct error *err)
{
    const json_t *results = field(session->record, "results");
    const json_t *names = field(session->request.options, "benchmarks");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!check_ran(results, "benchmark", name, err))
            return false;
    }
    for (int b = 0; session->suite.each_must_run && b < session->suite.count; b++)
        if (!check_ran(results, "benchmark", session->suite.benchmarks[b]->name, err))
            return false;
    for (int t = 0; t < session->sets.count; t++) {
        const struct device_set *set = &session->sets.list[t];
        if (set->named && !set->for_comparison && !check_ran(results, "device", set->id, err))
            return false;
    }
    return true;
}
