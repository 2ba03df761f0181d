/* What a result is called in every table and page. A benchmark's own parameters need no entry here. */
#include <stdlib.h>
#include <string.h>

#include "common/record/view.h"
#include "common/units.h"

struct phrase result_title(struct result result)
{
    struct phrase title = phrase("%s", result.benchmark);
    if (*result.precision && strcmp(result.precision, "fp64") != 0)
        phrase_add(&title, " ", "%s", result.precision);
    if (*result.variant && strcmp(result.variant, "native") != 0)
        phrase_add(&title, " ", "(%s)", result.variant);
    return title;
}

bool result_is_linpack(struct result result)
{
    return strcmp(result.benchmark, "linpack") == 0 || strcmp(result.benchmark, "linpack-mxp") == 0;
}

bool result_is_offload_baseline(struct result result)
{
    return strcmp(result.variant, "cpu") == 0;
}

bool result_serves_ledger(struct result result)
{
    return field(result.json, "reference_for") != NULL;
}

/* All of LINPACK's parameters but N say how it was solved. */
static bool is_tuning(struct result result, const char *key)
{
    return result_is_linpack(result) ? strcmp(key, "size") != 0
                                     : !strcmp(key, "algorithm") || !strcmp(key, "seed");
}

static bool is_setting(struct result result, const char *key)
{
    return is_tuning(result, key) || !strcmp(key, "threads") || (!strcmp(key, "bytes") && result.size > 0);
}

/* The way that a copy between GPUs took is an outcome: one that lost its NVLink is the same work, done
 * slowly. */
static bool is_outcome(struct result result, const char *key)
{
    return !strcmp(key, "kind") && !strcmp(result.benchmark, "link.peer");
}

struct phrase result_workload(struct result result)
{
    json_t *kept = json_object();
    FOR_EACH_KEY (key, result.parameters)
        if (!is_tuning(result, key) && !is_outcome(result, key))
            json_object_set(kept, key, json_object_get(result.parameters, key));
    char *text = json_dumps(kept, JSON_SORT_KEYS | JSON_COMPACT);
    struct phrase workload =
        phrase("%s%s%s%s", text, result.emulated ? " emulated" : "", result.out_of_core ? " out of core" : "",
               result.imitated_network ? field_text(result.json, "communicator", "") : "");
    free(text);
    json_decref(kept);
    return workload;
}

struct phrase result_series(struct result result)
{
    return phrase("%s %s %s %s", result.benchmark, result.variant, result.precision, result.device);
}

static void mark_differences(json_t *keys, json_t *parameters, const json_t *others)
{
    FOR_EACH_KEY (key, parameters)
        if (!json_equal(json_object_get(parameters, key), json_object_get(others, key)))
            put_flag(keys, key, true);
}

/* {series: {"first": its first parameters, "keys": {each that differs from those: true}}} */
json_t *varied_settings(const json_t *results)
{
    json_t *varied = json_object();
    FOR_EACH_CASE (result, results) {
        json_t *series = ensure_object(varied, result_series(result).text);
        if (!field(series, "first"))
            json_object_set(series, "first", result.parameters);
        mark_differences(ensure_object(series, "keys"), result.parameters, field(series, "first"));
        mark_differences(field(series, "keys"), field(series, "first"), result.parameters);
    }
    return varied;
}

static struct phrase describe_parameter(const char *key, const json_t *value)
{
    if (json_is_boolean(value))
        return phrase("%s%s", json_is_true(value) ? "" : "no ", key);
    if (json_is_number(value) && strcmp(key, "bytes") == 0)
        return phrase("%s", format_bytes(json_number_value(value)).text);
    if (json_is_string(value))
        return value_as_text(value);
    return phrase("%s %s", strcmp(key, "size") == 0 ? "N" : key, value_as_text(value).text);
}

struct phrase result_case(struct result result, const json_t *varied)
{
    const json_t *varied_keys = field(json_object_get(varied, result_series(result).text), "keys");
    struct phrase label = {""};
    FOR_EACH_KEY (key, result.parameters) {
        const json_t *value = json_object_get(result.parameters, key);
        bool says_nothing = json_is_null(value) || !strcmp(key, "level_bytes") ||
                            !strcmp(key, "cache_resident") || !strcmp(key, "streamed_columns");
        if (!says_nothing && (!is_setting(result, key) || json_object_get(varied_keys, key)))
            phrase_add(&label, ", ", "%s", describe_parameter(key, value).text);
    }
    if (result.out_of_core)
        phrase_add(&label, ", ", "out of core");
    return label;
}

struct phrase result_rate(struct result result)
{
    return phrase("%s", format_in_unit(result.value, result.unit).text);
}

struct phrase result_doubts(struct result result)
{
    struct phrase words = phrase("%s", result.above_peak ? "ABOVE THE PEAK" : "");
    if (result.peak_measured)
        phrase_add(&words, ", ", "measured peak");
    if (result.lower_bound)
        phrase_add(&words, ", ", "lower bound");
    if (result.imitated_network)
        phrase_add(&words, ", ", "imitated network");
    if (result.noisy && !varies_when_healthy(result))
        phrase_add(&words, ", ", "too noisy to judge");
    if (json_array_size(result.interference))
        phrase_add(&words, ", ", "shared");
    return words;
}

struct phrase result_per_watt(struct result result, bool with_scope)
{
    if (!(result.per_watt > 0))
        return phrase("-");
    struct phrase words = phrase("%s %s/W", three_digits(result.per_watt / 1e9).text,
                                 !strcmp(result.unit, "byte/s") ? "GB/s"
                                 : !strcmp(result.unit, "op/s") ? "GOPS"
                                                                : "GFLOPS");
    if (with_scope)
        phrase_add(&words, " ", "(%s%s)", *result.power_scope ? result.power_scope : "unknown scope",
                   strcmp(result.power_source, "typed") == 0 ? ", typed in" : "");
    return words;
}

struct phrase result_slowest_rank(struct result result)
{
    if (!field(result.json, "slowest_rank"))
        return phrase("%s", "");
    const json_t *grid = field(result.parameters, "grid");
    return phrase("The grid was %s x %s, the communicator was %s, and the slowest was rank %.0f on %s.",
                  value_as_text(json_array_get(grid, 0)).text, value_as_text(json_array_get(grid, 1)).text,
                  field_text(result.json, "communicator", "unknown"),
                  field_number(result.json, "slowest_rank"),
                  field_text(result.json, "slowest_host", "an unknown host"));
}

struct phrase device_build(struct device_view device)
{
    double memory = field_number(device.json, "memory_bytes"),
           watts = field_number(device.json, "default_power_limit_watts"),
           clock = field_number(device.json, "stated_clock_hz");
    struct phrase build = {""};
    if (device.cores > 0)
        phrase_add(&build, ", ", "%g cores", device.cores);
    if (device.is_cpu && field_number(device.json, "threads") > device.cores)
        phrase_add(&build, ", ", "%g threads", field_number(device.json, "threads"));
    if (device.is_cpu && clock > 0)
        phrase_add(&build, ", ", "%s", format_si(clock, "Hz").text);
    if (!device.is_cpu && memory > 0)
        phrase_add(&build, ", ", "%s", format_bytes(memory).text);
    if (watts > 0)
        phrase_add(&build, ", ", "%g W", watts);
    return build;
}
