/* Holds a host's inventory against those of its kind, its own earlier ones, and the baseline's. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/analysis/check/judge.h"
#include "common/base.h"
#include "common/units.h"

enum { LEAST_HOSTS = 3, LEAST_GPUS = 3 };

enum item {
    GPUS,
    HOST_MEMORY,
    CPU_CORES,
    DRIVER,
    GPU_MEMORY,
    NVLINKS,
    ECC,
    GPU_CORES,
    POWER,
    BACKEND,
    ITEM_COUNT
};
#define FIRST_OF_GPU GPU_MEMORY
#define SAME_BOARD_POWER 0.85 /* makers set one GPU's default limit a little apart */

static const struct {
    const char *key;
    double margin; /* a module of a host's 32 is 3%; ECC takes 6% of some cards' memory */
} items[ITEM_COUNT] = {
    [HOST_MEMORY] = {"memory_bytes", 0.02},
    [CPU_CORES] = {"devices.cpu.cores", 0},
    [GPU_MEMORY] = {"memory_bytes", 0.1},
    [NVLINKS] = {"nvlinks", 0},
    [ECC] = {"ecc", 0},
    [GPU_CORES] = {"cores", 0},
    [POWER] = {"default_power_limit_watts", 0.005},
    [BACKEND] = {"backend", 0},
};

/* What some hosts have. An unknown item is NULL. */
struct usual {
    json_t *values[ITEM_COUNT];
    const char *gpu_name, *holders;
    size_t hosts;
    bool of_other_cpu; /* their design may differ, in all but the number of GPUs */
};

static int by_value(const void *one, const void *other)
{
    const json_t *a = *(const json_t *const *)one, *b = *(const json_t *const *)other;
    if (json_is_string(a) || json_is_string(b))
        return strverscmp(value_as_text(a).text, value_as_text(b).text);
    double order = json_number_value(a) + json_is_true(a) - json_number_value(b) - json_is_true(b);
    return (order > 0) - (order < 0);
}

/* `holder` is a host or a GPU, as the item needs. The caller releases the value. */
static json_t *value_of(const json_t *holder, enum item item)
{
    if (item == GPUS)
        return json_integer(count_gpus(holder, field_text(main_gpu(holder), "name", "")));
    if (item == DRIVER)
        return *driver_version(holder).text ? text_or_null(driver_version(holder).text) : NULL;
    if (item == CPU_CORES && json_is_true(field(holder, "devices.cpu.cores_are_chosen")))
        return NULL;
    json_t *value = field(holder, items[item].key);
    return json_is_null(value) ? NULL : json_incref(value);
}

static bool falls_short(const json_t *value, const json_t *usual, enum item item)
{
    if (item == BACKEND)
        return !json_equal(value, usual);
    if (json_is_number(value))
        return json_number_value(value) < json_number_value(usual) * (1 - items[item].margin);
    return by_value((const void *)&value, (const void *)&usual) < 0;
}

/* The median, or the higher of two. The cards of one host may differ by design, as when a bridge joins two of
 * four, so there it must be what most have. */
static json_t *usual_value(const json_t *holders, enum item item, size_t least, bool needs_majority)
{
    json_t **values = (json_t **)must_allocate(json_array_size(holders), sizeof(json_t *));
    size_t count = 0, short_of = 0;
    FOR_EACH_ITEM (holder, holders)
        count += (values[count] = value_of(holder, item)) != NULL;
    qsort((void *)values, count, sizeof(json_t *), by_value);
    json_t *middle = count && count >= least ? json_incref(values[count / 2]) : NULL;
    for (size_t i = 0; i < count; i++) {
        short_of += middle && falls_short(values[i], middle, item);
        json_decref(values[i]);
    }
    free((void *)values);
    if (!needs_majority || 2 * short_of < count)
        return middle;
    json_decref(middle);
    return NULL;
}

static void append_gpus(json_t *gpus, const json_t *host, const char *name)
{
    json_t *devices = field(host, "devices");
    FOR_EACH_KEY (slot, devices)
        if (json_is_true(field(json_object_get(devices, slot), "is_gpu")) &&
            field_is(json_object_get(devices, slot), "name", name))
            json_array_append(gpus, json_object_get(devices, slot));
}

