/* The worker of `stress`. Rounds are checked entry by entry until two have the same bits. From then on, a
 * checksum that the device takes of each product must equal theirs, and the next product is queued already.
 */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench/benchmarks/gemm/search.h"
#include "bench/benchmarks/stress/gaps.h"
#include "bench/benchmarks/stress/stress.h"
#include "bench/runner/job.h"
#include "common/base.h"
#include "common/json.h"
#include "common/units.h"

#define ROUND_SECONDS 0.25
#define REPORT_SECONDS 0.2
#define SLOWEST_FLOPS 1e9 /* for hang detection, until a round has been timed */
enum { DEFAULT_N = 16384, IN_FLIGHT = 3, MOST_CANDIDATES = 8, CUT_FP64_RATIO = 4 };

struct pinned {
    uint64_t digests[IN_FLIGHT];
    uint64_t poison;
};

struct burn {
    struct job *job;
    const struct job_device *device;
    struct problem *problem;
    struct pinned *pinned;
    struct gap_finder gaps;
    struct event *events[IN_FLIGHT];
    int64_t queued, rounds, wrong, flip_round;
    double deadline, last_report, last_round, round_seconds;
    struct {
        uint64_t digest;
        int64_t round;
        double time;
    } candidates[MOST_CANDIDATES];
    int candidate_count;
    bool agreed;
    uint64_t right_digest;
};

static bool supports(const struct backend *backend, const struct device_info *info, struct error *err)
{
    (void)info;
    return backend->gemm || error_set(err, ERROR_UNSUPPORTED, "the %s back end has no GEMM", backend->name);
}

/* A card whose FP64 is cut down stays cool in it. */
static enum precision choose_precision(const struct job *job)
{
    const struct device_info *info = &job->devices[0].info;
    bool is_fp64_weak = info->fp64 == ANSWER_NO || info->fp32_per_fp64 > CUT_FP64_RATIO;
    return request_first_precision(job->request, is_fp64_weak ? PRECISION_FP32 : PRECISION_FP64);
}

static bool choose_shape(struct job *job, struct gemm_shape *shape, struct error *err)
{
    const struct job_device *device = job->devices;
    const struct request *request = job->request;
    *shape =
        gemm_resized((struct gemm_shape){.precision = choose_precision(job), .transpose_b = true}, DEFAULT_N);
    if (!gemm_find_layout(device, shape, err))
        return false;
    if (!request->size_count && request->memory_fraction == 0)
        return gemm_calibrate(device, shape, ROUND_SECONDS, &(double){0}, err);
    int64_t bytes =
        (int64_t)((double)device->free_bytes * (request->size_count ? 1 : request->memory_fraction));
    int64_t largest = gemm_largest_n(device, *shape, 0, bytes);
    int64_t n = request->size_count ? request->sizes[0] : max64(largest, 1);
    if (n > largest) {
        error_set(err, ERROR_NO_MEMORY,
                  "a product of size %" PRId64 " does not fit in the %s that %s has for it", n,
                  format_bytes((double)bytes).text, device->id);
        return hint_largest_size(err, largest);
    }
    *shape = gemm_resized(*shape, n);
    return gemm_find_layout(device, shape, err);
}

static bool admit(struct job *job, struct error *err)
{
    struct gemm_shape shape;
    return choose_shape(job, &shape, err) || err->kind != ERROR_NO_MEMORY;
}

const struct benchmark stress_benchmark = {
    .name = "stress", .joins = true, .supports = supports, .admit = admit};

/* One entry of C is spoiled first, so that a product that does nothing is wrong too. */
static bool queue_round(struct burn *burn, struct error *err)
{
    struct problem *problem = burn->problem;
    struct gemm_layout c = gemm_layout(&problem->reference->shape, GEMM_C);
    int64_t slot = burn->queued++ % IN_FLIGHT, entries = c.rows * c.columns;
    struct range spoiled = {burn->queued * (c.rows + 1) % entries * c.entry_bytes, c.entry_bytes};
    problem->steps->upload(problem->bulk, problem->product, GEMM_C, spoiled, &burn->pinned->poison);
    problem_multiply(problem);
    if (burn->queued == burn->flip_round && !problem_flip_bit(problem, entries / 2, 0, err))
        return false;
    problem->steps->digest(problem->bulk, problem->product, &burn->pinned->digests[slot]);
    burn->device->backend->record(problem->bulk, burn->events[slot]);
    return true;
}

/* Only time under load counts towards the duration. */
static void make_up_for_gap(struct burn *burn)
{
    struct window gap;
    if (!gap_finder_take(&burn->gaps, &gap))
        return;
    burn->deadline += gap.stop - gap.start;
    channel_tell(burn->job->inner->channel, "gap",
                 json_pack("{sf sf}", "start", gap.start, "stop", gap.stop));
}

/* Sleeps through most of a long round: a driver's own wait may spin on a core that the CPU's load needs. */
static bool await_round(struct burn *burn, uint64_t *digest, struct error *err)
{
    const struct backend *backend = burn->device->backend;
    int64_t slot = burn->rounds % IN_FLIGHT;
    double patience = burn->round_seconds > 0.01 ? burn->last_round + 1.2 * burn->round_seconds : 0;
    while (monotonic_seconds() < patience && !backend->query(burn->events[slot]))
        nanosleep(&(struct timespec){0, 1000000}, NULL);
    if (!backend->await(burn->events[slot], err))
        return false;
    double now = monotonic_seconds(), deadline = burn->deadline;
    make_up_for_gap(burn);
    burn->round_seconds = fmax(now - burn->last_round - (burn->deadline - deadline), 0);
    burn->last_round = now;
    burn->rounds++;
    *digest = burn->pinned->digests[slot];
    return true;
}

