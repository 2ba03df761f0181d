#include "hosts/detect/device.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "common/json.h"
#include "hosts/detect/sysfs.h"

/* A factor of two, less what a loop may lose, and a clock gain, unseen. */
#define DOUBTED_FACTOR 1.6

static const char *const kernel_grades[] = {
    [KERNELS_TUNED] = "tuned", [KERNELS_PORTABLE] = "portable", [KERNELS_SIMULATED] = "simulated"};

void put_count(json_t *object, const char *key, double count)
{
    json_object_set_new(object, key, isfinite(count) ? json_integer((json_int_t)count) : json_null());
}

void device_remark(json_t *device, const char *list, const char *format, ...)
{
    char text[768];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    json_array_append_new(ensure_array(device, list), text_or_null(text));
}

static const char *if_said(const char *text)
{
    return *text ? text : NULL;
}

static double if_positive(double value)
{
    return value > 0 ? value : NAN;
}

static void put_answer(json_t *object, const char *key, enum answer answer)
{
    json_object_set_new(object, key,
                        answer == ANSWER_UNKNOWN ? json_null() : json_boolean(answer == ANSWER_YES));
}

/* An integrated GPU's driver states a memory clock that follows no rule, so those go by name. */
static void put_bandwidth(json_t *device, const struct device_info *info)
{
    json_t *bandwidth = ensure_object(device, "bandwidth");
    char *board = info->integrated ? sysfs_text("/proc/device-tree/model") : NULL;
    double peak = info->integrated && info->kind == DEVICE_GPU
                      ? peak_integrated_bandwidth(info->name, board ? board : "")
                      : peak_memory_bandwidth(info->memory_clock_hz, info->memory_bus_bits);
    put_number(bandwidth, "clock_hz", info->integrated ? NAN : if_positive(info->memory_clock_hz));
    put_count(bandwidth, "bus_bits", if_positive(info->memory_bus_bits));
    put_number(bandwidth, "bytes_per_second", peak);
    put_text(bandwidth, "source", isnan(peak) ? NULL : info->integrated ? "data sheet, unchecked" : "driver");
    free(board);
}

static void put_features(json_t *device, const char *backend, const struct device_info *info)
{
    char text[64];
    snprintf(text, sizeof text, "%d.%d", info->capability_major, info->capability_minor);
    put_text(device, "compute_capability", info->capability_major ? text : NULL);
    put_text(device, "uuid", if_said(info->uuid));
    put_text(device, "pci_address", if_said(info->pci_address));
    put_count(device, "fp32_per_fp64", if_positive(info->fp32_per_fp64));
    put_count(device, "largest_buffer_bytes", if_positive((double)info->largest_buffer_bytes));
    put_answer(device, "ecc", info->ecc);
    put_answer(device, "unified_addressing", info->unified_addressing);
    put_answer(device, "concurrent_kernels", info->concurrent_kernels);
    put_flag(device, "watchdog", info->watchdog);
    json_t *peers = ensure_array(device, "peers");
    for (int i = 0; i < 64; i++)
        if (info->peers >> i & 1)
            json_array_append_new(peers, json_sprintf("%s:%d", backend, i));
}

bool is_host_cpu(const struct device_info *info)
{
    return info->kind == DEVICE_CPU && info->kernels == KERNELS_TUNED;
}

json_t *device_new(const char *backend, int index, const struct device_info *info)
{
    bool host = is_host_cpu(info);
    json_t *device = json_object();
    json_object_set_new(device, "id", host ? json_string("cpu") : json_sprintf("%s:%d", backend, index));
    put_text(device, "backend", backend);
    put_integer(device, "index", index);
    put_text(device, "kind", info->kind == DEVICE_CPU ? "cpu" : "gpu");
    put_text(device, "name", *info->name ? info->name : backend);
    put_text(device, "vendor", if_said(info->vendor));
    put_text(device, "architecture", NULL);
    put_count(device, "cores", if_positive(info->cores));
    put_count(device, "memory_bytes", if_positive((double)info->memory_bytes));
    put_count(device, "last_cache_bytes", if_positive((double)info->last_cache_bytes));
    put_text(device, "kernels", kernel_grades[info->kernels]);
    put_text(device, "library", if_said(info->library));
    put_text(device, "driver", if_said(info->driver));
    put_answer(device, "fp64", info->fp64);
    put_flag(device, "integrated", info->integrated || info->kind == DEVICE_CPU);
    put_text(device, "same_as", NULL);
    if (!host)
        put_features(device, backend, info);
    put_bandwidth(device, info);
    ensure_array(device, "peaks");
    put_text(device, "peak_hint", NULL);
    ensure_array(device, "notes");
    ensure_array(device, "warnings");
    put_text(device, "slow_setting", if_said(info->warning));
    if (*info->warning)
        device_remark(device, "warnings", "%s", info->warning);
    return device;
}

