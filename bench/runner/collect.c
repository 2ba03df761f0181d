/* The parent's side of one job: meters its points, completes their results, and replaces a worker that dies.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/runner/protocol.h"
#include "bench/runner/rank_metering.h"
#include "bench/runner/result.h"
#include "bench/runner/session.h"
#include "common/base.h"
#include "common/record/record.h"
#include "hosts/detect/topology.h"
#include "hosts/meters/interference.h"

#define BETWEEN_BEATS 0.05                 /* of a step that reports its progress */
enum { MOST_FAULTS = 4, HANG_FAULTS = 2 }; /* a hang counts twice, as it takes long to see */

/* The meter of the devices that some point loads. */
struct metered_set {
    char *id;
    json_t *devices;
    struct meter *meter; /* NULL on a rank that counts no hardware */
    struct load_mark marks[MAX_JOINED_DEVICES];
};

struct collector {
    struct listener listener;
    struct session *session;
    struct device_set *set;
    const struct benchmark *benchmark;
    int side_by_side; /* the jobs that run at this time, this one included */
    int faults;
    size_t listed;            /* of its results, in the record */
    json_t *points, *results; /* by point; a result is null until it is there */
    int current;              /* the point of the latest step, or -1 */
    struct error error;       /* of the task as a whole */
    struct metered_set *metered_sets;
    int metered_count;

    int sample;
    double step_started, step_seconds, job_ends, later_seconds;
};

static struct metered_set *metered_set_of(struct collector *collector, const json_t *point)
{
    const char *id = field_text(point, "result.device", collector->set->id);
    for (int i = 0; i < collector->metered_count; i++)
        if (strcmp(collector->metered_sets[i].id, id) == 0)
            return &collector->metered_sets[i];
    const struct session *session = collector->session;
    collector->metered_sets =
        must_resize(collector->metered_sets, (size_t)++collector->metered_count, sizeof(struct metered_set));
    struct metered_set *metered = &collector->metered_sets[collector->metered_count - 1];
    const struct ranks *ranks = session->ranks;
    struct meter_options node_meter = {.command = session->request.meter,
                                       .typed_watts = session->request.watts},
                         none = {0};
    if (collector->side_by_side > 1)
        node_meter = (struct meter_options){.devices_only = true};
    *metered = (struct metered_set){.id = must_format("%s", id),
                                    .devices = ranks ? json_pack("[O*]", ranks->counted)
                                                     : record_hardware(session->record, id)};
    if (!ranks || ranks->counted)
        metered->meter =
            meter_start(metered->devices, ranks_is_first(ranks, SHARE_NODE) ? &node_meter : &none);
    return metered;
}

static bool wants_more(const struct collector *collector, const struct metered_set *metered,
                       const json_t *timed)
{
    struct window *windows = windows_from_json(timed);
    bool more = metered->meter && meter_wants_more(metered->meter, windows, json_array_size(timed));
    free(windows);
    return ranks_reduce(collector->session->ranks, more, COMM_MAX) > 0;
}

static void set_pending(const struct collector *collector, const json_t *result)
{
    if (collector->session->ranks)
        collector->session->ranks->set_pending(result);
}

static json_t *point_of(const struct collector *collector, const json_t *index)
{
    return json_array_get(collector->points, (size_t)json_integer_value(index));
}

/* A node's record is large and its results come fast, so saving each would keep every worker waiting. */
static void publish(struct collector *collector, const json_t *results)
{
    collector->listed = session_list_results(collector->session, collector->set, collector->listed, results);
    if (!collector->set->side_by_side)
        session_save(collector->session);
}

static bool are_same_points(const json_t *points, const json_t *others)
{
    static const char *const keys[] = {"result.benchmark", "result.variant", "result.precision",
                                       "result.device"};
    for (size_t i = 0; i < json_array_size(points); i++)
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            if (!json_equal(field(json_array_get(points, i), keys[k]),
                            field(json_array_get(others, i), keys[k])))
                return false;
    return json_array_size(points) == json_array_size(others);
}