static void tell_wrong(struct burn *burn, int64_t round, double time, const char *text)
{
    burn->wrong++;
    channel_tell(
        burn->job->inner->channel, "wrong",
        json_pack("{sI sf so}", "round", (json_int_t)round, "time", time, "text", text_or_null(text)));
}

static void tell_rounds(struct burn *burn)
{
    burn->last_report = burn->last_round;
    channel_tell(burn->job->inner->channel, "rounds",
                 json_pack("{sI sf sf}", "rounds", (json_int_t)burn->rounds, "time", burn->last_round,
                           "expected", burn->round_seconds));
}

static const char differs[] = "the product's bits differ from those of the verified rounds";

/* For a round that is right within rounding. */
static void seek_agreement(struct burn *burn, uint64_t digest)
{
    for (int i = 0; i < burn->candidate_count; i++)
        burn->agreed = burn->agreed || burn->candidates[i].digest == digest;
    if (burn->agreed || burn->candidate_count == MOST_CANDIDATES) {
        burn->right_digest = digest;
        for (int i = 0; i < burn->candidate_count; i++)
            if (burn->candidates[i].digest != digest)
                tell_wrong(burn, burn->candidates[i].round, burn->candidates[i].time, differs);
        burn->candidate_count = 0;
    }
    burn->candidates[burn->candidate_count].digest = digest;
    burn->candidates[burn->candidate_count].round = burn->rounds;
    burn->candidates[burn->candidate_count++].time = burn->last_round;
}

static bool judge_round(struct burn *burn, uint64_t digest, struct error *err)
{
    if (burn->agreed) {
        if (digest != burn->right_digest)
            tell_wrong(burn, burn->rounds, burn->last_round, differs);
    } else if (problem_verify(burn->problem, err)) {
        seek_agreement(burn, digest);
    } else if (err->kind == ERROR_WRONG_ANSWER) {
        tell_wrong(burn, burn->rounds, burn->last_round, err->message);
    } else {
        return false;
    }
    return true;
}

/* A CPU does its work in the call that queues it, so nothing is gained by running ahead there. */
static bool wants_round(struct burn *burn)
{
    make_up_for_gap(burn);
    int64_t ahead = burn->queued - burn->rounds;
    if (ahead >= (burn->agreed && burn->device->info.kind == DEVICE_GPU ? IN_FLIGHT : 1))
        return false;
    return !burn->queued || monotonic_seconds() + (double)ahead * burn->round_seconds < burn->deadline;
}

static bool run_rounds(struct burn *burn, struct error *err)
{
    for (;;) {
        while (wants_round(burn))
            if (!queue_round(burn, err))
                return false;
        if (burn->queued == burn->rounds)
            break;
        uint64_t digest;
        if (!await_round(burn, &digest, err) || !judge_round(burn, digest, err))
            return false;
        if (burn->last_round - burn->last_report >= REPORT_SECONDS)
            tell_rounds(burn);
    }
    /* With no two rounds alike at the end, all but one of them are wrong. */
    for (int i = 1; !burn->agreed && i < burn->candidate_count; i++)
        tell_wrong(burn, burn->candidates[i].round, burn->candidates[i].time, differs);
    tell_rounds(burn);
    return true;
}

/* The parent answers once every device is ready. */
static void await_start(struct burn *burn, const struct gemm_shape *shape)
{
    json_t *ready =
        json_pack("{sI si sf sf}", "size", (json_int_t)shape->m, "precision", (int)shape->precision, "work",
                  gemm_flops(shape), "expected", gemm_flops(shape) / SLOWEST_FLOPS);
    json_decref(channel_ask(burn->job->inner->channel, "ready", ready));
    burn->last_round = monotonic_seconds();
    burn->deadline = burn->last_round + burn->job->seconds;
}

/* It asks "ready", then tells of its "rounds", of each "wrong" one and of each "gap". */
static bool burn_in(struct job *job, const json_t *task_request, struct error *err)
{
    struct burn burn = {.job = job, .device = job->devices};
    const char *flip = getenv("FLOPMARK_TEST_FLIP_ROUND");
    struct gemm_shape shape;
    (void)task_request;
    if ((flip && !parse_integer(flip, 1, INT64_MAX, &burn.flip_round, err)) || !job_open_devices(job, err) ||
        !choose_shape(job, &shape, err))
        return false;
    const struct backend *backend = burn.device->backend;
    burn.pinned = backend->allocate_pinned(burn.device->handle, sizeof *burn.pinned, err);
    if (!burn.pinned)
        return false;
    memset(burn.pinned, 0xff, sizeof *burn.pinned);
    for (int i = 0; i < IN_FLIGHT; i++)
        burn.events[i] = backend->create_event(burn.device->handle);
    burn.problem = problem_open(burn.device, reference_make(&shape, job->request->seed), err);
    if (burn.problem)
        await_start(&burn, &shape);
    bool ran = burn.problem && gap_finder_start(&burn.gaps, err) && run_rounds(&burn, err);
    gap_finder_stop(&burn.gaps);
    if (!ran && burn.rounds)
        tell_rounds(&burn);
    problem_close(burn.problem);
    for (int i = 0; i < IN_FLIGHT; i++)
        backend->release_event(burn.events[i]);
    backend->release_pinned(burn.device->handle, burn.pinned);
    return ran;
}

const struct task stress_task = {"stress", burn_in};
