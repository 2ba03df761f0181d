/* The points of a LINPACK job, in FP64 or in mixed precision. */
#include <math.h>
#include <stdlib.h>

#include "bench/benchmarks/linpack/job.h"
#include "bench/benchmarks/linpack/tune_store.h"
#include "common/base.h"
#include "common/json.h"

#define LONG_SOLVE_SECONDS 1.0
#define METER_SECONDS 5.0
#define SPARED_FOR_SUITE 0.15 /* a fourth solve adds little, and the probes overrun their small shares */

enum { CURVE_POINTS = 5, SMALLEST_CURVE_N = 128 };

/* A size is refused if no variant has room for it. Else those without room are skipped. */
static bool admit_size(const struct linpack_job *linpack, const struct job *job, int64_t n, struct error *err)
{
    bool refused = false;
    for (int variant = VARIANT_COUNT - 1; variant >= 0; variant--) {
        if (linpack->wanted[variant] && linpack_check_fit(linpack, job, variant, n, err))
            return true;
        refused |= linpack->wanted[variant];
    }
    return !refused;
}

bool linpack_admit(struct job *job, enum lu_arithmetic arithmetic, struct error *err)
{
    struct linpack_job *linpack = must_allocate(1, sizeof *linpack);
    bool admitted = linpack_job_start(linpack, job, arithmetic, err);
    bool is_skipped_later = !admitted && err->kind == ERROR_UNSUPPORTED;
    for (int i = 0; admitted && i < job->request->size_count; i++)
        admitted = admit_size(linpack, job, job->request->sizes[i], err);
    free(linpack);
    return admitted || is_skipped_later;
}

static void describe_shares(struct point *point, const struct job *job, const struct lu_blocking *blocking)
{
    const struct linpack_job *linpack = job->state;
    json_object_set_new(point->parameters, "grid",
                        json_pack("[ii]", blocking->grid_rows, blocking->grid_columns));
    for (int i = 0; job->device_count > 1 && i < job->device_count; i++) {
        json_t *share = json_object();
        put_text(share, "device", job->devices[i].id);
        put_number(share, "fraction", lu_blocking_flop_share(blocking, i));
        put_number(share, "calibrated_flops", linpack->devices[i].rate);
        json_array_append_new(ensure_array(point->fields, "shares"), share);
    }
    if (blocking->host_blocks > 0) {
        int64_t columns = blocking->host_blocks < blocking->block_count
                              ? blocking->blocks[blocking->host_blocks].first
                              : blocking->n;
        put_integer(point->parameters, "streamed_columns", columns);
        result_warn(point->fields,
                    "larger than the device's memory: %.0f%% of the columns streamed from the host",
                    100.0 * (double)columns / (double)blocking->n);
    }
}

void linpack_load_tunings(struct linpack_job *linpack, const struct job *job)
{
    struct lu_setup *setup = &linpack->setup;
    linpack->tuning_warnings = json_array();
    if (job->device_count == 1 && setup->arithmetic == LU_NATIVE)
        setup->tunings =
            tunings_load(job->devices->inventory, &setup->tuning_count, linpack->tuning_warnings);
}

static void describe_tuning(struct point *point, const struct linpack_job *linpack,
                            const struct lu_setup *setup)
{
    const struct lu_tuning *tuning = lu_tuning_for(setup, linpack_settings(point)->n);
    if (tuning)
        json_object_set_new(
            point->fields, "tuning",
            json_pack("{sI so}", "size", (json_int_t)tuning->n, "blocks", blocks_to_json(tuning->blocks)));
    FOR_EACH_ITEM (warning, linpack->tuning_warnings)
        result_warn(point->fields, "%s", json_string_value(warning));
}