static json_t *hear_points(struct collector *collector, json_t *message)
{
    json_t *points = field(message, "points");
    if (collector->points && !are_same_points(points, collector->points)) {
        error_format(&collector->error, ERROR_DEVICE, "not run: the device changed after an earlier fault");
        return NULL;
    }
    json_decref(collector->points);
    collector->points = json_incref(points);
    while (json_array_size(collector->results) < json_array_size(points))
        json_array_append_new(collector->results, json_null());
    bool has_meter = wants_more(collector, metered_set_of(collector, NULL), NULL);
    return json_pack("{sO sb}", "finished", collector->results, "has_meter", has_meter);
}

static json_t *hear_watch(struct collector *collector, json_t *message)
{
    const json_t *indices = field(message, "points");
    for (size_t i = 0; i < json_array_size(indices); i++) {
        struct metered_set *metered =
            metered_set_of(collector, point_of(collector, json_array_get(indices, i)));
        if (collector->session->ranks)
            metered->marks[0] = ranks_interference_mark(collector->session->ranks);
        else
            for (size_t d = 0; d < json_array_size(metered->devices); d++)
                metered->marks[d] =
                    interference_mark(json_array_get(metered->devices, d), collector->listener.worker);
    }
    return NULL;
}

static json_t *hear_step(struct collector *collector, json_t *message)
{
    collector->current = (int)json_integer_value(field(message, "point"));
    collector->sample = (int)json_integer_value(field(message, "sample"));
    collector->listener.expected = collector->step_seconds = field_number(message, "expected");
    set_pending(collector, field(point_of(collector, field(message, "point")), "result"));
    collector->step_started = monotonic_seconds();
    collector->job_ends = collector->step_started + field_number(message, "left");
    return NULL;
}

/* A step that turns out slower than expected moves the end. Ranks may solve for hours, and are not given
 * several times that to show a sign of life. */
static json_t *hear_beat(struct collector *collector, json_t *message)
{
    double done = field_number(message, "done"), now = monotonic_seconds();
    if (collector->session->ranks)
        collector->listener.expected = collector->step_seconds * (done > 0 ? BETWEEN_BEATS : 1);
    if (done > 0.02 && done <= 1)
        collector->job_ends =
            fmax(collector->job_ends, now + (now - collector->step_started) * (1 - done) / done);
    return NULL;
}

static json_t *hear_more(struct collector *collector, json_t *message)
{
    struct metered_set *metered = metered_set_of(collector, point_of(collector, field(message, "point")));
    return json_pack("{sb}", "more", wants_more(collector, metered, field(message, "windows")));
}

static void mark_side_by_side(const struct collector *collector, json_t *result)
{
    const struct request *request = &collector->session->request;
    struct cpu_list cpus = {0};
    FOR_EACH_ITEM (cpu, collector->set->cpus)
        cpus.cpus[cpus.count++] = (int)json_integer_value(cpu);
    char *text = cpu_list_text(&cpus);
    json_object_set_new(
        result, "side_by_side",
        json_pack("{si ss?}", "gpus", collector->side_by_side, "cpus", cpus.count ? text : NULL));
    free(text);
    if (request->meter || request->watts > 0)
        result_note(result, "the node's power would cover the other GPUs too, so it is left out here; "
                            "--one-by-one gives it for each GPU");
}

static void complete(struct collector *collector, const json_t *point, json_t *result, const json_t *timed)
{
    struct metered_set *metered = metered_set_of(collector, point);
    struct point_peak peak = peak_from_json(field(point, "peak"));
    struct window *windows = windows_from_json(timed);
    const struct session *session = collector->session;
    if (session->ranks) {
        ranks_set_metered(
            session->ranks, session->record, result, &peak,
            &(struct rank_readings){metered->meter, windows, json_array_size(timed), metered->marks[0]});
    } else {
        result_set_metered(result, metered->devices, &peak, metered->meter, windows, json_array_size(timed));
        FOR_EACH_ITEM (device, metered->devices) {
            struct load_mark now = interference_mark(device, collector->listener.worker);
            result_add_interference(result,
                                    interference_between(device, &metered->marks[device_index], &now));
        }
    }
    free(windows);
    if (collector->side_by_side > 1)
        mark_side_by_side(collector, result);
    if (collector->benchmark->explain)
        collector->benchmark->explain(result, collector->results, metered->devices);
}

