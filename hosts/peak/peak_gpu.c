/* Operations per cycle of an SM or a compute unit. */
#include <math.h>
#include <string.h>

#include "common/base.h"
#include "hosts/peak/peak.h"

/* FP16, BF16 and FP8 accumulate in FP32. */
enum column { FP64, FP32, FP64_TENSOR, TF32, FP16, BF16, FP8, INT8, COLUMN_COUNT };

#define ONLY(column) (1 << (column))
#define VECTORS (ONLY(FP64) | ONLY(FP32))
#define ALL (ONLY(COLUMN_COUNT) - 1)
#define NONE 0
#define UNKNOWN NAN

struct gpu_row {
    int capability;    /* NVIDIA: 10 x major + minor */
    const char *names; /* parts of a card's name, between '|'; NULL for any. The first match wins */
    const char *architecture;
    double ops[COLUMN_COUNT];
    int confirmed; /* the columns that the source bears out */
    const char *source;
};

#define GUIDE "CUDA C++ Programming Guide, instruction throughput"
#define RECALLED "NVIDIA's architecture white paper, unchecked"
#define RADEON "AMD's Radeon specifications, unchecked"
#define RADEON_PAIRS RADEON "; a core is a pair of CUs"

// clang-format off
static const struct gpu_row nvidia[] = {
    /*                                   FP64 FP32 tensor TF32  FP16  BF16  FP8    INT8 */
    {20, "GeForce", "Fermi",             {8,   64},  NONE, RECALLED},
    {20, NULL, "Fermi",                  {32,  64},  ALL, "Tesla M2050's published peaks"},
    {21, NULL, "Fermi",                  {8,   96},  NONE, RECALLED},
    {30, NULL, "Kepler",                 {16,  384}, ALL, GUIDE},
    {32, NULL, "Kepler",                 {16,  384}, ALL, GUIDE},
    {35, NULL, "Kepler",                 {128, 384}, ALL, GUIDE},
    {37, NULL, "Kepler",                 {128, 384}, ALL, GUIDE},
    {50, NULL, "Maxwell",                {8,   256}, ALL, GUIDE},
    {52, NULL, "Maxwell",                {8,   256}, ALL, GUIDE},
    {53, NULL, "Maxwell",                {8,   256}, ALL, GUIDE},
    {60, NULL, "Pascal",                 {64,  128}, ALL, GUIDE},
    {61, NULL, "Pascal",                 {8,   256}, ALL, GUIDE},
    {62, NULL, "Pascal",                 {8,   256}, ALL, GUIDE},
    {70, NULL, "Volta",                  {64,  128, 0,   0,    1024}, ALL, GUIDE},
    {75, "GTX|MX|T400|T500|T550|T600|T1000|T1200|T2000", "Turing", {4, 128}, ONLY(FP32), "Tesla T4's published peaks"},
    {75, "GeForce", "Turing",            {4,   128, 0,   0,    512,  0,    0,     2048}, ALL, "RTX 2080 Ti's published peaks"},
    {75, NULL, "Turing",                 {4,   128, 0,   0,    1024, 0,    0,     2048}, ALL, "Quadro RTX 6000's published peaks"},
    {80, NULL, "Ampere",                 {64,  128, 128, 1024, 2048, 2048, 0,     4096}, ALL, "A100's published peaks"},
    {86, "GeForce", "Ampere",            {4,   256, 0,   256,  512,  512,  0,     2048}, ALL, "RTX 3090's published peaks"},
    {86, "A10G", "Ampere",               {4,   256, 0,   256,  512,  512,  0,     1024}, NONE, "A10G's data sheet, unchecked"},
    {86, NULL, "Ampere",                 {4,   256, 0,   512,  1024, 1024, 0,     2048}, ALL & ~ONLY(INT8), "RTX A6000's published peaks"},
    {89, "GeForce", "Ada Lovelace",      {4,   256, 0,   256,  512,  512,  1024,  2048}, ALL, "RTX 4090's published peaks"},
    {89, "L40S", "Ada Lovelace",         {4,   256, 0,   512,  1024, 1024, 2048,  2048}, VECTORS | ONLY(INT8), "RTX 4090's published peaks"},
    {89, "L40|L20", "Ada Lovelace",      {4,   256, 0,   256,  512,  512,  1024,  1024}, ALL, "L40's published peaks"},
    {89, NULL, "Ada Lovelace",           {4,   256, 0,   512,  1024, 1024, 2048,  2048}, VECTORS | ONLY(INT8), "RTX 4090's published peaks"},
    {90, "H200|H100", "Hopper",          {128, 256, 256, 2048, 4096, 4096, 8192,  8192}, ALL, "H100's published peaks"},
    {90, "H20", "Hopper, cut down",      {UNKNOWN, 256, UNKNOWN, 512, 1024, 1024, 2048, 2048}, NONE, "H20's reported peaks"},
    {90, "H800", "Hopper, cut down",     {UNKNOWN, 256, UNKNOWN, 2048, 4096, 4096, 8192, 8192}, NONE, "H100's published peaks"},
    {90, NULL, "Hopper",                 {128, 256, 256, 2048, 4096, 4096, 8192,  8192}, ALL, "H100's published peaks"},
    {100, NULL, "Blackwell",             {128, 256, 128, 4096, 8192, 8192, 16384, 16384}, ALL, "B200's published peaks"},
    {103, NULL, "Blackwell Ultra",       {4,   256, 4,   4096, 8192, 8192, 16384, 512}, ONLY(TF32) | ONLY(FP16) | ONLY(BF16) | ONLY(FP8), "B300's published peaks"},
    {120, "GeForce", "Blackwell",        {4,   256, 0,   256,  512,  512,  2048,  2048}, ALL & ~ONLY(FP8), "RTX 5090's published peaks; " PEAK_BLOCK_SCALED},
    {120, "PRO 6000 ", "Blackwell",      {4,   256, 0,   512,  1024, 1024, 2048,  2048}, ALL, "RTX PRO 6000's published peaks"},
    {120, NULL, "Blackwell",             {4,   256, 0,   512,  1024, 1024, 2048,  2048}, NONE, RECALLED},
    {121, NULL, "Blackwell",             {4,   256, 0,   512,  1024, 1024, 2048,  2048}, NONE, RECALLED},
};

