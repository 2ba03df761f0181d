/* Whole solves on grids of the back end's devices: parts of device 0, or that device opened many times. */
#include <sched.h>

#include "bench/lu/factor_check.h"
#include "bench/lu/internal.h"
#include "bench/lu/ranks.h"
#include "bench/lu/solve.h"
#include "tests/support/tested_device.h"

enum { MOST_RANKS = 9, LARGEST_ON_EVERY_GRID = 61, LARGEST_ON_HOST = 1100 };

struct grid_case {
    int rows, columns;
    enum lu_arithmetic arithmetic;
    int64_t n, widest; /* an n of 0 takes all of the awkward sizes */
};

struct grid {
    struct lu_device devices[MOST_RANKS];
    struct lu_setup setup;
};

static void open_grid(struct grid *grid, const struct grid_case *c)
{
    const struct backend *backend = tested.backend;
    int count = c->rows * c->columns, cpus[] = {sched_getcpu(), sched_getcpu(), sched_getcpu()};
    grid->setup = (struct lu_setup){.devices = grid->devices,
                                    .device_count = count,
                                    .grid_rows = c->rows,
                                    .arithmetic = c->arithmetic,
                                    .exact_blocks = true,
                                    .host_free_bytes = 16 * GIB};
    for (int i = 0; i < count; i++) {
        struct device_request request = {.part = i,
                                         .parts = backend->has_parts ? count : 0,
                                         .cpus = cpus,
                                         .cpu_count = c->n > 0 ? 2 + i % 2 : 1};
        struct error err = {0};
        struct device *device = backend->open(&request, &err);
        assert_ok(device, err);
        grid->devices[i] =
            (struct lu_device){backend, device, tested.info.kind, backend->free_bytes(device), 1, false};
    }
}

/* The pivots are U's diagonal. */
static double *read_pivots(const struct lu_problem *problem)
{
    const struct lu_blocking *blocking = &problem->blocking;
    double *pivots = must_allocate(blocking->n, sizeof *pivots);
    for (int64_t k = 0; k < blocking->block_count; k++) {
        const struct lu_block *block = &blocking->blocks[k];
        struct lu_rank *rank =
            lu_ranks_at(problem->ranks, block->row * blocking->grid_columns + block->column);
        struct error err = {0};
        double *square =
            rank->backend->allocate_pinned(rank->device.device, 8 * block->width * block->width, &err);
        assert_ok(square, err);
        rank->steps->read_rows(rank->queues[QUEUE_BULK], rank->a, rows_in(top_rows(rank, k)),
                               (struct range){rank->layout.column_from[k], block->width}, square,
                               block->width);
        assert_ok(rank_finish(rank, &err), err);
        for (int64_t i = 0; i < block->width; i++)
            pivots[block->first + i] = square[i * block->width + i];
        rank->backend->release_pinned(rank->device.device, square);
    }
    return pivots;
}

/* Twice, since the second solve meets the first one's events and buffers. Returns the pivots, if any. */
static double *solve(const struct lu_setup *setup, int64_t n)
{
    struct lu_problem problem;
    struct error err = {0};
    assert_ok(lu_problem_open(&problem, setup, lu_system(setup->arithmetic, n, HPL_SEED), false, &err), err);
    for (int round = 0; round < 2; round++) {
        assert_ok(lu_problem_generate(&problem, &err) &&
                      lu_problem_solve(&problem, (struct lu_progress){0}, &err) &&
                      lu_problem_read_solution(&problem, &err),
                  err);
        struct lu_check check = lu_problem_check(&problem);
        require(lu_check_passes(&check, &err), "N = %ld: %s", (long)n, err.message);
    }
    struct factor_check factors;
    if (problem.mixed) {
        assert_in_range(problem.iterations, 1, 5);
        assert_ok(mixed_check_factors(problem.mixed, &problem.blocking, &factors, &err), err);
    }
    double *pivots = problem.mixed ? NULL : read_pivots(&problem);
    lu_problem_close(&problem);
    return pivots;
}