/* The hosts are of one kind. */
static struct usual usual_of(const json_t *hosts, bool is_baseline)
{
    struct usual usual = {.gpu_name = field_text(main_gpu(json_array_get(hosts, 0)), "name", ""),
                          .holders = is_baseline ? "the baseline has" : "most have",
                          .hosts = is_baseline ? LEAST_HOSTS : json_array_size(hosts)};
    json_t *gpus = json_array();
    FOR_EACH_ITEM (host, hosts)
        append_gpus(gpus, host, usual.gpu_name);
    for (enum item item = 0; item < ITEM_COUNT; item++)
        usual.values[item] = item < FIRST_OF_GPU ? usual_value(hosts, item, 1, false)
                                                 : usual_value(gpus, item, is_baseline ? 1 : LEAST_GPUS,
                                                               is_baseline || json_array_size(hosts) != 2);
    json_decref(gpus);
    return usual;
}

static void usual_free(struct usual *usual)
{
    for (enum item item = 0; item < ITEM_COUNT; item++)
        json_decref(usual->values[item]);
}

static struct phrase show(const json_t *value, enum item item)
{
    if (item == ECC)
        return phrase("it %s", json_is_true(value) ? "on" : "off");
    if (item == POWER)
        return phrase("%.0f W", json_number_value(value));
    return item == HOST_MEMORY || item == GPU_MEMORY
               ? phrase("%s", format_bytes(json_number_value(value)).text)
               : value_as_text(value);
}

static struct phrase describe(const json_t *value, enum item item, const struct usual *usual)
{
    static const char *const formats[ITEM_COUNT] = {[GPUS] = "%s x %s",
                                                    [HOST_MEMORY] = "%s of memory",
                                                    [CPU_CORES] = "%s CPU cores",
                                                    [DRIVER] = "driver %s",
                                                    [GPU_MEMORY] = "%s of memory",
                                                    [NVLINKS] = "%s NVLinks",
                                                    [ECC] = "ECC off",
                                                    [GPU_CORES] = "%s cores",
                                                    [BACKEND] = "reached through %s",
                                                    [POWER] = "a default power limit of %s"};
    struct phrase text = phrase(formats[item], show(value, item).text, usual->gpu_name);
    phrase_add(&text, ", ", "where %s %s", usual->holders, show(usual->values[item], item).text);
    return text;
}

/* Two hosts may differ by design. So may cards of one name in their cores, and a driver may be on trial. */
static void hold_item(struct judging *judging, const json_t *host, const json_t *gpu, enum item item,
                      const struct usual *usual)
{
    json_t *value = value_of(gpu ? gpu : host, item);
    bool lower = value && usual->values[item] && falls_short(value, usual->values[item], item);
    bool newer = value && usual->values[item] && item == DRIVER && !json_equal(value, usual->values[item]);
    bool certain = lower && item != GPU_CORES && (gpu || usual->hosts >= LEAST_HOSTS);
    certain &= gpu || item == GPUS || !usual->of_other_cpu;
    if (item == POWER)
        certain &= json_number_value(value) < SAME_BOARD_POWER * json_number_value(usual->values[item]);
    if (lower || (newer && usual->hosts >= LEAST_HOSTS && !usual->of_other_cpu))
        give_verdict(judging, open_host_verdict(judging, host, gpu, "the inventory"),
                     item == GPUS ? CAUSE_MISSING : CAUSE_INVENTORY, certain ? VERDICT_BAD : VERDICT_SUSPECT,
                     describe(value, item, usual).text);
    json_decref(value);
}

/* A card whose links are switched off may not answer for them at all. */
static void look_for_unread_links(struct judging *judging, const json_t *host, const json_t *gpu,
                                  const struct usual *usual)
{
    double links = json_number_value(usual->values[NVLINKS]);
    if (links > 0 && isnan(field_number(gpu, items[NVLINKS].key)))
        give_verdict(judging, open_host_verdict(judging, host, gpu, "the inventory"), CAUSE_INVENTORY,
                     VERDICT_SUSPECT,
                     phrase("no NVLink could be read, where %s %.0f", usual->holders, links).text);
}

static void hold_host(struct judging *judging, const json_t *host, const struct usual *usual)
{
    json_t *gpus = json_array();
    append_gpus(gpus, host, usual->gpu_name);
    for (enum item item = 0; item < FIRST_OF_GPU; item++)
        hold_item(judging, host, NULL, item, usual);
    FOR_EACH_ITEM (gpu, gpus) {
        for (enum item item = FIRST_OF_GPU; item < ITEM_COUNT; item++)
            hold_item(judging, host, gpu, item, usual);
        look_for_unread_links(judging, host, gpu, usual);
    }
    json_decref(gpus);
}

/* The most frequent kind with GPUs and this host's CPU. *total gets the number of hosts with that CPU. */
static const json_t *commonest_kind(json_t *kinds, const json_t *host, size_t *total)
{
    const json_t *chosen = NULL;
    *total = 0;
    FOR_EACH_KEY (kind, kinds) {
        const json_t *hosts = json_object_get(kinds, kind), *first = json_array_get(hosts, 0);
        if (!same_field(first, host, "devices.cpu.name"))
            continue;
        *total += json_array_size(hosts);
        if (json_array_size(hosts) > json_array_size(chosen) && main_gpu(first))
            chosen = hosts;
    }
    return chosen;
}