static void put_factor(json_t *peak, const char *key, const char *source_key, struct factor factor)
{
    if (factor.value == floor(factor.value) && factor.value < 1e6)
        put_count(peak, key, factor.value);
    else
        put_number(peak, key, factor.value);
    put_text(peak, source_key, isnan(factor.value) ? NULL : factor.source);
}

json_t *peak_new(enum precision precision, enum peak_unit unit, struct factor clock, struct factor ops,
                 struct factor cores, bool confirmed)
{
    json_t *peak = json_object();
    put_text(peak, "precision", precision_name(precision));
    put_text(peak, "unit", peak_unit_name(unit));
    put_factor(peak, "clock_hz", "clock_source", clock);
    put_factor(peak, "ops_per_cycle", "ops_source", ops);
    put_factor(peak, "cores", "cores_source", cores);
    put_number(peak, "flops", clock.value * ops.value * cores.value);
    put_flag(peak, "confirmed", confirmed);
    put_flag(peak, "measured", ops.source && strcmp(ops.source, FMA_LOOP_SOURCE) == 0);
    put_text(peak, "doubt", NULL);
    return peak;
}

void peak_hold_against(json_t *peak, double measured_ops)
{
    double ops = field_number(peak, "ops_per_cycle"), ratio = measured_ops / ops;
    if (!(ratio > DOUBTED_FACTOR || ratio < 1 / DOUBTED_FACTOR))
        return;
    put_flag(peak, "confirmed", false);
    json_object_set_new(
        peak, "doubt",
        json_sprintf(
            "the %s %s peak is in doubt: it counts %g ops per cycle, and the FMA loop ran %.3g. %s, or "
            "the figure is wrong and --machine FILE can correct it",
            field_text(peak, "precision", ""), field_text(peak, "unit", ""), ops, measured_ops,
            ratio > 1 ? "The clock or the core count is misreported" : "The device is shared or faulty"));
}

/* A unit of unknown rate may be the faster one, so it wins, and the peak is unknown. */
json_t *device_peak(const json_t *device, enum precision precision, const char *unit)
{
    json_t *best = NULL;
    FOR_EACH_ITEM (peak, field(device, "peaks")) {
        if (!field_is(peak, "precision", precision_name(precision)) ||
            (unit && !field_is(peak, "unit", unit)))
            continue;
        double flops = field_number(peak, "flops");
        if (!best || isnan(flops) || flops > field_number(best, "flops"))
            best = peak;
    }
    return best;
}

double peak_at_clock(const json_t *peak, double clock_hz)
{
    return clock_hz * field_number(peak, "ops_per_cycle") * field_number(peak, "cores");
}

enum kernel_grade device_kernels(const json_t *device)
{
    for (size_t grade = 0; grade < COUNT_OF(kernel_grades); grade++)
        if (field_is(device, "kernels", kernel_grades[grade]))
            return (enum kernel_grade)grade;
    /* Records without the field come from these back ends. */
    if (field_is(device, "backend", "cpu") || field_is(device, "backend", "cuda"))
        return KERNELS_TUNED;
    return field_is(device, "backend", "opencl") ? KERNELS_PORTABLE : KERNELS_SIMULATED;
}

void device_cpus(const json_t *device, struct cpu_list *list)
{
    const json_t *cpus = field(device, "cpus");
    list->count = (int)min64((int64_t)json_array_size(cpus), MAX_CPUS);
    for (int i = 0; i < list->count; i++)
        list->cpus[i] = (int)json_integer_value(json_array_get(cpus, (size_t)i));
}
