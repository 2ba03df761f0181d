/* What the record shows of why a result is slow, or cannot be trusted. */
#include <math.h>
#include <string.h>

#include "bench/analysis/check/judge.h"
#include "bench/analysis/compare/compare.h"
#include "common/base.h"
#include "common/record/health.h"
#include "common/units.h"

#define OFTEN 0.05 /* of the time */
#define LOW_CLOCK 0.9

const struct cause_text cause_texts[CAUSE_COUNT] = {
    [CAUSE_FAILED] = {"failed", "a result failed",
                      "run it again alone; if it fails again, run 'flopmark stress' and read dmesg"},
    [CAUSE_FAILED_IMPORT] =
        {"failed_import", "an imported run failed",
         "quote no rate from it; run it again, and test the memory if its residual is too large again"},
    [CAUSE_INCOMPLETE] = {"incomplete", "a run did not finish",
                          "read the job's log for a crash or a time limit, and run it again"},
    [CAUSE_BROKEN_RECORD] = {"broken_record", "a record cannot be read",
                             "run again on that host, and remove the file"},
    [CAUSE_HEALTH] =
        {"gpu_health", "a GPU reported errors",
         "read dmesg and 'nvidia-smi -q'; reset the card and run 'flopmark stress'; if the errors "
         "return, reseat or replace it"},
    [CAUSE_ECC] =
        {"ecc_errors", "ECC errors",
         "read 'nvidia-smi -q -d ECC,ROW_REMAPPER'; replace a card whose errors return after a reset"},
    [CAUSE_THERMAL] = {"thermal", "thermal throttling",
                       "check the fans, the airflow, the inlet temperature and the heat sink"},
    [CAUSE_POWER_CAP] = {"power_cap", "a power cap below the default",
                         "as root, restore it with 'nvidia-smi -i INDEX -pl WATTS'"},
    [CAUSE_PCIE] = {"pcie_link", "a PCIe link trained down",
                    "reseat the card and its riser, and check the slot's width and the BIOS"},
    [CAUSE_GPU_LINK] =
        {"gpu_link", "slow copies between GPUs",
         "read 'nvidia-smi nvlink -s' and 'nvidia-smi topo -m'; reseat the card or its bridge"},
    [CAUSE_NETWORK_HOST] =
        {"network_host", "a host or an adapter is slow on the network",
         "check that adapter's rate and errors (ibstat, ethtool), its cable and its PCIe slot"},
    [CAUSE_NETWORK_LINK] =
        {"network_link", "a slow path between hosts",
         "check the switches and cables on that path (ibtracert, ibdiagnet), and run again"},
    [CAUSE_QUOTA] = {"cpu_quota", "a CPU quota",
                     "raise the job's or the container's CPU limit (docker --cpus, the cgroup's cpu.max)"},
    [CAUSE_BLAS] = {"slow_blas", "slow BLAS kernels",
                    "undo that setting, or choose another library with FLOPMARK_BLAS"},
    [CAUSE_PROCESS] = {"other_process", "another process on the GPU",
                       "find it with nvidia-smi, and run again when the GPU is idle"},
    [CAUSE_BUSY_HOST] = {"busy_host", "a busy host",
                         "run again on an idle machine, or with srun --exclusive"},
    [CAUSE_CLOCK] = {"low_clock", "a low clock",
                     "look for locked clocks ('nvidia-smi -q -d CLOCK'), the CPU's governor and the BIOS's "
                     "power profile"},
    [CAUSE_CHANGED] = {"changed", "slow, and the set-up has changed",
                       "undo the change, and run again to see whether it is the cause"},
    [CAUSE_STEP] = {"step", "a lasting step down",
                    "find what changed on that day; to accept the new rate, move the older records away"},
    [CAUSE_MISSING_HOST] = {"missing_host", "a host has no record",
                            "read the job's log, and see whether the host is up ('sinfo -R')"},
    [CAUSE_MISSING] = {"missing_device", "a device is missing", "run 'flopmark info' there, and read dmesg"},
    [CAUSE_MISSING_RESULT] = {"missing_result", "a result is missing",
                              "run that benchmark there while the device is idle, and check again"},
    [CAUSE_INVENTORY] = {"inventory", "the hardware or the driver differs",
                         "compare 'flopmark info' and 'nvidia-smi -q' there with a healthy host's"},
    [CAUSE_CONTRACT] = {"contract", "the contract is not met",
                        "mend any other cause found on that host, and run again"},
    [CAUSE_ABOVE_PEAK] = {"above_peak", "a rate above the peak",
                          "the peak or the rate is wrong: check the factors in 'flopmark info'"},
    [CAUSE_PEAK_DOUBT] =
        {"peak_doubt", "an FMA loop far from the peak",
         "run it again on the idle device; if others of its model agree, correct the peak with --machine"},
    [CAUSE_UNKNOWN] = {"unknown", "slow, and the record shows no cause",
                       "run it again; 'flopmark compare' with a good run lists what differs"},
    [CAUSE_NOISE] = {"noisy", "a noisy run", "run again on an idle machine, with a longer --time"},
};