/* Per compute unit as OpenCL counts them: on Intel, a vector engine. On RDNA, AMD's driver counts pairs of CUs and
 * Mesa's single ones; only the first gives a name with "(gfx". */
static const struct gpu_row others[] = {
    {0, "gfx908", "CDNA",                {64,  128}, NONE, "AMD's MI100 data sheet, unchecked"},
    {0, "gfx90a", "CDNA 2",              {128, 256, 256}, ALL, "ROCm's MI250 documentation; packed FP32"},
    {0, "gfx940|gfx941|gfx942", "CDNA 3", {128, 256, 256}, ALL, "ROCm's MI300 documentation"},
    {0, "gfx950", "CDNA 4",              {128, 256, 128}, NONE, "AMD's MI355X data sheet, unchecked"},
    {0, "Radeon VII", "GCN 5",           {32,  128}, NONE, RADEON},
    {0, "gfx906", "GCN 5",               {64,  128}, NONE, "AMD's MI50 data sheet, unchecked"},
    {0, "gfx900", "GCN 5",               {8,   128}, NONE, RADEON},
    {0, "gfx803", "GCN 4",               {8,   128}, NONE, RADEON},
    {0, "(gfx101", "RDNA",               {16,  256}, NONE, RADEON_PAIRS},
    {0, "(gfx103", "RDNA 2",             {16,  256}, NONE, RADEON_PAIRS},
    {0, "(gfx110|(gfx115", "RDNA 3",     {UNKNOWN, 512}, NONE, RADEON_PAIRS},
    {0, "(gfx120", "RDNA 4",             {UNKNOWN, 512}, NONE, RADEON_PAIRS},
    {0, "Data Center GPU Max", "Xe-HPC", {32,  32}, NONE, "Intel's oneAPI optimization guide, unchecked"},
    {0, "Arc(TM) A", "Xe-HPG",           {0,   16}, NONE, "Intel's oneAPI optimization guide, unchecked"},
    {0, "Arc(TM) B", "Xe2-HPG",          {UNKNOWN, 32}, NONE, "Intel's oneAPI optimization guide, unchecked"},
    {0, "Iris(R) Xe", "Xe-LP",           {0,   16}, NONE, "Intel's oneAPI optimization guide, unchecked"},
};
// clang-format on