/* Where the user chose the blocks, or a lack of memory narrowed them, the ledger sets them against ours. */
static void describe_default_block(struct point *point, struct lu_setup setup, int64_t widest)
{
    int64_t n = linpack_settings(point)->n;
    if (setup.exact_blocks) {
        setup.blocks = (struct lu_advice){0};
        setup.exact_blocks = false;
        int64_t usual = lu_widest_block(&setup, n);
        if (usual > 0 && usual != widest)
            put_integer(point->fields, "default_block", usual);
    } else if (setup.arithmetic == LU_NATIVE) {
        int64_t usual = lu_widest_in_ample_memory(&setup, n);
        if (usual >= 2 * widest) /* less costs too little to advise a smaller N for it */
            put_all(point->fields,
                    json_pack("{sI sb}", "default_block", (json_int_t)usual, "narrowed_for_memory", true));
    }
}

static void describe_schedule(struct point *point, const struct job *job, const struct lu_setup *setup)
{
    struct lu_blocking blocking;
    if (!lu_blocking_fitted(setup, linpack_settings(point)->n, &blocking))
        return;
    int64_t bytes = 0;
    for (int i = 0; i < job->device_count; i++) {
        int64_t own = lu_device_bytes(setup, &blocking, i);
        point->memory_share = fmax(point->memory_share, (double)own / (double)setup->devices[i].free_bytes);
        bytes += own;
    }
    if (!job->ranks || !job->request->block) /* HPL reports the NB that was given, even if N is smaller */
        put_integer(point->parameters, "block", blocking.widest);
    put_integer(point->fields, "memory_bytes", (json_int_t)ranks_reduce(job->ranks, (double)bytes, COMM_SUM));
    describe_shares(point, job, &blocking);
    describe_tuning(point, job->state, setup);
    describe_default_block(point, *setup, blocking.widest);
    linpack_settings(point)->update_depth = blocking.widest;
    lu_blocking_release(&blocking);
}

static void describe_vendor(struct point *point, const struct lu_setup *setup)
{
    const struct lu_device *device = setup->devices;
    int64_t n = linpack_settings(point)->n;
    int64_t bytes = device->backend->solver->footprint(device->device, setup->arithmetic, n);
    point->memory_share = (double)bytes / (double)device->free_bytes;
    put_text(point->fields, "solver", device->backend->solver->name(setup->arithmetic));
    put_integer(point->fields, "memory_bytes", bytes);
    /* Its own block size is unknown: it is held against the update that ours would use. */
    linpack_settings(point)->update_depth = lu_widest_block(setup, n);
}

/* Also for a size that is then skipped. */
static void describe_ranks(struct point *point, const struct job *job)
{
    const struct ranks *ranks = job->ranks;
    put_all(point->parameters, json_pack("{sI s[ii] ss si}", "block", (json_int_t)job->request->block, "grid",
                                         ranks->grid_rows, ranks->size / ranks->grid_rows, "mapping",
                                         ranks->column_major ? "column-major" : "row-major", "nodes",
                                         ranks_count_distinct(ranks, SHARE_NODE)));
    put_text(point->fields, "communicator", job->grid->name);
    if (*job->grid->why_not_nccl)
        result_warn(point->fields, "MPI carried the panels, as NCCL could not: %s", job->grid->why_not_nccl);
}

static struct point *add_point(struct job *job, enum linpack_variant variant, int64_t n, int group)
{
    struct linpack_job *linpack = job->state;
    struct lu_setup setup = linpack_setup(linpack, variant);
    struct point *point = job_add_point(job, job->benchmark->name, linpack_variants[variant], PRECISION_FP64);
    POINT_SETTINGS(point, struct linpack_settings, n, variant, .memo = &linpack->memos[job->point_count - 1]);
    point->group = group;
    point->work = lu_flops(n);
    point->metered = true;
    point->expected_seconds = linpack_expected_seconds(linpack, variant, n);
    if (point->expected_seconds > LONG_SOLVE_SECONDS)
        point->steps = &linpack_long_steps;
    put_integer(point->parameters, "size", n);
    put_text(point->parameters, "generator", "hpl");
    put_integer(point->parameters, "seed", (json_int_t)job->request->seed);
    if (job->ranks)
        describe_ranks(point, job);

