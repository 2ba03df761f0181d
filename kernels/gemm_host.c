#include "kernels/gemm_host.h"

#include <math.h>
#include <string.h>

#include "common/base.h"

static const struct format {
    int bytes;
    int fraction_bits, bias; /* of the floats that C has no type for */
} formats[] = {
    [FORMAT_FP64] = {8, 0, 0},   [FORMAT_FP32] = {4, 0, 0}, [FORMAT_FP16] = {2, 10, 15},
    [FORMAT_BF16] = {2, 7, 127}, [FORMAT_FP8] = {1, 3, 7},  [FORMAT_INT8] = {1, 0, 0},
    [FORMAT_INT32] = {4, 0, 0},
};

struct gemm_layout gemm_layout(const struct gemm_shape *shape, enum gemm_operand operand)
{
    static const struct {
        enum gemm_format input, output;
    } stored[PRECISION_COUNT] = {
        [PRECISION_FP64] = {FORMAT_FP64, FORMAT_FP64},  [PRECISION_FP32] = {FORMAT_FP32, FORMAT_FP32},
        [PRECISION_TF32] = {FORMAT_FP32, FORMAT_FP32},  [PRECISION_FP16] = {FORMAT_FP16, FORMAT_FP16},
        [PRECISION_BF16] = {FORMAT_BF16, FORMAT_BF16},  [PRECISION_FP8] = {FORMAT_FP8, FORMAT_BF16},
        [PRECISION_INT8] = {FORMAT_INT8, FORMAT_INT32},
    };
    enum gemm_format format =
        operand == GEMM_C ? stored[shape->precision].output : stored[shape->precision].input;
    int64_t rows = operand == GEMM_B ? shape->k : shape->m;
    int64_t columns = operand == GEMM_A ? shape->k : shape->n;
    bool transposed = (operand == GEMM_A && shape->transpose_a) || (operand == GEMM_B && shape->transpose_b);
    return (struct gemm_layout){.format = format,
                                .entry_bytes = formats[format].bytes,
                                .rows = transposed ? columns : rows,
                                .columns = transposed ? rows : columns,
                                .stride = transposed ? columns : rows,
                                .bytes = rows * columns * formats[format].bytes};
}

static unsigned sign_bit(enum gemm_format format)
{
    return 1U << (8 * formats[format].bytes - 1);
}

static double decode_short_float(enum gemm_format format, unsigned bits)
{
    const struct format *f = &formats[format];
    unsigned magnitude = bits & (sign_bit(format) - 1), one = 1U << f->fraction_bits;
    /* E4M3 gives up only its last code; the others their last exponent, whose infinity is as wrong as NaN. */
    if (magnitude >= sign_bit(format) - (format == FORMAT_FP8 ? 1 : one))
        return NAN;
    int exponent = (int)(magnitude >> f->fraction_bits);
    double value =
        ldexp(magnitude % one + (exponent ? one : 0), (exponent ? exponent : 1) - f->bias - f->fraction_bits);
    return bits & sign_bit(format) ? -value : value;
}

static unsigned encode_short_float(enum gemm_format format, double value)
{
    const struct format *f = &formats[format];
    if (isnan(value))
        return sign_bit(format) - 1;
    int exponent = (int)max64(ilogb(fmax(fabs(value), 0x1p-200)), 1 - f->bias);
    /* The leading one, and a carry out of the fraction, add themselves to the exponent's field. */
    unsigned significand = (unsigned)rint(ldexp(fabs(value), f->fraction_bits - exponent));
    unsigned magnitude = ((unsigned)(exponent + f->bias - 1) << f->fraction_bits) + significand;
    return value < 0 ? magnitude | sign_bit(format) : magnitude;
}

double gemm_load(enum gemm_format format, const void *entries, int64_t index)
{
    switch (format) {
    case FORMAT_FP64:
        return ((const double *)entries)[index];
    case FORMAT_FP32:
        return ((const float *)entries)[index];
    case FORMAT_INT32:
        return ((const int32_t *)entries)[index];
    case FORMAT_INT8:
        return ((const int8_t *)entries)[index];
    case FORMAT_FP8:
        return decode_short_float(format, ((const uint8_t *)entries)[index]);
    default:
        return decode_short_float(format, ((const uint16_t *)entries)[index]);
    }
}

