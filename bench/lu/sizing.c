#include "bench/lu/sizing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/lu/layout.h"
#include "bench/lu/shares.h"
#include "common/base.h"
#include "common/units.h"

#define WORKSPACE_ALLOWED 0.08 /* beside a matrix that fills the device, as a part of the matrix */
#define FULL_DEVICE 0.8        /* of its memory, in a rank's share of the matrix */
#define WHOLE_REHEARSAL_SECONDS 8.0
#define AMPLE_BYTES (INT64_C(1) << 52)

enum { N_LIMIT = 1 << 28, TOP_RUNGS_APART = 65536, BLOCKS_PER_SIDE = 11, FEW_HOST_BLOCKS = 8 };
enum { LARGEST_REHEARSAL = 8192, LARGEST_MIXED_REHEARSAL = 65536 };

static const int64_t ladder[] = {256,   512,   1024,   2048,   3072,   4096,   6144,   8192,  10240,
                                 12288, 16384, 20480,  24576,  28672,  32768,  40960,  49152, 65536,
                                 81920, 94208, 114688, 131072, 147456, 163840, 196608, 262144};

int64_t lu_ladder_below(int64_t n)
{
    if (n > ladder[COUNT_OF(ladder) - 1])
        return (n - 1) / TOP_RUNGS_APART * TOP_RUNGS_APART;
    for (size_t i = COUNT_OF(ladder); i-- > 0;)
        if (ladder[i] < n)
            return ladder[i];
    return 0;
}

static bool parse_blocks(char *text, struct lu_advice *blocks, struct error *err)
{
    char *widest = strsep(&text, ","), *narrowest = strsep(&text, ",");
    if (!text)
        return error_set(err, ERROR_INPUT, "three numbers are needed");
    return parse_integer(widest, 1, N_LIMIT, &blocks->widest, err) &&
           parse_integer(narrowest, 1, blocks->widest, &blocks->narrowest, err) &&
           parse_integer(text, 0, N_LIMIT, &blocks->rows_per_width, err);
}

bool lu_setup_blocks(struct lu_setup *setup, int64_t block, struct error *err)
{
    const char *text = getenv("FLOPMARK_BLOCKS");
    if (block > 0) {
        setup->blocks = (struct lu_advice){block, block, 0};
    } else if (text && *text) {
        char *copy = must_format("%s", text);
        bool parsed = parse_blocks(copy, &setup->blocks, err);
        free(copy);
        if (!parsed) {
            error_prefix(err, "FLOPMARK_BLOCKS: ");
            return error_hint(err, "write widest,narrowest,rows_per_width, such as 2048,256,16");
        }
    } else {
        return true;
    }
    setup->exact_blocks = true;
    return true;
}

int lu_rank_count(const struct lu_setup *setup)
{
    return setup->group ? setup->group->size : setup->device_count;
}

static bool share_a_back_end(const struct lu_device *devices, int count)
{
    for (int i = 1; i < count; i++)
        if (devices[i].backend != devices->backend)
            return false;
    return true;
}

bool lu_ranks_are_alike(const struct lu_setup *setup)
{
    uint32_t hash = 0;
    for (const char *letter = setup->devices->backend->name; setup->group && *letter; letter++)
        hash = 131 * hash + (unsigned char)*letter;
    double extremes[] = {hash, -(double)hash};
    comm_reduce(setup->group, extremes, COUNT_OF(extremes), COMM_MAX);
    return extremes[0] == -extremes[1] && share_a_back_end(setup->devices, setup->device_count);
}

/* One row needs no votes and no swaps between devices, and lets unlike ones take unequal shares. */
int lu_grid_rows(const struct lu_setup *setup)
{
    return setup->group ? setup->group->grid_rows : setup->grid_rows > 0 ? setup->grid_rows : 1;
}

static bool is_cyclic(const struct lu_setup *setup)
{
    return lu_grid_rows(setup) > 1 || (setup->group && setup->group->size > 1);
}

static struct lu_memory memory_of(const struct lu_setup *setup, const struct lu_blocking *blocking, int i)
{
    const struct lu_device *device = &setup->devices[i];
    if (setup->group)
        return lu_rank_memory(device, blocking, setup->group->rank, setup->group->stages);
    return lu_rank_memory(device, blocking, i,
                          device->kind != DEVICE_CPU &&
                              !share_a_back_end(setup->devices, setup->device_count));
}

