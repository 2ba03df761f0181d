#include "bench/analysis/check/census.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/base.h"
#include "common/record/packed.h"

struct census_entry {
    size_t index;
    json_t *host;
    double time;
    bool *superseded;
};

double record_time(const json_t *record)
{
    struct tm utc = {0};
    bool dated = record_origin(record) == ORIGIN_MEASURED && field_text(record, "host.name", NULL) &&
                 strptime(field_text(record, "started", ""), "%Y-%m-%dT%H:%M:%S", &utc);
    return dated ? (double)timegm(&utc) : NAN;
}

/* Of a job on several hosts, all their names. The batch script's note of an unfinished step has no host. */
static json_t *find_host(json_t *hosts, const json_t *record)
{
    const char *name = record_host(record);
    json_t *names = record_rank_hosts(record);
    bool is_host = record_origin(record) == ORIGIN_MEASURED && json_object_size(names) <= 1 &&
                   (field_text(record, "host.name", NULL) || json_array_size(field(record, "devices")));
    char *list = json_dumps(names, JSON_SORT_KEYS),
         *key = must_format("%s\n%s", list, json_object_size(names) ? "" : name);
    json_t *host = ensure_object(hosts, is_host ? name : key);
    if (!field(host, "number")) {
        put_text(host, "name", is_host ? name : NULL);
        put_integer(host, "number", (json_int_t)json_object_size(hosts));
        json_object_set(host, "rank_hosts", names);
    }
    put_integer(host, "runs", json_integer_value(field(host, "runs")) + 1);
    free(key);
    free(list);
    json_decref(names);
    return host;
}

static int by_host_then_newest(const void *one, const void *other)
{
    const struct census_entry *a = one, *b = other;
    double order = field_number(a->host, "number") - field_number(b->host, "number");
    if (order == 0)
        order = fmax(b->time, 0) - fmax(a->time, 0);
    if (order == 0)
        order = (double)a->index - (double)b->index;
    return (order > 0) - (order < 0);
}

enum swept record_swept(const json_t *record)
{
    return field_is(record, "options.energy-sweep", "limit")   ? SWEPT_LIMIT
           : field_is(record, "options.energy-sweep", "clock") ? SWEPT_CLOCK
                                                               : SWEPT_NOTHING;
}

struct run run_open(const struct census *census, size_t index)
{
    struct census_entry *entry = &census->entries[index];
    json_t *record = record_unpack(json_array_get(census->records, index));
    if (!entry->superseded)
        entry->superseded = must_allocate(json_array_size(record_results(record)), sizeof(bool));
    bool typed = field_text(record, "options.size", NULL);
    return (struct run){record,
                        index,
                        entry->host,
                        entry->time,
                        typed,
                        record_swept(record),
                        entry->superseded,
                        census->models,
                        json_object()};
}

void run_close(struct run *run)
{
    json_decref(run->record);
    json_decref(run->places);
}

struct phrase titled_work(struct result result)
{
    return phrase("=%s", result_title(result).text);
}

struct phrase whole_benchmark(const char *name)
{
    return phrase("%.*s", (int)strcspn(name, "."), name);
}

static size_t work_number(struct census *census, const char *name, const char *benchmark)
{
    const json_t *known = json_object_get(census->work_numbers, name);
    if (known)
        return json_integer_value(known);
    json_t *work = json_pack("{so ss sb}", "name", text_or_null(name + (*name == '=')), "benchmark",
                             benchmark, "is_titled", *name == '=');
    size_t number = json_array_size(census->works);
    json_array_append_new(census->works, work);
    put_integer(census->work_numbers, name, (json_int_t)number);
    struct phrase whole = whole_benchmark(benchmark);
    put_integer(work, "whole", (json_int_t)work_number(census, whole.text, whole.text));
    return number;
}

double last_measured(const struct census *census, const json_t *host, const char *slot, const char *work)
{
    const json_t *number = json_object_get(census->work_numbers, work);
    const json_t *time =
        json_array_get(json_object_get(field(host, "measured"), slot), json_integer_value(number));
    return number && json_is_number(time) ? json_number_value(time) : NAN;
}

static void note_measured(struct census *census, const struct run *run, struct result result, json_t *time)
{
    struct phrase whole = whole_benchmark(result.benchmark);
    const size_t works[] = {work_number(census, "", ""), work_number(census, whole.text, whole.text),
                            work_number(census, result.benchmark, result.benchmark),
                            work_number(census, titled_work(result).text, result.benchmark)};
    const char *slots[] = {ANY_SLOT, run_slot(run, result.device),
                           run_gpus(run, result.device) > 1 ? JOINED_SLOT : NULL};
    for (size_t s = 0; s < COUNT_OF(slots) && slots[s]; s++) {
        json_t *times = ensure_array(ensure_object(run->host, "measured"), slots[s]);
        while (json_array_size(times) < json_array_size(census->works))
            json_array_append_new(times, json_null());
        for (size_t w = 0; w < COUNT_OF(works); w++)
            if (json_is_null(json_array_get(times, works[w])))
                json_array_set(times, works[w], time);
    }
}

