/* Sums the verdicts up: each cause once, and under it each device once, with its worst result. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/analysis/check/judge.h"
#include "common/base.h"
#include "common/units.h"

const char *const verdict_names[VERDICT_COUNT] = {"bad",     "suspect",   "too noisy",    "good",
                                                  "typical", "near peak", "no reference", "not measured"};

static int verdict_of(const json_t *object)
{
    int verdict = 0;
    while (verdict < VERDICT_COUNT && !field_is(object, "verdict", verdict_names[verdict]))
        verdict++;
    return verdict;
}

/* The standard that it misses by most, or null. */
static json_t *missed_standard(const json_t *entry)
{
    json_t *missed = json_null();
    FOR_EACH_ITEM (standard, field(entry, "against")) {
        double ratio = field_number(standard, "ratio");
        if (ratio < field_number(standard, "least") && !(ratio >= field_number(missed, "ratio")))
            missed = standard;
    }
    return missed;
}

static json_t *describe_card(const json_t *device)
{
    if (!field_text(device, "uuid", field_text(device, "pci_address", NULL)))
        return json_null();
    json_t *card = json_object();
    put_copies(card, device, (const char *[]){"name", "serial", "uuid", "pci_address", NULL});
    return card;
}

/* A cause may name a host or a device other than its entry's. */
static json_t *culprit(const json_t *entry, const json_t *cause, const char *key)
{
    return field(field(cause, key) ? cause : entry, key);
}

static void add_case(json_t *cases, const struct judgement *judged, const json_t *cause)
{
    const json_t *entry = judged->entry;
    const char *host = json_string_value(culprit(entry, cause, "host")),
               *device = json_string_value(culprit(entry, cause, "device"));
    /* What differs in an inventory, or in a network, is not summed up by its worst. */
    bool stands_alone = !host || (!judged->result.json && !field_is(cause, "cause", "missing_result"));
    char *key = must_format("%s\n%s\n%s\n%s", host ? host : "", field_text(entry, "name", ""),
                            devices_label(device ? device : "").text,
                            stands_alone ? field_text(cause, "evidence", "") : "");
    json_t *each = ensure_object(cases, key),
           *missed = field(cause, "missed") ? field(cause, "missed") : missed_standard(entry);
    free(key);
    bool further_short = field_number(missed, "ratio") < fmin(1, field_number(each, "missed.ratio"));
    if (verdict_of(cause) < verdict_of(each) || (verdict_of(cause) == verdict_of(each) && further_short)) {
        put_copies(each, entry, (const char *[]){"record", "host", "name", "device", "title", NULL});
        put_copies(each, cause, (const char *[]){"verdict", "evidence", "fix", NULL});
        json_object_set(each, "host", culprit(entry, cause, "host"));
        json_object_set(each, "device", culprit(entry, cause, "device"));
        /* A job's record is named after rank 0's host. */
        if (record_is_mpi(judged->record) && !field_text(judged->record, "label", NULL))
            put_text(each, "name", host ? host : "the cluster");
        json_object_set(each, "missed", missed);
        json_object_set(each, "between", field(cause, "between"));
        struct device_view first = first_device(judged->record, device),
                           second = device ? next_device(judged->record, &first) : first;
        bool is_link = field_is(cause, "cause", cause_texts[CAUSE_GPU_LINK].name);
        json_object_set_new(
            each, "card",
            describe_card(judged->card || (second.json && !is_link) ? judged->card : first.json));
        json_object_set_new(each, "other_card", describe_card(is_link ? second.json : NULL));
    }
    put_integer(each, "results", json_integer_value(field(each, "results")) + 1);
}

static void add_finding(json_t *findings, const struct cause_text *cause, json_t *cases, int verdict)
{
    json_t *listed = json_array();
    FOR_EACH_KEY (key, cases)
        if (verdict_of(json_object_get(cases, key)) == verdict)
            json_array_append(listed, json_object_get(cases, key));
    /* Failures may bring a fix of their own, which stands if they agree on it. */
    const char *fix = field_text(json_array_get(listed, 0), "fix", "");
    FOR_EACH_ITEM (each, listed)
        fix = field_is(each, "fix", fix) ? fix : cause->fix;
    if (json_array_size(listed))
        json_array_append_new(findings,
                              json_pack("{ss ss ss ss sO}", "verdict", verdict_names[verdict], "cause",
                                        cause->name, "title", cause->title, "fix", fix, "cases", listed));
    json_decref(listed);
}

