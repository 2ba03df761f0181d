/* Takes a census of the records, and then judges each result, each run and each host. */
#include "bench/analysis/check/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/analysis/check/judge.h"
#include "bench/analysis/compare/paper.h"
#include "common/base.h"
#include "hosts/detect/inventory.h"

static bool is_held_back(const struct run *run, struct result result)
{
    FOR_EACH_DEVICE (device, run->record, run->swept == SWEPT_LIMIT ? result.device : NULL)
        if (has_lowered_limit(device.json))
            return true;
    return run->swept == SWEPT_CLOCK;
}

static struct judgement compare_result(struct judging *judging, struct result result, const json_t *best,
                                       const json_t *varied)
{
    struct judgement judged = open_result_verdict(judging, result);
    struct phrase title = result_title(result), label = result_case(result, varied);
    if (*label.text)
        phrase_add(&title, ", ", "%s", label.text);
    put_text(judged.entry, "title", title.text);
    struct workload workload = workload_of(result);
    put_text(judged.entry, "case", workload.any_size.text);
    judged.is_held_back = is_held_back(judging->run, result);
    if (judged.verdict != VERDICT_NOT_MEASURED) {
        hold_against_standards(&judged, judging, &workload, best);
        hold_against_contract(&judged, judging);
        hold_pairs_against_each_other(&judged, judging->request->tolerance);
    }
    return judged;
}

static void judge_results(struct judging *judging, const json_t *results)
{
    size_t count = 0;
    struct judgement *all = must_allocate(json_array_size(results), sizeof *all);
    json_t *best = best_results(judging->run), *varied = varied_settings(results);
    FOR_EACH_CASE (result, results)
        all[count++] = compare_result(judging, result, best, varied);
    look_at_gpu_links(all, count, judging->request->tolerance);
    for (size_t i = 0; i < count; i++) {
        if (all[i].verdict != VERDICT_NOT_MEASURED)
            find_causes(&all[i]);
        close_verdict(judging, &all[i]);
    }
    json_decref(best);
    json_decref(varied);
    free(all);
}

static void judge_record(struct judging *judging, size_t index)
{
    struct run run = run_open(&judging->census, index);
    const json_t *results = record_results(run.record);
    judging->run = &run;
    judge_results(judging, results);
    if (!record_is_complete(run.record))
        give_verdict(judging, open_run_verdict(judging, NULL, NULL), CAUSE_INCOMPLETE, VERDICT_BAD,
                     field_text(run.record, "failure.reason",
                                phrase("it stops after %zu results", json_array_size(results)).text));
    else if (record_origin(run.record) == ORIGIN_MEASURED)
        find_what_the_run_lacks(judging);
    else if (field(run.record, "source.program") && !json_array_size(results))
        give_verdict(judging, open_run_verdict(judging, NULL, NULL), CAUSE_INCOMPLETE, VERDICT_BAD,
                     "the log has no result");
    judging->run = NULL;
    run_close(&run);
}

/* Such a file is no record, so it has neither a number nor a host. */
static void judge_broken_file(struct judging *judging, const json_t *file)
{
    struct judgement judged = open_host_verdict(judging, NULL, NULL, "the run");
    json_object_set(judged.entry, "name", field(file, "path"));
    give_verdict(judging, judged, CAUSE_BROKEN_RECORD, VERDICT_BAD, field_text(file, "reason", ""));
}

static struct phrase plain_name(struct device_view device)
{
    struct phrase name = phrase("%s", device.name ? device.name : "unnamed device");
    if (device.is_cpu && device.cores > 0)
        phrase_add(&name, " ", "(%.0f core%s)", device.cores, device.cores > 1 ? "s" : "");
    if (device_kernels(device.json) == KERNELS_PORTABLE)
        phrase_add(&name, " ", "through OpenCL");
    return name;
}

/* `counts` has the number of devices of each model, which is 0 for a reference's. */
static struct phrase model_name(const json_t *models, const json_int_t *counts, const json_t *model)
{
    struct phrase name = plain_name(model_device(model)), build = device_build(model_device(model));
    FOR_EACH_ITEM (other, *build.text ? models : NULL)
        if (other != model && counts[other_index] && !strcmp(plain_name(model_device(other)).text, name.text))
            return phrase("%s (%s)", model_device(model).name ? model_device(model).name : name.text,
                          build.text);
    return name;
}

static void count_hardware(const struct census *census, json_t *hardware)
{
    json_int_t *counts = must_allocate(json_array_size(census->models), sizeof *counts);
    FOR_EACH_KEY (name, census->hosts) {
        json_t *devices = field(json_object_get(census->hosts, name), "devices");
        FOR_EACH_KEY (slot, devices) {
            bool is_part_of_cpu = strncmp(slot, "cpu:", 4) == 0 && field(devices, "cpu");
            if (!is_part_of_cpu)
                counts[json_integer_value(field(json_object_get(devices, slot), "model"))]++;
        }
    }
    FOR_EACH_ITEM (model, census->models)
        if (counts[model_index])
            json_array_append_new(hardware,
                                  json_pack("{so sI}", "name",
                                            text_or_null(model_name(census->models, counts, model).text),
                                            "devices", counts[model_index]));
    free(counts);
}

static void note_run(void *context, const struct run *run)
{
    struct judging *judging = context;
    standards_enter(&judging->peers, run);
    take_readings(&judging->readings, run);
    if (!judging->request->baselines)
        history_enter(&judging->history, run);
}

static json_t *judge_all(const struct check_request *request)
{
    const json_t *standards = request->baselines ? request->baselines : request->references;
    struct judging judging = {
        .request = request,
        .document = json_pack("{sb s{} si s[] s[] s[] s[]}", "accepted", false, "counts", "superseded", 0,
                              "bad_hosts", "hardware", "findings", "verdicts"),
        .tally = tally_open(),
        .peers = standards_open(request->records, SAME_MODEL, SAME_MODEL, true),
        .standards = request->baselines ? standards_open(standards, SAME_MODEL_AND_SLOT, ANY_RMAX, false)
                                        : standards_open(standards, SAME_MODEL, SAME_MODEL, false),
        .readings = readings_open(request->contract),
        .history = history_open(request->records, request->tolerance, false),
    };
    judging.census = census_take(request->records, NULL, note_run, &judging);
    history_enter(&judging.history, NULL);
    judging.baseline = census_take(standards, &judging.census, standards_enter, &judging.standards);
    choose_readings(&judging.readings, &judging.census);

    for (size_t i = 0; i < json_array_size(request->records); i++)
        judge_record(&judging, i);
    FOR_EACH_ITEM (file, request->left_out)
        if (json_is_true(field(file, "broken")))
            judge_broken_file(&judging, file);
    compare_inventories(&judging);
    find_what_peers_have(&judging);
    if (request->contract)
        hold_hosts_against_contract(&judging);
    count_hardware(&judging.census, field(judging.document, "hardware"));

    tally_close(&judging.tally, judging.document);
    readings_close(&judging.readings);
    history_close(&judging.history);
    standards_close(&judging.peers);
    standards_close(&judging.standards);
    census_free(&judging.census);
    census_free(&judging.baseline);
    return judging.document;
}

json_t *check_records(struct check_request request, struct error *err)
{
    if (request.references || request.baselines)
        return judge_all(&request);
    json_t *shipped = json_array();
    request.references = shipped;
    request.uses_shipped = true;
    json_t *document = paper_load_references(shipped, err) ? judge_all(&request) : NULL;
    json_decref(shipped);
    return document;
}
