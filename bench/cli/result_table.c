#include "bench/cli/result_table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "common/table.h"
#include "common/units.h"

/* A text that is too long for a cell is printed once, under its number. `footnotes` has them as its keys. */
static void add_footnote(json_t *footnotes, struct phrase *marks, const char *text, const char *hint)
{
    char *whole = must_format("%s%s%s", text, hint ? "; " : "", hint ? hint : "");
    if (!json_object_get(footnotes, whole))
        put_integer(footnotes, whole, (json_int_t)json_object_size(footnotes) + 1);
    struct phrase mark = phrase("[%.0f]", json_number_value(json_object_get(footnotes, whole)));
    if (!strstr(marks->text, mark.text)) /* joined devices may each give the same remark */
        phrase_add(marks, "", "%s", mark.text);
    free(whole);
}

/* Without the figures, which differ from row to row. */
static const char *sharing_text(const json_t *interference)
{
    if (field_is(interference, "cause", "load"))
        return "other processes ran on these CPUs; the record says how much";
    if (field_is(interference, "cause", "steal"))
        return "the hypervisor took time from these CPUs; the record says how much";
    if (field_is(interference, "cause", "swap"))
        return "the system was swapping; the record says how much";
    return field_text(interference, "text", "");
}

static void add_remarks_cell(struct table *table, json_t *footnotes, struct result result)
{
    struct phrase doubts = result_doubts(result), marks = {""};
    if (result.failed)
        add_footnote(footnotes, &marks, result.reason ? result.reason : "", result.hint);
    FOR_EACH_ITEM (warning, result.warnings)
        add_footnote(footnotes, &marks, json_string_value(warning), NULL);
    FOR_EACH_ITEM (note, result.notes)
        add_footnote(footnotes, &marks, json_string_value(note), NULL);
    FOR_EACH_ITEM (interference, result.interference)
        add_footnote(footnotes, &marks, sharing_text(interference), NULL);
    table_cell(table, "%s%s%s", doubts.text, *doubts.text && *marks.text ? " " : "", marks.text);
}

static void add_ratio_cell(struct table *table, struct result result)
{
    double low = field_number(result.json, "versus_vendor.low"),
           high = field_number(result.json, "versus_vendor.high");
    if (isnan(result.versus_vendor))
        table_cell(table, "%s", "");
    else if (isnan(low))
        table_cell(table, "%.2fx (noise unknown)", result.versus_vendor);
    else
        table_cell(table, "%.2fx (%.2f-%.2f)", result.versus_vendor, low, high);
}

/* A column that would be empty in every row is left out. */
struct columns {
    bool observed, power, ratio;
    bool short_devices; /* a node's shared solve should not widen the hundreds of rows of its single GPUs */
};

static struct table *start_table(const json_t *rows, struct columns *columns)
{
    FOR_EACH_RESULT (result, rows) {
        columns->observed |= result.efficiency_observed > 0;
        columns->power |= !isnan(result.watts);
        columns->ratio |= !isnan(result.versus_vendor);
    }
    return table_with_columns(
        phrase("device|benchmark|variant|type|case|>result|>spread|>of peak|%s%s%snotes",
               columns->observed ? ">at clock|" : "", columns->power ? ">watts|>per watt|" : "",
               columns->ratio ? "vs vendor|" : "")
            .text);
}

static void add_row(struct table *table, struct columns columns, struct result result, const json_t *varied)
{
    table_row(table);
    table_cell(
        table, "%s",
        (columns.short_devices ? devices_label_within(result.device, 2) : devices_label(result.device)).text);
    table_cell(table, "%s", result.benchmark);
    table_cell(table, "%s", result.variant);
    /* Moving bytes and waiting have no number format. */
    table_cell(table, "%s", strstr(result.unit, "op/s") || result.size > 0 ? result.precision : "");
    table_cell(table, "%s", result_case(result, varied).text);
    table_cell(table, "%s", result.passed ? result_rate(result).text : "FAILED");
    table_cell(table, "%s",
               result.passed && isnan(result.spread) ? "unknown" : format_percent(result.spread).text);
    table_cell(table, "%s", format_percent(result.efficiency).text);
    if (columns.observed)
        table_cell(table, "%s", format_percent(result.efficiency_observed).text);
    if (columns.power) {
        table_cell(table, isnan(result.watts) ? "-" : "%.0f", result.watts);
        table_cell(table, "%s", result_per_watt(result, false).text);
    }
    if (columns.ratio)
        add_ratio_cell(table, result);
}

