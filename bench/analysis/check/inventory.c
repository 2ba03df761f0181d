/* What each host has, by its newest records. */
#include <stdlib.h>
#include <string.h>

#include "bench/analysis/check/census.h"
#include "common/base.h"
#include "common/words.h"
#include "hosts/detect/device.h"

static json_t *device_words(const json_t *record)
{
    return split_words(field_text(record, "options.device", "all"), ",+");
}

/* A portable back end may miss cards that their vendor's finds. */
static bool names_all_gpus(const json_t *record, const char *word)
{
    FOR_EACH_ITEM (device, field(record, "devices"))
        if (field_is(device, "backend", word))
            return device_view(record, device).is_gpu && device_kernels(device) != KERNELS_PORTABLE;
    return !strcmp(word, "all") || !strcmp(word, "gpus");
}

bool lists_all_gpus(const json_t *record)
{
    json_t *words = record_is_mpi(record) ? NULL : device_words(record);
    bool all = false;
    FOR_EACH_ITEM (word, words)
        all = all || names_all_gpus(record, json_string_value(word));
    json_decref(words);
    return all;
}

bool joins_named_devices(const json_t *record)
{
    return devices_are_joined(field_text(record, "options.device", ""));
}

/* The same for each way to type one --device. */
static struct phrase scope_of(const json_t *record)
{
    json_t *words = device_words(record);
    char *named = join_words(words, ",");
    struct phrase scope = phrase("%s", lists_all_gpus(record) ? "all" : named);
    free(named);
    json_decref(words);
    return scope;
}

static void add_device(json_t *devices, const char *slot, const struct run *run, struct device_view device)
{
    if (device.same_as || json_object_get(devices, slot))
        return;
    json_t *kept = ensure_object(devices, slot);
    put_copies(kept, device.json,
               (const char *[]){"id", "name", "backend", "driver", "cores", "memory_bytes", "ecc", "nvlinks",
                                "serial", "uuid", "pci_address", "default_power_limit_watts", NULL});
    put_flag(kept, "is_gpu", device.is_gpu);
    put_flag(kept, "cores_are_chosen",
             field(run->record, "options.cpus") || field(run->record, "options.threads"));
    put_integer(kept, "model", (json_int_t)model_number(run->models, run->record, device));
}

/* An MPI job lists only what it used, so it speaks for a host only if the host has no record of its own. */
static void take_from_job(json_t *hosts, const struct run *run)
{
    FOR_EACH_ITEM (entry, field(run->record, "devices")) {
        const char *name = field_text(entry, "host", field_text(run->host, "name", NULL));
        if (!name)
            continue;
        json_t *host = ensure_object(hosts, name);
        put_text(host, "name", name);
        if (!field(host, "record") &&
            (!field(host, "job") || field_number(host, "job") == (double)run->index)) {
            put_integer(host, "job", (json_int_t)run->index);
            add_device(ensure_object(host, "devices"), field_text(entry, "id", ""), run,
                       device_view(run->record, entry));
        }
    }
}

/* With another CPU, it was another machine of the same name. */
static void note_earlier_gpus(json_t *host, const json_t *record)
{
    const json_t *cpu = field(host, "devices.cpu"), *earlier_cpu = record_device(record, "cpu");
    if (cpu && earlier_cpu && !same_field(cpu, earlier_cpu, "name"))
        return;
    json_t *counts = json_object(), *most = ensure_object(host, "earlier_gpus");
    FOR_EACH_ITEM (entry, field(record, "devices")) {
        struct device_view device = device_view(record, entry);
        if (!device.is_gpu || device.same_as || !device.name)
            continue;
        json_int_t count = json_integer_value(json_object_get(counts, device.name)) + 1;
        put_integer(counts, device.name, count);
        put_integer(most, device.name, max64(count, json_integer_value(json_object_get(most, device.name))));
    }
    json_decref(counts);
}

/* A run of some devices leaves what older ones said of the others. */
void note_inventory(json_t *hosts, const struct run *run)
{
    if (record_is_mpi(run->record) || !field_text(run->host, "name", NULL)) {
        take_from_job(hosts, run);
        return;
    }
    json_t *host = run->host, *scopes = ensure_object(host, "scopes");
    struct phrase scope = scope_of(run->record);
    if (!field(host, "record")) {
        json_object_del(host, "devices");
        put_integer(host, "record", (json_int_t)run->index);
        put_number(host, "memory_bytes", field_number(run->record, "host.memory_bytes"));
    }
    bool gpus_are_known = json_object_get(scopes, "all") || json_object_get(scopes, scope.text);
    if (!gpus_are_known && lists_all_gpus(run->record)) {
        put_integer(host, "gpus_record", (json_int_t)run->index);
        put_flag(host, "backend_failed", json_array_size(field(run->record, "unavailable")) > 0);
    } else if (lists_all_gpus(run->record)) {
        note_earlier_gpus(host, run->record);
    }
    put_flag(scopes, scope.text, true);
    FOR_EACH_ITEM (entry, field(run->record, "devices")) {
        struct device_view device = device_view(run->record, entry);
        if (device.is_gpu && gpus_are_known)
            continue;
        add_device(ensure_object(host, "devices"), run_slot(run, device.id), run, device);
        if (device.is_gpu && !field_text(host, "driver", NULL))
            put_text(host, "driver", field_text(run->record, "software.driver", NULL));
    }
}

int count_gpus(const json_t *host, const char *name)
{
    json_t *devices = field(host, "devices");
    int count = 0;
    FOR_EACH_KEY (slot, devices) {
        const json_t *device = json_object_get(devices, slot);
        count += json_is_true(field(device, "is_gpu")) && (!name || field_is(device, "name", name));
    }
    return count;
}

const json_t *main_gpu(const json_t *host)
{
    json_t *devices = field(host, "devices");
    const json_t *chosen = NULL;
    int most = 0;
    FOR_EACH_KEY (slot, devices) {
        int count = count_gpus(host, field_text(json_object_get(devices, slot), "name", ""));
        if (count > most) {
            most = count;
            chosen = json_object_get(devices, slot);
        }
    }
    return chosen;
}

struct phrase host_kind(const json_t *host)
{
    return phrase("%s\n%s", field_text(host, "devices.cpu.name", ""), field_text(main_gpu(host), "name", ""));
}

json_t *group_hosts(const struct census *census)
{
    json_t *kinds = json_object();
    FOR_EACH_KEY (name, census->hosts) {
        json_t *host = json_object_get(census->hosts, name);
        if (field(host, "record"))
            json_array_append(ensure_array(kinds, host_kind(host).text), host);
    }
    return kinds;
}

/* The older, should the record's two mentions of it differ. */
struct phrase driver_version(const json_t *host)
{
    const char *stated = field_text(host, "driver", ""), *used = field_text(main_gpu(host), "driver", "");
    const char *driver = !*used || (*stated && strverscmp(stated, used) < 0) ? stated : used;
    return phrase("%.*s", (int)strcspn(driver, " "), driver);
}
