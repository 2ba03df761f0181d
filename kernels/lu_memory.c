#include "kernels/lu_memory.h"

#include "common/base.h"

struct lu_advice cuda_lu_advice(double fp64_flops, enum lu_arithmetic arithmetic, int64_t order)
{
    /* Emulation pays only in deep products, and slow FP64 units are kept busy by shallow ones. */
    bool is_slow = fp64_flops < FAST_FP64_FLOPS;
    if (arithmetic == LU_EMULATED) /* a wide panel adds native FP64, so slow units keep theirs narrow */
        return (struct lu_advice){.widest = 6144,
                                  .narrowest = 512,
                                  .rows_per_width = is_slow ? 10 : min64(10, max64(5, order / 8192))};
    if (is_slow)
        return (struct lu_advice){.widest = 256, .narrowest = 128, .rows_per_width = 32};
    int64_t widest = order <= 8192 ? 256 : min64(3584, round_up(order / 16, 256));
    return (struct lu_advice){.widest = widest, .narrowest = 256, .rows_per_width = 13};
}

static int64_t append(struct cuda_lu_layout *layout, int64_t bytes)
{
    int64_t offset = layout->bytes;
    layout->bytes += round_up(bytes, 256);
    return offset;
}

struct cuda_lu_layout cuda_lu_layout(int sms, const struct lu_shape *shape)
{
    const int64_t width = shape->panel_width, real = sizeof(double), index = sizeof(int32_t);
    struct cuda_lu_layout layout = {.stride = packed_stride(shape->columns + 1)};
    append(&layout, (shape->rows + 1) * layout.stride * real); /* a row of padding, as there is a column */
    layout.zero_pivot = append(&layout, index);
    for (int i = 0; i < shape->slots; i++) {
        layout.slots[i].packed = append(&layout, packed_bytes(shape->panel_height, width));
        layout.slots[i].inverses = append(&layout, round_up(width, STRIP_WIDTH) * STRIP_WIDTH * real);
    }
    for (int role = QUEUE_BULK; role <= QUEUE_URGENT; role++) {
        struct cuda_scratch_layout *scratch = &layout.scratch[role];
        /* Pivot rows are solved in pieces that fill the card, so that they need no third panel's memory. */
        int64_t bulk_piece = shape->columns < 20000 ? shape->columns + 1 : max64(12288, shape->columns / 6);
        int64_t piece = role == QUEUE_BULK ? bulk_piece : max64(width, 1024);
        scratch->pivot_columns = round_up(min64(piece, shape->columns + 1), 128);
        scratch->pivot_rows =
            append(&layout, (width + STRIP_WIDTH) * packed_stride(scratch->pivot_columns) * real);
        scratch->x = append(&layout, SUBSTITUTION_BLOCK * real);
        scratch->origin = append(&layout, shape->panel_height * index);
        scratch->moves = append(&layout, 2 * index * STRIP_WIDTH);
        scratch->mailbox = append(&layout, 2 * (int64_t)sms * LETTER_BYTES);
        scratch->notices = append(&layout, sizeof(struct notices));
    }
    return layout;
}

int64_t packing_b_bytes(struct packing_limits limits, int entry_bytes, int64_t n, int64_t k)
{
    return limits.most_k ? round_up(n * min64(k, limits.most_k) * entry_bytes + PACKED_SLACK, SMALL_PAGE) : 0;
}

int64_t packing_a_bytes(struct packing_limits limits, int entry_bytes, int64_t m, int64_t k)
{
    return packing_b_bytes(limits, entry_bytes, min64(m, limits.best_m), k);
}

struct cpu_lu_layout cpu_lu_layout(int threads, struct packing_limits limits, const struct lu_shape *shape)
{
    int entry_bytes = (int)lu_entry_bytes(shape->arithmetic);
    int64_t width = shape->panel_width;
    int64_t solved = width * min64(SOLVE_CHUNK, round_up(shape->columns + 1, STRIP_GRAIN)) * entry_bytes;
    struct cpu_lu_layout layout = {
        .stride = packed_stride(shape->columns),
        .slot_bytes = round_up(packed_bytes(shape->panel_height, width), SMALL_PAGE),
        .scratch_bytes =
            max64(round_up(solved, SMALL_PAGE), packing_a_bytes(limits, entry_bytes, shape->columns, width)),
    };
    layout.slots = round_up(shape->rows * layout.stride * entry_bytes, SMALL_PAGE);
    layout.packed_l = layout.slots + shape->slots * layout.slot_bytes;
    layout.scratch = layout.packed_l + packing_b_bytes(limits, entry_bytes, shape->panel_height, width);
    layout.bytes = layout.scratch + threads * layout.scratch_bytes;
    return layout;
}
