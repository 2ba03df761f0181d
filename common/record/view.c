/* The view of a record and of its results, and which result is the best. */
#include "common/record/view.h"

#include <math.h>
#include <string.h>

#include "common/base.h"

#define HPL_THRESHOLD 16.0
#define LARGE_COPY (16.0 * MIB)
#define LARGE_MESSAGE (1.0 * MIB)
/* No clock runs so far above its reading or its rating, though a CPU's turbo may be far above its base. */
#define MOST_OVER_OBSERVED_PEAK 1.25
#define MOST_OVER_RATED_GPU_PEAK 1.5
#define MOST_OVER_RATED_PEAK 4.0

const char *origin_name(enum origin origin)
{
    return (const char *[]){"measured", "imported", "projected"}[origin];
}

enum origin record_origin(const json_t *record)
{
    enum origin origin = ORIGIN_MEASURED;
    while (origin < ORIGIN_PROJECTED && !field_is(record, "origin", origin_name(origin)))
        origin++;
    return origin;
}

const char *record_name(const json_t *record)
{
    const char *names[] = {field_text(record, "label", ""), field_text(record, "host.name", ""),
                           field_text(json_array_get(field(record, "devices"), 0), "name", "")};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (*names[i])
            return names[i];
    return "unnamed";
}

bool record_is_complete(const json_t *record)
{
    return !json_is_false(field(record, "complete"));
}

json_t *record_results(const json_t *record)
{
    return field(record, "results");
}

bool record_is_mpi(const json_t *record)
{
    return field(record, "ranks") != NULL;
}

const char *record_host(const json_t *record)
{
    return field_text(record, "host.name", record_name(record));
}

const char *record_rank_host(const json_t *record, size_t rank, const char *otherwise)
{
    return field_text(json_array_get(field(record, "ranks"), rank), "host", otherwise);
}

json_t *record_rank_hosts(const json_t *record)
{
    json_t *hosts = json_object();
    FOR_EACH_ITEM (rank, field(record, "ranks"))
        put_flag(hosts, field_text(rank, "host", record_host(record)), true);
    return hosts;
}

bool record_spans_hosts(const json_t *record)
{
    const json_t *ranks = field(record, "ranks");
    FOR_EACH_ITEM (rank, ranks)
        if (!same_field(rank, json_array_get(ranks, 0), "host"))
            return true;
    return false;
}

const char *record_list(const json_t *record)
{
    return field_is(record, "source.program", "list") ? field_text(record, "source.file", "the list") : NULL;
}

static bool check_refutes(const json_t *result)
{
    const json_t *check = field(result, "check");
    double threshold = field_number(check, "threshold"), residual = field_number(check, "residual");
    return residual < 0 || residual >= fmin(threshold > 0 ? threshold : HPL_THRESHOLD, HPL_THRESHOLD) ||
           field_number(check, "wrong_rounds") > 0;
}

bool result_passed(const json_t *result)
{
    return field_is(result, "status", "passed") && field_number(result, "value") > 0 &&
           !check_refutes(result);
}

bool result_is_rmax(const json_t *result)
{
    return json_is_true(field(result, "counts_as_rmax")) && result_passed(result);
}

/* A mean of a few readings can miss the clock of a short burst. The telemetry has more of them. */
static bool clock_was_misread(const struct result *result)
{
    double highest = 0, mean = field_number(json_array_get(field(result->json, "conditions"), 0), "clock_hz");
    FOR_EACH_ITEM (clock, field(json_array_get(field(result->json, "telemetry"), 0), "clock_hz"))
        highest = fmax(highest, json_number_value(clock));
    return result->value > result->peak_observed && result->value <= result->peak &&
           result->value <= result->peak_observed * highest / mean;
}

/* A record may have been edited, so its own flag is not all. */
static bool is_above_peak(const struct result *result)
{
    bool on_gpus = !strstr(result->device, "cpu") && strchr(result->device, ':');
    double most = result->peak_observed > 0
                      ? MOST_OVER_OBSERVED_PEAK * fmax(result->peak, result->peak_observed)
                      : result->peak * (on_gpus ? MOST_OVER_RATED_GPU_PEAK : MOST_OVER_RATED_PEAK);
    if (result->peak_measured)
        most = result->peak * MOST_OVER_RATED_PEAK;
    return (most > 0 && result->value > most) ||
           (json_is_true(field(result->json, "above_peak")) && !clock_was_misread(result));
}

