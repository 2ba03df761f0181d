/* factor_panel is judged by what defines it: P A = L U, with no entry of L above 1. */
#include <float.h>

#include "tests/support/lu_rig.h"

enum content {
    RANDOM,
    TIES,      /* every entry is 1 or -1 */
    NEAR_TIES, /* the first column's entries differ only in their last bits */
    IN_ORDER,  /* no row moves */
    REVERSED,  /* the pivots are the last rows */
    ROTATED,   /* each pivot is the next of the top rows */
    TINY,
    ZERO_COLUMN,
    ONE_NAN,
    ONE_INFINITY,
    ALL_BITS_SET,
};

struct panel_case {
    int64_t height, width;
    enum content content;
};

enum { ROW = 3, COLUMN = 1, BESIDE = 5 }; /* where the panel lies, and the columns to its right */

static double entry(const struct panel_case *c, int64_t i, int64_t j, double random)
{
    bool middle = i == c->height / 2 && j == c->width / 2;
    switch (c->content) {
    case TIES:
        return copysign(1, random);
    case NEAR_TIES:
        return j ? random : 1 + random * 0x1p-44;
    case IN_ORDER:
        return random + 1000 * (i == j);
    case REVERSED:
        return random + 1000 * (i == c->height - 1 - j);
    case ROTATED:
        return random + 1000 * (i == (j + 1) % c->width);
    case TINY:
        return random * 1e-200;
    case ZERO_COLUMN:
        return j == c->width / 2 ? 0 : random;
    case ONE_NAN:
        return middle ? NAN : random;
    case ONE_INFINITY:
        return middle ? -INFINITY : random;
    case ALL_BITS_SET:
        memset(&random, 0xff, sizeof random);
        return random;
    default:
        return random;
    }
}

static struct rig prepare(const struct panel_case *c)
{
    skip_unless(tested.fast || c->height * c->width * c->width < 200000000);
    struct rig rig = rig_open((struct lu_shape){LU_NATIVE, ROW + c->height + 2, COLUMN + c->width + BESIDE, 2,
                                                c->height + 19, c->width + 3, .votes = false},
                              0);
    for (int64_t i = 0; i < c->height; i++)
        for (int64_t j = 0; j < c->width; j++)
            *rig_at(&rig, ROW + i, COLUMN + j) = entry(c, i, j, *rig_at(&rig, ROW + i, COLUMN + j));
    rig_upload(&rig);
    return rig;
}

static struct host_panel factor(struct rig *rig, struct queue *q, struct panel panel)
{
    rig->lu->pack_panel(q, rig->a, panel, (struct panel_place){ROW, ROW + panel.width, COLUMN});
    rig->lu->factor_panel(q, rig->a, panel);
    return rig_read_panel(rig, panel);
}

static void multiply_column(const struct host_panel *p, int64_t j, double *product)
{
    memset(product, 0, (size_t)p->panel.height * sizeof *product);
    for (int64_t k = 0; k <= j; k++) {
        const double *l = p->values + k * p->stride, u = p->values[k + j * p->stride];
        product[k] += u;
        for (int64_t i = k + 1; i < p->panel.height; i++)
            product[i] += l[i] * u;
    }
}

static void check_column(struct rig *rig, const struct host_panel *p, const int32_t *origins, long j,
                         double *product)
{
    const double *column = p->values + j * p->stride;
    double largest = 0;
    for (long i = 0; i <= j; i++)
        largest = fmax(largest, fabs(column[i]));
    multiply_column(p, j, product);
    long wrong = 0, first = 0, last = 0;
    for (long i = 0; i < p->panel.height; i++) {
        if (!(fabs(product[i] - *rig_at(rig, ROW + origins[i], COLUMN + j)) <= 2e-14 * (j + 1) * largest)) {
            first = wrong++ ? first : i;
            last = i;
        }
    }
    require(
        !wrong,
        "L U is not P A from column %ld on, in %ld of its rows %ld to %ld: row %ld (was %d) is %.17g, not "
        "%.17g; the panel holds %.17g there, and the pivot is %.17g from row %d",
        j, wrong, first, last, first, origins[first], product[first],
        *rig_at(rig, ROW + origins[first], COLUMN + j), column[first], column[j], origins[j]);
    for (long i = j + 1; i < p->panel.height; i++)
        require(fabs(column[i]) <= 1 + DBL_EPSILON,
                "L(%ld, %ld) is %.17g: row %d was a larger pivot than row %d", i, j, column[i], origins[i],
                origins[j]);
}

