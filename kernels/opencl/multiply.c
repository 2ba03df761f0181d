#include "kernels/opencl/multiply.h"

#include <math.h>
#include <stdio.h>

/* A launch must not keep a display waiting, nor the next panel. */
#define LAUNCH_SECONDS 0.1
#define MOST_LAUNCH_FLOPS 3e11
#define SLOWEST_FLOPS 1e10

static int64_t count_tiles(struct tiling tiling, int64_t m, int64_t n)
{
    return divide_up(m, (int64_t)tiling.items_m * tiling.own_m) *
           divide_up(n, (int64_t)tiling.items_n * tiling.own_n);
}

void opencl_multiply(struct queue *q, struct gemm_choice choice, const struct gemm_shape *shape,
                     struct view a, struct view b, struct view c)
{
    int tiling = choice.tiling;
    struct kernel kernel = {PROGRAM_MULTIPLY, shape->precision, "multiply", tiling};
    int64_t items = (int64_t)tilings[tiling].items_m * tilings[tiling].items_n;
    double flops = 2.0 * (double)shape->m * (double)shape->n * (double)shape->k;
    double most_flops = fmin(LAUNCH_SECONDS * fmax(choice.flops, SLOWEST_FLOPS), MOST_LAUNCH_FLOPS);
    int64_t width = round_up(divide_up(shape->n, (int64_t)(flops / most_flops) + 1), 128);
    for (int64_t first = 0; first < shape->n; first += width) {
        int64_t n = min64(width, shape->n - first);
        struct grid grid = {{count_tiles(tilings[tiling], shape->m, n) * items, 1}, {(size_t)items, 1}};
        struct view b_part = view_from(b, 0, first), c_part = view_from(c, 0, first);
        LAUNCH(q, kernel, grid, VIEW(a), VIEW(b_part), VIEW(c_part), LONG(shape->m), LONG(n), LONG(shape->k),
               LONG(shape->update));
    }
}

struct gemm_choice choice_for(const struct device *device, struct gemm_choice choice,
                              const struct gemm_shape *shape)
{
    struct tiling tiling = tilings[choice.tiling];
    bool fills = shape->n >= (int64_t)tiling.items_n * tiling.own_n &&
                 count_tiles(tiling, shape->m, shape->n) >= 2 * device->info.cores;
    choice.tiling = fills ? choice.tiling : NARROW_TILING;
    return choice;
}

void name_tiling(int index, char *name, size_t size)
{
    struct tiling tiling = tilings[index];
    snprintf(name, size, "own kernel, %d x %d tiles, %d items", tiling.items_m * tiling.own_m,
             tiling.items_n * tiling.own_n, tiling.items_m * tiling.items_n);
}
