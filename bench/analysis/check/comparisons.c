/* Holds a result against a baseline or a reference, its peers, its own past, and the peak. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/analysis/check/judge.h"
#include "bench/analysis/compare/compare.h"

/* Another sample of the same chip, in another case and room. A CPU has other memory too. */
#define GPU_REFERENCE_TOLERANCE 0.15
#define CPU_REFERENCE_TOLERANCE 0.25
#define OTHER_SIZE_TOLERANCE 0.1
#define OUTLIER_DEVIATIONS 5
#define ALWAYS_AN_OUTLIER 0.3
#define BEYOND_NOISE (2.0 / 3) /* of the least that is allowed */
#define ASSUMED_EFFICIENCY 0.7
#define MOST_EFFICIENCY 0.9
#define LEAST_OF_START 0.8 /* a card that only warms up loses less */

enum { LEAST_PEERS = 3, MOST_SIZE_RATIO = 16, LEAST_BURN_IN_SECONDS = 60, BURN_IN_PARTS = 10 };

struct examined {
    struct judgement *judged;
    const struct run *run;
    const char *models; /* of the devices that it is held against */
    struct workload workload;
    bool at_any_size; /* it is its device's largest of this work */
    double tolerance; /* the user's, or NAN */
};

/* `fine` is the verdict within the tolerance, and `short_of` that beyond both it and the noise. */
struct rule {
    const char *basis;
    double tolerance;
    enum verdict fine, short_of;
};

json_t *best_results(const struct run *run)
{
    json_t *best = json_object();
    FOR_EACH_CASE (result, record_results(run->record)) {
        if (!result.passed)
            continue;
        struct workload workload = workload_of(result);
        json_t *of_device = ensure_object(best, result.device);
        const json_t *rival = json_object_get(of_device, workload.exact.text);
        if (!rival || result_is_better(result, result_view(rival)))
            json_object_set(of_device, workload.exact.text, result.json);
        if (workload.scales &&
            !(json_number_value(json_object_get(of_device, workload.any_size.text)) > result.size))
            put_number(of_device, workload.any_size.text, result.size);
    }
    return best;
}

/* A burn-in's samples follow one load through time, so a fast start does not excuse what came after it. */
static bool noise_is_no_excuse(struct result result, double ratio, double least)
{
    return ratio < BEYOND_NOISE * least || (result.noisy && !strcmp(result.benchmark, "stress"));
}

bool noise_may_hide(struct result result, double ratio, double least)
{
    if (noise_is_no_excuse(result, ratio, least))
        return false;
    FOR_EACH_ITEM (sample, result.samples) {
        double part = json_number_value(sample) / result.value;
        if (result.noisy && ratio * (result.is_time ? 1 / part : part) >= least)
            return true;
    }
    return false;
}

json_t *describe_standard(const char *basis, const char *name, double value, double ratio, double least)
{
    return json_pack("{ss ss? so so so}", "basis", basis, "name", name, "value", number_or_null(value),
                     "ratio", number_or_null(ratio), "least", number_or_null(least));
}

json_t *note_standard(struct judgement *judged, const char *basis, const char *name, double value,
                      double ratio, double least)
{
    json_t *standard = describe_standard(basis, name, value, ratio, least);
    json_array_append_new(field(judged->entry, "against"), standard);
    return standard;
}

/* One slow night among many good ones shows no fault yet. */
static enum verdict verdict_of_miss(const struct judgement *judged, struct rule rule, double ratio,
                                    double least)
{
    return ratio * field_number(judged->past, "run_before") >= least ? VERDICT_SUSPECT : rule.short_of;
}

static void hold_against(struct judgement *judged, struct standards *standards, struct standard *matching,
                         struct rule rule)
{
    struct result standard = middle_result(standards, matching);
    double ratio = judged->result.speed / standard.speed, least = 1 - rule.tolerance, noise = NAN;
    note_standard(judged, rule.basis, record_name(matching->middle), standard.value, ratio, least);
    bool slower = ratio < least && strcmp(compare_noise(standard, judged->result, &noise), "slower") == 0;
    bool beyond_noise =
        noise_is_no_excuse(judged->result, ratio, least) ||
        ((slower || !(1 - ratio <= 2 * noise)) && !noise_may_hide(judged->result, ratio, least));
    lower_to(judged, ratio >= least ? rule.fine
                     : beyond_noise ? verdict_of_miss(judged, rule, ratio, least)
                                    : VERDICT_NOISY);
}

