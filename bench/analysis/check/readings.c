#include "bench/analysis/check/readings.h"

#include <math.h>
#include <string.h>

/* A reading is kept as an array, which is far smaller than an object. */
enum part { VALUE, RECORD, RESULT, MERIT, HOSTS, PAIRED_RANKS, TIME, TYPED };

#define LOG_SLOT "log"
#define JOB_SLOT "job"

struct readings readings_open(const json_t *contract)
{
    return (struct readings){field(contract, "terms"), json_object(), json_object()};
}

void readings_close(struct readings *readings)
{
    json_decref(readings->cluster);
    json_decref(readings->chosen);
}

double term_value(struct result result)
{
    if (!strcmp(result.benchmark, "stress"))
        return result.seconds;
    return field(result.json, "slowest") ? field_number(result.json, "slowest.value") : result.value;
}

bool term_is_most(const json_t *term)
{
    return field_is(term, "unit", "s") && !field_is(term, "benchmark", "stress");
}

static bool has_word(struct result result, const char *word)
{
    FOR_EACH_KEY (key, result.parameters)
        if (field_is(result.parameters, key, word))
            return true;
    return !strcmp(result.variant, word) || (result.emulated && !strcmp(word, "emulated"));
}

bool term_matches(const json_t *term, struct result result, bool is_log)
{
    if (!field_is(term, "benchmark", result.benchmark))
        return false;
    bool has_many = !strcmp(result.benchmark, "gemm") || !strcmp(result.benchmark, "fma") ||
                    !strcmp(result.benchmark, "linpack") || benchmark_starts(result, "offload");
    json_t *words = field(term, "words");
    bool names_emulation = false;
    FOR_EACH_KEY (word, words) {
        if (!has_word(result, word))
            return false;
        names_emulation = names_emulation || strstr(word, "emulated");
    }
    bool own_code = is_log || !strcmp(result.variant, "native") ||
                    (benchmark_starts(result, "offload") && !result_is_offload_baseline(result));
    const char *mode = field_text(result.parameters, "mode", "");
    return !strcmp(field_text(term, "precision", has_many ? "fp64" : result.precision), result.precision) &&
           (result.is_time == term_is_most(term)) && (own_code || json_object_get(words, result.variant)) &&
           (!result.emulated || names_emulation) && strcmp(mode, "sweep") != 0 &&
           (strcmp(mode, "burst") != 0 || field(words, "burst")) &&
           !(benchmark_starts(result, "stream") && result.cache_resident);
}

/* Of several points, a term takes the best. But every pair of GPUs must reach its figure, and a latency is
 * that of the largest buffer. */
static double merit_of(struct result result)
{
    if (!strcmp(result.benchmark, "latency"))
        return fmax(field_number(result.parameters, "bytes"), 0);
    return result.is_time || !strcmp(result.benchmark, "link.peer") ? -term_value(result)
                                                                    : term_value(result);
}

static double part_of(const json_t *reading, enum part part)
{
    return json_number_value(json_array_get(reading, part));
}

/* The job that covers the most decides, and then the newest run. A later trial at a typed size does not undo
 * it, and neither do later copies between other GPUs. */
static bool takes_the_place(const json_t *reading, const json_t *earlier, bool is_peer_copy)
{
    if (json_is_null(earlier))
        return true;
    for (enum part part = HOSTS; part <= PAIRED_RANKS; part++)
        if (part_of(reading, part) != part_of(earlier, part))
            return part_of(reading, part) > part_of(earlier, part);
    bool is_newer = part_of(reading, TIME) > part_of(earlier, TIME);
    bool merit_decides = part_of(reading, TIME) == part_of(earlier, TIME) ||
                         (part_of(reading, HOSTS) <= 1 && part_of(is_newer ? reading : earlier, TYPED) > 0) ||
                         (is_peer_copy && part_of(is_newer ? earlier : reading, TYPED) == 0);
    return merit_decides ? part_of(reading, MERIT) > part_of(earlier, MERIT) : is_newer;
}

static void offer(json_t *holder, const char *slot, size_t term, const struct run *run, struct result result)
{
    json_t *readings = ensure_array(ensure_object(holder, "readings"), slot);
    while (json_array_size(readings) <= term)
        json_array_append_new(readings, json_null());
    size_t paired_ranks = field(result.json, "pairs") ? json_array_size(field(run->record, "ranks")) : 0;
    json_t *reading =
        json_pack("[fIIfiIfi]", term_value(result), (json_int_t)run->index, (json_int_t)result.index,
                  merit_of(result), (int)fmax((double)json_object_size(field(run->host, "rank_hosts")), 1),
                  (json_int_t)paired_ranks, fmax(run->time, 0), run->size_is_typed);
    if (takes_the_place(reading, json_array_get(readings, term), !strcmp(result.benchmark, "link.peer")))
        json_array_set(readings, term, reading);
    json_decref(reading);
}

