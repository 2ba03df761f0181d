/* The page of several machines: who leads in what, then the figures side by side, then the runs behind them.
 */
#include <stdlib.h>

#include "bench/analysis/report/comparison.h"
#include "bench/analysis/report/energy.h"
#include "bench/analysis/report/figures.h"
#include "bench/analysis/report/page.h"
#include "common/base.h"
#include "common/record/packed.h"

/* A machine on paper is one row, of no device, and one subject. */
static void match_rows(struct side_by_side *all, const json_t *records)
{
    json_t *numbers = json_object();
    FOR_EACH_SUBJECT (subject, &all->subjects) {
        put_integer(numbers, phrase("%p", (const void *)subject->record).text, (json_int_t)subject->number);
        put_integer(numbers, phrase("%p%s", (const void *)subject->record, subject->id).text,
                    (json_int_t)subject->number);
    }
    all->subject_of_row = must_allocate(json_array_size(all->rows), sizeof *all->subject_of_row);
    FOR_EACH_ITEM (row, all->rows) {
        const void *record = json_array_get(records, (size_t)field_number(row, "record"));
        const json_t *number =
            json_object_get(numbers, phrase("%p%s", record, field_text(row, "device", "")).text);
        all->subject_of_row[row_index] =
            (size_t)json_integer_value(number ? number : json_object_get(numbers, phrase("%p", record).text));
    }
    json_decref(numbers);
}

/* They are runs if one host's device is among them twice. */
static const char *name_subjects(const struct side_by_side *all)
{
    json_t *seen = json_object();
    size_t measured = 0;
    FOR_EACH_SUBJECT (subject, &all->subjects) {
        const char *host = field_text(subject->record, "host.name", NULL);
        if (subject->origin == ORIGIN_MEASURED && host) {
            measured++;
            put_flag(seen,
                     phrase("%s\n%s\n%s", host, subject->id,
                            field_text(record_device(subject->record, subject->id), "name", ""))
                         .text,
                     true);
        }
    }
    bool repeats = json_object_size(seen) < measured;
    json_decref(seen);
    return !repeats ? "machines" : measured == all->candidates ? "runs" : "runs and machines";
}

static bool begin(struct output *output, const struct side_by_side *all, struct error *err)
{
    struct phrase title = {""};
    const char *list = NULL;
    size_t records = 0; /* a run has a row for each of its devices */
    FOR_EACH_ITEM (row, all->rows) {
        records += json_is_true(field(row, "candidate")) &&
                   !(row_index && same_field(row, json_array_get(all->rows, row_index - 1), "record"));
        if (all->candidates <= 2 && json_is_true(field(row, "candidate")))
            phrase_add(&title, " and ", "%s", shortened(field_text(row, "title", ""), 50).text);
        list = list ? list : field_text(row, "list", NULL);
    }
    if (!*title.text && records < all->candidates)
        title = phrase(records > 1 ? "%zu devices compared, from %zu records" : "%zu devices compared",
                       all->candidates, records);
    if (!*title.text)
        title =
            phrase("%zu %s compared", all->candidates,
                   list && all->candidates == json_array_size(all->rows) ? "systems" : name_subjects(all));
    if (all->candidates < json_array_size(all->rows))
        title = phrase("%s, against %s", shortened(title.text, 70).text, shortened(list, 50).text);
    return output_begin(output, title.text, "Comparison", "", err);
}

static bool write_energy(struct output *output, struct error *err)
{
    const struct sweeps *sweeps = output_sweeps(output);
    if (!sweeps->count)
        return true;
    fputs("<h2>The best setting for energy</h2>\n", output->page.stream);
    page_energy_answer(output->page.stream, sweeps);
    return output_energy(output, sweeps, err);
}

/* The rows of lists are no runs. The first of the figures, Rpeak and Rmax, is drawn with the measures. */
static bool write_runs(struct output *output, const struct subjects *subjects, struct error *err)
{
    struct check_request check = output->request->check;
    json_t *runs = json_array();
    FOR_EACH_ITEM (record, subjects->records)
        if (!record_list(record))
            json_array_append(runs, record);
    check.records = runs;
    bool written = write_energy(output, err);
    page_verdicts(output->page.stream, verdicts_of(check));
    json_decref(runs);
    page_warnings(output->page.stream, subjects);
    output->section = "LINPACK in detail";
    return written && output_figures(output, subjects, figures + 1, err);
}

static bool write_page(struct output *output, const struct side_by_side *all, struct error *err)
{
    FILE *to = output->page.stream;
    if (!begin(output, all, err))
        return false;
    page_leaders(to, all);
    if (!output_standings(output, all, err))
        return false;
    page_side_by_side(to, all);
    if (!output_measures(output, all, err) || !write_runs(output, &all->subjects, err))
        return false;
    page_details(to, &all->subjects);
    page_listed(to, all);
    return true;
}

bool write_comparison(struct output *output, struct error *err)
{
    json_t *records = json_copy((json_t *)output->request->check.records);
    records_unpack(records);
    struct side_by_side all = {compare_hardware(records, &output->request->comparison, err),
                               .precision = output->request->comparison.precision};
    bool written = all.document;
    if (written) {
        all.rows = field(all.document, "rows");
        all.subjects = subjects_of(records);
        all.candidates = count_candidates(all.document);
        match_rows(&all, records);
        written = write_page(output, &all, err);
        free(all.subject_of_row);
        subjects_free(&all.subjects);
    }
    json_decref(all.document);
    json_decref(records);
    return written;
}
