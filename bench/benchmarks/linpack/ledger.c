#include "bench/benchmarks/linpack/ledger.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "common/json.h"

#define NOTABLE_TIME 0.2 /* the part of the time from which throttling counts as the clock's cause */
#define LEAST_GAIN 0.02  /* between two GEMMs that were timed one after the other */
#define WHOLE_CORE 0.9   /* the part of a core's rate from which a vCPU counts as having it alone */
#define MORE_MEMORY "more memory (--device-memory and --memory limit it)"

static double sum_of(const json_t *results, const char *key)
{
    double sum = json_array_size(results) ? 0 : NAN;
    FOR_EACH_ITEM (result, results)
        sum += field_number(result, key);
    return sum;
}

static bool was_throttled(const json_t *result, const char *key)
{
    FOR_EACH_ITEM (seen, field(result, "conditions"))
        if (field_number(seen, key) >= NOTABLE_TIME)
            return true;
    return false;
}

static bool true_of_every_device(const json_t *result, const char *key)
{
    const json_t *conditions = field(result, "conditions");
    FOR_EACH_ITEM (seen, conditions)
        if (!json_is_true(field(seen, key)))
            return false;
    return json_array_size(conditions) > 0;
}

static bool ran_on_virtual_cpus(const json_t *result)
{
    return true_of_every_device(result, "virtual");
}

static void add_loss(json_t *losses, const char *cause, double fraction, const char *text, const char *advice)
{
    if (isfinite(fraction))
        json_array_append_new(losses, json_pack("{ss sf ss ss}", "cause", cause, "fraction", fraction, "text",
                                                text, "advice", advice));
}

static void add_clock_loss(json_t *losses, const json_t *result, double fraction)
{
    if (fraction < 0)
        add_loss(losses, "clock", fraction, "a clock above nominal", "nothing is lost there");
    else if (was_throttled(result, "thermal_throttled"))
        add_loss(losses, "clock", fraction, "a clock held down by heat", "better cooling would help");
    else if (was_throttled(result, "power_capped"))
        add_loss(losses, "clock", fraction, "a clock held down by the power cap",
                 true_of_every_device(result, "highest_power_limit")
                     ? "the limit is the highest that the device allows, so no setting would help"
                     : "a higher power limit would help, where the device allows one");
    else if (ran_on_virtual_cpus(result))
        add_loss(losses, "clock", fraction, "a clock below the one measured for the peak",
                 "the host of this virtual machine sets it, so only a quieter or dedicated host would help");
    else
        add_loss(losses, "clock", fraction, "a clock below nominal",
                 "check the clock settings and the frequency governor");
}

/* The GEMM's rate at the solve's clock: under a power cap, the two run at different ones. */
static double gemm_ceiling(const json_t *result, const json_t *gemms)
{
    double clock_ratio = field_number(result, "peak_observed") / sum_of(gemms, "peak_observed");
    return sum_of(gemms, "value") * (isnan(clock_ratio) ? 1 : clock_ratio);
}

static void add_gemm_loss(json_t *losses, const json_t *result, double fraction, const char *text)
{
    add_loss(losses, "gemm", fraction, text,
             ran_on_virtual_cpus(result)
                 ? "a faster BLAS would help, or whole cores if the host shares these with other guests"
                 : "a faster BLAS would help, or a size or block that gives it larger products");
}

/* The FMA loop showed what part of a core each vCPU gets. That may have changed since, so it explains at most
 * what GEMM lost. Returns the flop/s. */
static double add_shared_core_loss(json_t *losses, const json_t *result, double at_clock, double gemm_lost)
{
    double share = field_number(json_array_get(field(result, "conditions"), 0), "core_share");
    if (!ran_on_virtual_cpus(result) || !(share < WHOLE_CORE && gemm_lost > 0))
        return 0;
    double lost = fmin(at_clock * (1 - share), gemm_lost);
    add_loss(losses, "shared_cores", lost / field_number(result, "peak"),
             "vCPUs that share cores, with each other or with other guests",
             "a host with whole cores would help");
    return lost;
}

/* Returns the flop/s. */
static double add_matrix_unit_loss(json_t *losses, const json_t *result, double lost)
{
    if (!(lost > 0))
        return 0;
    add_loss(losses, "matrix_units", lost / field_number(result, "peak"),
             "the matrix units, which OpenCL cannot reach", "only the vendor's own toolkit can use them");
    return lost;
}

static bool was_narrowed(const json_t *result)
{
    return json_is_true(field(result, "narrowed_for_memory"));
}

