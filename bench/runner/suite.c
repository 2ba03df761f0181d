#include "bench/runner/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "common/json.h"
#include "registry.h"

#define DECLARE(name) extern const struct benchmark name##_benchmark;
BENCHMARKS(DECLARE)
#define ADDRESS(name) &name##_benchmark,
static const struct benchmark *const registered[] = {BENCHMARKS(ADDRESS) NULL};
_Static_assert(COUNT_OF(registered) <= MAX_BENCHMARKS, "raise MAX_BENCHMARKS");

struct suite suite_all(void)
{
    struct suite suite = {0};
    for (const struct benchmark *const *next = registered; *next; next++) {
        if (!(*next)->add_points)
            continue;
        int at = suite.count++;
        for (; at > 0 && suite.benchmarks[at - 1]->position > (*next)->position; at--)
            suite.benchmarks[at] = suite.benchmarks[at - 1];
        suite.benchmarks[at] = *next;
    }
    return suite;
}

const struct benchmark *suite_find(const char *name)
{
    for (const struct benchmark *const *next = registered; *next; next++)
        if (strcmp((*next)->name, name) == 0)
            return *next;
    return NULL;
}

bool name_is_within(const char *name, const char *whole)
{
    size_t length = strlen(whole);
    return strncmp(name, whole, length) == 0 && (name[length] == '\0' || name[length] == '.');
}

static bool has_word(const struct word_list *list, const char *word)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->words[i], word) == 0)
            return true;
    return false;
}

void word_list_add(struct word_list *list, const char *const *words)
{
    for (; words && *words && list->count < COUNT_OF(list->words); words++)
        if (!has_word(list, *words))
            list->words[list->count++] = *words;
}

static const char *first_unknown(const json_t *given, const struct word_list *known)
{
    for (size_t i = 0; i < json_array_size(given); i++)
        if (!has_word(known, json_string_value(json_array_get(given, i))))
            return json_string_value(json_array_get(given, i));
    return NULL;
}

void suite_list_variants(const struct suite *suite, struct word_list *list)
{
    static const char *const only_native[] = {"native", NULL};
    for (int i = 0; i < suite->count; i++)
        word_list_add(list, suite->benchmarks[i]->variants ? suite->benchmarks[i]->variants : only_native);
}

static bool check_variants(const struct request *request, const struct suite *suite, struct error *err)
{
    struct word_list known = {0};
    suite_list_variants(suite, &known);
    const char *unknown = first_unknown(request->variants, &known);
    if (!unknown)
        return true;
    error_set(err, ERROR_INPUT, "--variant: %s has no variant '%s'",
              suite->count == 1 ? suite->benchmarks[0]->name : "this choice of benchmarks", unknown);
    for (size_t i = 0, used = 0; i < known.count && used < sizeof err->hint; i++)
        used += (size_t)snprintf(err->hint + used, sizeof err->hint - used, "%s%s", i ? ", " : "choose from ",
                                 known.words[i]);
    return false;
}

static bool check_options(const struct request *request, const struct benchmark *benchmark, bool wanted,
                          struct error *err)
{
    for (const struct benchmark_option *option = benchmark->options; option && option->name; option++) {
        const char *text = field_text(request->options, option->name, NULL);
        if (text && !benchmark_option_parse(option, text, &(double){0}, err)) {
            error_prefix(err, "--%s: ", option->name);
            return false;
        }
        if (text && !wanted && !option->harmless) {
            error_set(err, ERROR_INPUT, "--%s: only %s takes this option", option->name, benchmark->name);
            return error_hint(err, "name %s, or leave the option out", benchmark->name);
        }
    }
    return true;
}

bool suite_choose(const struct request *request, struct suite *suite, struct error *err)
{
    struct suite all = suite_all();
    const json_t *names = field(request->options, "benchmarks");
    struct word_list known = {0};
    *suite = (struct suite){.each_must_run = json_array_size(names) > 0};
    for (int i = 0; i < all.count; i++) {
        const struct benchmark *benchmark = all.benchmarks[i];
        word_list_add(&known, (const char *const[]){benchmark->name, NULL});
        word_list_add(&known, benchmark->parts);
        bool wanted = !json_array_size(names) && !benchmark->only_ranks;
        for (size_t n = 0; n < json_array_size(names); n++)
            wanted = wanted || name_is_within(json_string_value(json_array_get(names, n)), benchmark->name);
        if (wanted)
            suite->benchmarks[suite->count++] = benchmark;
        if (!check_options(request, benchmark, wanted, err))
            return false;
    }
    const char *unknown = first_unknown(names, &known);
    if (!unknown)
        return check_variants(request, suite, err);
    error_set(err, ERROR_INPUT, "'%s' is not a benchmark", unknown);
    const char *nearest = nearest_word(unknown, known.words, known.count);
    return nearest ? error_hint(err, "did you mean %s?", nearest) : error_hint(err, "see 'flopmark list'");
}