static const struct {
    enum peak_unit unit;
    enum precision precision;
} columns[COLUMN_COUNT] = {
    [FP64] = {PEAK_VECTOR, PRECISION_FP64},        [FP32] = {PEAK_VECTOR, PRECISION_FP32},
    [FP64_TENSOR] = {PEAK_TENSOR, PRECISION_FP64}, [TF32] = {PEAK_TENSOR, PRECISION_TF32},
    [FP16] = {PEAK_TENSOR, PRECISION_FP16},        [BF16] = {PEAK_TENSOR, PRECISION_BF16},
    [FP8] = {PEAK_TENSOR, PRECISION_FP8},          [INT8] = {PEAK_TENSOR, PRECISION_INT8},
};

static bool has_part(const char *name, const char *parts)
{
    for (size_t length; *parts; parts += length + (parts[length] == '|')) {
        length = strcspn(parts, "|");
        if (memmem(name, strlen(name), parts, length))
            return true;
    }
    return false;
}

static bool look_up(const struct gpu_row *rows, size_t count, int capability, const char *name,
                    struct core_rates *rates)
{
    for (const struct gpu_row *row = rows; row < rows + count; row++) {
        if (row->capability != capability || (row->names && !has_part(name, row->names)))
            continue;
        *rates = (struct core_rates){.name = row->architecture, .source = row->source};
        for (int i = 0; i < COLUMN_COUNT; i++) {
            rates->ops[columns[i].unit][columns[i].precision] = row->ops[i];
            rates->confirmed[columns[i].unit][columns[i].precision] = row->confirmed & ONLY(i);
        }
        return true;
    }
    return false;
}

/* A card with fewer FP64 units than its siblings shows in the driver's ratio. A ratio that gives more than
 * the table is wrong: an RTX 3090's is 32, where the card has 64. */
static void apply_driver_ratio(int fp32_per_fp64, struct core_rates *rates)
{
    double *vector = rates->ops[PEAK_VECTOR], *tensor = rates->ops[PEAK_TENSOR];
    double fp64 = vector[PRECISION_FP32] / fp32_per_fp64;
    if (!(fp64 < vector[PRECISION_FP64]))
        return;
    vector[PRECISION_FP64] = fp64;
    if (tensor[PRECISION_FP64] > 0)
        tensor[PRECISION_FP64] = UNKNOWN;
    rates->confirmed[PEAK_VECTOR][PRECISION_FP64] = false;
    rates->source = "the architecture's rates, with the driver's FP32:FP64 ratio";
}

bool peak_nvidia_rates(int major, int minor, const char *name, int fp32_per_fp64, struct core_rates *rates)
{
    if (!look_up(nvidia, COUNT_OF(nvidia), 10 * major + minor, name ? name : "", rates))
        return false;
    if (fp32_per_fp64 > 0)
        apply_driver_ratio(fp32_per_fp64, rates);
    return true;
}

bool peak_other_gpu_rates(const char *name, struct core_rates *rates)
{
    return look_up(others, COUNT_OF(others), 0, name, rates);
}
