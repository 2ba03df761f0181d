/* The sizes and variants of a LINPACK job: the user's, or the largest on the ladder that memory and time
 * allow. */
#include "bench/benchmarks/linpack/job.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "bench/lu/ranks.h"
#include "bench/lu/shares.h"
#include "common/base.h"
#include "common/units.h"
#include "kernels/gemm_steps.h"

#define VENDOR_SLOWDOWN 1.3
#define MIXED_VENDOR_SLOWDOWN 4.0
#define UNTIMED_SECONDS_PER_ENTRY 3e-10 /* allocating, generating and checking */
#define COMPARISON_SECONDS 30.0
#define BUDGET_USED 0.85
#define SAME_RATE 0.8 /* like devices whose short calibrations differ by less are taken as equal */

enum { SAMPLES_FOR_SPREAD = 3, SMALL_N = 1024, SWEEP_START = 256, SWEEP_POINTS = 8 };

const char *const linpack_variants[] = {"native", "vendor", "emulated", NULL};

/* A grid has lower panels than one row, but needs equal shares, votes on the devices, and all in their
 * memory. */
static bool suits_a_grid(const struct lu_setup *setup, const struct job *job)
{
    for (int i = 0; i < job->device_count; i++)
        if (job->devices[i].info.kind != DEVICE_GPU ||
            strcmp(job->devices[i].info.name, job->devices->info.name) != 0)
            return false;
    struct lu_setup native = *setup;
    native.arithmetic = LU_NATIVE;
    if (lu_voting_capacity(&native) == 0)
        return false;
    for (int i = 0; i < job->request->size_count; i++)
        if (!lu_fits(setup, job->request->sizes[i]))
            return false;
    return true;
}

/* Every card that can has at least 29 INT8 operations for each flop, and emulation needs 15. No trial decides
 * it, since like cards must run the same results. */
static bool emulation_pays(const struct job_device *device)
{
    struct gemm_shape shape = {PRECISION_FP64, GEMM_EMULATED, SMALL_N, SMALL_N, SMALL_N, .transpose_b = true};
    return device->backend->gemm &&
           device->backend->gemm->supports(device->handle, &shape, &(struct error){0});
}

/* mpirun passes FLOPMARK_BLOCKS to other hosts only if it is told to. */
static void take_first_ranks_blocks(struct lu_setup *setup)
{
    if (!setup->group)
        return;
    double values[] = {(double)setup->blocks.widest, (double)setup->blocks.narrowest,
                       (double)setup->blocks.rows_per_width, setup->exact_blocks};
    if (setup->group->rank > 0)
        memset(values, 0, sizeof values);
    comm_reduce(setup->group, values, COUNT_OF(values), COMM_SUM);
    setup->blocks = (struct lu_advice){(int64_t)values[0], (int64_t)values[1], (int64_t)values[2]};
    setup->exact_blocks = values[3] > 0;
}