static bool was_streamed(const json_t *result)
{
    return field_number(result, "parameters.streamed_columns") > 0;
}

static struct phrase advise_default_block(const json_t *result)
{
    double usual = field_number(result, "default_block");
    if (was_narrowed(result))
        return phrase("NB = %.0f needs a smaller N, or " MORE_MEMORY, usual);
    return phrase("try NB = %.0f, the widest that flopmark would take here", usual);
}

static void add_block_loss(json_t *losses, const json_t *result, double fraction)
{
    double block = field_number(result, "parameters.block");
    struct phrase text = was_narrowed(result)
                             ? phrase("the NB = %.0f that saves memory, which slows GEMM", block)
                             : phrase("the chosen NB = %.0f, which slows GEMM", block);
    add_loss(losses, "block", fraction, text.text, advise_default_block(result).text);
}

/* How far the GEMM at the default depth is above `own`, if that is more than their noise. */
static double lost_to_block(const json_t *result, struct ledger_evidence evidence, double own)
{
    double lost = evidence.gemms ? gemm_ceiling(result, evidence.default_gemms) - own : NAN;
    double noise =
        fmax(sum_of(evidence.gemms, "spread") + sum_of(evidence.default_gemms, "spread"), LEAST_GAIN);
    return lost > noise * own ? lost : 0;
}

static struct phrase advise_on_rest(const json_t *result)
{
    double block = field_number(result, "parameters.block"), usual = field_number(result, "default_block");
    if (field_is(result, "variant", "vendor"))
        return phrase("a larger size would help, or the native variant");
    if (was_streamed(result))
        return phrase("an N that fits on the device would help, or " MORE_MEMORY);
    if (was_narrowed(result))
        return phrase("NB is only %.0f, to save memory; %s", block, advise_default_block(result).text);
    if (block >= 2 * usual)
        return phrase("NB = %.0f, as chosen, is too wide for this N; %s", block,
                      advise_default_block(result).text);
    return phrase("a larger size would help");
}

static void add_rest_loss(json_t *losses, const json_t *result, double fraction, bool includes_gemm)
{
    const char *parts =
        was_streamed(result) ? "streaming from the host, panel, swaps and solve" : "panel, swaps and solve";
    struct phrase text = includes_gemm ? phrase("GEMM, %s together", parts) : phrase("the rest (%s)", parts);
    add_loss(losses, "rest", fraction, text.text, advise_on_rest(result).text);
}

static double waiting_share(const json_t *result, const char *key)
{
    return field_number(result, key) / field_number(result, "seconds");
}

static double total_waiting(const json_t *result)
{
    return fmax(waiting_share(result, "lost_seconds.copies"), 0) +
           fmax(waiting_share(result, "lost_seconds.communication"), 0);
}

/* A second of waiting costs a second at the rate `top`. Waits may overlap with work, so they get at most what
 * is missing. Returns the flop/s that they cost. */
static double add_waiting_losses(json_t *losses, const json_t *result, double top)
{
    double waiting = total_waiting(result);
    double lost = fmin(top * waiting, fmax(top - field_number(result, "value"), 0));
    double per_share = waiting > 0 ? lost / waiting / field_number(result, "peak") : 0;
    add_loss(losses, "copies", per_share * waiting_share(result, "lost_seconds.copies"),
             "waiting for copies between memories", "a faster link or a larger --size would help");
    add_loss(losses, "communication", per_share * waiting_share(result, "lost_seconds.communication"),
             "waiting for other ranks", "a larger N, a flatter grid or a faster network would help");
    return lost;
}

static bool was_capped_at_a_known_clock(const json_t *result)
{
    return !isnan(field_number(result, "peak_observed")) &&
           (was_throttled(result, "power_capped") || was_throttled(result, "thermal_throttled"));
}

/* A solve that is as fast as the lone GEMM ran a faster GEMM itself. All that is known of that one is the
 * solve's own rate between its waits, so the rest cannot be told from it and gets no term. */
