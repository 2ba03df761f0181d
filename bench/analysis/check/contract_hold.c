/* Holds results and hosts against a contract. Noise excuses no miss, and what is unknown is a miss. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "bench/analysis/check/judge.h"
#include "common/base.h"
#include "common/units.h"
#include "common/words.h"

#define BURN_IN_PART 0.99 /* its first round starts a moment after its clock */

static struct formatted format_figure(const json_t *term, double value, int digits)
{
    bool is_integer = field_is(term, "unit", "flop/s") && field_is(term, "precision", "int8");
    return format_si_digits(value, unit_symbol(is_integer ? "op/s" : field_text(term, "unit", "")), digits);
}

/* With enough digits to show a narrow miss. */
struct phrase describe_miss(const json_t *term, double value)
{
    double figure = field_number(term, "figure");
    int digits = fabs(value / figure - 1) < 0.01 ? 5 : 3;
    return phrase("%s at %s, where the contract %s %s", field_text(term, "key", ""),
                  format_figure(term, value, digits).text, term_is_most(term) ? "allows" : "asks for",
                  format_figure(term, figure, digits).text);
}

void hold_against_contract(struct judgement *judged, const struct judging *judging)
{
    const struct readings *readings = &judging->readings;
    const json_t *numbers =
        json_object_get(readings->chosen, phrase("%zu %zu", judging->run->index, judged->result.index).text);
    FOR_EACH_ITEM (term, readings->terms)
        judged->below_contract |= field_is(term, "benchmark", "link.peer") &&
                                  term_matches(term, judged->result, false) &&
                                  judged->result.value < field_number(term, "figure");
    FOR_EACH_ITEM (number, numbers) {
        const json_t *term = json_array_get(readings->terms, json_integer_value(number));
        if (field_is(term, "benchmark", "stress"))
            continue;
        double value = term_value(judged->result), figure = field_number(term, "figure");
        double ratio = term_is_most(term) ? figure / value : value / figure;
        note_standard(judged, "contract", field_text(term, "key", ""), figure, ratio, 1);
        lower_to(judged, VERDICT_GOOD);
        if (ratio < 1 && !hold_pairs_against_term(judged, term))
            add_cause(judged, CAUSE_CONTRACT, VERDICT_BAD, describe_miss(term, value).text);
    }
}

static void report_miss(struct judging *judging, const json_t *host, const json_t *device, const char *title,
                        enum cause cause, const char *evidence)
{
    give_verdict(judging, open_host_verdict(judging, host, device, title), cause, VERDICT_BAD, evidence);
}

/* A burn-in that is too short is no fault of its rate, so it is the host's verdict. */
static void look_at_reading(void *context, struct term_reading reading)
{
    const json_t *term = reading.term;
    bool too_short =
        field_is(term, "benchmark", "stress") && reading.value < BURN_IN_PART * field_number(term, "figure");
    if (reading.found && !too_short)
        return;
    struct judgement judged =
        open_host_verdict(context, reading.host, reading.device, field_text(term, "key", ""));
    json_object_set(judged.entry, "benchmark", field(term, "benchmark"));
    if (too_short)
        give_verdict(context, judged, CAUSE_CONTRACT, VERDICT_BAD,
                     phrase("a burn-in of %s, where the contract asks for %s",
                            format_duration(reading.value).text,
                            format_duration(field_number(term, "figure")).text)
                         .text);
    else
        give_verdict(context, judged, CAUSE_MISSING_RESULT, VERDICT_BAD,
                     phrase("no passed result for the contract's [%s] %s", field_text(term, "section", ""),
                            field_text(term, "key", ""))
                         .text);
}

/* "H100" is in "NVIDIA H100 80GB HBM3", but "H200" is not in "GH200", nor "A10" in "A100". */
static const char *find_word(const char *name, const char *word)
{
    for (const char *at = name; (at = strcasestr(at, word)); at++)
        if ((at == name || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[strlen(word)]))
            return at;
    return NULL;
}

/* Other words may stand between them, as in "Intel(R) Xeon(R) Platinum". */
static bool has_words(const char *name, const char *text)
{
    json_t *words = split_words(text, " \t");
    FOR_EACH_ITEM (word, words)
        if (name && json_string_length(word))
            name = find_word(name, json_string_value(word));
    json_decref(words);
    return name;
}

static bool is_version_of(const char *version, const char *branch)
{
    return !strncmp(version, branch, strlen(branch)) && !isdigit((unsigned char)version[strlen(branch)]);
}

