#include "kernels/cuda/emulation.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base.h"
#include "kernels/cuda/emulation_kernels.h"

/* C is made in pieces of this order, so that their residues need little memory. */
enum { PIECE = 8192, WATCHDOG_PIECE = 2048, WATCHDOG_DEPTH = 4096 };

struct emulation {
    struct device *device;
    struct basis basis;
    struct emulation_size room; /* padded; the slow side holds one piece at a time */
    int64_t fast_piece;
    int fused;
    char name[96];
    int8_t *fast, *slow;
    int *exponents; /* the fast side's, then the slow side's */
    uint32_t *products;
    int32_t *sums; /* only where cuBLAS multiplies */
};

static uint32_t power_of_two_modulo(int exponent, uint32_t modulus)
{
    uint32_t power = 1;
    while (exponent-- > 0)
        power = power * 2 % modulus;
    return power;
}

/* `others` is the product of the other moduli, modulo this one. */
static struct modulus make_modulus(uint32_t value, uint32_t others)
{
    struct modulus made = {.value = value,
                           .small_inverse = (uint32_t)divide_up(INT64_C(1) << 32, value),
                           .large_inverse = (uint32_t)divide_up(INT64_C(1) << 39, value),
                           .sum_offset = (uint32_t)round_up(INT64_C(1) << 29, value),
                           .limb_offset = value / 2};
    for (int limb = 0; limb < 3; limb++) {
        for (int byte = 0; byte < 4; byte++)
            made.limb_weights[limb] |= power_of_two_modulo(LIMB_BITS * limb + 8 * byte, value) << 8 * byte;
        made.limb_offset += value - power_of_two_modulo(LIMB_BITS * (limb + 1), value);
    }
    uint64_t rest = 1;
    while (rest * others % value != 1)
        rest++;
    for (int word = 2; word >= 0; word--) {
        made.weight[word] = (uint32_t)((rest << 32) / value);
        rest = (rest << 32) % value;
    }
    made.weight[0] += 2 * rest >= value; /* never carries: that would take 32 ones in a row */
    return made;
}

static struct basis make_basis(int count)
{
    static const uint32_t coprime[MAX_MODULI] = {256, 255, 253, 251, 247, 241, 239, 233, 229, 227,
                                                 223, 217, 211, 199, 197, 193, 191, 181, 179, 173};
    struct basis basis = {.count = count, .product = 1};
    for (int i = 0; i < count; i++) {
        uint32_t others = 1;
        for (int j = 0; j < count; j++)
            others = j == i ? others : others * coprime[j] % coprime[i];
        basis.moduli[i] = make_modulus(coprime[i], others);
        double product = basis.product * coprime[i];
        basis.product_rest = basis.product_rest * coprime[i] + fma(basis.product, coprime[i], -product);
        basis.product = product;
    }
    return basis;
}

bool emulation_supported(const struct device *device, struct error *err)
{
    return device->capability >= 75 ||
           error_set(err, ERROR_UNSUPPORTED,
                     "emulated FP64 needs INT8 tensor cores (compute capability 7.5)");
}

static struct emulation plan(const struct device *device, struct emulation_size size)
{
    int64_t piece = device->watchdog ? WATCHDOG_PIECE : PIECE;
    int64_t depth = device->watchdog ? WATCHDOG_DEPTH : MAX_DEPTH;
    struct emulation planned = {.room = {round_up(max64(size.m, 1), LINE_PADDING),
                                         round_up(min64(max64(size.n, 1), piece), LINE_PADDING),
                                         round_up(min64(max64(size.k, 1), depth), SQUARE), size.moduli}};
    planned.fast_piece = min64(planned.room.m, piece);
    return planned;
}

int64_t emulation_footprint(const struct device *device, struct emulation_size size)
{
    struct emulation e = plan(device, size);
    int64_t lines = e.room.m + e.room.n, word = sizeof(int32_t);
    return lines * (e.room.k * size.moduli + word) + e.fast_piece * e.room.n * (size.moduli + word);
}

void emulation_release(struct emulation *e)
{
    if (!e)
        return;
    void *parts[] = {e->fast, e->slow, e->exponents, e->products, e->sums};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        cuda_release(e->device, parts[i]);
    free(e);
}

struct emulation *emulation_allocate(struct device *device, struct emulation_size size, struct error *err)
{
    if (!emulation_supported(device, err))
        return NULL;
    if (size.moduli < 2 || size.moduli > MAX_MODULI) {
        error_set(err, ERROR_INPUT, "emulation takes 2 to %d moduli, not %d", MAX_MODULI, size.moduli);
        return NULL;
    }
    struct emulation *e = must_allocate(1, sizeof *e);
    *e = plan(device, size);
    e->device = device;
    e->basis = make_basis(size.moduli);
    if (cuda_enter(device))
        CUDA_TRY(device, find_fused_products(&e->fused));
    snprintf(e->name, sizeof e->name, "%d moduli, %s", size.moduli,
             e->fused ? "INT8 products with fused reduction" : "INT8 products by cuBLAS");
    int64_t line = e->room.k * size.moduli, entries = e->fast_piece * e->room.n, word = sizeof(int32_t);
    if ((e->fast = cuda_allocate(device, e->room.m * line, err)) &&
        (e->slow = cuda_allocate(device, e->room.n * line, err)) &&
        (e->exponents = cuda_allocate(device, (e->room.m + e->room.n) * word, err)) &&
        (e->products = cuda_allocate(device, entries * size.moduli, err)) &&
        (e->fused || (e->sums = cuda_allocate(device, entries * word, err))))
        return e;
    emulation_release(e);
    return NULL;
}