/* The most frequent kind with this host's GPU. */
static const json_t *commonest_with_gpu(json_t *kinds, const json_t *host)
{
    const json_t *chosen = NULL, *gpu = main_gpu(host);
    FOR_EACH_KEY (kind, gpu ? kinds : NULL) {
        const json_t *hosts = json_object_get(kinds, kind);
        if (json_array_size(hosts) > json_array_size(chosen) &&
            same_field(main_gpu(json_array_get(hosts, 0)), gpu, "name"))
            chosen = hosts;
    }
    return chosen;
}

static void suspect_host(struct judging *judging, const json_t *host, enum cause cause,
                         struct phrase evidence)
{
    give_verdict(judging, open_host_verdict(judging, host, NULL, "the inventory"), cause, VERDICT_SUSPECT,
                 evidence.text);
}

/* A host that is alone with its CPU may be another design, or have been built from the wrong parts. */
static void compare_with_other_cpu(struct judging *judging, const json_t *host, const json_t *others)
{
    struct usual usual = usual_of(others, false);
    const char *own = field_text(host, "devices.cpu.name", NULL),
               *theirs = field_text(json_array_get(others, 0), "devices.cpu.name", NULL);
    usual.of_other_cpu = own && theirs;
    if (usual.of_other_cpu)
        suspect_host(judging, host, CAUSE_INVENTORY, phrase("%s, where most have %s", own, theirs));
    hold_host(judging, host, &usual);
    usual_free(&usual);
}

/* A host's own or, of its GPUs', the lowest. The caller releases it. */
static json_t *least_of_host(const json_t *host, enum item item)
{
    json_t *holders = json_array(), *least = NULL;
    if (item < FIRST_OF_GPU)
        json_array_append(holders, (json_t *)host);
    else
        append_gpus(holders, host, field_text(main_gpu(host), "name", ""));
    FOR_EACH_ITEM (holder, holders) {
        json_t *value = value_of(holder, item);
        bool lower = value && (!least || falls_short(value, least, item));
        json_decref(lower ? least : value);
        least = lower ? value : least;
    }
    json_decref(holders);
    return least;
}

/* Smaller designs have half the GPUs or fewer. So 7 beside 8 is a loss, however many hosts share it. */
static bool has_lost_gpus(const json_t *count, const json_t *most)
{
    return falls_short(count, most, GPUS) && 2 * json_integer_value(count) > json_integer_value(most);
}

/* A fault that half the hosts have is the usual thing, so it shows only against the best quarter. */
static void look_for_common_fault(struct judging *judging, const json_t *hosts, enum item item,
                                  const struct usual *usual)
{
    size_t count = 0, all = json_array_size(hosts);
    json_t **values = (json_t **)must_allocate(2 * all, sizeof(json_t *)), **known = values + all;
    FOR_EACH_ITEM (host, hosts)
        count += (known[count] = values[host_index] = least_of_host(host, item)) != NULL;
    qsort((void *)known, count, sizeof(json_t *), by_value);
    struct usual best = {.gpu_name = usual->gpu_name, .holders = "other hosts have"};
    FOR_EACH_ITEM (host, count >= LEAST_HOSTS ? hosts : NULL) {
        const json_t *value = values[host_index];
        if (!value || (usual->values[item] && falls_short(value, usual->values[item], item)))
            continue;
        bool certain = item == GPUS && has_lost_gpus(value, known[count - 1]);
        best.values[item] = known[certain ? count - 1 : 3 * count / 4];
        if (falls_short(value, best.values[item], item))
            give_verdict(judging, open_host_verdict(judging, host, NULL, "the inventory"),
                         item == GPUS ? CAUSE_MISSING : CAUSE_INVENTORY,
                         certain ? VERDICT_BAD : VERDICT_SUSPECT, describe(value, item, &best).text);
    }
    while (count--)
        json_decref(known[count]);
    free((void *)values);
}