/* The least part of the standard's rate that a healthy device keeps at a smaller size. All that the standard
 * lost of its peak is taken for overhead, whose share grows with the square of the sizes' ratio. */
static double part_kept_at(struct result standard, double size)
{
    double efficiency = standard.efficiency_observed > 0 ? standard.efficiency_observed
                        : standard.efficiency > 0        ? standard.efficiency
                                                         : ASSUMED_EFFICIENCY;
    efficiency = fmin(efficiency, MOST_EFFICIENCY);
    return 1 / (efficiency + (1 - efficiency) * pow(fmax(standard.size / size, 1), 2));
}

/* A slow device chooses a smaller size, and must not escape by that. */
static void hold_against_other_size(struct judgement *judged, struct standards *standards,
                                    struct standard *matching, struct rule rule)
{
    struct result result = judged->result, standard = middle_result(standards, matching);
    if (standard.size > MOST_SIZE_RATIO * result.size)
        return;
    double ratio = result.speed / standard.speed,
           least = (1 - fmax(rule.tolerance, OTHER_SIZE_TOLERANCE)) * part_kept_at(standard, result.size);
    put_integer(
        note_standard(judged, rule.basis, record_name(matching->middle), standard.value, ratio, least),
        "size", (json_int_t)fmin(standard.size, 0x1p53));
    if (ratio < least) {
        bool within_noise =
            standard.noisy ? !noise_is_no_excuse(result, ratio, least) : noise_may_hide(result, ratio, least);
        lower_to(judged, within_noise ? VERDICT_NOISY : verdict_of_miss(judged, rule, ratio, least));
    } else if (ratio >= 1 - rule.tolerance && result.size < standard.size) {
        lower_to(judged, rule.fine);
    }
}

static struct standard *standard_for(const struct examined *examined, struct standards *standards,
                                     enum match match)
{
    return find_standard(standards, examined->models, examined->judged->result, &examined->workload, match);
}

static struct standard *standard_at_other_size(const struct examined *examined, struct standards *standards)
{
    return examined->at_any_size
               ? find_other_size(standards, examined->models, examined->judged->result, &examined->workload)
               : NULL;
}

static double tolerance_or(const struct examined *examined, double fallback)
{
    return isnan(examined->tolerance) ? fallback : examined->tolerance;
}

static void hold_against_baseline(const struct examined *examined, struct standards *baselines)
{
    struct judgement *judged = examined->judged;
    struct rule rule = {"baseline", tolerance_or(examined, DEFAULT_TOLERANCE), VERDICT_GOOD, VERDICT_BAD};
    for (enum match match = 0; match < MATCH_COUNT; match++) {
        struct standard *matching = standard_for(examined, baselines, match);
        if (!matching)
            continue;
        middle_result(baselines, matching);
        /* Only another tool's log, which names no devices, is matched by its Rmax alone. */
        if (match == ANY_RMAX && record_origin(matching->middle) != ORIGIN_IMPORTED &&
            record_origin(judged->record) != ORIGIN_IMPORTED)
            continue;
        judged->baseline = matching->middle;
        hold_against(judged, baselines, matching, rule);
        return;
    }
    struct standard *other =
        examined->run->size_is_typed ? NULL : standard_at_other_size(examined, baselines);
    if (other) {
        hold_against_other_size(judged, baselines, other, rule);
        judged->baseline = other->middle;
    }
}