int64_t lu_device_bytes(const struct lu_setup *setup, const struct lu_blocking *blocking, int i)
{
    return memory_of(setup, blocking, i).device_bytes;
}

/* The most that one of this process's devices needs; INFINITY if one of them, or the host, lacks it. */
static double blocking_bytes(const struct lu_setup *setup, const struct lu_blocking *blocking)
{
    int64_t most = 0, in_host_memory = 0, staged = 0;
    for (int i = 0; i < setup->device_count; i++) {
        const struct lu_device *device = &setup->devices[i];
        struct lu_memory memory = memory_of(setup, blocking, i);
        if (memory.device_bytes > device->free_bytes)
            return INFINITY;
        most = max64(most, memory.device_bytes);
        in_host_memory += device->kind == DEVICE_CPU || device->in_host_memory ? memory.device_bytes : 0;
        staged += memory.host_bytes;
    }
    return staged > 0 && staged + in_host_memory > setup->host_free_bytes ? INFINITY : (double)most;
}

/* A cyclic grid gives all the same share, so its smallest device counts for each. */
static double fast_free_bytes(const struct lu_setup *setup)
{
    double bytes = 0, least = INFINITY;
    for (int i = 0; i < setup->device_count; i++) {
        least = fmin(least, (double)setup->devices[i].free_bytes);
        if (!lu_is_helper(setup->devices, setup->device_count, i))
            bytes += (double)setup->devices[i].free_bytes;
    }
    return is_cyclic(setup) ? comm_reduced(setup->group, least, COMM_MIN) * lu_rank_count(setup) : bytes;
}

static double bytes_allowed(const struct lu_setup *setup, int64_t n)
{
    double share = lu_matrix_bytes(setup->arithmetic, n) / lu_rank_count(setup);
    bool fills = (is_cyclic(setup) || setup->device_count == 1) &&
                 share >= FULL_DEVICE * (double)setup->devices->free_bytes;
    return fills && setup->arithmetic == LU_NATIVE ? share * (1 + WORKSPACE_ALLOWED) : INFINITY;
}

static bool narrow(const struct lu_setup *setup, struct lu_advice *advice)
{
    if (setup->exact_blocks || advice->widest < 2 * advice->narrowest)
        return false;
    advice->widest -= advice->narrowest;
    return true;
}

static struct lu_blocking cut_blocks(const struct lu_setup *setup, int64_t n, struct lu_advice advice,
                                     bool use_helpers)
{
    int rows = lu_grid_rows(setup);
    /* Votes take the same time at any width, so on a grid the narrowest blocks only slow the update. */
    int64_t least = setup->blocks.widest > 0 ? 0 : min64(2 * advice.narrowest, advice.widest);
    if (is_cyclic(setup))
        return lu_blocking_cyclic(setup->arithmetic, n, advice, least, rows, lu_rank_count(setup) / rows);
    return lu_blocking_shared(setup->devices, setup->device_count, setup->arithmetic, n, advice, use_helpers);
}

/* In mixed precision, ranks lose about as long over a sliver as over a whole block: they trade messages for
 * it in the factorization and in every substitution. */
static struct lu_blocking cut_without_sliver(const struct lu_setup *setup, int64_t n, struct lu_advice advice,
                                             bool use_helpers)
{
    struct lu_blocking blocking = cut_blocks(setup, n, advice, use_helpers);
    if (setup->arithmetic != LU_MIXED || setup->blocks.widest > 0 || lu_rank_count(setup) == 1 ||
        !lu_blocking_ends_in_sliver(&blocking))
        return blocking;
    lu_blocking_drop_sliver(&blocking);
    if (isfinite(comm_reduced(setup->group, blocking_bytes(setup, &blocking), COMM_MAX)))
        return blocking;
    lu_blocking_release(&blocking);
    return cut_blocks(setup, n, advice, use_helpers);
}

