#include "bench/runner/request.h"

#include <string.h>

#include "bench/runner/suite.h"
#include "common/base.h"
#include "common/json.h"
#include "common/units.h"
#include "common/words.h"
#include "hosts/detect/topology.h"
#include "kernels/generator.h"

#define FULL_SUITE_SECONDS 900.0
#define HANG_SECONDS 120.0
#define LARGEST_SIZE (INT64_C(1) << 40)
enum { MOST_REPEATS = 100000 };

static bool parse_each(const char *text, struct request *request, struct error *err,
                       bool (*parse)(const char *word, struct request *request, struct error *err))
{
    json_t *words = split_words(text, ",");
    bool parsed = true;
    for (size_t i = 0; parsed && i < json_array_size(words); i++)
        parsed = parse(json_string_value(json_array_get(words, i)), request, err);
    json_decref(words);
    return parsed;
}

static bool add_size(const char *word, struct request *request, struct error *err)
{
    int64_t size = 0;
    if (word[0] == '0' && strlen(word) == 3 && request->size_count) {
        error_set(err, ERROR_INPUT, "',%s' looks like part of a number, but commas separate sizes", word);
        return error_hint(err, "write 10000, not 10,000");
    }
    if (!parse_integer(word, 1, LARGEST_SIZE, &size, err))
        return false;
    for (int i = 0; i < request->size_count; i++)
        if (request->sizes[i] == size)
            return true;
    if (request->size_count == MAX_SIZES)
        return error_set(err, ERROR_INPUT, "a run takes at most %d sizes", MAX_SIZES);
    request->sizes[request->size_count++] = size;
    return true;
}

static bool parse_size(const char *text, struct request *request, struct error *err)
{
    if (!strchr(text, '%'))
        return parse_each(text, request, err, add_size);
    if (!parse_percent(text, &request->memory_fraction, err))
        return false;
    return request->memory_fraction > 0 || error_set(err, ERROR_INPUT, "nothing fits in 0%% of the memory");
}

static bool add_precision(const char *word, struct request *request, struct error *err)
{
    enum precision precision;
    if (!precision_parse(word, &precision, err))
        return false;
    request->precisions |= 1U << precision;
    return true;
}

static bool parse_count(const char *text, int most, int *count, struct error *err)
{
    int64_t value = 0;
    bool parsed = parse_integer(text, 1, most, &value, err);
    *count = (int)value;
    return parsed;
}

static bool parse_grid(const char *text, struct request *request, struct error *err)
{
    json_t *sides = split_words(text, "x");
    bool parsed =
        json_array_size(sides) == 2 &&
        parse_count(json_string_value(json_array_get(sides, 0)), INT32_MAX, &request->grid_rows, err) &&
        parse_count(json_string_value(json_array_get(sides, 1)), INT32_MAX, &request->grid_columns, err);
    json_decref(sides);
    if (parsed)
        return true;
    error_format(err, ERROR_INPUT, "'%s' is not a grid", text);
    return error_hint(err, "write PxQ, such as 2x4");
}

static bool parse_seed(const char *text, uint64_t *seed, struct error *err)
{
    int64_t value = 0;
    bool parsed = parse_integer(text, 0, INT64_MAX, &value, err);
    *seed = (uint64_t)value;
    return parsed;
}

static bool is_given(const char *text, struct error *err)
{
    return *text || error_set(err, ERROR_INPUT, "the value is empty");
}

