#include "bench/cli/verdict_table.h"

#include <math.h>
#include <stdlib.h>

#include "bench/analysis/check/check.h"
#include "bench/cli/command.h"
#include "bench/cli/result_table.h"
#include "common/table.h"
#include "common/units.h"

enum { MOST_BAD_CASES = 20, MOST_OTHER_CASES = 3 };

struct phrase describe_against(const json_t *verdict)
{
    struct phrase against = {""};
    FOR_EACH_ITEM (each, field(verdict, "against")) {
        phrase_add(&against, ", ", "%s of %s", format_percent(field_number(each, "ratio")).text,
                   field_is(each, "basis", "peak") && field_is(each, "name", "observed")
                       ? "observed peak"
                       : field_text(each, "basis", ""));
        if (field(each, "size"))
            phrase_add(&against, " ", "at N %.0f", field_number(each, "size"));
    }
    return against;
}

static void add_row(struct table *table, const json_t *verdict, bool with_host)
{
    struct phrase causes = {""};
    FOR_EACH_ITEM (cause, field(verdict, "causes"))
        phrase_add(&causes, ", ", "%s", field_text(cause, "cause", ""));
    table_row(table);
    if (with_host)
        table_cell(table, "%s", field_text(verdict, "host", ""));
    table_cell(table, "%s", devices_label(field_text(verdict, "device", "")).text);
    table_cell(table, "%s", field_text(verdict, "title", ""));
    table_cell(table, "%s",
               format_in_unit(field_number(verdict, "value"), field_text(verdict, "unit", "")).text);
    if (json_is_true(field(verdict, "superseded")))
        table_cell(table, "superseded (%s)", field_text(verdict, "verdict", ""));
    else
        table_cell(table, "%s",
                   field_is(verdict, "verdict", "bad") ? "BAD" : field_text(verdict, "verdict", ""));
    table_cell(table, "%s", describe_against(verdict).text);
    table_cell(table, "%s", causes.text);
}

void verdict_rows_add(void *context, const json_t *verdict, const json_t *record, struct result result)
{
    struct verdict_rows *rows = context;
    if (!rows->table)
        rows->table = table_with_columns(
            phrase("%sdevice|benchmark|>result|verdict|against|cause", rows->with_host ? "host|" : "").text);
    if (rows->every_point || (record && field_is(verdict, "verdict", "bad")) || has_row(record, result))
        add_row(rows->table, verdict, rows->with_host);
    else
        rows->unlisted++;
}

void verdict_rows_close(struct verdict_rows *rows)
{
    if (!rows->table)
        return;
    table_print(rows->table, TABLE_TEXT, stdout);
    if (rows->unlisted)
        printf("and %zu more, which 'flopmark check --all' lists\n", rows->unlisted);
    putchar('\n');
    table_free(rows->table);
}

static void print_line(const char *lead, const char *text)
{
    fputs(lead, stdout);
    print_as_text(text, TABLE_TEXT, stdout);
    putchar('\n');
}

static void print_finding(const json_t *finding, bool every_case)
{
    const json_t *cases = field(finding, "cases");
    bool bad = field_is(finding, "verdict", "bad");
    size_t count = json_array_size(cases), most = every_case ? count
                                                  : bad      ? MOST_BAD_CASES
                                                             : MOST_OTHER_CASES;
    printf("%s: %s\n", bad ? "BAD" : field_text(finding, "verdict", ""), field_text(finding, "title", ""));
    for (size_t i = 0; i < count && i < most; i++) {
        char *text = check_case_text(json_array_get(cases, i));
        print_line("  ", text);
        free(text);
    }
    if (count > most)
        printf("  and %zu more, which 'flopmark check --all' lists\n", count - most);
    print_line("  fix: ", field_text(finding, "fix", ""));
}

void print_findings(const json_t *document, bool every_case)
{
    printf("Verdicts: %s.\n", check_tally(document).text);
    FOR_EACH_ITEM (finding, field(document, "findings"))
        print_finding(finding, every_case);
}

void print_fleet(const json_t *document, size_t runs)
{
    const json_t *hardware = field(document, "hardware"), *hosts = field(document, "bad_hosts");
    printf("\nChecked %zu record%s%s\n", runs, plural(runs), json_array_size(hardware) ? ", with" : ".");
    FOR_EACH_ITEM (model, hardware)
        print_line(phrase("%6.0f x ", field_number(model, "devices")).text, field_text(model, "name", ""));
    fputs(json_array_size(hosts) ? "Bad hosts: " : "No host has a bad verdict.", stdout);
    FOR_EACH_ITEM (host, hosts) {
        fputs(host_index ? "," : "", stdout);
        print_as_text(json_string_value(host), TABLE_TEXT, stdout);
    }
    putchar('\n');
}

void print_verdicts_of(const json_t *record)
{
    struct error err;
    json_t *records = json_pack("[O]", record);
    json_t *document = check_records((struct check_request){records, .tolerance = NAN}, &err);
    if (!document) {
        report_warning("no verdicts: %s", err.message);
    } else if (json_array_size(field(document, "verdicts"))) {
        putchar('\n');
        print_findings(document, false);
    }
    json_decref(document);
    json_decref(records);
}
