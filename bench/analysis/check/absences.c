/* Results that should be there, and are not. A device that cannot do something at all is not at fault. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/analysis/check/judge.h"
#include "common/base.h"
#include "hosts/detect/inventory.h"

/* The words of the runner's reasons, as every release has written them. */
#define BUSY "another process is computing on it"
#define NOT_CHOSEN "has nothing in the chosen parts"

enum { LEAST_HOSTS = 3 };

/* The peers need not say it again. */
static void report_gap(struct judging *judging, const char *device, const char *benchmark,
                       const char *evidence)
{
    struct judgement judged = open_run_verdict(judging, device, benchmark);
    if (device && !json_is_true(field(judged.entry, "superseded")))
        put_flag(ensure_object(judging->run->host, "has_gap"), run_slot(judging->run, device), true);
    give_verdict(judging, judged, CAUSE_MISSING_RESULT, VERDICT_BAD, evidence);
}

/* {device, or "" for any: {work: true if it was measured, or else the reason for its skip}} */
static json_t *list_outcomes(const json_t *record)
{
    json_t *outcomes = json_object();
    FOR_EACH_RESULT (result, record_results(record)) {
        if (result_serves_ledger(result))
            continue;
        struct phrase whole = whole_benchmark(result.benchmark), series = titled_work(result);
        const char *works[] = {"", whole.text, result.benchmark, series.text},
                   *devices[] = {"", result.device};
        for (size_t d = 0; d < COUNT_OF(devices); d++)
            for (size_t w = 0; w < COUNT_OF(works); w++) {
                json_t *of_device = ensure_object(outcomes, devices[d]);
                if (!result.skipped)
                    put_flag(of_device, works[w], true);
                else if (!json_object_get(of_device, works[w]))
                    put_text(of_device, works[w],
                             result.reason ? result.reason : "the record gives no reason");
            }
    }
    return outcomes;
}

static struct phrase describe_outcome(const json_t *outcome, const char *otherwise)
{
    return outcome ? phrase("skipped: %s", json_string_value(outcome)) : phrase("%s", otherwise);
}

static const char *note_of_being_busy(const json_t *record, const char *id)
{
    FOR_EACH_ITEM (note, field(record, "notes")) {
        const char *text = json_is_string(note) ? json_string_value(note) : "";
        if (!strncmp(text, id, strlen(id)) && text[strlen(id)] == ' ' && strstr(text, BUSY))
            return text;
    }
    return NULL;
}

static bool baseline_has(const struct judging *judging, struct device_view device, const char *work)
{
    double model = (double)model_number(judging->census.models, judging->run->record, device);
    json_t *hosts = judging->request->baselines ? judging->baseline.hosts : NULL;
    const json_t *host = json_object_get(hosts, field_text(judging->run->host, "name", ""));
    host = host ? host : json_object_iter_value(json_object_iter(hosts));
    json_t *devices = field(host, "devices");
    FOR_EACH_KEY (slot, devices)
        if (field_number(json_object_get(devices, slot), "model") == model &&
            last_measured(&judging->baseline, host, slot, work) >= 0)
            return true;
    return false;
}

/* That the baseline or an earlier run has it shows that the device can do it. */
static bool is_known_to_work(const struct judging *judging, struct device_view device, const char *work)
{
    const struct run *run = judging->run;
    return last_measured(&judging->census, run->host, run_slot(run, device.id), work) < run->time ||
           baseline_has(judging, device, work);
}

static bool is_named(const json_t *record, const char *work)
{
    FOR_EACH_ITEM (name, field(record, "options.benchmarks"))
        if (!strcmp(value_as_text(name).text, work))
            return true;
    return false;
}

static bool sibling_has(const json_t *record, const json_t *outcomes, struct device_view device,
                        const char *work)
{
    FOR_EACH_ITEM (other, field(record, "devices"))
        if (json_is_true(json_object_get(json_object_get(outcomes, field_text(other, "id", "")), work)) &&
            same_name(device, device_view(record, other)))
            return true;
    return false;
}