struct result result_view(const json_t *json)
{
    static _Thread_local struct result none; /* which most searches find, so it is made once */
    if (!json && none.unit)
        return none;
    json_t *power = field(json, "power"), *parameters = field(json, "parameters"),
           *grid = field(parameters, "grid");
    struct result result = {
        .json = (json_t *)json,
        .benchmark = field_text(json, "benchmark", ""),
        .variant = field_text(json, "variant", ""),
        .device = field_text(json, "device", ""),
        .precision = field_text(json, "precision", ""),
        .arithmetic = field_text(json, "arithmetic", ""),
        .unit = field_text(json, "unit", ""),
        .reason = field_text(json, "reason", NULL),
        .hint = field_text(json, "hint", NULL),
        .summary = field_text(json, "summary", NULL),
        .parameters = parameters,
        .samples = field(json, "samples"),
        .warnings = field(json, "warnings"),
        .notes = field(json, "notes"),
        .interference = field(json, "shared"),
        .losses = field(json, "losses"),
        .passed = result_passed(json),
        .skipped = field_is(json, "status", "skipped"),
        .is_rmax = result_is_rmax(json),
        .noisy = json_is_true(field(json, "noisy")),
        .lower_bound = json_is_true(field(json, "lower_bound")),
        .peak_measured = json_is_true(field(json, "peak_measured")),
        .out_of_core = field_number(parameters, "streamed_columns") > 0,
        .imitated_network = strstr(field_text(json, "communicator", ""), "imitating"),
        .cache_resident = json_is_true(field(parameters, "cache_resident")),
        .size = field_number(parameters, "size"),
        .grid_ranks = json_number_value(json_array_get(grid, 0)) * json_number_value(json_array_get(grid, 1)),
        .seconds = field_number(json, "seconds"),
        .spread = field_number(json, "spread"),
        .peak = field_number(json, "peak"),
        .peak_observed = field_number(json, "peak_observed"),
        .watts = field_number(power, "watts"),
        .power_scope = field_text(power, "scope", ""),
        .power_source = field_text(power, "source", ""),
        .versus_vendor = field_number(json, "versus_vendor.ratio"),
        .range = {field_number(json, "range.low"), field_number(json, "range.high")},
    };
    result.failed = json && !result.passed && !result.skipped;
    if (result.failed && !result.reason && check_refutes(json))
        result.reason = "the record says that it passed, but its own check shows a wrong answer";
    result.is_time = strcmp(result.unit, "s") == 0;
    result.emulated = strstr(result.variant, "emulated") || strstr(result.arithmetic, "emulated");
    result.value = result.passed ? field_number(json, "value") : NAN;
    result.per_watt = result.passed ? field_number(power, "per_watt") : NAN;
    result.speed = result.is_time ? 1 / result.value : result.value;
    result.efficiency = result.value / result.peak;
    result.efficiency_observed = result.value / result.peak_observed;
    result.above_peak = is_above_peak(&result);
    if (!json)
        none = result;
    return result;
}

struct result result_at(const json_t *results, size_t index)
{
    struct result result = result_view(json_array_get(results, index));
    result.index = index;
    return result;
}

static bool only_fills_curve(const json_t *result)
{
    return json_is_true(field(result, "curve_only")) && !result_view(result).failed;
}

struct result next_case(const json_t *results, size_t index)
{
    while (only_fills_curve(json_array_get(results, index)))
        index++;
    return result_at(results, index);
}

bool result_is_better(struct result result, struct result other)
{
    return !other.json || (result.passed && !(result.speed <= other.speed));
}

bool result_is_emulated(struct result result)
{
    return result.emulated;
}

bool result_is_native(struct result result)
{
    return !result.emulated;
}

bool benchmark_starts(struct result result, const char *prefix)
{
    return strncmp(result.benchmark, prefix, strlen(prefix)) == 0;
}

bool varies_when_healthy(struct result result)
{
    if (benchmark_starts(result, "network"))
        return field_number(result.parameters, "bytes") < LARGE_MESSAGE;
    if (benchmark_starts(result, "link"))
        return field_is(result.parameters, "memory", "pageable") ||
               field_number(result.parameters, "bytes") < LARGE_COPY;
    return benchmark_starts(result, "offload") || benchmark_starts(result, "latency") ||
           benchmark_starts(result, "cache");
}

static bool matches(const json_t *object, const char *key, const char *wanted)
{
    return !wanted || strcmp(field_text(object, key, ""), wanted) == 0;
}

bool filter_accepts(const struct filter *filter, const json_t *result)
{
    return matches(result, "benchmark", filter->benchmark) && matches(result, "device", filter->device) &&
           matches(result, "variant", filter->variant) && matches(result, "precision", filter->precision) &&
           matches(field(result, "parameters"), filter->parameter, filter->text) && result_passed(result) &&
           (!filter->test || filter->test(result_view(result)));
}

struct result results_best(const json_t *results, struct filter filter)
{
    struct result best = result_view(NULL);
    FOR_EACH_ITEM (json, results) {
        if (!filter_accepts(&filter, json) || only_fills_curve(json))
            continue;
        struct result result = result_view(json);
        best = result_is_better(result, best) ? result : best;
    }
    return best;
}

size_t results_failed(const json_t *results)
{
    size_t count = 0;
    FOR_EACH_RESULT (result, results)
        count += result.failed;
    return count;
}

struct result results_gemm(const json_t *results, const char *device, const char *precision)
{
    struct filter filter = {"gemm", NULL, precision, "mode", "sustained", result_is_native, device};
    struct result sustained = results_best(results, filter);
    filter.text = NULL;
    return sustained.passed ? sustained : results_best(results, filter);
}

static bool counts_as_rmax(struct result result)
{
    return result.is_rmax;
}

struct result record_rmax(const json_t *record, const char *device)
{
    return results_best(record_results(record), (struct filter){.test = counts_as_rmax, .device = device});
}

static bool shows_memory_bandwidth(struct result result)
{
    return !result.cache_resident && strcmp(result.variant, "vendor") != 0 &&
           strcmp(result.variant, "star") != 0 && strcmp(result.variant, "single") != 0;
}

struct result record_triad(const json_t *record, const char *device)
{
    return results_best(record_results(record),
                        (struct filter){"stream.triad", .test = shows_memory_bandwidth, .device = device});
}

struct score record_score(const json_t *record, const char *device)
{
    struct score score = {record_rmax(record, device), NAN, NAN};
    if (record_origin(record) == ORIGIN_PROJECTED)
        score.rmax = results_best(record_results(record), (struct filter){"linpack", .device = device});
    const double peaks[] = {score.rmax.peak, field_number(record, "machine.published_rpeak"),
                            field_number(record, "machine.flops"), record_peak(record, device, "fp64")};
    for (size_t i = 0; i < COUNT_OF(peaks) && isnan(score.rpeak); i++)
        score.rpeak = peaks[i] > 0 ? peaks[i] : NAN;
    score.efficiency = score.rmax.value / score.rpeak;
    return score;
}