static struct phrase show(const json_t *value, const char *key)
{
    if (!value || json_is_null(value))
        return phrase("unknown");
    if (json_is_boolean(value))
        return phrase("%s", json_is_true(value) ? "yes" : "no");
    return strstr(key, "memory") ? phrase("%s", format_si_digits(json_number_value(value), "B", 4).text)
                                 : value_as_text(value);
}

static bool meets(const json_t *value, const json_t *wanted, const char *key)
{
    if (json_is_string(wanted))
        return json_is_string(value) && (strcmp(key, "driver") != 0 ? has_words : is_version_of)(
                                            json_string_value(value), json_string_value(wanted));
    if (json_is_boolean(wanted) || !strcmp(key, "gpus"))
        return json_equal(value, wanted);
    return json_number_value(value) >= json_number_value(wanted);
}

static void hold_item(struct judging *judging, const json_t *host, const json_t *gpu, const char *key,
                      const json_t *value)
{
    const json_t *wanted = json_object_get(field(judging->request->contract, "inventory"), key);
    if (!wanted || meets(value, wanted, key))
        return;
    bool too_few = !strcmp(key, "gpus") && json_number_value(value) < json_number_value(wanted);
    report_miss(
        judging, host, gpu, "the inventory", too_few ? CAUSE_MISSING : CAUSE_CONTRACT,
        phrase("%s is %s, where the contract asks for %s", key, show(value, key).text, show(wanted, key).text)
            .text);
}

/* What is asked of each GPU is missed by a host that has none. */
static void hold_inventory(struct judging *judging, const json_t *host)
{
    static const char *const of_gpus[][2] = {
        {"gpu_model", "name"}, {"gpu_memory", "memory_bytes"}, {"ecc", "ecc"}, {"nvlinks", "nvlinks"}};
    json_t *gpus = json_integer(count_gpus(host, NULL)), *devices = field(host, "devices");
    json_t *driver = *driver_version(host).text ? text_or_null(driver_version(host).text) : NULL;
    hold_item(judging, host, NULL, "gpus", gpus);
    hold_item(judging, host, NULL, "memory", field(host, "memory_bytes"));
    hold_item(judging, host, NULL, "cpu_model", field(devices, "cpu.name"));
    hold_item(judging, host, NULL, "driver", driver);
    for (size_t i = 0; i < COUNT_OF(of_gpus); i++) {
        if (!json_integer_value(gpus))
            hold_item(judging, host, NULL, of_gpus[i][0], NULL);
        FOR_EACH_KEY (slot, devices) {
            const json_t *device = json_object_get(devices, slot);
            if (json_is_true(field(device, "is_gpu")))
                hold_item(judging, host, device, of_gpus[i][0], field(device, of_gpus[i][1]));
        }
    }
    json_decref(gpus);
    json_decref(driver);
}

static struct phrase in_lower_case(const char *name, size_t length)
{
    struct phrase lower = phrase("%.*s", (int)length, name);
    for (char *c = lower.text; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

/* A name with a domain is there if the host has the same one, or none. */
static void note_present(json_t *present, const char *name)
{
    put_flag(present, in_lower_case(name, strlen(name)).text, true);
    struct phrase first = in_lower_case(name, strcspn(name, "."));
    if (!json_object_get(present, first.text))
        put_flag(present, first.text, false);
}

static bool is_present(const json_t *present, const char *name)
{
    return json_object_get(present, in_lower_case(name, strlen(name)).text) ||
           json_is_true(json_object_get(present, in_lower_case(name, strcspn(name, ".")).text));
}

void hold_hosts_against_contract(struct judging *judging)
{
    const json_t *contract = judging->request->contract;
    json_t *present = json_object();
    FOR_EACH_KEY (key, judging->census.hosts) {
        const json_t *host = json_object_get(judging->census.hosts, key);
        if (field_text(host, "name", NULL)) {
            note_present(present, field_text(host, "name", ""));
            hold_inventory(judging, host);
        }
    }
    if (!json_object_size(present) && json_object_size(field(contract, "inventory")))
        report_miss(judging, NULL, NULL, "the inventory", CAUSE_MISSING_HOST,
                    "no record describes a host, for the contract's [inventory]");
    FOR_EACH_ITEM (name, field(contract, "hosts")) {
        if (is_present(present, json_string_value(name)))
            continue;
        json_t *host = json_pack("{sO}", "name", name);
        report_miss(judging, host, NULL, "the host", CAUSE_MISSING_HOST,
                    "the contract names it, and it has no record");
        json_decref(host);
    }
    json_decref(present);
    each_reading(&judging->readings, &judging->census, look_at_reading, judging);
}
