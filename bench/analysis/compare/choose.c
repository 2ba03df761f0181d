#include "bench/analysis/compare/choose.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/analysis/compare/paper.h"
#include "common/base.h"
#include "common/json.h"
#include "common/units.h"

struct candidate {
    json_t *card;
    double merit;
};

static int by_merit(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->merit != b->merit)
        return a->merit > b->merit ? -1 : 1;
    double a_price = fmin(field_number(a->card, "price"), INFINITY),
           b_price = fmin(field_number(b->card, "price"), INFINITY);
    if (a_price != b_price)
        return a_price < b_price ? -1 : 1;
    return strcmp(field_text(a->card, "name", ""), field_text(b->card, "name", ""));
}

static json_t *card_json(const struct machine *machine, enum precision precision, const struct prices *prices)
{
    json_t *peak = machine_peak_json(machine, precision), *card = json_object();
    struct price price = price_given(prices, machine->name);
    if (!price.source)
        price = machine_price(peak, prices);
    bool one = machine->part_count == 1;
    put_copies(card, peak,
               (const char *[]){"name", "flops", "block_scaled", "memory_bytes", "bandwidth", "watts",
                                "flops_per_watt", "confirmed", "unconfirmed", NULL});
    put_number(card, "memory_bytes", field_number(peak, "stated_memory_bytes"));
    put_text(card, "kind", machine_is_one_part(machine) ? part_kind_name(machine->parts[0].kind) : "machine");
    put_text(card, "unit", one ? peak_unit_name(part_best_unit(&machine->parts[0], precision)) : NULL);
    put_number(card, "price", price.amount);
    put_text(card, "price_source", price.source);
    put_number(card, "flops_per_price", field_number(peak, "flops") / price.amount);
    json_decref(peak);
    return card;
}

static bool is_of_kind(const struct machine *machine, enum wanted_kind kind)
{
    bool all_cpus = true;
    for (int i = 0; i < machine->part_count; i++)
        all_cpus &= machine->parts[i].kind == PART_CPU;
    return kind == WANT_ANY || all_cpus == (kind == WANT_CPU);
}

/* Empty if it fits. */
static struct phrase misfit(const struct machine *machine, const json_t *card, const struct need *need)
{
    double memory = field_number(card, "memory_bytes"), watts = field_number(card, "watts");
    if (!is_of_kind(machine, need->kind))
        return phrase("it is not of that --kind");
    if (!(field_number(card, "flops") > 0))
        return phrase("it has no known %s peak", precision_name(need->precision));
    if (need->memory_bytes > 0 && isnan(memory))
        return phrase("its memory size is unknown");
    if (memory < need->memory_bytes)
        return phrase("it has only %s of memory", format_bytes(memory).text);
    if (isnan(watts) && (isfinite(need->watts) || need->ranking == RANK_BY_POWER))
        return phrase("its power is unknown");
    if (watts > need->watts)
        return phrase("it is rated for %s", format_si(watts, "W").text);
    if (field_number(card, "price") > need->budget)
        return phrase("it costs %.12g", field_number(card, "price"));
    return phrase("%s", "");
}

/* All its figures count, since two files may have one name. */
static bool is_new(json_t *seen, json_t *card)
{
    FOR_EACH_ITEM (other, seen)
        if (json_equal(other, card))
            return false;
    json_array_append(seen, card);
    return true;
}

static void put_notes(json_t *choice, const struct need *need, const struct prices *prices)
{
    json_t *notes = ensure_array(choice, "notes");
    for (size_t i = 0; i < need->shortlisted; i++) {
        json_t *peak = machine_peak_json(&need->shortlist[i], PRECISION_FP64);
        paper_add_notes(notes, peak, prices->shipped, prices->shipped_count);
        json_decref(peak);
    }
}

json_t *choose_cards(const struct need *need, const struct prices *prices)
{
    static const char *const merits[] = {
        [RANK_BY_PEAK] = "flops", [RANK_BY_PRICE] = "flops_per_price", [RANK_BY_POWER] = "flops_per_watt"};
    json_t *choice = json_pack("{ss s[] s[] s[]}", "precision", precision_name(need->precision), "cards",
                               "unpriced", "excluded");
    const struct machine *machines = need->shortlist ? need->shortlist : prices->shipped;
    size_t offered = need->shortlist ? need->shortlisted : prices->shipped_count, count = 0;
    struct candidate *candidates = must_allocate(offered, sizeof *candidates);
    json_t *seen = json_array();
    for (const struct machine *machine = machines; machine < machines + offered; machine++) {
        if (!need->shortlist && !machine_is_one_part(machine))
            continue;
        json_t *card = card_json(machine, need->precision, prices);
        if (need->shortlist && !is_new(seen, card)) {
            json_decref(card);
            continue;
        }
        struct phrase reason = misfit(machine, card, need);
        if (*reason.text && need->shortlist)
            json_array_append_new(field(choice, "excluded"),
                                  json_pack("{sO ss}", "name", field(card, "name"), "reason", reason.text));
        bool lacks_price =
            isnan(field_number(card, "price")) && (isfinite(need->budget) || need->ranking == RANK_BY_PRICE);
        if (!*reason.text && lacks_price)
            json_array_append(field(choice, "unpriced"), field(card, "name"));
        else if (!*reason.text)
            candidates[count++] =
                (struct candidate){json_incref(card), field_number(card, merits[need->ranking])};
        json_decref(card);
    }
    json_decref(seen);
    qsort(candidates, count, sizeof *candidates, by_merit);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(field(choice, "cards"), candidates[i].card);
    free(candidates);
    put_notes(choice, need, prices);
    return choice;
}