void lower_to(struct judgement *judged, enum verdict verdict)
{
    judged->verdict = verdict < judged->verdict ? verdict : judged->verdict;
    put_text(judged->entry, "verdict", verdict_names[judged->verdict]);
}

json_t *add_cause(struct judgement *judged, enum cause cause, enum verdict verdict, const char *evidence)
{
    json_t *entry =
        json_pack("{ss ss so ss}", "cause", cause_texts[cause].name, "verdict", verdict_names[verdict],
                  "evidence", text_or_null(evidence), "fix", cause_texts[cause].fix);
    json_array_append_new(field(judged->entry, "causes"), entry);
    lower_to(judged, verdict);
    return entry;
}

/* By device, as a cluster has thousands. The caller releases it. */
static json_t *conditions_of(struct result result)
{
    json_t *conditions = json_object();
    FOR_EACH_ITEM (seen, field(result.json, "conditions"))
        json_object_set(conditions, field_text(seen, "device", ""), seen);
    return conditions;
}

/* Of devices that worked together, perhaps on several hosts, only this one has the causes from `first` on. */
static void blame_device(struct judgement *judged, const json_t *device, size_t first)
{
    const json_t *causes = field(judged->entry, "causes");
    for (json_t *cause; (cause = json_array_get(causes, first)); first++) {
        if (field(cause, "device"))
            continue;
        put_text(cause, "device", field_text(device, "id", NULL));
        if (field_text(device, "host", NULL))
            put_text(cause, "host", field_text(device, "host", NULL));
    }
}

/* A part of a card, or a second view of one, has no readings of its own. */
static void look_at_health(struct judgement *judged, const json_t *device, enum verdict blame)
{
    const char *same_as = field_text(device, "same_as", NULL);
    const json_t *whole = same_as ? record_device(judged->record, same_as) : NULL;
    const json_t *card = whole ? whole : device;
    struct health health = device_health(card);
    if (health.state < HEALTH_SUSPECT)
        return;
    size_t earlier = json_array_size(field(judged->entry, "causes"));
    add_cause(judged, CAUSE_HEALTH, health.state == HEALTH_BAD ? VERDICT_BAD : blame, health.text.text);
    blame_device(judged, card, earlier);
}

static void look_at_memory(struct judgement *judged, const json_t *device, enum verdict blame)
{
    double uncorrected = field_number(device, "ecc_errors.uncorrected"),
           corrected = field_number(device, "ecc_errors.corrected");
    if (uncorrected > 0)
        add_cause(judged, CAUSE_ECC, VERDICT_BAD,
                  phrase("%.0f uncorrected since the driver was loaded", uncorrected).text);
    else if (corrected > 0)
        add_cause(judged, CAUSE_ECC, blame,
                  phrase("%.0f corrected since the driver was loaded", corrected).text);
}

static void look_at_heat(struct judgement *judged, const json_t *seen)
{
    if (!(field_number(seen, "thermal_throttled") > OFTEN))
        return;
    struct phrase evidence =
        phrase("throttled %s of the time", format_percent(field_number(seen, "thermal_throttled")).text);
    if (field_number(seen, "celsius") > 0)
        phrase_add(&evidence, ", ", "at up to %.0f C", field_number(seen, "celsius"));
    add_cause(judged, CAUSE_THERMAL, VERDICT_BAD, evidence.text);
}