bool linpack_job_start(struct linpack_job *linpack, const struct job *job, enum lu_arithmetic arithmetic,
                       struct error *err)
{
    const struct request *request = job->request;
    bool mixed = arithmetic == LU_MIXED;
    for (int i = 0; i < job->device_count; i++) {
        const struct job_device *device = &job->devices[i];
        double guess =
            device->info.kind == DEVICE_GPU ? 1e13 : 1e11; /* until calibrated; only to see what fits */
        linpack->devices[i] = (struct lu_device){device->backend,    device->handle, device->info.kind,
                                                 device->free_bytes, guess,          device->info.integrated};
    }
    linpack->setup = (struct lu_setup){.devices = linpack->devices,
                                       .device_count = job->device_count,
                                       .grid_rows = job->device_count > 1 ? job->grid_rows : 0,
                                       .group = job->ranks && job->ranks->size > 1 ? job->grid : NULL,
                                       .arithmetic = arithmetic,
                                       .may_spill = !mixed && !job->ranks && request->size_count > 0 &&
                                                    !job->devices->info.integrated,
                                       .host_free_bytes = job->host_free_bytes};
    bool lone_gpu = job->device_count == 1 && job->devices->info.kind == DEVICE_GPU;
    bool by_default[] = {true, !job->ranks && lu_vendor_exists(&linpack->setup) && (!mixed || request->full),
                         lone_gpu && request->full};
    for (int variant = 0; variant < VARIANT_COUNT; variant++)
        linpack->wanted[variant] =
            request_wants_variant(request, linpack_variants[variant], by_default[variant]);
    linpack->wanted[VARIANT_EMULATED] &= !mixed;
    linpack->adds_curve = request_is_short_suite(request) && !mixed && !job->ranks && !job->for_comparison &&
                          !request->size_count && request->memory_fraction == 0 &&
                          linpack->wanted[VARIANT_NATIVE];
    linpack->adds_emulated = linpack->adds_curve && lone_gpu && !json_array_size(request->variants) &&
                             emulation_pays(job->devices);
    if (!ranks_agree(job->ranks, lu_setup_blocks(&linpack->setup, request->block, err), err))
        return false;
    take_first_ranks_blocks(&linpack->setup);
    if (linpack->setup.grid_rows > 1 && request->grid_rows == 0 && !suits_a_grid(&linpack->setup, job))
        linpack->setup.grid_rows = 1;
    return lu_can_join(&linpack->setup, err);
}

struct lu_setup linpack_setup(const struct linpack_job *linpack, enum linpack_variant variant)
{
    struct lu_setup setup = linpack->setup;
    if (variant == VARIANT_EMULATED)
        setup.arithmetic = LU_EMULATED;
    return setup;
}

struct candidate {
    struct lu_setup setup;
    bool by_vendor;
};

static struct candidate candidate_of(const struct linpack_job *linpack, enum linpack_variant variant)
{
    return (struct candidate){linpack_setup(linpack, variant),
                              variant == VARIANT_VENDOR && lu_vendor_exists(&linpack->setup)};
}

static bool candidate_fits(const void *context, int64_t n)
{
    const struct candidate *candidate = context;
    return candidate->by_vendor ? lu_vendor_fits(&candidate->setup, n) : lu_fits(&candidate->setup, n);
}

bool linpack_check_fit(const struct linpack_job *linpack, const struct job *job, enum linpack_variant variant,
                       int64_t n, struct error *err)
{
    struct candidate candidate = candidate_of(linpack, variant);
    if (candidate_fits(&candidate, n))
        return true;
    double free_bytes = 0;
    for (int i = 0; i < job->device_count; i++)
        free_bytes += (double)job->devices[i].free_bytes;
    error_format(
        err, ERROR_NO_MEMORY, "%sLINPACK with N = %" PRId64 " needs %s and workspace, but %s has %s free",
        candidate.setup.arithmetic == LU_MIXED ? "mixed-precision " : "", n,
        format_bytes(lu_matrix_bytes(candidate.by_vendor ? LU_NATIVE : candidate.setup.arithmetic, n)).text,
        job->ranks ? "the grid" : job->device_id,
        format_bytes(ranks_reduce(job->ranks, free_bytes, COMM_SUM)).text);

    int64_t largest = lu_largest_n(candidate_fits, &candidate);
    candidate.setup.may_spill = false;
    int64_t resident = lu_largest_n(candidate_fits, &candidate);
    if (largest == 0)
        return hint_largest_size(err, 0);
    if (job->ranks)
        return error_hint(err, "the largest that fits on this grid is N = %" PRId64, largest);
    if (resident == largest)
        return error_hint(err, "the largest that fits is --size %" PRId64, largest);
    return error_hint(
        err, "the largest that fits is --size %" PRId64 ", or %" PRId64 " with the host's memory too",
        resident, largest);
}