static json_t *split_losses(const json_t *result, struct ledger_evidence evidence)
{
    const json_t *gemms = evidence.gemms;
    double peak = field_number(result, "peak"), observed = field_number(result, "peak_observed");
    double value = field_number(result, "value"), ceiling = gemm_ceiling(result, gemms);
    double at_clock = isnan(observed) ? peak : observed, top = isnan(ceiling) ? at_clock : ceiling;
    if (ceiling <= value)
        top = fmax(value, fmin(value / (1 - total_waiting(result)), at_clock));
    bool clocks_known = !isnan(observed) && !isnan(sum_of(gemms, "peak_observed"));
    /* A GEMM that ended before its clock was read also ended before a cap could slow it. */
    bool gemm_had_higher_clock = !clocks_known && value < fmin(ceiling, at_clock) &&
                                 (ceiling > at_clock || was_capped_at_a_known_clock(result));
    bool gemm_has_term = !isnan(ceiling) && !gemm_had_higher_clock;
    if (!gemm_has_term)
        top = fmin(top, at_clock);

    json_t *losses = json_array();
    if (isnan(peak))
        return losses;
    add_clock_loss(losses, result, 1 - observed / peak);
    double left = at_clock - top; /* of what lies above the GEMM's rate, the part that has no cause yet */
    left -= add_matrix_unit_loss(losses, result, fmin(at_clock * evidence.out_of_reach, left));
    left -= add_shared_core_loss(losses, result, at_clock, left);
    double block = fmin(lost_to_block(result, evidence, top), left);
    left -= fmax(block, 0);
    if (gemm_has_term)
        add_gemm_loss(losses, result, left / peak,
                      ceiling <= value ? "GEMM below the peak (the whole solve was as fast as GEMM alone)"
                      : clocks_known   ? "GEMM below the peak at that clock"
                                       : "GEMM below the peak (its own clock is unknown)");
    if (block > 0)
        add_block_loss(losses, result, block / peak);
    double waited = add_waiting_losses(losses, result, top);
    if (ceiling <= value)
        return losses;
    add_rest_loss(losses, result, (top - value - waited + (gemm_has_term ? 0 : left)) / peak, !gemm_has_term);
    return losses;
}

/* On a shared device, no other advice is worth taking first. */
static const char *advice_for(const json_t *loss, const json_t *shared)
{
    FOR_EACH_ITEM (entry, shared)
        if (field_is(entry, "cause", "ranks"))
            return "ranks took turns on a device, so first start at most one for each GPU or core";
    return json_array_size(shared) > 0 ? "other work shared the device, so first run it on an idle machine"
                                       : field_text(loss, "advice", "");
}

static char *summarize(const json_t *losses, const json_t *result)
{
    const json_t *largest = NULL, *chosen = NULL;
    FOR_EACH_ITEM (loss, losses) {
        if (!largest || field_number(loss, "fraction") > field_number(largest, "fraction"))
            largest = loss;
        chosen = field_is(loss, "cause", was_streamed(result) ? "rest" : "block") ? loss : chosen;
    }
    if (!largest)
        return must_format(
            "The peak is unknown, so the gap to it cannot be split; --machine FILE can give one.");
    if (field_number(largest, "fraction") <= 0)
        return must_format("Nothing is lost against the rated peak.");
    /* The user's own choice is the one loss that is easy to mend, so it is named even where it is not the
     * largest. */
    const char *advice = advice_for(largest, field(result, "shared"));
    struct phrase also = {""};
    if (chosen && chosen != largest) {
        const char *more = field_text(chosen, "advice", "");
        bool is_new = !strstr(advice, more);
        also = phrase(" Another %.1f%% is %s%s%s.", 100 * field_number(chosen, "fraction"),
                      field_text(chosen, "text", ""), is_new ? ": " : "", is_new ? more : "");
    }
    return must_format("The largest loss, %.1f%% of the peak, is %s: %s.%s",
                       100 * field_number(largest, "fraction"), field_text(largest, "text", ""), advice,
                       also.text);
}

static json_t *describe_gemms(const json_t *gemms)
{
    static const char *const keys[] = {"device",        "parameters", "value",   "spread",
                                       "peak_observed", "check",      "product", NULL};
    json_t *described = json_array();
    FOR_EACH_ITEM (gemm, gemms) {
        json_t *entry = json_object();
        put_copies(entry, gemm, keys);
        json_array_append_new(described, entry);
    }
    return described;
}

void ledger_write(json_t *result, struct ledger_evidence evidence)
{
    const json_t *gemms = evidence.gemms;
    json_t *losses = split_losses(result, evidence), *ledger = ensure_object(result, "ledger");
    char *summary = summarize(losses, result);
    put_text(ledger, "summary", summary);
    put_number(ledger, "gemm_flops", sum_of(gemms, "value"));
    json_object_set_new(ledger, "gemms", describe_gemms(gemms));
    if (evidence.default_gemms)
        json_object_set_new(ledger, "default_gemms", describe_gemms(evidence.default_gemms));
    json_object_set_new(result, "losses", losses);
    free(summary);
}
