#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "bench/analysis/check/contract.h"
#include "bench/runner/suite.h"
#include "common/base.h"
#include "common/files.h"
#include "common/host_list.h"
#include "common/ini_file.h"
#include "common/precision.h"
#include "common/units.h"

enum { MAX_CONTRACT_KB = 256, MAX_TERMS = 200, MOST_NAMES = 8 * MAX_BENCHMARKS };

static const char *const sections[] = {"hosts", "inventory", "gpu", "cpu", "node", "cluster"};
static const char *const inventory_keys[] = {"gpus", "nvlinks", "memory",    "gpu_memory",
                                             "ecc",  "driver",  "gpu_model", "cpu_model"};

struct reader {
    json_t *contract;
    json_t *seen; /* {"section key": true} */
    const char *section;
};

/* The candidate that is this word in any letter case, or NULL. */
static const char *choose(const char *word, const char *const *candidates, size_t count, const char *what,
                          struct error *err)
{
    struct phrase all = {""};
    for (size_t i = 0; i < count; i++) {
        if (!strcasecmp(word, candidates[i]))
            return candidates[i];
        phrase_add(&all, ", ", "%s", candidates[i]);
    }
    error_format(err, ERROR_INPUT, "'%.64s' is not %s", word, what);
    const char *nearest = nearest_word(word, candidates, count);
    if (nearest)
        error_format_hint(err, "did you mean %s?", nearest);
    else
        error_format_hint(err, "use one of %s", all.text);
    return NULL;
}

/* A benchmark that has parts has no result of its own, unless it is `latency`. */
static const char *choose_benchmark(const char *word, struct error *err)
{
    const char *names[MOST_NAMES] = {"stress", "latency", "network.pairs", "network.allreduce",
                                     "network.alltoall"};
    size_t count = 5;
    struct suite suite = suite_all();
    for (int i = 0; i < suite.count; i++) {
        const struct benchmark *benchmark = suite.benchmarks[i];
        if (!benchmark->parts)
            names[count++] = benchmark->name;
        for (const char *const *part = benchmark->parts; part && *part && count < MOST_NAMES - MAX_BENCHMARKS;
             part++)
            names[count++] = *part;
    }
    const char *name = choose(word, names, count, "the name of a result", err);
    for (size_t i = 0; !name && i < count; i++)
        if (!strncasecmp(names[i], word, strlen(word)) && names[i][strlen(word)] == '.')
            error_format_hint(err, "name one of its parts, such as %s", names[i]);
    return name;
}

static bool take_word(json_t *term, const char *word, struct error *err)
{
    static const char *const modes[] = {"burst", "sustained", "vector", "tensor", "L1",
                                        "L2",    "L3",        "memory", NULL};
    struct suite suite = suite_all();
    struct word_list list = {0};
    for (enum precision each = 0; each < PRECISION_COUNT; each++)
        word_list_add(&list, (const char *[]){precision_name(each), NULL});
    suite_list_variants(&suite, &list);
    word_list_add(&list, modes);
    const char *known = choose(word, list.words, list.count, "a precision, a variant or a mode", err);
    for (size_t i = 0; known && i < PRECISION_COUNT; i++)
        if (known == list.words[i]) {
            if (field(term, "precision"))
                return error_set(err, ERROR_INPUT, "the key names two precisions");
            put_text(term, "precision", known);
            return true;
        }
    if (known)
        put_flag(field(term, "words"), known, true);
    return known;
}

static bool suits_section(const char *benchmark, const char *section, struct error *err)
{
    bool of_network = !strncmp(benchmark, "network", strlen("network")),
         is_solve = !strncmp(benchmark, "linpack", strlen("linpack"));
    if (!strcmp(section, "cluster") ? of_network || is_solve
        : !strcmp(section, "node")  ? is_solve
                                    : !of_network)
        return true;
    error_set(err, ERROR_INPUT, "%s does not belong in [%s]", benchmark, section);
    return error_hint(err, "move it to %s", of_network ? "[cluster]" : "[gpu] or [cpu]");
}

json_t *contract_term(const char *section, const char *key, struct error *err)
{
    static const char separators[] = " \t(),";
    char *words = must_format("%s", key), *rest;
    const char *word = strtok_r(words, separators, &rest),
               *benchmark = choose_benchmark(word ? word : "", err);
    json_t *term = json_pack("{ss ss? s{}}", "section", section, "benchmark", benchmark, "words");
    bool valid = benchmark && suits_section(benchmark, section, err);
    struct phrase spelled = phrase("%s", valid ? benchmark : "");
    while (valid && (word = strtok_r(NULL, separators, &rest)))
        valid = take_word(term, word, err);
    if (field(term, "precision"))
        phrase_add(&spelled, " ", "%s", field_text(term, "precision", ""));
    FOR_EACH_KEY (each, field(term, "words"))
        phrase_add(&spelled, " ", "%s", each);
    put_text(term, "key", spelled.text);
    free(words);
    if (valid)
        return term;
    json_decref(term);
    return NULL;
}

/* A bare number would be taken for so little that anything meets it. */
static bool has_unit(const char *value, struct error *err)
{
    if (!*value || !strchr("0123456789.", value[strlen(value) - 1]))
        return true;
    error_set(err, ERROR_INPUT, "'%.64s' has no unit", value);
    return error_hint(err, "write it like 50 TFLOP/s, 2.9 TB/s, 400 ns, 10 min or 80 GB");
}

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes && strncmp(name, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes;
}

/* The pairs of a network have both a bandwidth and a latency. No latency takes minutes, as "50000 M" would.
 */