bool has_lowered_limit(const json_t *device)
{
    return field_number(device, "power_limit_watts") < field_number(device, "default_power_limit_watts") - 1;
}

/* A healthy card runs at its default cap. A lower one that the baseline has too is the site's choice. */
static void look_at_power(struct judgement *judged, const json_t *device, const json_t *seen,
                          enum verdict blame)
{
    double limit = field_number(device, "power_limit_watts"),
           usual = field_number(device, "default_power_limit_watts");
    if (has_lowered_limit(device) && record_swept(judged->record) != SWEPT_LIMIT &&
        limit !=
            field_number(record_device(judged->baseline, field_text(device, "id", "")), "power_limit_watts"))
        add_cause(judged, CAUSE_POWER_CAP, field_number(seen, "power_capped") > OFTEN ? VERDICT_BAD : blame,
                  phrase("capped at %.0f W; the default is %.0f W", limit, usual).text);
}

/* An idle link saves power at a lower generation, so only a result that loads it can show that fault. */
static void look_at_link(struct judgement *judged, const json_t *device, const json_t *seen,
                         enum verdict blame)
{
    bool loaded = benchmark_starts(judged->result, "link") && !varies_when_healthy(judged->result) &&
                  !field_is(judged->result.parameters, "kind", "NVLink");
    double generation = field_number(seen, "pcie_generation"), lanes = field_number(seen, "pcie_lanes");
    double most_generation = field_number(device, "pcie.max_generation"),
           most_lanes = field_number(device, "pcie.max_lanes");
    if (lanes < most_lanes || (loaded && generation < most_generation))
        add_cause(judged, CAUSE_PCIE, loaded ? VERDICT_BAD : blame,
                  phrase("PCIe %.0f x%.0f, where it can do PCIe %.0f x%.0f%s", generation, lanes,
                         most_generation, most_lanes,
                         json_is_true(field(judged->record, "host.virtual"))
                             ? "; the slot, which a virtual machine hides, may allow no more"
                             : "")
                      .text);
}

static void look_at_quota(struct judgement *judged, const json_t *device, enum verdict blame)
{
    double quota = field_number(judged->record, "host.cpu_quota"), threads = field_number(device, "threads"),
           cores = field_number(device, "allowed_cores");
    if (quota < threads)
        add_cause(judged, CAUSE_QUOTA, VERDICT_BAD,
                  phrase("the quota is %g CPUs, and the thread count %.0f", quota, threads).text);
    else if (quota < cores && threads + 1 > quota)
        add_cause(judged, CAUSE_QUOTA, blame,
                  phrase("the quota allows %g of the %.0f cores", quota, cores).text);
}

static void look_at_library(struct judgement *judged, const json_t *device, enum verdict blame)
{
    static const char *const users[] = {"linpack", "gemm", "offload", "stress"};
    for (size_t i = 0; field_text(device, "slow_setting", NULL) && i < COUNT_OF(users); i++)
        if (benchmark_starts(judged->result, users[i]))
            add_cause(judged, CAUSE_BLAS, blame, field_text(device, "slow_setting", ""));
}

static void look_at_peaks(struct judgement *judged, const json_t *device, enum verdict blame)
{
    FOR_EACH_ITEM (peak, judged->is_held_back ? NULL : field(device, "peaks"))
        if (field_text(peak, "doubt", NULL) && field_is(peak, "precision", judged->result.precision) &&
            strcmp(judged->result.unit, "flop/s") == 0) {
            add_cause(judged, CAUSE_PEAK_DOUBT, blame, field_text(peak, "doubt", ""));
            return;
        }
}

static void look_at_interference(struct judgement *judged, struct result result, enum verdict blame)
{
    FOR_EACH_ITEM (other, result.interference)
        add_cause(judged, field_is(other, "cause", "process") ? CAUSE_PROCESS : CAUSE_BUSY_HOST, blame,
                  field_text(other, "text", ""));
}

static void explain_failure(struct judgement *judged)
{
    json_t *cause = add_cause(
        judged, record_origin(judged->record) == ORIGIN_IMPORTED ? CAUSE_FAILED_IMPORT : CAUSE_FAILED,
        VERDICT_BAD, judged->result.reason ? judged->result.reason : "the record gives no reason");
    if (judged->result.hint)
        put_text(cause, "fix", judged->result.hint);
}