void gemm_store(enum gemm_format format, void *entries, int64_t index, double value)
{
    switch (format) {
    case FORMAT_FP64:
        ((double *)entries)[index] = value;
        break;
    case FORMAT_FP32:
        ((float *)entries)[index] = (float)value;
        break;
    case FORMAT_INT32:
        ((int32_t *)entries)[index] = (int32_t)llrint(value);
        break;
    case FORMAT_INT8:
        ((int8_t *)entries)[index] = (int8_t)llrint(value);
        break;
    case FORMAT_FP8:
        ((uint8_t *)entries)[index] = (uint8_t)encode_short_float(format, value);
        break;
    default:
        ((uint16_t *)entries)[index] = (uint16_t)encode_short_float(format, value);
    }
}

void gemm_fill_columns(const struct gemm_layout *layout, void *matrix, const struct gemm_pattern *pattern,
                       struct range columns)
{
    int64_t size = layout->entry_bytes;
    for (int64_t j = columns.first; j < columns.first + columns.count; j++) {
        const char *from = (const char *)pattern->entries + j % pattern->columns * pattern->rows * size;
        for (int64_t i = 0; i < layout->rows; i += pattern->rows)
            memcpy((char *)matrix + (i + j * layout->stride) * size, from,
                   (size_t)(min64(pattern->rows, layout->rows - i) * size));
    }
}

struct gemm_findings gemm_check_columns(const struct gemm_layout *layout, const void *matrix,
                                        const struct gemm_expectation *expectation, struct range columns)
{
    struct gemm_findings findings = {0};
    for (int64_t j = columns.first; j < columns.first + columns.count; j++) {
        const double *expected = expectation->values + j % expectation->columns * expectation->rows;
        for (int64_t i = 0, phase = 0; i < layout->rows; i++) {
            double error = fabs(gemm_load(layout->format, matrix, i + j * layout->stride) - expected[phase]);
            bool right = error <= expectation->absolute + expectation->relative * fabs(expected[phase]);
            if (!right && findings.wrong++ == 0)
                findings.first_wrong = i + j * layout->rows;
            if (++phase == expectation->rows)
                phase = 0;
        }
    }
    return findings;
}

struct gemm_findings gemm_merge_findings(struct gemm_findings a, struct gemm_findings b)
{
    if (!a.wrong || !b.wrong)
        return a.wrong ? a : b;
    return (struct gemm_findings){a.wrong + b.wrong, min64(a.first_wrong, b.first_wrong)};
}

/* Each entry counts an odd number of times, so that no change to one entry can cancel. */
uint64_t gemm_digest_columns(const struct gemm_layout *layout, const void *matrix, struct range columns)
{
    uint64_t sum = 0;
    for (int64_t j = columns.first; j < columns.first + columns.count; j++) {
        for (int64_t i = j * layout->stride; i < j * layout->stride + layout->rows; i++) {
            uint64_t bits = 0;
            if (layout->entry_bytes == 8)
                memcpy(&bits, (const char *)matrix + 8 * i, 8);
            else
                bits =
                    layout->entry_bytes == 4 ? ((const uint32_t *)matrix)[i] : ((const uint16_t *)matrix)[i];
            sum += bits * (2 * (uint64_t)i + 1);
        }
    }
    return sum;
}

struct gemm_rectangle gemm_first_rectangle(const struct gemm_layout *layout, struct range bytes)
{
    if (layout->stride == layout->rows)
        return (struct gemm_rectangle){bytes.first, bytes.count, 1};
    int64_t whole = layout->rows * layout->entry_bytes, within = bytes.first % whole;
    return (struct gemm_rectangle){.offset =
                                       bytes.first / whole * layout->stride * layout->entry_bytes + within,
                                   .column_bytes = min64(whole - within, bytes.count),
                                   .columns = within ? 1 : max64(bytes.count / whole, 1)};
}