static void look_at_benchmarks(struct judging *judging, json_t *outcomes, struct device_view device,
                               bool can_do_all)
{
    const json_t *record = judging->run->record, *own = json_object_get(outcomes, device.id);
    /* What is measured only to be compared with a joined solve does not run everything. */
    bool runs_all = can_do_all && !joins_named_devices(record);
    json_t *works = json_object_get(outcomes, "");
    FOR_EACH_KEY (work, works) {
        const json_t *outcome = json_object_get(own, work);
        if (!*work || *work == '=' || strchr(work, '.') || json_is_true(outcome) ||
            (outcome && strstr(json_string_value(outcome), NOT_CHOSEN)))
            continue;
        if ((outcome && is_known_to_work(judging, device, work)) ||
            (runs_all && (is_named(record, work) || sibling_has(record, outcomes, device, work))))
            report_gap(judging, device.id, work,
                       describe_outcome(outcome, "the run should have measured it").text);
    }
}

/* One precision or variant of a benchmark. At a typed size, it may just not fit. */
static void look_at_series(struct judging *judging, const json_t *outcomes)
{
    const struct run *run = judging->run;
    FOR_EACH_RESULT (result, record_results(run->record)) {
        if (!result.skipped || run->size_is_typed || run->superseded[result.index])
            continue;
        const json_t *own = json_object_get(outcomes, result.device);
        struct phrase series = titled_work(result);
        struct device_view device = first_device(run->record, result.device);
        if (device.json && !devices_are_joined(result.device) &&
            !json_is_true(json_object_get(own, series.text)) &&
            json_is_true(json_object_get(own, whole_benchmark(result.benchmark).text)) &&
            is_known_to_work(judging, device, series.text))
            report_gap(judging, device.id, result.benchmark,
                       describe_outcome(json_object_get(own, series.text), "").text);
    }
}

static void look_at_device(struct judging *judging, json_t *outcomes, struct device_view device)
{
    const json_t *outcome = json_object_get(json_object_get(outcomes, device.id), "");
    const char *note = note_of_being_busy(judging->run->record, device.id),
               *reason = json_string_value(outcome);
    bool can_do_all = device.is_gpu && device_kernels(device.json) != KERNELS_PORTABLE;
    if (!json_is_true(outcome) && note)
        report_gap(judging, device.id, NULL, note);
    else if (reason && (strstr(reason, BUSY) || (can_do_all && !strstr(reason, NOT_CHOSEN))))
        report_gap(judging, device.id, NULL, describe_outcome(outcome, "").text);
    else
        look_at_benchmarks(judging, outcomes, device, can_do_all);
}

/* OpenCL's drivers list devices that were never meant to work. */
static void look_at_unavailable(struct judging *judging)
{
    const struct run *run = judging->run;
    FOR_EACH_ITEM (failure, field(run->record, "unavailable")) {
        const char *device = field_text(failure, "device", NULL);
        if (!device || device_kernels(failure) == KERNELS_PORTABLE)
            continue;
        struct judgement judged = open_run_verdict(judging, device, NULL);
        put_flag(judged.entry, "superseded",
                 field_number(run->host, "completed") > run->time &&
                     field_number(run->host, "gpus_record") != (double)run->index);
        give_verdict(judging, judged, CAUSE_MISSING, VERDICT_BAD, field_text(failure, "reason", ""));
    }
}

void find_what_the_run_lacks(struct judging *judging)
{
    const json_t *record = judging->run->record;
    json_t *outcomes = list_outcomes(record);
    FOR_EACH_ITEM (name, field(record, "options.benchmarks")) {
        struct phrase work = value_as_text(name);
        const json_t *outcome = json_object_get(json_object_get(outcomes, ""), work.text);
        if (!json_is_true(outcome))
            report_gap(judging, NULL, work.text,
                       phrase("the run asked for %s, %s", work.text,
                              describe_outcome(outcome, "and has no such result").text)
                           .text);
    }
    FOR_EACH_ITEM (device, record_is_mpi(record) ? NULL : field(record, "devices"))
        if (!field_text(device, "same_as", NULL))
            look_at_device(judging, outcomes, device_view(record, device));
    look_at_series(judging, outcomes);
    look_at_unavailable(judging);
    json_decref(outcomes);
}

