#include "bench/runner/like_gpus.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/runner/placement.h"
#include "common/base.h"
#include "common/units.h"
#include "common/words.h"
#include "hosts/detect/inventory.h"

#define WORKER_BYTES GIB /* of the host's memory, for a GPU's driver and libraries */

static const json_t *device_of(const struct session *session, const struct device_set *set)
{
    return record_device(session->record, set->id);
}

/* Integrated GPUs and MIG slices share their memory or their board. */
static bool stands_apart(const struct session *session, const struct device_set *set)
{
    const json_t *device = device_of(session, set);
    return !set->unusable.kind && field_is(device, "kind", "gpu") &&
           !json_is_true(field(device, "integrated")) && !json_is_true(field(device, "mig"));
}

static struct lineup those_like(const struct session *session, int first)
{
    struct lineup like = {0};
    struct device_set *sets = session->sets.list;
    struct device_view model = device_view(session->record, device_of(session, &sets[first]));
    for (int i = first; i < session->sets.count && like.count < MAX_JOINED_DEVICES; i++)
        if (!sets[i].like && stands_apart(session, &sets[i]) &&
            same_model(model, device_view(session->record, device_of(session, &sets[i]))))
            like.sets[like.count++] = &sets[i];
    return like;
}

/* Workers that wait for a CPU would make their GPUs look slow. Returns what the host lacks, or "". */
static struct phrase shortage(const struct session *session, const struct topology *topology,
                              const struct lineup *like)
{
    if (device_kernels(device_of(session, like->sets[0])) == KERNELS_SIMULATED)
        return phrase("%s", "");
    struct cpu_list allowed;
    topology_allowed(topology, &allowed);
    double cpus = fmin(allowed.count, topology_cpu_quota(topology));
    int64_t bytes = topology_memory(topology).usable_bytes;
    if (session->request.memory_limit)
        bytes = min64(bytes, session->request.memory_limit);
    if (cpus < like->count)
        return phrase("each needs a CPU, and the run may use %g", cpus);
    if (bytes < like->count * WORKER_BYTES)
        return phrase("each needs 1 GiB of the host's memory, and the run may use %s",
                      format_bytes((double)bytes).text);
    return phrase("%s", "");
}

/* With `near`, GPUs divide the CPUs nearest to them; else all divide all. False unless each gets its own. */
static bool divide_cpus(const struct session *session, const struct topology *topology,
                        const struct lineup *like, bool near)
{
    bool taken[MAX_CPUS] = {0}, apart = true;
    /* Under a quota, one worker's burst of threads would stall all the others. */
    int most = (int)fmax(1, fmin(MAX_CPUS, topology_cpu_quota(topology) / like->count));
    for (int i = 0; i < like->count && apart; i++) {
        const json_t *device = device_of(session, like->sets[i]);
        int place = 0, sharers = 0;
        for (int other = 0; other < like->count; other++)
            if (!near || same_field(device, device_of(session, like->sets[other]), "local_cpus")) {
                place += other < i;
                sharers++;
            }
        struct cpu_list cpus;
        if (near)
            topology_local_cpus(topology, field_text(device, "pci_address", ""), &cpus);
        else
            topology_allowed(topology, &cpus);
        apart = cpus.count >= sharers;
        place_on_cpus(topology, place, sharers, &cpus);
        json_array_clear(like->sets[i]->cpus);
        for (int c = 0; apart && c < cpus.count && c < most; c++) {
            apart = !taken[cpus.cpus[c]];
            taken[cpus.cpus[c]] = true;
            json_array_append_new(like->sets[i]->cpus, json_integer(cpus.cpus[c]));
        }
    }
    return apart;
}

/* One worker checks its solve on all of its CPUs, while the next is being timed. */
static void give_out_cpus(const struct session *session, const struct topology *topology,
                          const struct lineup *like)
{
    for (int i = 0; i < like->count; i++)
        like->sets[i]->cpus = json_array();
    if (!divide_cpus(session, topology, like, true) && !divide_cpus(session, topology, like, false))
        for (int i = 0; i < like->count; i++)
            json_array_clear(like->sets[i]->cpus);
}

