#include "bench/analysis/report/ledger.h"

#include <math.h>

#include "bench/analysis/report/plot.h"
#include "common/base.h"

#define ROUNDING 0.0005

static bool has_gemm_loss(const json_t *losses)
{
    FOR_EACH_ITEM (loss, losses)
        if (field_is(loss, "cause", "gemm"))
            return true;
    return false;
}

static const char *loss_name(const json_t *loss, const json_t *losses)
{
    static const char *const names[][2] = {
        {"clock", "Clock below nominal"},
        {"gemm", "GEMM below the peak"},
        {"shared_cores", "Shared cores"},
        {"rest", "Panel, swaps and solve"},
        {"matrix_units", "Matrix units out of reach"},
        {"block", "The chosen block size"},
        {"copies", "Copies"},
        {"communication", "Communication"},
    };
    if (field_is(loss, "cause", "clock") && field_number(loss, "fraction") < 0)
        return "Clock above nominal";
    if (field_is(loss, "cause", "rest") && !has_gemm_loss(losses))
        return "GEMM, panel, swaps, solve";
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (field_is(loss, "cause", names[i][0]))
            return names[i][1];
    return field_text(loss, "text", field_text(loss, "cause", "Unnamed"));
}

struct ledger ledger_of(const struct subject *subject)
{
    static const char *const rmax_names[] = {"Rmax", "Rmax, as reported", "Rmax, as projected"};
    if (!(subject->efficiency > 0))
        return (struct ledger){.count = 0};
    struct ledger ledger = {{{"Rpeak", 0, 1, LIGHT_GREY}}, 1};
    double level = 1;
    FOR_EACH_ITEM (loss, subject->rmax.losses) {
        double next = level - field_number(loss, "fraction");
        if (!(next > 0) || next == level || ledger.count == MOST_STEPS - 2)
            continue;
        ledger.steps[ledger.count++] =
            (struct ledger_step){loss_name(loss, subject->rmax.losses), level, next, GREY};
        level = next;
    }
    if (fabs(level - subject->efficiency) > ROUNDING)
        ledger.steps[ledger.count++] =
            (struct ledger_step){subject->efficiency > 1 ? "Above the peak" : "Cause not measured", level,
                                 subject->efficiency, GREY};
    ledger.steps[ledger.count++] =
        (struct ledger_step){rmax_names[subject->origin], 0, subject->efficiency, colour_of(subject->number)};
    return ledger;
}

const char *step_sign(struct ledger_step step)
{
    return step.from == 0 ? "" : step.to < step.from ? "−" : "+";
}