static json_t *hear_result(struct collector *collector, json_t *message)
{
    json_t *result = field(message, "result");
    if (result_passed(result))
        complete(collector, point_of(collector, field(message, "point")), result, field(message, "windows"));
    json_array_set(collector->results, (size_t)json_integer_value(field(message, "point")), result);
    set_pending(collector, NULL);
    publish(collector, collector->results);
    return json_incref(result);
}

static json_t *hear_derived(struct collector *collector, json_t *message)
{
    publish(collector, field(message, "results"));
    return NULL;
}

static json_t *hear_device(struct collector *collector, json_t *message)
{
    json_t *record = collector->session->record;
    if (!record_device(record, field_text(message, "device.id", "")))
        json_array_append(field(record, "devices"), field(message, "device"));
    return NULL;
}

static json_t *hear_error(struct collector *collector, json_t *message)
{
    error_from_json(message, &collector->error);
    return NULL;
}

static json_t *hear(struct listener *listener, json_t *message)
{
    static const struct {
        const char *event;
        json_t *(*hear)(struct collector *collector, json_t *message);
    } handlers[] = {
        {"points", hear_points},   {"watch", hear_watch},   {"step", hear_step},
        {"beat", hear_beat},       {"more", hear_more},     {"result", hear_result},
        {"derived", hear_derived}, {"device", hear_device}, {"error", hear_error},
    };
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (field_is(message, "event", handlers[i].event))
            return handlers[i].hear((struct collector *)listener, message);
    return NULL;
}

static void show_progress(const struct collector *collector)
{
    struct phrase devices = phrase("%s", collector->set->id);
    if (collector->side_by_side > 1)
        phrase_add(&devices, " ", "and %d more", collector->side_by_side - 1);
    const json_t *result = field(json_array_get(collector->points, (size_t)collector->current), "result");
    char activity[160];
    size_t used = (size_t)snprintf(activity, sizeof activity, "%.60s %.30s", devices.text,
                                   field_text(result, "benchmark", collector->benchmark->name));
    if (field(result, "reference_for"))
        snprintf(activity + used, sizeof activity - used, " for %s", field_text(result, "reference_for", ""));
    else if (result)
        snprintf(activity + used, sizeof activity - used, " %s %s", field_text(result, "variant", ""),
                 field_text(result, "precision", ""));
    double now = monotonic_seconds();
    collector->session->show(&(struct progress){
        .activity = activity,
        .size = json_integer_value(field(result, "parameters.size")),
        .sample = result ? collector->sample : 0,
        .elapsed = now - collector->session->started,
        .left = fmax(collector->job_ends - now, 0) + collector->later_seconds,
    });
}

static void tick(struct listener *listener)
{
    struct collector *collector = (struct collector *)listener;
    if (collector->session->has_news && monotonic_seconds() >= collector->session->rested)
        session_save(collector->session);
    if (collector->session->show)
        show_progress(collector);
}

static bool is_pending(const struct collector *collector, size_t index)
{
    return json_is_null(json_array_get(collector->results, index));
}

static size_t count_pending(const struct collector *collector)
{
    size_t pending = 0;
    for (size_t i = 0; i < json_array_size(collector->results); i++)
        pending += is_pending(collector, i);
    return pending;
}

static void fail_point(struct collector *collector, size_t index, const struct error *cause)
{
    json_t *result = json_deep_copy(field(json_array_get(collector->points, index), "result"));
    result_set_error(result, cause);
    json_array_set_new(collector->results, index, result);
}