/* The widest blocks that keep the workspace small or, failing that, the widest that fit at all. */
static bool fit_resident(const struct lu_setup *setup, int64_t n, struct lu_advice widest, bool use_helpers,
                         struct lu_blocking *blocking)
{
    enum { TOO_LARGE, FITS, FRUGAL };
    double *grades = must_allocate(widest.widest / widest.narrowest + 1, sizeof *grades);
    struct lu_advice advice = widest;
    int64_t count = 0, best = 0;
    do {
        *blocking = cut_blocks(setup, n, advice, use_helpers);
        double bytes = blocking_bytes(setup, blocking);
        lu_blocking_release(blocking);
        grades[count++] = !isfinite(bytes) ? TOO_LARGE : bytes <= bytes_allowed(setup, n) ? FRUGAL : FITS;
    } while ((setup->group || grades[count - 1] != FRUGAL) && narrow(setup, &advice));
    comm_reduce(setup->group, grades, count, COMM_MIN);
    for (int64_t i = 1; i < count; i++)
        best = grades[i] > grades[best] ? i : best;
    bool fits = grades[best] != TOO_LARGE;
    free(grades);
    widest.widest -= best * widest.narrowest;
    if (fits)
        *blocking = cut_without_sliver(setup, n, widest, use_helpers);
    return fits;
}

/* Of the windows and the panels, with so many of the matrix's columns beside them. */
static int64_t streaming_bytes(const struct lu_setup *setup, int64_t n, int64_t width,
                               int64_t resident_columns)
{
    struct lu_shape shape = {.arithmetic = setup->arithmetic,
                             .rows = n,
                             .columns = LU_WINDOWS * width + resident_columns + 1,
                             .slots = 2,
                             .panel_height = n,
                             .panel_width = width};
    return setup->devices->backend->lu->footprint(setup->devices->device, &shape);
}

static bool fits_beside(const struct lu_setup *setup, int64_t n, int64_t width, int64_t host_blocks)
{
    return streaming_bytes(setup, n, width, max64(n - host_blocks * width, 0)) <= setup->devices->free_bytes;
}

/* An out-of-core column crosses the link twice per panel, so those panels are up to twice as wide as usual:
 * the arithmetic then outlasts the copies. Panels and windows get at most half of the device, if they can.
 * They push columns out themselves, so where a few blocks hold all that is too much, narrow ones are faster.
 */
static int64_t streaming_width(const struct lu_setup *setup, int64_t n, struct lu_advice advice)
{
    struct lu_advice wide = {advice.widest * (setup->exact_blocks ? 1 : 2), advice.narrowest, 0};
    while (streaming_bytes(setup, n, wide.widest, 0) > setup->devices->free_bytes / 2 && narrow(setup, &wide))
        ;
    int64_t width = wide.widest;
    while (narrow(setup, &wide) && 2 * wide.widest >= advice.widest &&
           fits_beside(setup, n, wide.widest, FEW_HOST_BLOCKS))
        width = wide.widest;
    return width;
}

static bool fit_out_of_core(const struct lu_setup *setup, int64_t n, struct lu_advice advice,
                            struct lu_blocking *blocking)
{
    int64_t width = streaming_width(setup, n, advice);
    *blocking = lu_blocking_start(setup->arithmetic, n);
    do {
        lu_blocking_append(blocking, width, 0);
        blocking->host_blocks++;
    } while (!fits_beside(setup, n, width, blocking->host_blocks) && lu_blocking_remaining(blocking) > 0);
    advice.widest = min64(advice.widest, width);
    lu_blocking_fill(blocking, advice);
    if (isfinite(blocking_bytes(setup, blocking)))
        return true;
    lu_blocking_release(blocking);
    return false;
}

/* The size of a square matrix as large as one rank's share. */
static int64_t local_n(const struct lu_setup *setup, int64_t n)
{
    return is_cyclic(setup) ? (int64_t)ceil((double)n / sqrt(lu_rank_count(setup))) : n;
}

const struct lu_tuning *lu_tuning_for(const struct lu_setup *setup, int64_t n)
{
    if (setup->blocks.widest > 0 || setup->arithmetic != LU_NATIVE)
        return NULL;
    const struct lu_tuning *nearest = NULL;
    double least = log(LU_TUNING_REACH);
    for (int i = 0; i < setup->tuning_count; i++) {
        double distance = fabs(log((double)local_n(setup, n) / (double)setup->tunings[i].n));
        if (distance <= least) {
            least = distance;
            nearest = &setup->tunings[i];
        }
    }
    return nearest;
}