    if (variant == VARIANT_VENDOR && !lu_vendor_exists(&setup))
        error_format(&point->skipped, ERROR_UNSUPPORTED, "there is no vendor's solver for %s",
                     job->ranks ? "several ranks" : job->device_id);
    else if (!linpack_check_fit(linpack, job, variant, n, &point->skipped))
        point->expected_seconds = 0;
    else if (variant == VARIANT_VENDOR)
        describe_vendor(point, &setup);
    else
        describe_schedule(point, job, &setup);
    return point;
}

static double seconds_wanted(const struct point *point)
{
    if (point->skipped.kind != ERROR_NONE)
        return 0;
    return fmax(METER_SECONDS,
                point->expected_seconds * (point->least_samples > 0 ? point->least_samples : 1));
}

/* Among the first `count` points. The others have their own. */
static void divide_time(struct job *job, int count, double seconds)
{
    double total = 0;
    for (int i = 0; i < count; i++)
        total += seconds_wanted(job->points[i]);
    for (int i = count; i < job->point_count; i++)
        seconds -= 3 * job->points[i]->seconds; /* with their warm-up and check, at their lower rate */
    for (int i = 0; total > 0 && i < count; i++)
        job->points[i]->seconds = seconds * seconds_wanted(job->points[i]) / total;
}

/* Powers of two up to half of N. All of them together cost less than one solve at N. */
static void add_curve(struct job *job, int64_t headline_n)
{
    for (int64_t n = SMALLEST_CURVE_N; 2 * n <= headline_n; n *= 2) {
        if (n << (CURVE_POINTS + 1) <= headline_n)
            continue;
        struct point *point = add_point(job, VARIANT_NATIVE, n, 0);
        point_only_for_curve(point, 3 * point->expected_seconds);
        linpack_settings(point)->update_depth = 0;
    }
}

bool linpack_add_points(struct job *job, enum lu_arithmetic arithmetic, struct error *err)
{
    const struct request *request = job->request;
    struct linpack_job *linpack = job->state = must_allocate(1, sizeof *linpack);
    double deadline = ranks_clock(job->ranks) + job->seconds;
    int64_t sizes[MAX_SIZES];
    int size_count;
    char *advice = NULL;
    if (!linpack_job_start(linpack, job, arithmetic, err) ||
        !linpack_choose_sizes(linpack, job, sizes, &size_count, &advice, err))
        return false;

    linpack_load_tunings(linpack, job);
    bool sized_for_time = request->size_count == 0 && request->memory_fraction == 0 && !request->full;
    for (int i = 0; i < size_count; i++)
        for (int variant = 0; variant < VARIANT_COUNT; variant++)
            if (linpack->wanted[variant])
                add_point(job, variant, sizes[i], i + 1);
    if (sized_for_time && job->point_count > 0)
        job->points[0]->least_samples = 3;
    if (advice && job->point_count > 0)
        result_note(job->points[0]->fields, advice);
    free(advice);
    if (linpack->adds_emulated)
        add_point(job, VARIANT_EMULATED, linpack_choose_emulated_size(linpack, job, sizes[0]), 0);
    int main_points = job->point_count;
    if (linpack->adds_curve) {
        add_curve(job, sizes[0]);
        deadline -= (LEDGER_SHARE + SPARED_FOR_SUITE) * job->seconds;
    }
    divide_time(job, main_points, linpack_seconds_left(job, deadline));
    return true;
}

void linpack_finish(struct job *job)
{
    struct linpack_job *linpack = job->state;
    for (size_t i = 0; linpack && i < COUNT_OF(linpack->memos); i++)
        free(linpack->memos[i].checked_x);
    if (linpack) {
        free(linpack->setup.tunings);
        json_decref(linpack->tuning_warnings);
    }
    free(linpack);
    job->state = NULL;
}