double linpack_expected_seconds(const struct linpack_job *linpack, enum linpack_variant variant, int64_t n)
{
    if (linpack->rate == 0)
        return 0;
    if (variant == VARIANT_EMULATED && linpack->emulated_rate > 0)
        return lu_flops(n) / linpack->emulated_rate;
    double slowdown = linpack->setup.arithmetic == LU_MIXED ? MIXED_VENDOR_SLOWDOWN : VENDOR_SLOWDOWN;
    return lu_flops(n) / linpack->rate * (variant == VARIANT_VENDOR ? slowdown : 1);
}

static void level_like_devices(struct linpack_job *linpack, const struct job *job)
{
    for (int i = 0; i < job->device_count; i++)
        for (int j = 0; j < job->device_count; j++) {
            const struct job_device *one = &job->devices[i], *other = &job->devices[j];
            double *rate = &linpack->devices[i].rate, others = linpack->devices[j].rate;
            if (strcmp(one->info.name, other->info.name) == 0 && one->cpu_count == other->cpu_count &&
                *rate >= SAME_RATE * others)
                *rate = fmax(*rate, others);
        }
}

/* Shares need a solve that the update rules, whatever the budget, and so does the choice whether a device can
 * afford the joined solve's N. Many cores reach that later than a GPU. */
static double calibration_seconds(const struct job *job, const struct job_device *device)
{
    if (job->device_count == 1 && !job->for_comparison)
        return fmin(0.15, job->seconds / 200);
    return device->info.kind == DEVICE_CPU ? 0.4 : 0.15;
}

/* Each device runs alone. A grid of ranks goes at the pace of its slowest. */
static bool calibrate(struct linpack_job *linpack, struct job *job, int64_t largest, struct error *err)
{
    for (int i = 0; i < job->device_count; i++) {
        struct lu_setup alone = {
            .devices = &linpack->devices[i], .device_count = 1, .arithmetic = linpack->setup.arithmetic};
        double rate;
        if (!ranks_agree(
                job->ranks,
                lu_calibrate(&alone, largest, calibration_seconds(job, &job->devices[i]), &rate, err), err))
            return false;
        linpack->devices[i].rate = rate;
        job_heartbeat(job);
    }
    level_like_devices(linpack, job);
    for (int i = 0; i < job->device_count; i++)
        linpack->rate += linpack->devices[i].rate;
    if (job->ranks)
        linpack->rate = ranks_reduce(job->ranks, linpack->rate, COMM_MIN) * job->ranks->size;
    return true;
}

/* The first variant needs enough samples for a spread; one will do for the others. */
static double seconds_needed(const struct linpack_job *linpack, const struct job *job, int64_t n)
{
    double seconds = 0,
           untimed = (double)n * (double)n * UNTIMED_SECONDS_PER_ENTRY / (job->ranks ? job->ranks->size : 1);
    int samples = SAMPLES_FOR_SPREAD;
    for (int variant = 0; variant < VARIANT_COUNT; variant++)
        if (linpack->wanted[variant] || (variant == VARIANT_EMULATED && linpack->adds_emulated)) {
            seconds += (job->request->repeat > 0 ? job->request->repeat : samples) *
                           linpack_expected_seconds(linpack, variant, n) +
                       untimed;
            samples = 1;
        }
    return seconds / BUDGET_USED;
}

/* For the first variant wanted. */
static int64_t largest_in_memory(const struct linpack_job *linpack)
{
    int variant = 0;
    while (variant < VARIANT_COUNT - 1 && !linpack->wanted[variant])
        variant++;
    struct candidate candidate = candidate_of(linpack, variant);
    return lu_largest_n(candidate_fits, &candidate);
}

