/* The table of each test's minimum, median and maximum. */
#include <math.h>

#include "bench/analysis/report/fleet_page.h"
#include "common/units.h"

static void write_figure(FILE *to, const struct test *test, double value)
{
    write_number_cell(to,
                      isnan(value) ? "" : format_in_unit(value, field_text(test->example, "unit", "")).text);
}

static void write_test(FILE *to, const struct fleet *fleet, const struct test *test, bool with_contract)
{
    const struct fleet_reading *slowest = NULL;
    size_t bad = 0;
    FOR_EACH_READING (reading, test) {
        bad += reading->bad && !reading->sums_up;
        if (!reading->sums_up && reading->value == (test->is_time ? test->most : test->least))
            slowest = reading;
    }
    fputs("<tr><td>", to);
    write_html(to, test->title.text);
    write_element(to, "span class=aside", " %s", test->detail.text);
    fputs("</td>", to);
    write_number_cell(to, phrase("%zu", test->valued).text);
    write_figure(to, test, test->valued > 1 ? test->least : NAN);
    write_figure(to, test, test->median);
    write_figure(to, test, test->valued > 1 ? test->most : NAN);
    if (with_contract)
        write_figure(to, test, test->contract);
    write_element(to, "td", "%s",
                  slowest && test->valued > 1 ? shortened(reading_name(fleet, slowest).text, 30).text : "");
    write_element(to, "td class=\"number unmet\"", "%s", bad ? phrase("%zu", bad).text : "");
    fputs("</tr>\n", to);
}

void page_statistics(FILE *to, const struct fleet *fleet)
{
    bool with_contract = false;
    if (!fleet->test_count)
        return;
    FOR_EACH_TEST (test, fleet)
        with_contract |= !isnan(test->contract);
    fprintf(to,
            "<h2>The figures</h2>\n<div class=scroll><table id=statistics><thead><tr><th>Test</th>"
            "<th class=number>Results</th><th class=number>Minimum</th><th class=number>Median</th>"
            "<th class=number>Maximum</th>%s<th>Slowest</th><th class=number>Bad</th></tr></thead>\n",
            with_contract ? "<th class=number>Contract</th>" : "");
    const struct fleet_group *last = NULL;
    FOR_EACH_TEST (test, fleet) {
        const struct fleet_group *group = &fleet->groups[test->group];
        if (group != last) {
            fprintf(to, "<tr class=group><th colspan=%d>", 7 + with_contract);
            write_html(to, phrase("%s: %s", group->tag.text, group->name.text).text);
            fputs("</th></tr>\n", to);
        }
        write_test(to, fleet, test, with_contract);
        last = group;
    }
    fputs(
        "</table></div>\n<p class=aside>Each device counts once, with its newest result. One case stands for "
        "each benchmark, and another is added where only it shows a bad device. The verdicts cover every "
        "case.</p>\n",
        to);
}