/* A grid keeps enough blocks on each rank for balance. Its widest are the least that any rank is advised. */
static struct lu_advice advice_for(const struct lu_setup *setup, int64_t n)
{
    const struct lu_device *fastest = &setup->devices[lu_fastest(setup->devices, setup->device_count)];
    const struct lu_tuning *tuning = lu_tuning_for(setup, n);
    if (setup->blocks.widest > 0)
        return setup->blocks;
    struct lu_advice own =
        tuning ? tuning->blocks
               : lu_steps_of(fastest, setup->arithmetic)->advise(fastest->device, setup->arithmetic, n);
    if (!is_cyclic(setup))
        return own;
    int rows = lu_grid_rows(setup), columns = lu_rank_count(setup) / rows;
    double widths[] = {(double)own.widest, (double)own.narrowest};
    comm_reduce(setup->group, widths, COUNT_OF(widths), COMM_MIN);
    return (struct lu_advice){(int64_t)widths[0], (int64_t)widths[1], BLOCKS_PER_SIDE * (rows + columns)};
}

bool lu_blocking_fitted(const struct lu_setup *setup, int64_t n, struct lu_blocking *blocking)
{
    double all_bytes = (double)setup->host_free_bytes;
    for (int i = 0; i < setup->device_count; i++)
        all_bytes += (double)setup->devices[i].free_bytes;
    if (is_cyclic(setup))
        all_bytes = fast_free_bytes(setup);
    if (n > N_LIMIT || lu_matrix_bytes(setup->arithmetic, n) > all_bytes)
        return false;

    struct lu_advice advice = advice_for(setup, n);
    if (fit_resident(setup, n, advice, true, blocking))
        return true;
    if (!setup->may_spill || is_cyclic(setup))
        return false;
    if (setup->device_count > 1)
        return fit_resident(setup, n, advice, false, blocking);
    return setup->devices->kind == DEVICE_GPU && fit_out_of_core(setup, n, advice, blocking);
}

int64_t lu_widest_block(const struct lu_setup *setup, int64_t n)
{
    struct lu_blocking blocking;
    if (!lu_blocking_fitted(setup, n, &blocking))
        return 0;
    int64_t widest = blocking.widest;
    lu_blocking_release(&blocking);
    return widest;
}

int64_t lu_widest_in_ample_memory(const struct lu_setup *setup, int64_t n)
{
    struct lu_device *devices = must_allocate(setup->device_count, sizeof *devices);
    for (int i = 0; i < setup->device_count; i++) {
        devices[i] = setup->devices[i];
        devices[i].free_bytes = AMPLE_BYTES;
    }
    struct lu_setup ample = *setup;
    ample.devices = devices;
    ample.host_free_bytes = AMPLE_BYTES;
    int64_t widest = lu_widest_block(&ample, n);
    free(devices);
    return widest;
}

bool lu_fits(const struct lu_setup *setup, int64_t n)
{
    return lu_widest_block(setup, n) > 0;
}

int64_t lu_largest_n(bool (*fits)(const void *context, int64_t n), const void *context)
{
    int64_t fitting = 0, too_large = 1;
    for (; too_large <= N_LIMIT && fits(context, too_large); too_large *= 2)
        fitting = too_large;
    while (too_large - fitting > 1) {
        int64_t middle = (fitting + too_large) / 2;
        if (fits(context, middle))
            fitting = middle;
        else
            too_large = middle;
    }
    return fitting;
}

static bool setup_fits(const void *setup, int64_t n)
{
    return lu_fits(setup, n);
}

int64_t lu_largest_fitting(const struct lu_setup *setup)
{
    return lu_largest_n(setup_fits, setup);
}

int64_t lu_n_for_fraction(const struct lu_setup *setup, double fraction)
{
    struct lu_setup resident = *setup;
    resident.may_spill = false;
    int64_t n = (int64_t)sqrt(fraction * fast_free_bytes(setup) / lu_matrix_bytes(setup->arithmetic, 1));
    n = min64(max64(n, 1), lu_largest_fitting(&resident));
    return n >= 16384 ? n / 128 * 128 : n; /* whole tiles, for under 2% of the memory */
}

/* A GPU loads each kernel when it is first used. In mixed precision each size has kernels of its own, so a
 * solve that is short enough for that to show is rehearsed whole. */
int64_t lu_next_rehearsal(const struct lu_setup *setup, int64_t n, struct lu_rehearsal last)
{
    if (setup->arithmetic != LU_MIXED || setup->devices->kind != DEVICE_GPU)
        return last.n > 0 ? 0 : min64(divide_up(n, 4), LARGEST_REHEARSAL);
    if (last.n == 0)
        return min64(divide_up(n, 2), LARGEST_MIXED_REHEARSAL);
    return last.n < n && last.seconds * lu_flops(n) / lu_flops(last.n) <= WHOLE_REHEARSAL_SECONDS ? n : 0;
}