/* A shipped virtual CPU had another host, with other guests. */
static void hold_against_reference(const struct examined *examined, struct standards *references,
                                   bool shipped)
{
    struct judgement *judged = examined->judged;
    if (depends_on_host(judged->result))
        return;
    struct device_view device = first_device(judged->record, judged->result.device);
    bool varies = (shipped && device.is_virtual) || varies_when_healthy(judged->result);
    struct rule rule = {
        "reference",
        tolerance_or(examined, device.is_cpu ? CPU_REFERENCE_TOLERANCE : GPU_REFERENCE_TOLERANCE),
        VERDICT_GOOD, varies ? VERDICT_SUSPECT : VERDICT_BAD};
    struct standard *matching = standard_for(examined, references, SAME_MODEL);
    if (matching)
        hold_against(judged, references, matching, rule);
    else if (!examined->run->size_is_typed && (matching = standard_at_other_size(examined, references)))
        hold_against_other_size(judged, references, matching, rule);
}

/* Of two devices, neither is typical, and only a gross difference tells. */
static struct rule rule_of_peers(const struct examined *examined, struct standards *peers,
                                 struct standard *matching, size_t devices)
{
    middle_result(peers, matching);
    bool varies = varies_when_healthy(examined->judged->result);
    double scatter = devices < LEAST_PEERS ? ALWAYS_AN_OUTLIER : OUTLIER_DEVIATIONS * matching->deviation;
    scatter = varies ? fmax(scatter, ALWAYS_AN_OUTLIER) : fmin(scatter, ALWAYS_AN_OUTLIER);
    return (struct rule){"peers", fmax(tolerance_or(examined, DEFAULT_TOLERANCE), scatter),
                         devices < LEAST_PEERS ? VERDICT_NO_REFERENCE : VERDICT_TYPICAL,
                         varies ? VERDICT_SUSPECT : VERDICT_BAD};
}

/* A device that was built or set up like no other must not escape by that. It is held against the most
 * common model of its name, core for core, and only a gross difference tells. */
static void hold_against_namesakes(struct examined examined, struct standards *peers)
{
    struct judgement *judged = examined.judged;
    struct device_view own = first_device(judged->record, judged->result.device);
    struct standard *chosen = NULL;
    double cores = NAN;
    FOR_EACH_ITEM (model, devices_are_joined(judged->result.device) ? NULL : examined.run->models) {
        if (!same_name(own, model_device(model)) || same_model(own, model_device(model)))
            continue;
        struct phrase models = models_of_one(model_index);
        examined.models = models.text;
        struct standard *found = standard_for(&examined, peers, SAME_MODEL);
        found = found ? found : standard_at_other_size(&examined, peers);
        if (found && found->count >= LEAST_PEERS && (!chosen || found->count > chosen->count)) {
            chosen = found;
            cores = model_device(model).cores;
        }
    }
    struct rule rule = {
        "peers", 1 - (1 - fmax(examined.tolerance, ALWAYS_AN_OUTLIER)) * fmin(own.cores / cores, 1),
        VERDICT_NO_REFERENCE,
        own.is_virtual || varies_when_healthy(judged->result) ? VERDICT_SUSPECT : VERDICT_BAD};
    if (chosen)
        (chosen->size > judged->result.size ? hold_against_other_size : hold_against)(judged, peers, chosen,
                                                                                      rule);
}

static void hold_against_peers(const struct examined *examined, struct standards *peers)
{
    struct judgement *judged = examined->judged;
    struct result result = judged->result;
    struct standard *same = standard_for(examined, peers, SAME_MODEL),
                    *other = standard_at_other_size(examined, peers);
    bool two_may_differ = depends_on_host(result) || varies_when_healthy(result) ||
                          run_gpus(examined->run, result.device) != 1 || (same && same->spans_hosts);
    if (same && same->count >= (two_may_differ ? LEAST_PEERS : 2)) {
        struct rule rule = rule_of_peers(examined, peers, same, same->count);
        /* A host's own devices may all be slow together. */
        if (!same->spans_hosts && other && other->spans_hosts)
            rule.fine = VERDICT_NO_REFERENCE;
        hold_against(judged, peers, same, rule);
    }
    size_t alike = same ? same->count : 0;
    bool outnumbered =
        other && (other->count > alike || (other->count == alike && other->size > result.size));
    /* A size that the user typed may suit GEMM's tiles badly. */
    if (outnumbered && other->count + 1 >= LEAST_PEERS &&
        (!examined->run->size_is_typed || result_is_linpack(result)))
        hold_against_other_size(judged, peers, other,
                                rule_of_peers(examined, peers, other, other->count + 1));
    if (alike + (other ? other->count : 0) < LEAST_PEERS && record_origin(judged->record) == ORIGIN_MEASURED)
        hold_against_namesakes(*examined, peers);
}

