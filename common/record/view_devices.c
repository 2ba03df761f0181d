/* The view of a record's devices. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "common/record/view.h"

enum { MOST_LISTED = 8 }; /* joined devices, as a node may have */

#define MEMORY_MARGIN 0.1 /* drivers and ECC keep different parts of a card's memory back */
#define CLOCK_MARGIN 0.02

/* The search starts at `place` and leaves it at the device, since a cluster's are listed in order. */
static json_t *find_device(const json_t *record, const char *id, size_t length, size_t *place)
{
    const json_t *devices = field(record, "devices");
    for (size_t count = json_array_size(devices), tried = 0; tried < count; tried++, ++*place) {
        json_t *device = json_array_get(devices, *place % count);
        const char *known = field_text(device, "id", "");
        if (strncmp(known, id, length) == 0 && !known[length])
            return device;
    }
    return NULL;
}

json_t *record_device(const json_t *record, const char *id)
{
    return find_device(record, id, strlen(id), &(size_t){0});
}

struct device_view device_view(const json_t *record, const json_t *device)
{
    struct device_view view = {
        .json = (json_t *)device,
        .name = field_text(device, "name", NULL),
        .is_cpu = field_is(device, "kind", "cpu"),
        .is_gpu = field_is(device, "kind", "gpu") || field_is(device, "kind", "accelerator"),
        .same_as = field_text(device, "same_as", NULL),
        .cores = field_number(device, "cores"),
    };
    view.is_virtual = view.is_cpu && json_is_true(field(record, "host.virtual"));
    snprintf(view.id, sizeof view.id, "%s", field_text(device, "id", ""));
    return view;
}

static struct device_view device_from(const json_t *record, const char *ids, size_t place)
{
    if (!ids)
        return device_view(record, NULL);
    size_t length = strcspn(ids, "+");
    struct device_view view = device_view(record, find_device(record, ids, length, &place));
    snprintf(view.id, sizeof view.id, "%.*s", (int)length, ids);
    view.remaining = ids + length;
    view.place = place;
    return view;
}

struct device_view first_device(const json_t *record, const char *ids)
{
    return device_from(record, ids, 0);
}

struct device_view next_device(const json_t *record, const struct device_view *previous)
{
    return device_from(record, *previous->remaining ? previous->remaining + 1 : NULL, previous->place);
}

bool devices_are_joined(const char *ids)
{
    return strchr(ids, '+') != NULL;
}

bool devices_include(const char *ids, const char *part)
{
    size_t length = strlen(part);
    for (const char *at = strstr(ids, part); at && *at; at = strstr(at + 1, part))
        if ((at == ids || at[-1] == '+') && (at[length] == '\0' || at[length] == '+'))
            return true;
    return false;
}

int count_devices(const char *ids)
{
    int count = 1;
    for (; *ids; ids++)
        count += *ids == '+';
    return count;
}

struct phrase devices_label_within(const char *ids, int most_listed)
{
    int count = count_devices(ids);
    return count > most_listed ? phrase("%.*s and %d more", (int)strcspn(ids, "+"), ids, count - 1)
                               : phrase("%s", ids);
}

struct phrase devices_label(const char *ids)
{
    return devices_label_within(ids, MOST_LISTED);
}

char *record_device_name(const json_t *record, const char *ids)
{
    char *names = NULL;
    FOR_EACH_DEVICE (device, record, ids) {
        const char *name = device.name ? device.name : device.id;
        if (!names && field_number(device.json, "parts") == count_devices(ids))
            return must_format("%s in %d parts", name, count_devices(ids));
        if (count_devices(ids) > MOST_LISTED)
            return must_format("%s and %d more", name, count_devices(ids) - 1);
        char *longer = must_format("%s%s%s", names ? names : "", names ? " + " : "", name);
        free(names);
        names = longer;
    }
    return names ? names : must_format("%s", "");
}

struct phrase record_all_devices(const json_t *record)
{
    struct phrase ids = {""};
    FOR_EACH_ITEM (device, field(record, "devices"))
        phrase_add(&ids, "+", "%s", field_text(device, "id", ""));
    return ids;
}

static const char *hardware_id(const json_t *device)
{
    return field_text(device, "same_as", field_text(device, "id", ""));
}

bool same_hardware(const json_t *device, const json_t *other)
{
    return strcmp(hardware_id(device), hardware_id(other)) == 0;
}

const char *card_identifier(const json_t *device, const json_t *other)
{
    static const char *const keys[] = {"serial", "uuid"};
    const char *known = NULL;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (field_text(device, keys[i], NULL) && field_text(other, keys[i], NULL) &&
            (!known || same_field(device, other, known)))
            known = keys[i];
    return known;
}

json_t *record_hardware(const json_t *record, const char *ids)
{
    json_t *devices = json_array(), *seen = json_object();
    FOR_EACH_DEVICE (device, record, ids) {
        json_t *whole =
            field(device.json, "parts") ? record_device(record, hardware_id(device.json)) : device.json;
        if (!json_object_get(seen, hardware_id(whole)))
            json_array_append(devices, whole ? whole : json_null());
        put_flag(seen, hardware_id(whole), true);
    }
    json_decref(seen);
    return devices;
}

double record_peak(const json_t *record, const char *ids, const char *precision)
{
    double sum = 0;
    json_t *devices = record_hardware(record, ids);
    FOR_EACH_ITEM (device, devices) {
        double highest = NAN;
        FOR_EACH_ITEM (peak, field(device, "peaks"))
            if (field_is(peak, "precision", precision))
                highest = fmax(highest, field_number(peak, "flops"));
        sum += highest;
    }
    json_decref(devices);
    return sum;
}

bool record_peak_is_measured(const json_t *record, const char *ids)
{
    FOR_EACH_DEVICE (device, record, ids)
        FOR_EACH_ITEM (peak, field(device.json, "peaks"))
            if (field_is(peak, "precision", "fp64") && json_is_true(field(peak, "measured")))
                return true;
    return false;
}

double record_bandwidth(const json_t *record, const char *ids)
{
    double sum = ids ? 0 : field_number(record, "machine.bandwidth");
    json_t *devices = record_hardware(record, ids);
    FOR_EACH_ITEM (device, devices)
        sum += field_number(device, "bandwidth.bytes_per_second");
    json_decref(devices);
    return sum;
}

static bool agree_within(const json_t *one, const json_t *other, const char *key, double margin)
{
    return same_field(one, other, key) ||
           fabs(field_number(one, key) / field_number(other, key) - 1) <= margin;
}

/* A name alone does not say: "AMD EPYC" is any cloud's any EPYC. */
bool same_model(struct device_view device, struct device_view other)
{
    static const char *const keys[] = {"name", "kind", "backend", "architecture", "cores", "threads", "isa"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!same_field(device.json, other.json, keys[i]))
            return false;
    /* Makers of laptops build one GPU for different powers. */
    if (fabs(field_number(device.json, "default_power_limit_watts") -
             field_number(other.json, "default_power_limit_watts")) > 1)
        return false;
    if (!device.is_cpu)
        return agree_within(device.json, other.json, "memory_bytes", MEMORY_MARGIN);
    /* On bare metal the name is the model, and a low clock is a fault to be found. */
    return device.is_virtual == other.is_virtual &&
           (!device.is_virtual || agree_within(device.json, other.json, "stated_clock_hz", CLOCK_MARGIN));
}

bool same_name(struct device_view device, struct device_view other)
{
    return device.name && same_field(device.json, other.json, "name") &&
           same_field(device.json, other.json, "backend");
}