static int64_t default_size(const struct linpack_job *linpack, const struct job *job, double seconds,
                            char **advice)
{
    int64_t limit = largest_in_memory(linpack), top = lu_ladder_below(limit + 1), n = top;
    if (top == 0)
        return max64(limit, 1);
    while (lu_ladder_below(n) > 0 && seconds_needed(linpack, job, n) > seconds)
        n = lu_ladder_below(n);
    if (n < top)
        *advice = must_format("N = %" PRId64 " was chosen for the time; a longer run would score higher: "
                              "--size %" PRId64 " fits, at about %s a solve",
                              n, top, format_duration(lu_flops(top) / linpack->rate).text);
    return n;
}

/* Powers of two, and the top of the ladder that memory allows, whatever the time. */
static int sweep_sizes(const struct linpack_job *linpack, int64_t *sizes)
{
    int64_t limit = largest_in_memory(linpack), top = lu_ladder_below(limit + 1);
    int count = 0;
    for (int64_t n = SWEEP_START; n < top; n *= 2)
        if (n << (SWEEP_POINTS - 1) >= top)
            sizes[count++] = n;
    sizes[count++] = top > 0 ? top : max64(limit, 1);
    return count;
}

/* A size that was meant for joined devices could keep the slowest busy for hours. */
static void keep_affordable(const struct linpack_job *linpack, const struct job *job, int64_t *sizes,
                            int *count, char **advice)
{
    int kept = 0;
    for (int i = 0; i < *count; i++)
        if (linpack_expected_seconds(linpack, VARIANT_NATIVE, sizes[i]) <=
            fmax(job->seconds, COMPARISON_SECONDS))
            sizes[kept++] = sizes[i];
    if (kept == 0)
        sizes[kept++] = default_size(linpack, job, job->seconds, advice);
    *count = kept;
}

double linpack_seconds_left(const struct job *job, double deadline)
{
    return fmax(deadline - ranks_clock(job->ranks), job->seconds / 2);
}

bool linpack_choose_sizes(struct linpack_job *linpack, struct job *job, int64_t *sizes, int *count,
                          char **advice, struct error *err)
{
    const struct request *request = job->request;
    double deadline = ranks_clock(job->ranks) + job->seconds;
    int64_t largest = request->size_count > 0 ? 0 : INT64_MAX;
    for (int i = 0; i < request->size_count; i++) {
        sizes[i] = request->sizes[i];
        largest = max64(largest, sizes[i]);
    }
    /* Shares need good rates; one device needs only a rough one, for the time that it will take. */
    if (job->device_count > 1
            ? !calibrate(linpack, job, largest, err)
            : (largest > SMALL_N || job->ranks) && !calibrate(linpack, job, largest / 2, err))
        return false;

    *count = 1;
    if (request->size_count > 0)
        *count = request->size_count;
    else if (request->memory_fraction > 0)
        sizes[0] = max64(1, lu_n_for_fraction(&linpack->setup, request->memory_fraction));
    else if (request->full)
        *count = sweep_sizes(linpack, sizes);
    else
        sizes[0] = default_size(linpack, job, linpack_seconds_left(job, deadline), advice);
    if ((request->size_count > 0 || request->memory_fraction > 0) && job->for_comparison)
        keep_affordable(linpack, job, sizes, count, advice);
    return true;
}

/* If the calibration fails, so will the result, with the reason and at no cost to the others. */
int64_t linpack_choose_emulated_size(struct linpack_job *linpack, const struct job *job, int64_t native_n)
{
    struct candidate candidate = candidate_of(linpack, VARIANT_EMULATED);
    int64_t n = lu_ladder_below(lu_largest_n(candidate_fits, &candidate) + 1);
    if (n == 0 || !lu_calibrate(&candidate.setup, n, calibration_seconds(job, job->devices),
                                &linpack->emulated_rate, &(struct error){0}))
        return native_n;
    double seconds = linpack_expected_seconds(linpack, VARIANT_NATIVE, native_n) / 2;
    while (2 * lu_ladder_below(n) > native_n &&
           linpack_expected_seconds(linpack, VARIANT_EMULATED, n) > seconds)
        n = lu_ladder_below(n);
    return n;
}
