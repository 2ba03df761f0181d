/* Pairs the results of two runs, and says whether each difference exceeds the noise. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/analysis/compare/compare.h"
#include "common/base.h"

struct noise {
    struct interval median;
    double spread; /* NAN with too few samples */
};

static struct noise noise_of(struct result result)
{
    size_t count = json_array_size(result.samples);
    double *samples = numbers_in(result.samples);
    struct noise noise = {stats_median_interval(samples, count), stats_spread(samples, count)};
    free(samples);
    return noise;
}

const char *compare_noise(struct result before, struct result after, double *noise)
{
    *noise = NAN;
    if (!before.passed || !after.passed)
        return after.passed ? "failed before" : "failed";
    if (strcmp(result_workload(before).text, result_workload(after).text) != 0)
        return result_is_linpack(after) && before.size != after.size ? "different N" : "different parameters";
    struct noise old = noise_of(before), new = noise_of(after);
    if (isnan(old.spread + new.spread))
        return "noise unknown";
    *noise = fmax(old.spread + new.spread, LEAST_DIFFERENCE);
    double change = after.value / before.value - 1;
    bool apart = change > 0 ? new.median.low > old.median.high : new.median.high < old.median.low;
    if (apart && fabs(change) > *noise)
        return result_is_better(after, before) ? "faster" : "slower";
    return fmax(old.spread, new.spread) > STATS_NOISY_SPREAD ? "too noisy to judge" : "within noise";
}

static struct result point_of(const json_t *series, const char *workload)
{
    return result_view(json_object_get(series, workload));
}

/* {series: {workload: the best such result}} */
static json_t *group_results(const json_t *record)
{
    json_t *groups = json_object();
    FOR_EACH_CASE (result, record_results(record)) {
        if (result.skipped)
            continue;
        json_t *series = ensure_object(groups, result_series(result).text);
        if (result_is_better(result, point_of(series, result_workload(result).text)))
            json_object_set(series, result_workload(result).text, result.json);
    }
    return groups;
}

/* Of the workloads that `also_in` has too. */
static struct result best_point(json_t *series, const json_t *also_in)
{
    struct result best = result_view(NULL);
    FOR_EACH_KEY (workload, series)
        if (json_object_get(also_in, workload) && result_is_better(point_of(series, workload), best))
            best = point_of(series, workload);
    return best;
}

static void add_difference(json_t *differences, struct result before, struct result after, bool headline)
{
    json_t *difference = json_object();
    put_copies(difference, after.json,
               (const char *[]){"benchmark", "variant", "device", "precision", "unit", "parameters", NULL});
    json_object_set(difference, "parameters_before", before.parameters ? before.parameters : json_null());
    double noise;
    const char *verdict = compare_noise(before, after, &noise);
    bool differs = strcmp(verdict, "faster") == 0 || strcmp(verdict, "slower") == 0;
    bool judged = differs || strcmp(verdict, "within noise") == 0;
    bool alike = !strstr(verdict, "different") && strcmp(before.power_scope, after.power_scope) == 0;
    put_number(difference, "before", before.value);
    put_number(difference, "after", after.value);
    put_number(difference, "ratio", after.value / before.value);
    put_number(difference, "noise", noise);
    put_text(difference, "verdict", verdict);
    json_object_set_new(difference, "exceeds_noise", judged ? json_boolean(differs) : json_null());
    put_number(difference, "per_watt_ratio", alike ? after.per_watt / before.per_watt : NAN);
    put_flag(difference, "headline", headline || !before.passed || !after.passed || result_is_linpack(after));
    json_array_append_new(differences, difference);
}

static void compare_series(json_t *differences, json_t *before, json_t *after)
{
    const json_t *headline = best_point(after, before).json;
    FOR_EACH_KEY (workload, after)
        if (json_object_get(before, workload))
            add_difference(differences, point_of(before, workload), point_of(after, workload),
                           json_object_get(after, workload) == headline);
    if (before && !headline)
        add_difference(differences, best_point(before, before), best_point(after, after), true);
}

json_t *compare_runs(const json_t *before, const json_t *after)
{
    json_t *differences = json_array(), *old = group_results(before), *new = group_results(after);
    FOR_EACH_KEY (series, new)
        compare_series(differences, json_object_get(old, series), json_object_get(new, series));
    /* Another tool's log, or a run on other devices, still has an Rmax in common. */
    if (!json_array_size(differences) && record_rmax(before, NULL).passed && record_rmax(after, NULL).passed)
        add_difference(differences, record_rmax(before, NULL), record_rmax(after, NULL), true);
    json_decref(old);
    json_decref(new);
    return json_pack("{so so}", "differences", differences, "changes", compare_changes(before, after));
}