static void hold_against_history(struct judgement *judged)
{
    const json_t *standard = field(judged->past, "standard");
    if (!standard)
        return;
    double speed = field_number(standard, "speed"), ratio = field_number(standard, "ratio"),
           least = field_number(standard, "least");
    note_standard(judged, "history", field_text(standard, "name", ""),
                  judged->result.is_time ? 1 / speed : speed, ratio, least);
    if (field(judged->past, "is_step"))
        add_cause(judged, CAUSE_STEP, VERDICT_BAD, field_text(judged->past, "evidence", ""));
    else
        lower_to(judged, noise_may_hide(judged->result, ratio, least) ? VERDICT_NOISY : VERDICT_SUSPECT);
}

/* A burn-in's rate is its median, which a late or a passing collapse does not move. */
static void hold_against_start(struct judgement *judged)
{
    struct result result = judged->result;
    size_t count = json_array_size(result.samples), part = count / BURN_IN_PARTS;
    if (strcmp(result.benchmark, "stress") != 0 || !part ||
        !(field_number(result.json, "seconds") >= LEAST_BURN_IN_SECONDS))
        return;
    double *samples = numbers_in(result.samples);
    double start = stats_median(samples, count / 3), slowest = start;
    for (size_t first = count / 3; first + part <= count; first++)
        slowest = fmin(slowest, stats_median(samples + first, part));
    free(samples);
    if (!(slowest < LEAST_OF_START * start))
        return;
    note_standard(judged, "start", NULL, start, slowest / start, LEAST_OF_START);
    /* A CPU may be allowed more power for its first minute. */
    lower_to(judged, first_device(judged->record, result.device).is_cpu ? VERDICT_SUSPECT : VERDICT_BAD);
}

static void hold_against_peak(struct judgement *judged)
{
    struct result result = judged->result;
    double peak = result.peak_observed > 0 ? result.peak_observed : result.peak;
    if (!(peak > 0) || judged->is_held_back)
        return;
    double ratio = result.value / peak, least = peak_floor(judged->record, result);
    note_standard(judged, "peak", result.peak_observed > 0 ? "observed" : "rated", peak, ratio, least);
    if (ratio < least)
        lower_to(judged, noise_may_hide(result, ratio, least) ? VERDICT_NOISY : VERDICT_BAD);
    else if (is_near_peak(judged->record, result))
        lower_to(judged, VERDICT_NEAR_PEAK);
}

void hold_against_standards(struct judgement *judged, struct judging *judging,
                            const struct workload *workload, const json_t *best)
{
    struct result result = judged->result;
    best = json_object_get(best, result.device);
    /* The slower settings of a search, such as a log's other block sizes, say nothing of the hardware. */
    if (json_object_get(best, workload->exact.text) != result.json)
        return;
    bool is_largest = json_number_value(json_object_get(best, workload->any_size.text)) == result.size;
    struct examined examined = {judged,
                                judging->run,
                                run_models(judging->run, result.device),
                                *workload,
                                workload->scales && is_largest,
                                judging->request->tolerance};
    judged->past = history_of(&judging->history, judging->run, result);
    if (!judged->is_held_back && judging->request->baselines)
        hold_against_baseline(&examined, &judging->standards);
    else if (!judged->is_held_back)
        hold_against_reference(&examined, &judging->standards, judging->request->uses_shipped);
    if (!judging->run->swept)
        hold_against_peers(&examined, &judging->peers);
    hold_against_history(judged);
    hold_against_start(judged);
    hold_against_peak(judged);
}
