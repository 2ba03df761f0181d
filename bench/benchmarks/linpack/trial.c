/* The steps of one LINPACK result. A trial's state is a struct lu_problem. */
#include "bench/benchmarks/linpack/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench/benchmarks/linpack/check_json.h"
#include "bench/lu/factor_check.h"
#include "common/base.h"
#include "common/json.h"

static bool allocate(struct trial *trial, struct error *err)
{
    const struct linpack_settings *settings = trial->point->settings;
    struct lu_setup setup = linpack_setup(trial->job->state, settings->variant);
    struct generator generator = lu_system(setup.arithmetic, settings->n, trial->job->request->seed);
    trial->state = must_allocate(1, sizeof(struct lu_problem));
    return lu_problem_open(trial->state, &setup, generator, settings->variant == VARIANT_VENDOR, err);
}

/* Rehearsals come first, because the real system may leave no room for them. */
static bool rehearse_and_allocate(struct trial *trial, struct error *err)
{
    const struct linpack_settings *settings = trial->point->settings;
    struct lu_setup setup = linpack_setup(trial->job->state, settings->variant);
    struct lu_rehearsal rehearsal = {0};
    while (!settings->memo->rehearsed &&
           (rehearsal.n = lu_next_rehearsal(&setup, settings->n, rehearsal)) > 0)
        if (!lu_rehearse(&setup, rehearsal.n, settings->variant == VARIANT_VENDOR, &rehearsal.seconds, err))
            return false;
    settings->memo->rehearsed = true;
    return allocate(trial, err);
}

static bool already_warm(struct trial *trial, struct error *err)
{
    (void)trial;
    (void)err;
    return true;
}

static bool reset(struct trial *trial, struct error *err)
{
    return lu_problem_generate(trial->state, err);
}

static void report_progress(void *trial, double done)
{
    trial_progress(trial, done);
}

static bool run(struct trial *trial, struct error *err)
{
    struct linpack_memo *memo = linpack_settings(trial->point)->memo;
    memo->started = time(NULL);
    bool solved = lu_problem_solve(trial->state, (struct lu_progress){report_progress, trial}, err);
    memo->ended = time(NULL);
    return solved;
}

/* The slowest rank is the one that the others wait for. In one process, the ranks are the joined devices. */
static void describe_waits(struct trial *trial)
{
    const struct lu_problem *problem = trial->state;
    const struct job *job = trial->job;
    struct linpack_memo *memo = linpack_settings(trial->point)->memo;
    /* A device that ranks take turns on is idle only while all of them wait, which is at least this long. */
    int turns = job->ranks ? ranks_sharing(job->ranks, SHARE_TURNS) : 1;
    memo->stalled_seconds += turns > 1
                                 ? fmax(0, turns * problem->stalled_seconds - (turns - 1) * trial->seconds)
                                 : problem->stalled_seconds;
    memo->solves++;
    put_number(ensure_object(trial->result, "lost_seconds"), job->ranks ? "communication" : "copies",
               memo->stalled_seconds / memo->solves);
    int slowest = job->ranks ? ranks_at_place(job->ranks, problem->slowest_rank) : problem->slowest_rank;
    const json_t *rank = json_array_get(field(job->record, "ranks"), (size_t)slowest);
    put_integer(trial->result, "slowest_rank", slowest);
    put_text(trial->result, "slowest_host",
             field_text(rank, "host", field_text(job->record, "host.name", NULL)));
    put_text(trial->result, "slowest_device",
             job->ranks ? field_text(rank, "device", NULL) : job->devices[slowest].id);
    if (problem->communicator)
        put_text(trial->result, "communicator", problem->communicator);
    if (job->ranks)
        json_object_set_new(trial->result, "last_solve",
                            json_pack("{sI sI so}", "started", (json_int_t)memo->started, "ended",
                                      (json_int_t)memo->ended, "seconds", number_or_null(trial->seconds)));
}

static void describe_kernels(struct trial *trial)
{
    const struct linpack_job *linpack = trial->job->state;
    json_object_del(trial->result, "update_kernels");
    for (int i = 0; i < trial->job->device_count; i++) {
        const struct lu_steps *steps = lu_steps_of(&linpack->devices[i], linpack->setup.arithmetic);
        if (steps->update_kernel)
            json_array_append_new(ensure_array(trial->result, "update_kernels"),
                                  json_pack("{ss ss}", "device", trial->job->devices[i].id, "algorithm",
                                            steps->update_kernel(linpack->devices[i].device)));
    }
}

static bool verify_factors(struct trial *trial, struct error *err)
{
    const struct lu_problem *problem = trial->state;
    struct factor_check check;
    bool passed = mixed_check_factors(problem->mixed, &problem->blocking, &check, err);
    put_number(field(trial->result, "check"), "factor_error", check.error);
    put_number(field(trial->result, "check"), "factor_tolerance", check.tolerance);
    if (check.blunt)
        result_warn(trial->result, "blocks this narrow change the factors less than rounding does, so their "
                                   "check could miss a dropped update: use a wider --block");
    return passed;
}

static bool verify(struct trial *trial, struct error *err)
{
    struct lu_problem *problem = trial->state;
    struct linpack_memo *memo = linpack_settings(trial->point)->memo;
    size_t bytes = problem->generator.n * sizeof *problem->x;
    if (trial->job->device_count > 1 || trial->job->ranks)
        describe_waits(trial);
    if (!problem->vendor)
        describe_kernels(trial);
    if (!lu_problem_read_solution(problem, err))
        return false;

    bool known = memo->checked_x && memcmp(memo->checked_x, problem->x, bytes) == 0;
    if (!known)
        memo->check = lu_problem_check(problem);
    json_object_set_new(trial->result, "check", linpack_check_json(&memo->check));
    memo->checked_x = memcpy(must_resize(memo->checked_x, 1, bytes), problem->x, bytes);
    if (!problem->mixed)
        return lu_check_passes(&memo->check, err);
    put_integer(field(trial->result, "parameters"), "iterations", problem->iterations);
    return lu_check_passes(&memo->check, err) && verify_factors(trial, err);
}

static void release(struct trial *trial)
{
    if (trial->state)
        lu_problem_close(trial->state);
    free(trial->state);
    trial->state = NULL;
}

const struct point_steps linpack_short_steps = {
    .allocate = allocate, .reset = reset, .run = run, .verify = verify, .release = release};

const struct point_steps linpack_long_steps = {.allocate = rehearse_and_allocate,
                                               .warm_up = already_warm,
                                               .reset = reset,
                                               .run = run,
                                               .verify = verify,
                                               .release = release};