/* Another choice of row in any column would change the pivots after it by far more than rounding does. */
static void compare_with_one_rank(struct grid *grid, int64_t n, struct lu_advice blocks)
{
    grid->setup.blocks = blocks;
    struct lu_setup alone = grid->setup;
    alone.device_count = alone.grid_rows = 1;
    double *pivots = solve(&grid->setup, n), *expected = pivots ? solve(&alone, n) : NULL;
    for (int64_t i = 0; pivots && i < n; i++)
        require(fabs(pivots[i] - expected[i]) <= 1e-7 * fabs(expected[i]),
                "N = %ld: pivot %ld is %.17g, not %.17g", (long)n, (long)i, pivots[i], expected[i]);
    free(pivots);
    free(expected);
}

static bool has_arithmetic(enum lu_arithmetic arithmetic)
{
    if (arithmetic == LU_MIXED)
        return tested.backend->mixed != NULL;
    struct lu_shape shape = {
        .arithmetic = arithmetic, .rows = 1, .columns = 2, .slots = 2, .panel_height = 1, .panel_width = 1};
    struct matrix *a = tested.backend->lu->allocate(tested.device, &shape, &(struct error){0});
    tested.backend->lu->release(a);
    return a != NULL;
}

static bool votes_on_device(void)
{
    return tested.backend->lu->factor_voted && tested.backend->lu->voting_capacity(tested.device) > 0;
}

static void solves(void **state)
{
    static const struct {
        int64_t n;
        struct lu_advice blocks;
    } awkward[] = {{1, {8, 8, 0}},   {2, {1, 1, 0}},    {5, {2, 2, 0}},    {11, {1, 1, 0}},   {47, {7, 7, 0}},
                   {61, {20, 4, 5}}, {65, {64, 64, 0}}, {150, {32, 4, 5}}, {259, {37, 37, 0}}};
    const struct grid_case *c = *state;
    skip_unless(has_arithmetic(c->arithmetic) &&
                (c->n <= LARGEST_ON_HOST || (tested.fast && votes_on_device())));
    struct grid grid;
    open_grid(&grid, c);
    int64_t largest = tested.fast || (c->rows == 2 && c->columns == 2) ? INT64_MAX : LARGEST_ON_EVERY_GRID;
    for (size_t i = 0; c->n == 0 && i < COUNT_OF(awkward) && awkward[i].n <= largest; i++)
        compare_with_one_rank(&grid, awkward[i].n, awkward[i].blocks);
    if (c->n > 0)
        compare_with_one_rank(&grid, c->n, (struct lu_advice){c->widest, c->widest, 0});
    for (int i = 0; i < grid.setup.device_count; i++)
        tested.backend->close(grid.devices[i].device);
}

#define GRID(...) DEVICE_CASE(solves, grid_case, __VA_ARGS__)
#define EVERY_GRID(arithmetic) \
    GRID(1, 2, arithmetic, 0, 0), GRID(1, 3, arithmetic, 0, 0), GRID(2, 1, arithmetic, 0, 0), \
        GRID(2, 2, arithmetic, 0, 0), GRID(2, 3, arithmetic, 0, 0), GRID(3, 1, arithmetic, 0, 0), \
        GRID(3, 2, arithmetic, 0, 0), GRID(3, 3, arithmetic, 0, 0)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EVERY_GRID(LU_NATIVE),
        EVERY_GRID(LU_MIXED),
        EVERY_GRID(LU_EMULATED),
        GRID(2, 1, LU_NATIVE, 1100, 40), /* tall enough for teams of threads */
        GRID(2, 2, LU_NATIVE, 5003, 300),
        GRID(3, 2, LU_NATIVE, 12001, 1000),
        GRID(4, 2, LU_NATIVE, 20011, 512),
        GRID(2, 2, LU_EMULATED, 9001, 2304), /* wide enough for emulated products within a panel */
        GRID(2, 2, LU_MIXED, 20011, 1024),
    };
    lu_expect_grid();
    return tested_start(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : tested_missing_status();
}
