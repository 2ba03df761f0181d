/* FP64 operations per cycle of a physical core. FP32 has twice as many. */
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "hosts/peak/peak.h"

enum { CONFIRMED = 1, MAY_BE_HALF = 2, E_CORE = 4 };

struct cpu_row {
    const char *vendor; /* NULL for Arm. In a row without models, how the CPU's name starts */
    int family;         /* Arm: the implementer */
    const char *models; /* hexadecimal numbers and ranges. The first row that matches wins */
    const char *architecture;
    int ops, vector_bits, flags;
    const char *source;
};

#define INTEL "GenuineIntel", 6
#define AMD(family) "AuthenticAMD", family
#define ARM(implementer) NULL, implementer
#define BY_NAME(start) start, 0, NULL
#define LISTS "TOP500 entries with this core"
#define BLIS "BLIS's performance notes"
#define RECALLED "the vendor's optimization guide, unchecked"

// clang-format off
static const struct cpu_row rows[] = {
    {INTEL, "1A 1E 1F 2E", "Nehalem", 4, 128, 0, RECALLED},
    {INTEL, "25 2C 2F", "Westmere", 4, 128, CONFIRMED, LISTS},
    {INTEL, "2A 2D", "Sandy Bridge", 8, 256, CONFIRMED, LISTS},
    {INTEL, "3A 3E", "Ivy Bridge", 8, 256, CONFIRMED, LISTS},
    {INTEL, "3C 3F 45 46", "Haswell", 16, 256, CONFIRMED, LISTS},
    {INTEL, "3D 47 4F 56", "Broadwell", 16, 256, CONFIRMED, LISTS},
    {INTEL, "4E 5E 8E 9E A5 A6", "Skylake to Comet Lake", 16, 256, CONFIRMED, BLIS},
    {INTEL, "55", "Skylake-SP to Cooper Lake", 32, 512, CONFIRMED | MAY_BE_HALF, BLIS},
    {INTEL, "7D 7E 8C 8D A7", "Ice, Tiger or Rocket Lake", 16, 256, 0, RECALLED},
    {INTEL, "6A 6C", "Ice Lake-SP", 32, 512, MAY_BE_HALF, RECALLED},
    {INTEL, "8F", "Sapphire Rapids", 32, 512, MAY_BE_HALF, RECALLED},
    {INTEL, "CF", "Emerald Rapids", 32, 512, MAY_BE_HALF, RECALLED},
    {INTEL, "AD AE", "Granite Rapids", 32, 512, MAY_BE_HALF, RECALLED},
    {INTEL, "97 9A B7 BA BF AA AC B5", "Alder to Meteor Lake E-core", 8, 256, E_CORE, RECALLED},
    {INTEL, "97 9A B7 BA BF AA AC B5", "Alder to Meteor Lake P-core", 16, 256, 0, RECALLED},
    {INTEL, "C5 C6 BD CC", "Arrow to Panther Lake E-core", 16, 256, E_CORE, RECALLED},
    {INTEL, "C5 C6 BD CC", "Arrow to Panther Lake P-core", 16, 256, 0, RECALLED},
    {INTEL, "BE", "Alder Lake-N", 8, 256, 0, RECALLED},
    {INTEL, "AF", "Sierra Forest", 8, 256, 0, RECALLED},
    {INTEL, "57", "Knights Landing", 32, 512, CONFIRMED, "Cornell's Virtual Workshop"},
    {INTEL, "85", "Knights Mill", 16, 512, 0, RECALLED},
    {"GenuineIntel", 0x0B, "00-FF", "Knights Corner", 16, 512, CONFIRMED, LISTS},
    {AMD(0x15), "00-FF", "Bulldozer", 4, 128, CONFIRMED, LISTS},
    {AMD(0x17), "00-2F 50-5F", "Zen", 8, 256, CONFIRMED, BLIS},
    {AMD(0x17), "30-4F 60-7F 90-91 A0-AF", "Zen 2", 16, 256, 0, RECALLED},
    {AMD(0x19), "00-0F 20-5F", "Zen 3", 16, 256, 0, RECALLED},
    {AMD(0x19), "10-1F 60-AF", "Zen 4", 16, 256, 0, RECALLED},
    {AMD(0x1A), "00-2F 40-4F 60-7F D0-D7", "Zen 5", 32, 512, MAY_BE_HALF, RECALLED},
    {ARM(0x41), "D0C", "Neoverse N1", 8, 128, 0, RECALLED},
    {ARM(0x41), "D49", "Neoverse N2", 8, 128, 0, RECALLED},
    {ARM(0x41), "D40", "Neoverse V1", 16, 128, 0, RECALLED},
    {ARM(0x41), "D4F", "Neoverse V2", 16, 128, 0, RECALLED},
    {ARM(0x41), "D8E", "Neoverse N3", 8, 128, 0, RECALLED},
    {ARM(0x41), "D83 D84", "Neoverse V3", 16, 128, 0, RECALLED},
    {ARM(0x41), "D41 D42 D4B", "Cortex-A78", 8, 128, 0, RECALLED},
    {ARM(0x41), "D87", "Cortex-A725", 8, 128, 0, RECALLED},
    {ARM(0x41), "D85", "Cortex-X925", 24, 128, 0, RECALLED},
    {ARM(0x46), "001", "A64FX", 32, 512, CONFIRMED, "Fugaku's published peak"},
    {ARM(0x61), "022 024 028 032 034 038", "Apple M E-core", 8, 128, 0, "published measurements, unchecked"},
    {ARM(0x61), "023 025 029 033 035 039", "Apple M P-core", 16, 128, 0, "published measurements, unchecked"},
    {BY_NAME("POWER9"), "POWER9", 8, 128, 0, RECALLED},
};
// clang-format on

static bool lists_model(const char *models, int model)
{
    for (char *end = NULL; *models; models = end) {
        long first = strtol(models, &end, 16);
        long last = *end == '-' ? strtol(end + 1, &end, 16) : first;
        if (first <= model && model <= last)
            return true;
    }
    return false;
}

static bool matches(const struct cpu_row *row, const struct core_identity *core)
{
    if (!row->models)
        return strncmp(core->name, row->vendor, strlen(row->vendor)) == 0;
    bool same_maker = row->vendor ? strcmp(row->vendor, core->vendor) == 0 : core->arm;
    return same_maker && row->family == core->family && lists_model(row->models, core->model) &&
           (core->efficiency || !(row->flags & E_CORE));
}

bool peak_cpu_rates(const struct core_identity *core, struct core_rates *rates)
{
    for (const struct cpu_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (!matches(row, core))
            continue;
        *rates = (struct core_rates){
            .name = row->architecture,
            .source = row->source,
            .ops[PEAK_VECTOR] = {[PRECISION_FP64] = row->ops, [PRECISION_FP32] = 2 * row->ops},
            .confirmed[PEAK_VECTOR] =
                {[PRECISION_FP64] = row->flags & CONFIRMED, [PRECISION_FP32] = row->flags & CONFIRMED},
            .vector_bits = row->vector_bits,
            .may_be_half = row->flags & MAY_BE_HALF,
        };
        return true;
    }
    return false;
}