/* A host that has lost every GPU is of another kind than its peers, and has no slow result to show for it. */
static void compare_with_peers(struct judging *judging, json_t *kinds, const json_t *hosts)
{
    const json_t *first = json_array_get(hosts, 0);
    size_t total;
    const json_t *common = commonest_kind(kinds, first, &total);
    bool is_odd = common != hosts && total >= LEAST_HOSTS && 2 * json_array_size(common) >= total;
    const json_t *others = json_array_size(hosts) == 1 && !is_odd ? commonest_with_gpu(kinds, first) : NULL;
    if (json_array_size(others) >= LEAST_HOSTS) {
        compare_with_other_cpu(judging, first, others);
        return;
    }
    const char *common_gpu = field_text(main_gpu(json_array_get(common, 0)), "name", "");
    struct usual usual = usual_of(is_odd && !main_gpu(first) ? common : hosts, false);
    if (is_odd && !main_gpu(first))
        usual.hosts = total;
    FOR_EACH_ITEM (host, hosts) {
        hold_host(judging, host, &usual);
        if (is_odd && main_gpu(host) && json_array_size(hosts) == 1)
            suspect_host(judging, host, CAUSE_INVENTORY,
                         phrase("%s, where most have %s", usual.gpu_name, common_gpu));
        else if (!is_odd && common && !main_gpu(host) && field(host, "scopes.all"))
            suspect_host(judging, host, CAUSE_MISSING,
                         phrase("no GPU, where other hosts with its CPU have %s", common_gpu));
    }
    static const enum item never_by_design[] = {GPUS, NVLINKS, ECC};
    for (size_t i = 0; i < COUNT_OF(never_by_design); i++)
        look_for_common_fault(judging, hosts, never_by_design[i], &usual);
    usual_free(&usual);
}

/* A run with --device lists only those devices. */
static bool covers(const json_t *host, const json_t *other)
{
    json_t *scopes = field(other, "scopes");
    FOR_EACH_KEY (scope, scopes)
        if (!field(host, "scopes.all") && !json_object_get(field(host, "scopes"), scope))
            return false;
    return true;
}

/* The baseline is the same host as it was, or else one of its kind. A change of driver or of cores may be the
 * very thing that is tested. */
static void compare_with_baseline(struct judging *judging, json_t *kinds, json_t *host)
{
    size_t total;
    json_t *earlier = json_object_get(judging->baseline.hosts, field_text(host, "name", ""));
    if (!field(earlier, "record"))
        earlier = json_array_get(main_gpu(host) ? json_object_get(kinds, host_kind(host).text)
                                                : commonest_kind(kinds, host, &total),
                                 0);
    if (!earlier)
        return;
    json_t *hosts = json_pack("[O]", earlier);
    struct usual usual = usual_of(hosts, true);
    bool compared[ITEM_COUNT] = {[GPUS] = covers(host, earlier),
                                 [HOST_MEMORY] = true,
                                 [GPU_MEMORY] = true,
                                 [NVLINKS] = true,
                                 [ECC] = true};
    compared[GPUS] &= count_gpus(host, NULL) < count_gpus(earlier, NULL);
    struct usual kept = usual;
    for (enum item item = 0; item < ITEM_COUNT; item++)
        kept.values[item] = compared[item] ? usual.values[item] : NULL;
    hold_host(judging, host, &kept);
    usual_free(&usual);
    json_decref(hosts);
}

/* The user may have hidden half the GPUs or more, or left out their back end. Another model is a refit. */
static void compare_with_own_past(struct judging *judging, const json_t *host)
{
    json_t *earlier = field(host, "earlier_gpus"), *count = value_of(host, GPUS);
    const json_t *gpu = main_gpu(host);
    FOR_EACH_KEY (name, earlier) {
        struct usual past = {.values[GPUS] = json_object_get(earlier, name),
                             .gpu_name = name,
                             .holders = "an earlier run found"};
        bool certain =
            gpu ? has_lost_gpus(count, past.values[GPUS]) : json_is_true(field(host, "backend_failed"));
        if ((!gpu || field_is(gpu, "name", name)) && falls_short(count, past.values[GPUS], GPUS))
            give_verdict(judging, open_host_verdict(judging, host, NULL, "the inventory"), CAUSE_MISSING,
                         certain ? VERDICT_BAD : VERDICT_SUSPECT, describe(count, GPUS, &past).text);
    }
    json_decref(count);
}

void compare_inventories(struct judging *judging)
{
    json_t *kinds = group_hosts(&judging->census);
    json_t *baseline_kinds = judging->request->baselines ? group_hosts(&judging->baseline) : NULL;
    FOR_EACH_KEY (kind, kinds) {
        const json_t *hosts = json_object_get(kinds, kind);
        compare_with_peers(judging, kinds, hosts);
        FOR_EACH_ITEM (host, hosts) {
            compare_with_own_past(judging, host);
            if (baseline_kinds)
                compare_with_baseline(judging, baseline_kinds, host);
        }
    }
    json_decref(kinds);
    json_decref(baseline_kinds);
}
