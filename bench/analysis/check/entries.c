/* A verdict's entry in the document: on a result, a run or a host. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/analysis/check/judge.h"

/* An error that rank 0 did not share begins with the rank that met it. */
static const char *host_that_failed(const json_t *record, struct result result)
{
    static const char start[] = "rank ";
    if (!result.failed || !result.reason || strncmp(result.reason, start, strlen(start)) != 0)
        return NULL;
    return record_rank_host(record, strtoul(result.reason + strlen(start), NULL, 10), NULL);
}

/* Rank 0's host is not at fault for what a job on several hosts, or the network, does. */
static const char *host_to_blame(const struct run *run, struct result result)
{
    if (record_origin(run->record) != ORIGIN_MEASURED)
        return record_host(run->record);
    if (!result.passed && field_text(run->record, "failure.host", NULL))
        return field_text(run->record, "failure.host", NULL);
    if (benchmark_starts(result, "network"))
        return NULL;
    return field_text(run->host, "name", host_that_failed(run->record, result));
}

static struct judgement open_entry(const json_t *record, double index, const char *host, struct result result)
{
    json_t *entry = json_pack("{sn so so ss?}", "verdict", "record",
                              isnan(index) ? json_null() : json_integer((json_int_t)index), "host",
                              text_or_null(host), "name", record ? record_name(record) : host);
    put_copies(entry, record, (const char *[]){"started", "origin", NULL});
    put_copies(
        entry, result.json,
        (const char *[]){"device", "benchmark", "variant", "precision", "parameters", "value", "unit", NULL});
    if (!result.passed)
        put_text(entry, "value", NULL);
    put_text(entry, "title", "the run");
    put_text(entry, "case", NULL);
    put_flag(entry, "superseded", false);
    ensure_array(entry, "against");
    ensure_array(entry, "causes");
    struct judgement judged = {record, result, entry, .verdict = VERDICT_COUNT};
    bool measured = !result.skipped && (!record || record_origin(record) != ORIGIN_PROJECTED);
    lower_to(&judged, measured ? VERDICT_NO_REFERENCE : VERDICT_NOT_MEASURED);
    return judged;
}

struct judgement open_result_verdict(const struct judging *judging, struct result result)
{
    const struct run *run = judging->run;
    struct judgement judged = open_entry(run->record, (double)run->index, host_to_blame(run, result), result);
    put_flag(judged.entry, "superseded", run->superseded[result.index]);
    return judged;
}

static bool all_is_superseded(const struct judging *judging, const char *device)
{
    const struct run *run = judging->run;
    FOR_EACH_CASE (result, record_results(run->record))
        if (!result.skipped && !run->superseded[result.index] && (!device || !strcmp(result.device, device)))
            return false;
    FOR_EACH_ITEM (name, field(run->record, "options.benchmarks"))
        if (!(last_measured(&judging->census, run->host, ANY_SLOT, value_as_text(name).text) > run->time))
            return false;
    bool is_burn_in = field(run->record, "options.duration");
    return field_number(run->host, "completed") > run->time &&
           (!is_burn_in || last_measured(&judging->census, run->host, ANY_SLOT, "stress") > run->time);
}

struct judgement open_run_verdict(const struct judging *judging, const char *device, const char *benchmark)
{
    const struct run *run = judging->run;
    struct result nothing = result_view(NULL);
    struct judgement judged =
        open_entry(run->record, (double)run->index, host_to_blame(run, nothing), nothing);
    put_text(judged.entry, "device", device);
    put_text(judged.entry, "benchmark", benchmark);
    if (benchmark)
        put_text(judged.entry, "title", benchmark);
    const char *slot = device ? run_slot(run, device) : ANY_SLOT;
    put_flag(judged.entry, "superseded",
             last_measured(&judging->census, run->host, slot, benchmark ? benchmark : "") > run->time &&
                 (benchmark || all_is_superseded(judging, device)));
    return judged;
}

struct judgement open_host_verdict(const struct judging *judging, const json_t *host, const json_t *device,
                                   const char *title)
{
    double index = field_number(host, "record");
    const json_t *record = isnan(index) ? NULL : json_array_get(judging->request->records, (size_t)index);
    struct judgement judged = open_entry(record, index, field_text(host, "name", NULL), result_view(NULL));
    put_text(judged.entry, "device", field_text(device, "id", NULL));
    put_text(judged.entry, "title", title);
    judged.card = device;
    return judged;
}

void close_verdict(struct judging *judging, struct judgement *judged)
{
    const struct check_request *request = judging->request;
    tally_verdict(&judging->tally, judged);
    if (request->hear)
        request->hear(request->context, judged->entry, judged->record, judged->result);
    else
        json_array_append(field(judging->document, "verdicts"), judged->entry);
    json_decref(judged->entry);
}

void give_verdict(struct judging *judging, struct judgement judged, enum cause cause, enum verdict verdict,
                  const char *evidence)
{
    add_cause(&judged, cause, verdict, evidence);
    close_verdict(judging, &judged);
}