struct tally tally_open(void)
{
    return (struct tally){.by_cause = json_object(), .bad_hosts = json_object()};
}

void tally_verdict(struct tally *tally, const struct judgement *judged)
{
    if (json_is_true(field(judged->entry, "superseded"))) {
        tally->superseded++;
        return;
    }
    tally->counts[judged->verdict]++;
    FOR_EACH_ITEM (cause, field(judged->entry, "causes")) {
        const char *host = json_string_value(culprit(judged->entry, cause, "host"));
        if (host && verdict_of(cause) == VERDICT_BAD)
            put_flag(tally->bad_hosts, host, true);
        add_case(ensure_object(tally->by_cause, field_text(cause, "cause", "")), judged, cause);
    }
}

static int by_name(const void *one, const void *other)
{
    return strverscmp(*(const char *const *)one, *(const char *const *)other);
}

static void list_in_order(json_t *names, json_t *list)
{
    size_t count = 0;
    const char **sorted = (const char **)must_allocate(json_object_size(names), sizeof *sorted);
    FOR_EACH_KEY (name, names)
        sorted[count++] = name;
    qsort((void *)sorted, count, sizeof *sorted, by_name);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_string(sorted[i]));
    free((void *)sorted);
}

void tally_close(struct tally *tally, json_t *document)
{
    put_flag(document, "accepted", tally->counts[VERDICT_BAD] == 0);
    put_integer(document, "superseded", tally->superseded);
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        put_integer(field(document, "counts"), verdict_names[verdict], tally->counts[verdict]);
        for (int cause = 0; cause < CAUSE_COUNT; cause++)
            add_finding(field(document, "findings"), &cause_texts[cause],
                        json_object_get(tally->by_cause, cause_texts[cause].name), verdict);
    }
    list_in_order(tally->bad_hosts, field(document, "bad_hosts"));
    json_decref(tally->bad_hosts);
    json_decref(tally->by_cause);
}

struct phrase check_tally(const json_t *document)
{
    struct phrase tally = {""};
    for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        double count = field_number(field(document, "counts"), verdict_names[verdict]);
        if (count > 0)
            phrase_add(&tally, ", ", "%.0f %s", count, verdict_names[verdict]);
    }
    if (field_number(document, "superseded") > 0)
        phrase_add(&tally, "; ", "newer results supersede %.0f more", field_number(document, "superseded"));
    return tally;
}

char *check_case_text(const json_t *each)
{
    const char *host = field_text(each, "host", NULL), *evidence = field_text(each, "evidence", "");
    if (!host && !field_text(each, "device", NULL))
        return must_format("%s", evidence);
    struct phrase place = phrase("%s", host ? host : field_text(each, "name", "")),
                  what = phrase("%s", field_text(each, "title", ""));
    if (host && !field_is(each, "name", host))
        phrase_add(&place, " ", "(%s)", field_text(each, "name", ""));
    if (host && field_text(each, "device", NULL))
        phrase_add(&place, " ", "%s", devices_label(field_text(each, "device", "")).text);
    if (field_text(each, "missed.basis", NULL))
        phrase_add(&what, ", ", "at %s of the %s", format_percent(field_number(each, "missed.ratio")).text,
                   field_text(each, "missed.basis", ""));
    if (field(each, "missed.size"))
        phrase_add(&what, " ", "at N %.0f", field_number(each, "missed.size"));
    if (field_number(each, "results") > 1)
        phrase_add(&what, ", ", "and %.0f more", field_number(each, "results") - 1);
    if (!*evidence || (!field_text(each, "device", NULL) && field_number(each, "results") == 1))
        return must_format("%s: %s", place.text, *evidence ? evidence : what.text);
    return must_format("%s: %s [%s]", place.text, evidence, what.text);
}