static struct phrase slot_of_gpus(int count)
{
    return phrase(JOINED_SLOT "%d", count);
}

/* The newest runs come first, so the host's inventory has the cards that are there now. */
static bool used_a_replaced_card(const struct run *run, struct result result)
{
    FOR_EACH_DEVICE (device, run->record, result.device) {
        const json_t *present = json_object_get(field(run->host, "devices"), run_slot(run, device.id));
        const char *key = card_identifier(present, device.json);
        if (key && !same_field(present, device.json, key))
            return true;
    }
    return false;
}

void take_readings(struct readings *readings, const struct run *run)
{
    bool is_log = record_origin(run->record) == ORIGIN_IMPORTED;
    FOR_EACH_CASE (result, readings->terms && !run->swept ? record_results(run->record) : NULL) {
        if (!result.passed || result.above_peak || run->superseded[result.index] || !(term_value(result) > 0))
            continue;
        FOR_EACH_ITEM (term, readings->terms) {
            if (!term_matches(term, result, is_log) ||
                (!field_is(term, "section", "cluster") && used_a_replaced_card(run, result)))
                continue;
            if (field_is(term, "section", "node"))
                offer(run->host, slot_of_gpus(run_gpus(run, result.device)).text, term_index, run, result);
            else if (!field_is(term, "section", "cluster"))
                offer(run->host, run_slot(run, result.device), term_index, run, result);
            else if (is_log || record_is_mpi(run->record))
                offer(readings->cluster, is_log ? LOG_SLOT : JOB_SLOT, term_index, run, result);
        }
    }
}

static struct term_reading read_at(struct term_reading reading, const json_t *holder, const char *slot)
{
    const json_t *kept =
        json_array_get(json_object_get(field(holder, "readings"), slot), reading.term_number);
    reading.found = json_is_array(kept);
    reading.value = reading.found ? part_of(kept, VALUE) : NAN;
    reading.record = (size_t)part_of(kept, RECORD);
    reading.result = (size_t)part_of(kept, RESULT);
    return reading;
}

/* False if the host has no device that the term is for. */
static bool visit_devices(struct term_reading reading,
                          void (*visit)(void *context, struct term_reading reading), void *context)
{
    json_t *devices = field(reading.host, "devices");
    bool for_gpus = field_is(reading.term, "section", "gpu"), any = false;
    FOR_EACH_KEY (slot, devices) {
        reading.device = json_object_get(devices, slot);
        if (for_gpus ? json_is_true(field(reading.device, "is_gpu")) : !strcmp(slot, "cpu")) {
            visit(context, read_at(reading, reading.host, slot));
            any = true;
        }
    }
    return any;
}

static bool visit_hosts(struct term_reading reading, const struct census *census,
                        void (*visit)(void *context, struct term_reading reading), void *context)
{
    bool any = false;
    FOR_EACH_KEY (name, census->hosts) {
        reading.host = json_object_get(census->hosts, name);
        if (!field_text(reading.host, "name", NULL))
            continue;
        any = true;
        int gpus = count_gpus(reading.host, field_text(main_gpu(reading.host), "name", ""));
        if (field_is(reading.term, "section", "node"))
            visit(context, gpus ? read_at(reading, reading.host, slot_of_gpus(gpus).text) : reading);
        else if (!visit_devices(reading, visit, context))
            visit(context, reading);
    }
    return any;
}

void each_reading(const struct readings *readings, const struct census *census,
                  void (*visit)(void *context, struct term_reading reading), void *context)
{
    FOR_EACH_ITEM (term, readings->terms) {
        struct term_reading reading = {term, .value = NAN, .term_number = term_index};
        if (field_is(term, "section", "cluster")) {
            struct term_reading job = read_at(reading, readings->cluster, JOB_SLOT),
                                log = read_at(reading, readings->cluster, LOG_SLOT);
            visit(context, !job.found || log.value > job.value ? log : job);
        } else if (!visit_hosts(reading, census, visit, context)) {
            visit(context, reading);
        }
    }
}

static void mark_result(void *chosen, struct term_reading reading)
{
    if (reading.found)
        json_array_append_new(ensure_array(chosen, phrase("%zu %zu", reading.record, reading.result).text),
                              json_integer((json_int_t)reading.term_number));
}

void choose_readings(struct readings *readings, const struct census *census)
{
    each_reading(readings, census, mark_result, readings->chosen);
}