/* CPUs of one name may differ in their instructions. Cards of one name do not. */
static struct phrase what_can_do_alike(const json_t *device)
{
    return json_is_true(field(device, "is_gpu"))
               ? phrase("%s %s", field_text(device, "backend", ""), field_text(device, "name", ""))
               : value_as_text(field(device, "model"));
}

/* The like devices in hosts of one kind: {"hosts": {name: true}, "peers": [{"host", "slot"}]}. A
 * host's GPUs together count as one more device. */
static json_t *group_devices(const struct census *census)
{
    json_t *groups = json_object();
    FOR_EACH_KEY (name, census->hosts) {
        json_t *host = json_object_get(census->hosts, name), *devices = field(host, "devices");
        if (!field(host, "record"))
            continue;
        json_t *slots = json_object();
        FOR_EACH_KEY (slot, devices)
            put_text(slots, slot, what_can_do_alike(json_object_get(devices, slot)).text);
        if (count_gpus(host, NULL) > 1)
            put_text(slots, JOINED_SLOT, JOINED_SLOT);
        struct phrase kind = host_kind(host);
        FOR_EACH_KEY (slot, slots) {
            json_t *group = ensure_object(
                groups, phrase("%s %s", json_string_value(json_object_get(slots, slot)), kind.text).text);
            put_flag(ensure_object(group, "hosts"), name, true);
            json_array_append_new(ensure_array(group, "peers"),
                                  json_pack("{sO ss}", "host", host, "slot", slot));
        }
        json_decref(slots);
    }
    return groups;
}

static bool peer_has(const json_t *peer, size_t work)
{
    const json_t *times = json_object_get(field(peer, "host.measured"), field_text(peer, "slot", ""));
    return json_is_number(json_array_get(times, work));
}

/* A benchmark that is missing whole is named once, and not for each of its series. */
static void find_who_lacks(struct judging *judging, const json_t *peers, const json_t *work, size_t number)
{
    size_t having = 0, whole = (size_t)field_number(work, "whole");
    if (field_is(work, "name", "") || (number != whole && !json_is_true(field(work, "is_titled"))))
        return;
    FOR_EACH_ITEM (peer, peers)
        having += peer_has(peer, number);
    if (2 * having <= json_array_size(peers))
        return;
    FOR_EACH_ITEM (peer, peers) {
        const json_t *host = field(peer, "host");
        const char *slot = field_text(peer, "slot", "");
        if (peer_has(peer, number) || (number != whole && !peer_has(peer, whole)) ||
            json_object_get(field(host, "has_gap"), slot))
            continue;
        const json_t *device = json_object_get(field(host, "devices"), slot);
        struct judgement judged = open_host_verdict(judging, host, device, field_text(work, "name", ""));
        json_object_set(judged.entry, "benchmark", field(work, "benchmark"));
        give_verdict(
            judging, judged, CAUSE_MISSING_RESULT, VERDICT_BAD,
            device ? phrase("%zu of %zu like devices have this result", having, json_array_size(peers)).text
                   : phrase("no %s on its GPUs together, which %zu of %zu like hosts have",
                            field_text(work, "name", ""), having, json_array_size(peers))
                         .text);
    }
}

/* A job on several hosts shows that they exist, even one whose own run left nothing. */
static void find_hosts_without_record(struct judging *judging, json_t *rank_hosts)
{
    json_t *hosts = judging->census.hosts;
    size_t having = 0, count = json_object_size(rank_hosts);
    FOR_EACH_KEY (name, rank_hosts)
        having += field(json_object_get(hosts, name), "record") != NULL;
    FOR_EACH_KEY (name, count >= LEAST_HOSTS && 2 * having > count ? rank_hosts : NULL) {
        json_t *host = json_object_get(hosts, name);
        if (!host || field(host, "record") || field(host, "is_reported"))
            continue;
        put_flag(host, "is_reported", true);
        give_verdict(
            judging, open_host_verdict(judging, host, NULL, "the host"), CAUSE_MISSING_HOST, VERDICT_BAD,
            phrase("it took part in a job, but has no record of its own, as %zu of those %zu hosts have",
                   having, count)
                .text);
    }
}

