/* The lines under the table of results. */
#include "bench/cli/result_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "common/table.h"
#include "common/units.h"
#include "common/words.h"

/* Those with one reason share a line, and so do precisions that nobody asked for. */
static bool shares_line(const json_t *record, const json_t *first, const json_t *other)
{
    bool unasked = !field(record, "options.precision") && same_field(first, other, "benchmark") &&
                   !same_field(first, other, "precision");
    return same_field(first, other, "device") && (same_field(first, other, "reason") || unasked);
}

static void print_distinct(const json_t *results, size_t first, size_t end, const char *key)
{
    for (size_t i = first; i < end; i++)
        if (i == first || !same_field(json_array_get(results, i), json_array_get(results, i - 1), key))
            printf("%s%s", i == first ? " " : ", ", field_text(json_array_get(results, i), key, ""));
}

/* Where `native` ran, the line must not say that the whole benchmark was skipped. */
static void print_variants(const json_t *results, size_t first, size_t end)
{
    json_t *variants = json_array();
    bool has_native = false;
    for (size_t i = first; i < end; i++) {
        const char *variant = result_at(results, i).variant;
        append_once(variants, variant);
        has_native |= strcmp(variant, "native") == 0;
    }
    char *names = join_words(variants, ", ");
    if (!has_native)
        printf(" (%s)", names);
    free(names);
    json_decref(variants);
}

static size_t print_skipped_line(const json_t *record, const json_t *skipped, size_t first)
{
    struct result result = result_at(skipped, first);
    size_t end = first + 1;
    bool one_reason = true;
    for (; end < json_array_size(skipped) && shares_line(record, result.json, json_array_get(skipped, end));
         end++)
        one_reason = one_reason && same_field(result.json, json_array_get(skipped, end), "reason");
    printf("%s skips", devices_label(result.device).text);
    print_distinct(skipped, first, end, "benchmark");
    print_variants(skipped, first, end);
    if (one_reason) {
        printf(": %s%s%s\n", result.reason ? result.reason : "", result.hint ? "; " : "",
               result.hint ? result.hint : "");
    } else {
        fputs(" in", stdout);
        print_distinct(skipped, first, end, "precision");
        puts("; the record says why");
    }
    return end;
}

size_t print_skipped(const json_t *record)
{
    json_t *skipped = json_array();
    FOR_EACH_RESULT (result, record_results(record))
        if (result.skipped)
            json_array_append(skipped, result.json);
    size_t printed = 0;
    while (printed < json_array_size(skipped))
        printed = print_skipped_line(record, skipped, printed);
    json_decref(skipped);
    return printed;
}

void print_meters(const json_t *record)
{
    json_t *lines = json_object();
    FOR_EACH_RESULT (result, record_results(record)) {
        const json_t *power = field(result.json, "power");
        if (!isnan(result.watts))
            put_text(lines, result.device,
                     strcmp(result.power_source, "typed") == 0
                         ? "of the whole node, as typed in; not measured"
                         : phrase("of the %s, by %s", result.power_scope, result.power_source).text);
        else if (json_is_object(power) && !json_object_get(lines, result.device))
            put_text(lines, result.device,
                     phrase("not measured: %s", field_text(power, "reason", "there is no meter")).text);
    }
    FOR_EACH_KEY (id, lines)
        printf("Power on %s is %s.\n", devices_label(id).text, json_string_value(json_object_get(lines, id)));
    json_decref(lines);
}

/* "8 x NVIDIA H100" for like GPUs. The caller frees it. */
static char *headline_name(const json_t *record, const char *ids)
{
    struct device_view first = first_device(record, ids);
    int count = 0;
    FOR_EACH_DEVICE (device, record, ids) {
        if (!device.is_gpu || !device.name || device.same_as || !same_model(device, first) ||
            (count++ && same_hardware(device.json, first.json)))
            return record_device_name(record, ids);
    }
    return count > 1 ? must_format("%d x %s", count, first.name) : record_device_name(record, ids);
}

bool joins_only_like_gpus(const json_t *record)
{
    return !field(record, "options.device") && !record_is_mpi(record);
}

/* The solve that the default run adds for like GPUs. It stands for each of them. */
static bool is_node_solve(const json_t *record, struct result result)
{
    return result.is_rmax && devices_are_joined(result.device) && joins_only_like_gpus(record);
}

static bool is_gpu_of_node_solve(const json_t *record, const char *id)
{
    FOR_EACH_RESULT (result, record_results(record))
        if (is_node_solve(record, result) && devices_include(result.device, id))
            return !devices_are_joined(id);
    return false;
}

static void print_devices_alone(const json_t *record, const char *ids)
{
    struct result slowest = result_view(NULL), fastest = slowest;
    FOR_EACH_DEVICE (device, record, ids) {
        struct result own = record_rmax(record, device.id);
        slowest = own.passed && !(own.value >= slowest.value) ? own : slowest;
        fastest = result_is_better(own, fastest) ? own : fastest;
    }
    if (slowest.passed)
        printf("  Each GPU by itself: from %s (%s) to %s (%s)\n", result_rate(slowest).text, slowest.device,
               result_rate(fastest).text, fastest.device);
}

static void print_headline(const json_t *record, struct result result)
{
    char *name = headline_name(record, result.device);
    printf("\nLINPACK on %s, ", devices_label(result.device).text);
    print_as_text(name, TABLE_TEXT, stdout);
    free(name);
    struct phrase doubts = result_doubts(result);
    printf(", N = %.0f%s%s\n  Rmax %s", result.size, *doubts.text ? ": " : "", doubts.text,
           result_rate(result).text);
    if (isnan(result.peak))
        fputs(", Rpeak unknown", stdout);
    else
        printf(" = %s of Rpeak %s%s", format_percent(result.efficiency).text,
               format_si(result.peak, "FLOP/s").text, result.peak_measured ? " (measured)" : "");
    printf(", %s", result.per_watt > 0 ? result_per_watt(result, true).text : "GFLOPS/W unknown");
    if (strcmp(result.variant, "vendor") == 0)
        fputs(", by the vendor's solver", stdout);
    else if (!isnan(result.versus_vendor))
        printf(", %.2fx the vendor's solver", result.versus_vendor);
    putchar('\n');
    if (is_node_solve(record, result))
        print_devices_alone(record, result.device);
}

void print_headlines(const json_t *record)
{
    FOR_EACH_RESULT (result, record_results(record))
        if (result.is_rmax && result.json == record_rmax(record, result.device).json &&
            !is_gpu_of_node_solve(record, result.device))
            print_headline(record, result);
}