/* A fault that no point can take, before the plan or after the last result, gets a result of its own. */
static void fail_rest(struct collector *collector, const struct error *cause)
{
    if (!count_pending(collector)) {
        json_t *result =
            result_new(collector->benchmark->name, "native", collector->set->id, PRECISION_FP64, UNIT_FLOPS);
        result_set_error(result, cause);
        json_array_append_new(collector->results, result);
    }
    for (size_t i = 0; i < json_array_size(collector->results); i++)
        if (is_pending(collector, i))
            fail_point(collector, i, cause);
    publish(collector, collector->results);
}

/* True if another worker should take over what this one left. */
static bool goes_on(struct listener *listener, enum ending ending, const struct error *how)
{
    struct collector *collector = (struct collector *)listener;
    int last = collector->current;
    collector->current = -1;
    bool in_step = last >= 0 && is_pending(collector, (size_t)last);
    if (collector->error.kind || (ending != ENDED_WELL && !in_step)) {
        fail_rest(collector, collector->error.kind ? &collector->error : how);
        return false;
    }
    if (ending != ENDED_WELL) {
        fail_point(collector, (size_t)last, how);
        publish(collector, collector->results);
    }
    collector->faults += ending == ENDED_HUNG ? HANG_FAULTS : 1;
    if (count_pending(collector) && collector->faults >= MOST_FAULTS) {
        struct error cause;
        error_format(&cause, ERROR_DEVICE, "not run: %s failed too often before", collector->set->id);
        fail_rest(collector, &cause);
    }
    return count_pending(collector) > 0;
}

static json_t *measure_request(const struct collector *collector, double seconds)
{
    json_t *task_request = session_task_request(collector->session, collector->set, "measure");
    put_text(task_request, "benchmark", collector->benchmark->name);
    put_number(task_request, "seconds", seconds);
    put_integer(task_request, "side_by_side", collector->side_by_side);
    if (collector->side_by_side > 1)
        json_object_set(task_request, "cpus", collector->set->cpus);
    return task_request;
}

/* A driver's error may stay with the process, and would fail the next benchmark too. */
static bool met_a_fault(const struct collector *collector)
{
    FOR_EACH_RESULT (result, collector->results)
        if (result.failed)
            return true;
    return collector->error.kind != ERROR_NONE;
}

static void release(struct collector *collector)
{
    for (int i = 0; i < collector->metered_count; i++) {
        if (collector->metered_sets[i].meter)
            meter_free(collector->metered_sets[i].meter);
        json_decref(collector->metered_sets[i].devices);
        free(collector->metered_sets[i].id);
    }
    free(collector->metered_sets);
    json_decref(collector->points);
    json_decref(collector->results);
}

void run_jobs(struct session *session, const struct lineup *lineup, const struct benchmark *benchmark,
              double seconds, double later_seconds)
{
    struct collector collectors[MAX_JOINED_DEVICES];
    struct assignment tasks[MAX_JOINED_DEVICES];
    int count = lineup->count;
    for (int i = 0; i < count; i++) {
        collectors[i] = (struct collector){
            .listener = {.hear = hear, .tick = tick, .goes_on = goes_on},
            .session = session,
            .set = lineup->sets[i],
            .benchmark = benchmark,
            .side_by_side = count,
            .results = json_array(),
            .current = -1,
            .job_ends = monotonic_seconds() + seconds,
            .later_seconds = later_seconds,
        };
        tasks[i] = (struct assignment){.request = measure_request(&collectors[i], seconds),
                                       .listener = &collectors[i].listener,
                                       .kept = lineup->keeps_workers ? &lineup->sets[i]->kept : NULL};
    }
    supervise_all(session, tasks, (size_t)count);
    for (int i = 0; i < count; i++) {
        if (met_a_fault(&collectors[i]))
            dismiss_workers(&(struct lineup){.sets = {lineup->sets[i]}, .count = 1});
        json_decref(tasks[i].request);
        release(&collectors[i]);
    }
    if (session->has_news)
        session_save(session);
}