static bool has_newer(const json_t *cases, const struct run *run, const char *slot, const char *key)
{
    return json_number_value(json_object_get(json_object_get(cases, slot), key)) > run->time;
}

/* `cases` has the time of the newest result of each. Is there a newer one than this? */
static bool meet_case(json_t *cases, const struct run *run, const char *slot, const char *key, json_t *time)
{
    json_t *of_slot = ensure_object(cases, slot);
    if (!json_object_get(of_slot, key))
        json_object_set(of_slot, key, time);
    return has_newer(cases, run, slot, key);
}

/* A failed result may lack its parameters, and a crash leaves only the benchmark's name. */
static bool was_tried_again(const struct census *census, const struct run *run, struct result result)
{
    const char *slot = run_slot(run, result.device);
    if (!json_object_size(result.parameters))
        return last_measured(census, run->host, slot, result.benchmark) > run->time;
    return !run->size_is_typed &&
           last_measured(census, run->host, slot, titled_work(result).text) > run->time;
}

/* A fault may show at one setting alone, so only the same limit or an ordinary run supersedes a step of a
 * sweep.
 */
static bool meet_swept_case(json_t *cases, const struct run *run, struct result result, json_t *time)
{
    const char *slot = run_slot(run, result.device);
    struct workload workload = workload_of(result);
    const char *key = (run->size_is_typed ? &workload.exact : &workload.any_size)->text;
    return (run->swept == SWEPT_LIMIT &&
            meet_case(cases, run, slot, phrase("%g W %s", run_power_limit(run, result.device), key).text,
                      time)) ||
           has_newer(cases, run, slot, key);
}

/* The ledger's GEMM is recorded only if it fails, so it stands or falls with the solve that follows it. */
static bool its_solve_is_superseded(const struct run *run, struct result gemm)
{
    FOR_EACH_CASE (solve, record_results(run->record))
        if (solve.index > gemm.index && result_is_linpack(solve) &&
            devices_include(solve.device, gemm.device))
            return run->superseded[solve.index];
    return false;
}

static void note_results(struct census *census, const struct run *run, json_t *cases)
{
    json_t *time = json_real(fmax(run->time, 0));
    FOR_EACH_CASE (result, record_results(run->record)) {
        bool *superseded = &run->superseded[result.index];
        *superseded = !result.passed && was_tried_again(census, run, result);
        if (!result.skipped && run->swept)
            *superseded |= meet_swept_case(cases, run, result, time);
        if (result.skipped || run->swept)
            continue;
        const char *slot = run_slot(run, result.device);
        struct workload workload = workload_of(result);
        *superseded |= meet_case(cases, run, slot, workload.exact.text, time);
        if (!run->size_is_typed)
            *superseded |= meet_case(cases, run, slot, workload.any_size.text, time);
        /* These are parts of another device's run, or of another benchmark. */
        if (!result_is_offload_baseline(result) && !result_serves_ledger(result))
            note_measured(census, run, result, time);
    }
    FOR_EACH_CASE (result, record_results(run->record))
        if (result_serves_ledger(result))
            run->superseded[result.index] |= its_solve_is_superseded(run, result);
    if (record_is_complete(run->record) && !run->swept && !field(run->host, "completed"))
        json_object_set(run->host, "completed", time);
    json_decref(time);
}

struct census census_take(const json_t *records, const struct census *like,
                          void (*visit)(void *context, const struct run *run), void *context)
{
    size_t count = json_array_size(records);
    struct census census = {records,
                            json_object(),
                            like ? json_incref(like->models) : json_array(),
                            like ? json_incref(like->works) : json_array(),
                            like ? json_incref(like->work_numbers) : json_object(),
                            must_allocate(count, sizeof *census.entries)};
    struct census_entry *order = must_allocate(count, sizeof *order);
    FOR_EACH_ITEM (record, records)
        order[record_index] = census.entries[record_index] =
            (struct census_entry){record_index, find_host(census.hosts, record), record_time(record), NULL};
    qsort(order, count, sizeof *order, by_host_then_newest);
    json_t *cases = json_object();
    for (size_t i = 0; i < count; i++) {
        if (i && order[i].host != order[i - 1].host)
            json_object_clear(cases);
        if (record_origin(json_array_get(records, order[i].index)) == ORIGIN_PROJECTED)
            continue;
        struct run run = run_open(&census, order[i].index);
        note_results(&census, &run, cases);
        if (record_origin(run.record) == ORIGIN_MEASURED)
            note_inventory(census.hosts, &run);
        visit(context, &run);
        run_close(&run);
    }
    json_decref(cases);
    free(order);
    return census;
}

void census_free(struct census *census)
{
    for (size_t i = 0; i < json_array_size(census->records); i++)
        free(census->entries[i].superseded);
    free(census->entries);
    json_decref(census->hosts);
    json_decref(census->models);
    json_decref(census->works);
    json_decref(census->work_numbers);
}