const char *emulation_name(const struct emulation *e)
{
    return e->name;
}

void emulation_use_moduli(struct emulation *e, int moduli)
{
    if (moduli != e->basis.count)
        e->basis = make_basis(moduli);
}

/* Splits lines x depth of a matrix whose lines are its rows, or else its columns. */
static struct residues split(struct queue *q, const struct emulation *e, struct operand from, int8_t *bytes,
                             int *exponents)
{
    struct residues to = {.bytes = bytes,
                          .lines = (int)round_up(from.lines, LINE_PADDING),
                          .depth = (int)round_up(from.depth, SQUARE),
                          .exponents = exponents,
                          .tiled = e->fused};
    to.plane = (int64_t)to.lines * to.depth;
    CUDA_TRY(q->device, launch_split(q->stream, &e->basis, from, to));
    return to;
}

static void multiply_residues(struct queue *q, const struct emulation *e, struct residues fast,
                              struct residues slow, struct destination to)
{
    struct product_residues products = {e->products, fast.lines / TILE_FAST, slow.lines / TILE_SLOW};
    if (e->fused)
        CUDA_TRY(q->device,
                 launch_fused_products(q->stream, q->device->sms, &e->basis, fast, slow, products));
    else
        cuda_aim_blas(q, 0);
    const int32_t one = 1, zero = 0;
    for (int i = 0; !e->fused && i < e->basis.count; i++) {
        CUBLAS_TRY(q->device,
                   cublasGemmEx(q->blas, CUBLAS_OP_T, CUBLAS_OP_N, fast.lines, slow.lines, fast.depth, &one,
                                fast.bytes + i * fast.plane, CUDA_R_8I, fast.depth,
                                slow.bytes + i * slow.plane, CUDA_R_8I, slow.depth, &zero, e->sums,
                                CUDA_R_32I, fast.lines, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT));
        CUDA_TRY(q->device, launch_reduce(q->stream, &e->basis, i, e->sums, products));
    }
    CUDA_TRY(q->device, launch_combine(q->stream, &e->basis, products, fast.exponents, slow.exponents, to));
}

static struct operand part_of(struct operand whole, int64_t line, int64_t lines, int64_t start, int64_t depth)
{
    whole.values += line * whole.line_step + start * whole.depth_step;
    whole.lines = (int)min64(lines, whole.lines - line);
    whole.depth = (int)min64(depth, whole.depth - start);
    return whole;
}

/* `a` fits the workspace, and is split once; `b` passes it a piece at a time. */
static void multiply_band(struct queue *q, const struct emulation *e, struct operand a, struct operand b,
                          struct destination to)
{
    struct residues whole = split(q, e, a, e->fast, e->exponents);
    int64_t piece = round_up(divide_up(whole.lines, divide_up(whole.lines, e->fast_piece)), LINE_PADDING);
    for (int64_t j = 0; j < b.lines; j += e->room.n) {
        struct operand columns = part_of(b, j, e->room.n, 0, b.depth);
        struct residues slow = split(q, e, columns, e->slow, e->exponents + e->room.m);
        for (int64_t i = 0; i < a.lines; i += piece) {
            struct residues fast = whole;
            fast.bytes += i * fast.depth;
            fast.exponents += i;
            fast.lines = (int)min64(piece, whole.lines - i);
            struct destination part = to;
            part.c += j * to.stride + i;
            part.rows = (int)min64(piece, a.lines - i);
            part.columns = columns.lines;
            multiply_residues(q, e, fast, slow, part);
        }
    }
}

void emulated_multiply(struct queue *q, struct emulation *e, struct dgemm p)
{
    if (p.n <= 0 || !cuda_enter(q->device))
        return;
    struct operand a = {p.a, p.a_transposed ? p.a_stride : 1, p.a_transposed ? 1 : p.a_stride, (int)p.m,
                        (int)p.k};
    struct operand b = {p.b, p.b_transposed ? 1 : p.b_stride, p.b_transposed ? p.b_stride : 1, (int)p.n,
                        (int)p.k};
    for (int64_t start = 0; start < p.k; start += e->room.k)
        for (int64_t i = 0; i < p.m; i += e->room.m)
            multiply_band(
                q, e, part_of(a, i, e->room.m, start, e->room.k), part_of(b, 0, p.n, start, e->room.k),
                (struct destination){
                    .c = p.c + i, .stride = p.c_stride, .alpha = p.alpha, .beta = start ? 1 : p.beta});
}
