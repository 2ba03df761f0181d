/* Which benchmark runs on which device sets, and for how long. */
#include <math.h>

#include "bench/runner/like_gpus.h"
#include "bench/runner/preflight.h"
#include "bench/runner/result.h"
#include "common/base.h"
#include "common/json.h"

/* Without --time, benchmarks that were picked out get this many times their seconds in the suite. */
#define PICKED_FACTOR 2.5
/* However far others overran, a job keeps this much of its share; and gains at most that from their haste. */
#define LEAST_SHARE 0.5
#define MOST_SHARE 1.5
/* A benchmark this large keeps its whole share, as its power reading has no time to spare. */
#define HEADLINE_WEIGHT 15

static bool takes_turns(const struct lineup *lineup, const struct benchmark *benchmark)
{
    for (int i = 0; i < lineup->count; i++)
        if (device_set_can_run(lineup->sets[i], benchmark, &(struct error){0}) &&
            needs_the_host(lineup->sets[i], benchmark))
            return true;
    return false;
}

/* How many jobs, one after the other, the lineup needs for a benchmark. */
static int count_turns(const struct lineup *lineup, const struct benchmark *benchmark)
{
    int able = 0;
    for (int i = 0; i < lineup->count; i++)
        able += device_set_can_run(lineup->sets[i], benchmark, &(struct error){0});
    return takes_turns(lineup, benchmark) ? able : able > 0;
}

/* Of the benchmarks from `first` on, with every turn counted. */
static double weight_from(const struct session *session, const struct lineup *lineup, int first)
{
    double weight = 0;
    for (int b = first; b < session->suite.count; b++)
        weight += session->suite.benchmarks[b]->weight * count_turns(lineup, session->suite.benchmarks[b]);
    return weight;
}

/* The seconds that a unit of weight gets. The solve that like GPUs share goes at their pace. */
static double fair_pace(const struct session *session, const struct lineup *lineup)
{
    double weight = 0;
    for (struct device_set *set = session->sets.list; set < session->sets.list + session->sets.count; set++)
        if (set == lineup->sets[0] || (set->like && set->like == lineup->sets[0]->like))
            weight = fmax(weight, weight_from(session, &(struct lineup){.sets = {set}, .count = 1}, 0));
    if (weight == 0)
        return 0;
    double share =
        field(session->request.options, "time") ? 1 : fmin(PICKED_FACTOR * weight / SUITE_SECONDS, 1);
    return session->request.seconds * share / weight;
}

static double lineup_budget(const struct session *session, const struct lineup *lineup)
{
    return lineup->count ? fair_pace(session, lineup) * weight_from(session, lineup, 0) : 0;
}

static void record_refusal(struct session *session, struct device_set *set, const struct benchmark *benchmark,
                           const struct error *cause)
{
    json_t *result = result_new(benchmark->name, "native", set->id, PRECISION_FP64, UNIT_FLOPS);
    result_set_error(result, cause);
    json_t *results = json_pack("[o]", result);
    session_list_results(session, set, 0, results);
    json_decref(results);
    session_save(session);
}

/* The others get a result that says why not. */
static struct lineup those_able(struct session *session, const struct lineup *lineup,
                                const struct benchmark *benchmark)
{
    struct lineup able = {0};
    for (int i = 0; i < lineup->count; i++) {
        struct device_set *set = lineup->sets[i];
        struct error cause;
        if (device_set_can_run(set, benchmark, &cause) && like_gpus_are_fit(session, set, benchmark, &cause))
            able.sets[able.count++] = set;
        else if (benchmark_applies(set, benchmark))
            record_refusal(session, set, benchmark, &cause);
    }
    return able;
}

static void run_lineup(struct session *session, const struct lineup *lineup, double later_seconds)
{
    double fair = fair_pace(session, lineup), deadline = monotonic_seconds() + lineup_budget(session, lineup);
    for (int b = 0; b < session->suite.count && !interrupted(); b++) {
        const struct benchmark *benchmark = session->suite.benchmarks[b];
        struct lineup able = those_able(session, lineup, benchmark);
        int turns = count_turns(&able, benchmark);
        double weight = weight_from(session, lineup, b);
        double least = benchmark->weight >= HEADLINE_WEIGHT ? fair : LEAST_SHARE * fair;
        double pace = fmin(fmax((deadline - monotonic_seconds()) / weight, least), MOST_SHARE * fair);
        /* Workers that start together hold each other up: eight on one card take 10 s. In turns,
         * one that is kept would make its GPU look busy to the others. */
        able.keeps_workers = lineup->sets[0]->like && !takes_turns(&able, benchmark);
        if (!able.keeps_workers)
            dismiss_workers(lineup);
        for (int turn = 0; turn < turns && !interrupted(); turn++) {
            struct lineup now = turns == 1 ? able : (struct lineup){.sets = {able.sets[turn]}, .count = 1};
            run_jobs(session, &now, benchmark, pace * benchmark->weight,
                     later_seconds + pace * (weight - (turn + 1) * benchmark->weight));
        }
    }
    dismiss_workers(lineup);
}

void run_suite(struct session *session)
{
    for (int t = 0; t < session->sets.count && !interrupted(); t++) {
        struct lineup lineup = lineup_at(session, t);
        double later_seconds = 0;
        for (int later = t + 1; later < session->sets.count; later++) {
            struct lineup next = lineup_at(session, later);
            later_seconds += lineup_budget(session, &next);
        }
        /* A card may have become busy since the preflight. In one process, ours would be what is seen. */
        for (int i = 0; i < lineup.count && t > 0 && !session->request.in_process; i++)
            device_set_check_idle(lineup.sets[i], session->record);
        if (lineup.count)
            run_lineup(session, &lineup, later_seconds);
    }
}