static bool take_figure(json_t *term, const char *value, struct error *err)
{
    const char *benchmark = field_text(term, "benchmark", "");
    double figure;
    bool is_time =
        starts_with_any(benchmark, (const char *[]){"latency", "stress", NULL}) ||
        (!strcmp(benchmark, "network.pairs") && parse_duration(value, &figure, err) && figure < 60);
    bool is_bandwidth =
        starts_with_any(benchmark, (const char *[]){"stream", "cache", "link", "stride", "network", NULL});
    if (!has_unit(value, err) ||
        !(is_time ? parse_duration(value, &figure, err)
                  : parse_quantity(value, is_bandwidth ? QUANTITY_BYTES_PER_SECOND : QUANTITY_FLOPS, &figure,
                                   err)))
        return false;
    put_text(term, "unit", is_time ? "s" : is_bandwidth ? "byte/s" : "flop/s");
    put_number(term, "figure", figure);
    return true;
}

static bool is_new(struct reader *reader, const char *key, const char *unit, struct error *err)
{
    struct phrase name = phrase("%s %s %s", reader->section, key, unit);
    if (json_object_get(reader->seen, name.text)) {
        error_set(err, ERROR_INPUT, "[%s] has '%s' twice", reader->section, key);
        return error_hint(err, "remove one");
    }
    put_flag(reader->seen, name.text, true);
    return true;
}

static bool take_term(struct reader *reader, const char *key, const char *value, struct error *err)
{
    json_t *terms = field(reader->contract, "terms");
    if (json_array_size(terms) == MAX_TERMS)
        return error_set(err, ERROR_INPUT, "a contract may have at most %d figures", MAX_TERMS);
    json_t *term = contract_term(reader->section, key, err);
    if (!term)
        return false;
    json_array_append_new(terms, term);
    return take_figure(term, value, err) &&
           is_new(reader, field_text(term, "key", ""), field_text(term, "unit", ""), err);
}

static bool note_inventory_key(struct reader *reader, const char *word, const char *value, struct error *err)
{
    static const char *const answers[] = {"yes", "on", "true", "no", "off", "false"};
    const char *key = choose(word, inventory_keys, COUNT_OF(inventory_keys), "a key of [inventory]", err);
    if (!key || !is_new(reader, key, "", err))
        return false;
    json_t *inventory = field(reader->contract, "inventory");
    int64_t number;
    if (!strcmp(key, "gpus") || !strcmp(key, "nvlinks") || strstr(key, "memory")) {
        if (strstr(key, "memory") ? !has_unit(value, err) || !parse_bytes(value, &number, err)
                                  : !parse_integer(value, 0, 1000, &number, err))
            return false;
        put_integer(inventory, key, number);
    } else if (!strcmp(key, "ecc")) {
        const char *answer = choose(value, answers, COUNT_OF(answers), "yes or no", err);
        if (!answer)
            return false;
        put_flag(inventory, key, answer == answers[0] || answer == answers[1] || answer == answers[2]);
    } else if (!strcmp(key, "driver") &&
               (!isdigit((unsigned char)*value) || value[strspn(value, "0123456789.")])) {
        error_set(err, ERROR_INPUT, "'%.64s' is not a driver's version", value);
        return error_hint(err, "write it like 580 or 580.178.04");
    } else {
        put_text(inventory, key, value);
    }
    return true;
}

static bool take_key(void *context, const char *key, const char *typed, struct error *err)
{
    struct reader *reader = context;
    char *copy = must_format("%s", typed), *value = ini_value(copy, strcasestr(key, "model"));
    bool taken;
    if (!value[strspn(value, ", \t")]) {
        error_format(err, ERROR_INPUT, "'%s' has no value", key);
        taken = error_hint(err, "give one, or remove the line");
    } else if (!strcmp(reader->section, "hosts")) {
        taken = choose(key, (const char *[]){"names"}, 1, "a key of [hosts]", err) &&
                host_list_expand(value, field(reader->contract, "hosts"), err);
    } else {
        taken =
            (!strcmp(reader->section, "inventory") ? note_inventory_key : take_term)(reader, key, value, err);
    }
    free(copy);
    return taken;
}

static bool is_key(const char *words)
{
    struct error unused;
    json_t *term = contract_term("gpu", words, &unused);
    term = term ? term : contract_term("cluster", words, &unused);
    bool is_term = term;
    json_decref(term);
    return is_term || !strcasecmp(words, "names") ||
           choose(words, inventory_keys, COUNT_OF(inventory_keys), "", &unused);
}

static bool begin_section(void *context, const char *title, int line __attribute__((unused)),
                          struct error *err)
{
    struct reader *reader = context;
    size_t length = strlen(title);
    while (length && isblank((unsigned char)title[length - 1]))
        length--;
    reader->section = choose(phrase("%.*s", (int)length, title).text, sections, COUNT_OF(sections),
                             "a section of a contract", err);
    return reader->section;
}

json_t *contract_load(const char *path, struct error *err)
{
    size_t length;
    char *text = read_file(path, &length, err);
    struct reader reader = {json_pack("{s[] s{} s[]}", "hosts", "inventory", "terms"), json_object(), NULL};
    const struct ini_format format = {MAX_CONTRACT_KB, "[hosts] or [gpu]", true,
                                      begin_section,   take_key,           is_key};
    bool valid = text && ini_file_read(text, length, path, &format, &reader, err);
    if (valid && !reader.section) {
        error_format(err, ERROR_INPUT, "%s: not a contract: it has no section, such as [hosts] or [gpu]",
                     path);
        valid = error_hint(err, "'flopmark check RUN... --write-contract' drafts one");
    }
    free(text);
    json_decref(reader.seen);
    if (valid)
        return reader.contract;
    json_decref(reader.contract);
    return NULL;
}