/* Does a cause from `first` on account for the verdict? */
static bool has_explanation(const struct judgement *judged, size_t first, enum verdict blame)
{
    FOR_EACH_ITEM (cause, field(judged->entry, "causes"))
        if (cause_index >= first && (blame != VERDICT_BAD || field_is(cause, "verdict", "bad")))
            return true;
    return false;
}

static void explain_slowness(struct judgement *judged, const json_t *conditions, enum verdict blame)
{
    struct result result = judged->result;
    const json_t *seen = json_object_get(conditions, first_device(judged->record, result.device).id);
    double clock = result.peak_observed / result.peak;
    if (clock < LOW_CLOCK && !(field_number(seen, "power_capped") > OFTEN)) {
        add_cause(judged, CAUSE_CLOCK, blame,
                  phrase("it ran at %s of its rated clock", format_percent(clock).text).text);
        return;
    }
    /* A short result is over before interference can be seen, so the device's other results speak for it. */
    FOR_EACH_RESULT (other, record_results(judged->record)) {
        if (json_array_size(other.interference) && strcmp(other.device, result.device) == 0) {
            look_at_interference(judged, other, blame);
            return;
        }
    }
    if (has_explanation(judged, 0, blame))
        return;
    if (field(judged->past, "standard")) {
        add_cause(judged, field(judged->past, "has_changed") ? CAUSE_CHANGED : CAUSE_UNKNOWN, blame,
                  field_text(judged->past, "evidence", NULL));
        return;
    }
    struct phrase changes = describe_changes(judged->baseline, judged->record, result.device);
    add_cause(judged, *changes.text ? CAUSE_CHANGED : CAUSE_UNKNOWN, blame,
              *changes.text ? changes.text : NULL);
}

void find_causes(struct judgement *judged)
{
    struct result result = judged->result;
    const json_t *causes = field(judged->entry, "causes");
    size_t misses = json_array_size(causes); /* of a contract, which explain nothing, or of slow pairs */
    /* Slow pairs have named their culprit, and a partner's small faults are not to share the blame. */
    bool is_explained = field(json_array_get(causes, misses - 1), "device");
    bool lost_in_noise = judged->verdict == VERDICT_NOISY,
         slow = judged->verdict <= VERDICT_SUSPECT && !is_explained;
    /* What is only suspect by itself is bad if it explains a result that a standard makes bad. */
    enum verdict blame = slow && judged->verdict == VERDICT_BAD ? VERDICT_BAD : VERDICT_SUSPECT;
    /* Among many cards, one has often corrected an error. That is not why they are slow together. */
    enum verdict error_blame = devices_are_joined(result.device) ? VERDICT_SUSPECT : blame;
    if (result.failed)
        explain_failure(judged);
    json_t *conditions = conditions_of(result);
    FOR_EACH_DEVICE (device, judged->record, result.device) {
        const json_t *seen = json_object_get(conditions, device.id);
        size_t earlier = json_array_size(causes);
        look_at_health(judged, device.json, error_blame);
        look_at_memory(judged, device.json, error_blame);
        look_at_heat(judged, seen);
        look_at_power(judged, device.json, seen, blame);
        look_at_link(judged, device.json, seen, blame);
        look_at_quota(judged, device.json, blame);
        look_at_library(judged, device.json, blame);
        look_at_peaks(judged, device.json, blame);
        if (devices_are_joined(result.device))
            blame_device(judged, device.json, earlier);
    }
    look_at_interference(judged, result, blame);
    if (slow && !has_explanation(judged, misses, blame))
        explain_slowness(judged, conditions, blame);
    json_decref(conditions);
    if (result.above_peak)
        add_cause(judged, CAUSE_ABOVE_PEAK, blame,
                  phrase("%s of the peak",
                         format_percent(result.value / fmin(result.peak, result.peak_observed)).text)
                      .text);
    if (result.noisy && (lost_in_noise || !varies_when_healthy(result)))
        add_cause(judged, CAUSE_NOISE, VERDICT_NOISY,
                  phrase("its samples spread by %s", format_percent(result.spread).text).text);
    else if (lost_in_noise)
        add_cause(judged, CAUSE_NOISE, VERDICT_NOISY, "it falls short, but by no more than the noise");
}