static bool wants_shared_solve(const struct session *session)
{
    for (int b = 0; b < session->suite.count; b++)
        if (session->suite.benchmarks[b]->joins)
            return request_wants_variant(&session->request, "native", true);
    return false;
}

/* The list of sets moves, so `like` is of no use afterwards. */
static void add_shared_solve(struct session *session, const struct lineup *like)
{
    struct device_set shared = {.devices = json_array(),
                                .preflight = json_incref(like->sets[0]->preflight),
                                .like = like->sets[0]->like};
    for (int i = 0; i < like->count; i++)
        json_array_extend(shared.devices, like->sets[i]->devices);
    shared.id = join_words(shared.devices, "+");
    struct device_sets *sets = &session->sets;
    sets->list = must_resize(sets->list, (size_t)sets->count + 1, sizeof shared);
    sets->list[sets->count++] = shared;
}

static void arrange(struct session *session, const struct topology *topology, const struct lineup *like,
                    struct phrase lacking)
{
    if (*lacking.text)
        json_array_append_new(ensure_array(session->record, "notes"),
                              json_sprintf("The %d like GPUs are measured in turn: side by side, %s",
                                           like->count, lacking.text));
    else
        give_out_cpus(session, topology, like);
    if (wants_shared_solve(session))
        add_shared_solve(session, like);
}

static void mark(struct session *session, bool for_good)
{
    const struct request *request = &session->request;
    if (request->devices || request->in_process || field(request->options, "one-by-one"))
        return;
    for (int i = 0; i < session->sets.count; i++) {
        session->sets.list[i].like = 0;
        session->sets.list[i].side_by_side = false;
    }
    struct topology *topology = NULL;
    for (int first = 0, singles = session->sets.count; first < singles; first++) {
        struct lineup like = those_like(session, first);
        if (like.count < 2 || (!topology && !(topology = topology_load(&(struct error){0}))))
            continue;
        struct phrase lacking = shortage(session, topology, &like);
        for (int i = 0; i < like.count; i++) {
            like.sets[i]->like = first + 1;
            like.sets[i]->side_by_side = !*lacking.text;
        }
        if (for_good)
            arrange(session, topology, &like, lacking);
    }
    topology_free(topology);
}

void like_gpus_find(struct session *session)
{
    mark(session, false);
}

void like_gpus_arrange(struct session *session)
{
    mark(session, true);
}

struct lineup lineup_at(const struct session *session, int index)
{
    struct device_set *sets = session->sets.list;
    if (!sets[index].side_by_side)
        return (struct lineup){.sets = {&sets[index]}, .count = 1};
    struct lineup lineup = {0};
    for (int i = 0; i < session->sets.count; i++)
        if (sets[i].side_by_side && sets[i].like == sets[index].like)
            lineup.sets[lineup.count++] = &sets[i];
    return lineup.sets[0] == &sets[index] ? lineup : (struct lineup){0};
}

/* The solve would fail too, perhaps only after a long hang, and could not say whose fault that was. */
bool like_gpus_are_fit(const struct session *session, const struct device_set *set,
                       const struct benchmark *benchmark, struct error *err)
{
    if (!is_shared_solve(set))
        return true;
    FOR_EACH_RESULT (result, record_results(session->record)) {
        if (!result.failed || strcmp(result.benchmark, benchmark->name) != 0 ||
            strcmp(result.variant, "native") != 0)
            continue;
        FOR_EACH_ITEM (id, set->devices)
            if (strcmp(json_string_value(id), result.device) == 0) {
                error_format(err, ERROR_UNSUPPORTED, "%s failed it by itself", result.device);
                return error_hint(err, "mend that card, or join the others with --device");
            }
    }
    return true;
}
