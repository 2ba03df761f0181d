#include <math.h>
#include <stdio.h>

#include "bench/benchmarks/stress/stress.h"
#include "bench/cli/result_table.h"
#include "bench/cli/running.h"
#include "common/record/health.h"
#include "common/record/record.h"
#include "common/table.h"
#include "common/units.h"

#define DEFAULT_SECONDS 600.0
enum { MOST_PRINTED_WRONG = 20 };

static const struct option_spec options[] = {
    {"duration", "DURATION", "how long to hold the load (default: 10m)"},
    {"stop-temperature", "C", "stop when a device reaches this many degrees (default: GPUs 90, CPUs 100)"},
    {"device", "LIST", "the devices to load at once (default: the CPU and every idle GPU)"},
    {"precision", "P", "of the products (default: fp64, or fp32 on cards with little FP64)"},
    {"size", "N|P%", "the matrices' order, or the part of the free memory that they fill"},
    SESSION_OPTIONS,
    {0},
};

static bool parse_limits(const struct arguments *args, struct stress_limits *limits, struct error *err)
{
    const char *duration = option(args, "duration"), *celsius = option(args, "stop-temperature");
    *limits = (struct stress_limits){.seconds = DEFAULT_SECONDS};
    if (duration && !parse_duration(duration, &limits->seconds, err)) {
        error_prefix(err, "--duration: ");
        return false;
    }
    if (celsius && !parse_number(celsius, &limits->celsius, err)) {
        error_prefix(err, "--stop-temperature: ");
        return error_hint(err, "give degrees Celsius as a bare number, such as 85");
    }
    return true;
}

static bool check_single_values(const struct request *request, struct error *err)
{
    if (request->size_count <= 1 && !(request->precisions & (request->precisions - 1)))
        return true;
    error_set(err, ERROR_INPUT, "--%s: stress takes one value, not a list",
              request->size_count > 1 ? "size" : "precision");
    return error_hint(err, "run it once for each");
}

static void sound_alarm(const char *text)
{
    clear_progress();
    fprintf(stderr, "%s\n", text);
}

static void add_row(struct table *table, struct result result)
{
    const json_t *seen = json_array_get(field(result.json, "conditions"), 0);
    double celsius = field_number(seen, "celsius");
    table_row(table);
    table_cell(table, "%s", result.device);
    table_cell(table, "%s", result.passed ? "passed" : result.skipped ? "skipped" : "FAILED");
    table_cell(table, "%s", result.precision);
    table_cell(table, "%.0f", field_number(result.json, "check.rounds"));
    table_cell(table, "%.0f", field_number(result.json, "check.wrong_rounds"));
    table_cell(table, "%s", result_rate(result).text);
    table_cell(table, "%s", format_percent(result.spread).text);
    table_cell(table, isnan(result.watts) ? "-" : "%.0f (%s)", result.watts, result.power_scope);
    table_cell(table, "%s", format_percent(field_number(result.json, "power_limit_fraction")).text);
    table_cell(table, "%s", format_si(field_number(seen, "clock_hz"), "Hz").text);
    table_cell(table, isnan(celsius) ? "-" : "%.0f C", celsius);
    table_cell(table, "%s", format_percent(field_number(seen, "power_capped")).text);
    table_cell(table, "%s", format_percent(field_number(seen, "thermal_throttled")).text);
}

static void print_remarks(struct result result)
{
    const char *id = result.device;
    const json_t *wrong = field(result.json, "check.wrong");
    if (result.reason)
        printf("%s: %s%s%s\n", id, result.reason, result.hint ? "; " : "", result.hint ? result.hint : "");
    FOR_EACH_ITEM (entry, wrong)
        if (entry_index < MOST_PRINTED_WRONG)
            printf("%s: round %.0f, after %.1f s (%s): %s\n", id, field_number(entry, "round"),
                   field_number(entry, "seconds"), field_text(entry, "time", ""),
                   field_text(entry, "text", ""));
    if (json_array_size(wrong) > MOST_PRINTED_WRONG)
        printf("%s: the record lists more\n", id);
    if (result.passed && result.watts > 0 && field_text(result.json, "power.reason", NULL))
        printf("%s: %s\n", id, field_text(result.json, "power.reason", ""));
    FOR_EACH_ITEM (warning, result.warnings)
        printf("%s: %s\n", id, json_string_value(warning));
    FOR_EACH_ITEM (cause, result.interference)
        printf("%s: %s\n", id, field_text(cause, "text", ""));
}

static void print_outcome(const json_t *record)
{
    struct table *table =
        table_with_columns("device|status|type|>rounds|>wrong|>rate|>spread|>watts|>of limit|>clock|"
                           ">hottest|>power-capped|>heat-throttled");
    FOR_EACH_RESULT (result, record_results(record))
        add_row(table, result);
    table_print(table, TABLE_TEXT, stdout);
    table_free(table);
    putchar('\n');
    FOR_EACH_RESULT (result, record_results(record))
        print_remarks(result);
    print_health(record);
}

static bool any_card_is_bad(const json_t *record)
{
    FOR_EACH_ITEM (device, field(record, "devices"))
        if (device_health(device).state == HEALTH_BAD)
            return true;
    return false;
}

static int burn_in(struct session *session, const struct arguments *args)
{
    struct stress_limits limits;
    struct error err;
    if (!parse_limits(args, &limits, &err) || !check_single_values(&session->request, &err))
        return report_error(&err);
    session->suite = (struct suite){{&stress_benchmark}, 1, .each_must_run = true};
    run_preflight(session, true);
    if (interrupted())
        return EXIT_INTERRUPTED;
    if (!stress_check(session, &err) || !start_record(session, &err))
        return report_error(&err);
    stress_run(session, limits, sound_alarm);
    int status = conclude(session, args, print_outcome);
    return status == EXIT_PASSED && any_card_is_bad(session->record) ? EXIT_FAILED : status;
}

static int stress(const struct arguments *args)
{
    return with_session(args, burn_in);
}

const struct command stress_command = {
    .name = "stress",
    .summary = "Burn in: load every device at once, and check every result",
    .options = options,
    .run = stress,
};