static void check_factors(struct rig *rig, struct host_panel p)
{
    int32_t *origins = host_panel_origins(&p);
    double *product = must_allocate((size_t)p.panel.height, sizeof *product);
    for (long j = 0; j < p.panel.width; j++)
        check_column(rig, &p, origins, j, product);
    require(!rig->lu->met_zero_pivot(rig->a), "a zero pivot was reported, but there is none");
    free(product);
    free(origins);
    free(p.source);
}

static void factors(void **state)
{
    const struct panel_case *c = *state;
    struct rig rig = prepare(c);
    check_factors(&rig, factor(&rig, tested.urgent, (struct panel){1, c->height, c->width}));
    /* A smaller panel, on the other queue, must not see what the first left in the slot and the workspace. */
    check_factors(&rig,
                  factor(&rig, tested.bulk, (struct panel){1, c->height - c->width / 3, (c->width + 1) / 2}));
    rig_compare_exactly(&rig);
    rig_close(&rig);
}

static void keeps_indices_valid(void **state)
{
    const struct panel_case *c = *state;
    struct rig rig = prepare(c);
    struct host_panel p = factor(&rig, tested.urgent, (struct panel){0, c->height, c->width});
    free(host_panel_origins(&p));
    free(p.source);
    rig.lu->update(tested.bulk, rig.a,
                   &(struct lu_update){p.panel, ROW, ROW + c->width, {COLUMN + c->width, BESIDE}, true});
    tested_finish();
    bool met_zero = rig.lu->met_zero_pivot(rig.a);
    require(met_zero || c->content != ZERO_COLUMN, "the zero pivot was not reported");
    require(!rig.lu->met_zero_pivot(rig.a), "asking for a zero pivot did not clear it");

    for (int64_t i = 0; i < rig.rows.count * rig.columns.count; i++)
        rig.model[i] = test_random();
    rig_upload(&rig);
    check_factors(&rig, factor(&rig, tested.urgent, p.panel));
    rig_close(&rig);
}

#define FACTORS(height, width, content) DEVICE_CASE(factors, panel_case, height, width, content)
#define SURVIVES(height, width, content) DEVICE_CASE(keeps_indices_valid, panel_case, height, width, content)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        FACTORS(1, 1, RANDOM),
        FACTORS(2, 2, RANDOM),
        FACTORS(9, 1, RANDOM),
        FACTORS(7, 3, RANDOM),
        FACTORS(16, 16, RANDOM),
        FACTORS(33, 17, RANDOM),
        FACTORS(32, 32, RANDOM),
        FACTORS(100, 33, RANDOM),
        FACTORS(256, 64, RANDOM),
        FACTORS(257, 65, RANDOM),
        FACTORS(131, 131, RANDOM),
        FACTORS(1025, 8, RANDOM),
        FACTORS(1031, 200, RANDOM),
        FACTORS(4099, 48, RANDOM),
        FACTORS(8191, 63, RANDOM),  /* fills a cluster's shared memory */
        FACTORS(12001, 70, RANDOM), /* too tall for it */
        FACTORS(20011, 37, RANDOM),
        FACTORS(8192, 512, RANDOM),
        FACTORS(40000, 130, RANDOM),
        FACTORS(100003, 70, RANDOM),
        FACTORS(300000, 20, RANDOM),
        FACTORS(1500, 700, RANDOM),
        FACTORS(2100, 2048, RANDOM),
        FACTORS(90, 40, TIES),
        FACTORS(20011, 20, TIES),
        FACTORS(90, 5, NEAR_TIES),
        FACTORS(20011, 5, NEAR_TIES),
        FACTORS(300, 70, IN_ORDER),
        FACTORS(3000, 70, REVERSED),
        FACTORS(100, 70, REVERSED),
        FACTORS(300, 70, ROTATED),
        FACTORS(300, 40, TINY),
        SURVIVES(1, 1, ZERO_COLUMN),
        SURVIVES(90, 40, ZERO_COLUMN),
        SURVIVES(20011, 20, ZERO_COLUMN),
        SURVIVES(90, 40, ONE_NAN),
        SURVIVES(20011, 20, ONE_NAN),
        SURVIVES(90, 40, ONE_INFINITY),
        SURVIVES(40, 40, ALL_BITS_SET),
        SURVIVES(20011, 20, ALL_BITS_SET),
    };
    return tested_start(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : tested_missing_status();
}