static bool parse_option(const char *name, const char *text, struct request *request, struct error *err)
{
    if (strcmp(name, "size") == 0)
        return parse_size(text, request, err);
    if (strcmp(name, "block") == 0)
        return parse_integer(text, 1, LARGEST_BLOCK, &request->block, err);
    if (strcmp(name, "grid") == 0)
        return parse_grid(text, request, err);
    if (strcmp(name, "precision") == 0)
        return parse_each(text, request, err, add_precision);
    if (strcmp(name, "threads") == 0)
        return parse_count(text, MAX_CPUS, &request->threads, err);
    if (strcmp(name, "repeat") == 0)
        return parse_count(text, MOST_REPEATS, &request->repeat, err);
    if (strcmp(name, "time") == 0)
        return parse_duration(text, &request->seconds, err);
    if (strcmp(name, "hang-timeout") == 0)
        return parse_duration(text, &request->hang_seconds, err);
    if (strcmp(name, "seed") == 0)
        return parse_seed(text, &request->seed, err);
    if (strcmp(name, "memory") == 0)
        return parse_bytes(text, &request->memory_limit, err);
    if (strcmp(name, "device-memory") == 0)
        return parse_bytes(text, &request->device_memory_limit, err);
    if (strcmp(name, "watts") == 0)
        return parse_watts_drawn(text, &request->watts, err);
    return strcmp(name, "label") == 0 || is_given(text, err);
}

bool request_parse(json_t *options, struct request *request, struct error *err)
{
    bool full = json_is_true(field(options, "full"));
    *request = (struct request){
        .options = json_incref(options),
        .variants = field(options, "variant") ? split_words(field_text(options, "variant", ""), ",") : NULL,
        .seconds = full ? FULL_SUITE_SECONDS : SUITE_SECONDS,
        .hang_seconds = HANG_SECONDS,
        .seed = HPL_SEED,
        .full = full,
        .in_process = json_is_true(field(options, "in-process")),
        .cpus = field_text(options, "cpus", NULL),
        .devices = field_text(options, "device", NULL),
        .meter = field_text(options, "meter", NULL),
        .machine = field_text(options, "machine", NULL),
        .label = field_text(options, "label", NULL),
        .out = field_text(options, "out", "results"),
    };
    for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at)) {
        const char *name = json_object_iter_key(at), *text = json_string_value(json_object_iter_value(at));
        if (text && !parse_option(name, text, request, err)) {
            error_prefix(err, "--%s: ", name);
            return false;
        }
    }
    if (!request->meter || !request->watts)
        return true;
    error_set(err, ERROR_INPUT, "--meter and --watts both give the node's power");
    return error_hint(err, "use one of them");
}

void request_release(struct request *request)
{
    json_decref(request->variants);
    json_decref(request->options);
    *request = (struct request){0};
}

bool benchmark_option_parse(const struct benchmark_option *option, const char *text, double *number,
                            struct error *err)
{
    if (option->parse)
        return option->parse(text, number, err);
    int64_t whole = 0;
    bool parsed = parse_integer(text, option->least, option->most, &whole, err);
    *number = (double)whole;
    return parsed;
}

double request_number(const struct request *request, const struct benchmark_option *option)
{
    const char *text = field_text(request->options, option->name, NULL);
    double number = 0;
    return text && benchmark_option_parse(option, text, &number, &(struct error){0}) ? number : 0;
}

bool request_wants_variant(const struct request *request, const char *variant, bool by_default)
{
    for (size_t i = 0; i < json_array_size(request->variants); i++)
        if (strcmp(json_string_value(json_array_get(request->variants, i)), variant) == 0)
            return true;
    return by_default && !json_array_size(request->variants);
}

bool request_wants_precision(const struct request *request, enum precision precision, bool by_default)
{
    return request->precisions ? request->precisions >> precision & 1 : by_default;
}

enum precision request_first_precision(const struct request *request, enum precision by_default)
{
    return request->precisions ? (enum precision)__builtin_ctz(request->precisions) : by_default;
}

bool request_wants_name(const struct request *request, const char *name)
{
    const json_t *names = field(request->options, "benchmarks");
    for (size_t i = 0; i < json_array_size(names); i++)
        if (name_is_within(name, json_string_value(json_array_get(names, i))))
            return true;
    return !json_array_size(names);
}

bool request_is_short_suite(const struct request *request)
{
    return !request->full && !json_array_size(field(request->options, "benchmarks"));
}