#define LEAST_SHOWN 0.0005 /* a smaller gain is printed as a loss of 0.0% */

static void print_ledger(struct result result)
{
    const char *summary = field_text(result.json, "ledger.summary", result.summary);
    if (json_array_size(result.losses)) {
        printf("    Rpeak %s", format_si(result.peak, "FLOP/s").text);
        FOR_EACH_ITEM (loss, result.losses)
            printf(" %c %s %s", field_number(loss, "fraction") <= -LEAST_SHOWN ? '+' : '-',
                   field_text(loss, "cause", ""), format_percent(fabs(field_number(loss, "fraction"))).text);
        printf(" = Rmax %s\n", result_rate(result).text);
    }
    if (summary)
        printf("    %s\n", summary);
    if (*result_slowest_rank(result).text)
        printf("    %s\n", result_slowest_rank(result).text);
}

/* Each ledger goes under its row, so the table is printed a line at a time. */
static void print_with_ledgers(const struct table *table, const json_t *rows)
{
    char *text = NULL;
    size_t length = 0, lines = 0;
    FILE *buffer = open_memstream(&text, &length);
    table_print(table, TABLE_TEXT, buffer ? buffer : stdout);
    if (!buffer)
        return;
    fclose(buffer);
    for (size_t i = 0; i < length; i++)
        lines += text[i] == '\n';
    for (char *rest = text; lines; lines--) {
        puts(strsep(&rest, "\n"));
        if (lines <= json_array_size(rows))
            print_ledger(result_at(rows, json_array_size(rows) - lines));
    }
    free(text);
}

static void print_devices(const json_t *record)
{
    FOR_EACH_ITEM (entry, field(record, "devices")) {
        struct device_view device = device_view(record, entry);
        bool shown = !device.same_as;
        FOR_EACH_RESULT (result, record_results(record))
            shown |= strcmp(result.device, device.id) == 0;
        if (!shown)
            continue;
        double peak = record_peak(record, device.id, "fp64");
        printf("%s: ", device.id);
        print_as_text(device.name ? device.name : "unknown", TABLE_TEXT, stdout);
        printf(", FP64 Rpeak %s%s\n", isnan(peak) ? "unknown" : format_si(peak, "FLOP/s").text,
               record_peak_is_measured(record, device.id) ? " (measured)" : "");
    }
    putchar('\n');
}

void print_results(const json_t *record)
{
    const json_t *results = record_results(record);
    json_t *rows = json_array(), *footnotes = json_object(), *varied = varied_settings(results);
    FOR_EACH_CASE (result, results)
        if (has_row(record, result))
            json_array_append(rows, result.json);
    struct columns columns = {.short_devices = joins_only_like_gpus(record)};
    struct table *table = start_table(rows, &columns);
    FOR_EACH_RESULT (result, rows) {
        add_row(table, columns, result, varied);
        add_remarks_cell(table, footnotes, result);
    }
    print_devices(record);
    if (json_array_size(rows)) {
        print_with_ledgers(table, rows);
        putchar('\n');
    }
    FOR_EACH_KEY (text, footnotes) {
        printf("[%.0f] ", json_number_value(json_object_get(footnotes, text)));
        print_as_text(text, TABLE_TEXT, stdout);
        putchar('\n');
    }
    size_t hidden = json_array_size(results) - json_array_size(rows) - print_skipped(record);
    if (columns.observed)
        puts("'of peak' is against the rated peak, 'at clock' against the peak at the observed clock.");
    if (hidden)
        printf("%zu more results are in the record.\n", hidden);
    print_meters(record);
    print_health(record);
    print_side_by_side(record);
    print_headlines(record);
    table_free(table);
    json_decref(varied);
    json_decref(footnotes);
    json_decref(rows);
}