/* `tested` has the hosts that took part, as keys. Each of the others is named once. */
static void report_if_untested(struct judging *judging, json_t *host, const json_t *tested,
                               struct phrase evidence)
{
    const char *name = field_text(host, "name", NULL);
    if (!name || json_object_get(tested, name) || field(host, "is_untested"))
        return;
    put_flag(host, "is_untested", true);
    struct judgement judged = open_host_verdict(judging, host, NULL, "network");
    put_text(judged.entry, "benchmark", "network");
    give_verdict(judging, judged, CAUSE_MISSING_RESULT, VERDICT_BAD, evidence.text);
}

/* A network's figures are easier to reach on fewer hosts, and say nothing of a host that took no part. */
static void find_hosts_outside_reading(void *context, struct term_reading reading)
{
    struct judging *judging = context;
    const char *benchmark = field_text(reading.term, "benchmark", "");
    if (!reading.found || strcmp(whole_benchmark(benchmark).text, "network") != 0)
        return;
    json_t *tested = record_rank_hosts(json_array_get(judging->request->records, reading.record));
    FOR_EACH_KEY (key, judging->census.hosts)
        report_if_untested(judging, json_object_get(judging->census.hosts, key), tested,
                           phrase("it took no part in the contract's [cluster] %s", benchmark));
    json_decref(tested);
}

static void find_hosts_outside_network(struct judging *judging)
{
    json_t *hosts = judging->census.hosts, *tested = json_object(), *kinds = group_hosts(&judging->census);
    FOR_EACH_KEY (key, hosts) {
        const json_t *job = json_object_get(hosts, key);
        if (!field_text(job, "name", NULL) &&
            !isnan(last_measured(&judging->census, job, ANY_SLOT, "network")))
            json_object_update(tested, field(job, "rank_hosts"));
    }
    FOR_EACH_KEY (kind, kinds) {
        const json_t *like = json_object_get(kinds, kind);
        size_t having = 0, count = json_array_size(like);
        FOR_EACH_ITEM (host, like)
            having += json_object_get(tested, field_text(host, "name", "")) != NULL;
        FOR_EACH_ITEM (host, count >= LEAST_HOSTS && 2 * having > count ? like : NULL)
            report_if_untested(
                judging, host, tested,
                phrase("it took no part in a test of the network, as %zu of %zu like hosts did", having,
                       count));
    }
    json_decref(kinds);
    json_decref(tested);
}

/* Checking a few hosts against a whole fleet's baseline is no sign that the others are gone. */
static void find_hosts_of_baseline(struct judging *judging)
{
    json_t *earlier = judging->baseline.hosts, *gone = json_array();
    size_t present = 0;
    FOR_EACH_KEY (name, earlier) {
        json_t *host = json_object_get(earlier, name);
        if (field(host, "record") && json_object_get(judging->census.hosts, name))
            present++;
        else if (field(host, "record"))
            json_array_append_new(gone, json_pack("{ss}", "name", name));
    }
    FOR_EACH_ITEM (host, present > json_array_size(gone) ? gone : NULL)
        give_verdict(judging, open_host_verdict(judging, host, NULL, "the host"), CAUSE_MISSING_HOST,
                     VERDICT_SUSPECT, "the baseline has it, and it has no record now");
    json_decref(gone);
}

void find_what_peers_have(struct judging *judging)
{
    each_reading(&judging->readings, &judging->census, find_hosts_outside_reading, judging);
    find_hosts_outside_network(judging);
    if (judging->request->baselines)
        find_hosts_of_baseline(judging);
    FOR_EACH_KEY (key, judging->census.hosts)
        find_hosts_without_record(judging, field(json_object_get(judging->census.hosts, key), "rank_hosts"));
    json_t *groups = group_devices(&judging->census);
    FOR_EACH_KEY (key, groups) {
        const json_t *group = json_object_get(groups, key);
        if (json_object_size(field(group, "hosts")) >= LEAST_HOSTS)
            FOR_EACH_ITEM (work, judging->census.works)
                find_who_lacks(judging, field(group, "peers"), work, work_index);
    }
    json_decref(groups);
}
