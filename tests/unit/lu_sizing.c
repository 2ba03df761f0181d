/* Plans for cards of real sizes, on a back end that only knows what a shape takes. */
#include "tests/support/test.h"

#include "bench/lu/sizing.h"

#define CARD_BYTES INT64_C(84000000000)

static struct lu_advice advise(struct device *device, enum lu_arithmetic arithmetic, int64_t order)
{
    (void)device, (void)arithmetic, (void)order;
    return (struct lu_advice){2048, 128, 16};
}

static int64_t footprint(struct device *device, const struct lu_shape *shape)
{
    (void)device;
    return 8 * (shape->rows + shape->panel_width) * shape->columns +
           shape->slots * packed_bytes(shape->panel_height, shape->panel_width);
}

static const struct lu_steps steps = {.advise = advise, .footprint = footprint};
static const struct backend gpus = {.lu = &steps}, cpus = {.lu = &steps};

static struct lu_device card(int64_t free_bytes, double rate)
{
    return (struct lu_device){&gpus, NULL, DEVICE_GPU, free_bytes, rate, false};
}

static struct lu_setup setup_of(const struct lu_device *devices, int count)
{
    return (struct lu_setup){.devices = devices, .device_count = count, .host_free_bytes = 120 * GIB};
}

static struct lu_blocking planned(const struct lu_setup *setup, int64_t order)
{
    struct lu_blocking blocking;
    require(lu_blocking_fitted(setup, order, &blocking), "%ld does not fit", (long)order);
    assert_int_equal(lu_blocking_remaining(&blocking), 0);
    for (int i = 0; i < setup->device_count; i++)
        assert_true(lu_device_bytes(setup, &blocking, i) <= setup->devices[i].free_bytes);
    return blocking;
}

TEST(blocks_narrow_with_the_rows_that_remain)
{
    struct lu_device device = card(CARD_BYTES, 0);
    struct lu_setup setup = setup_of(&device, 1);
    struct lu_blocking blocking = planned(&setup, 94208);
    assert_int_equal(blocking.blocks[0].width, 2048);
    for (int64_t k = 1; k < blocking.block_count; k++)
        assert_true(blocking.blocks[k].width <= blocking.blocks[k - 1].width &&
                    blocking.blocks[k].width % 128 == 0);
    assert_int_equal(blocking.blocks[blocking.block_count - 1].width, 128);
    lu_blocking_release(&blocking);
}

TEST(ninety_percent_of_any_card_fits_with_8_percent_of_workspace)
{
    const int64_t cards[] = {2000000000, 8000000000, 24000000000, CARD_BYTES};
    for (size_t i = 0; i < COUNT_OF(cards); i++) {
        struct lu_device device = card(cards[i], 0);
        struct lu_setup setup = setup_of(&device, 1);
        int64_t order = lu_n_for_fraction(&setup, 0.9);
        double matrix = 8.0 * (double)order * (double)order;
        assert_near(matrix / (double)cards[i], 0.895, 0.0051);
        struct lu_blocking blocking = planned(&setup, order);
        assert_true((double)lu_device_bytes(&setup, &blocking, 0) <= 1.08 * matrix);
        assert_int_equal(lu_rank_memory(&device, &blocking, 0, false).host_bytes, 0);
        lu_blocking_release(&blocking);
    }
}

TEST(the_largest_order_is_the_last_that_fits)
{
    struct lu_device device = card(100 * MIB, 0);
    struct lu_setup setup = setup_of(&device, 1);
    int64_t largest = lu_largest_fitting(&setup);
    assert_in_range(largest, 3400, 3620);
    assert_true(lu_fits(&setup, largest));
    assert_false(lu_fits(&setup, largest + 1));
    assert_false(lu_fits(&setup, INT64_C(1) << 32)); /* 8 N^2 wraps to 0 */
    assert_int_equal(lu_n_for_fraction(&setup, 1), largest);
}

/* In every step, each direction of a 25 GB/s link has at most a fifth more to do than a 54 TFLOP/s update. */
TEST(streamed_copies_hide_behind_the_update)
{
    struct lu_device device = card(40000000000, 0);
    struct lu_setup setup = setup_of(&device, 1);
    assert_false(lu_fits(&setup, 81920));
    setup.may_spill = true;
    struct lu_blocking blocking = planned(&setup, 81920);
    assert_true(blocking.host_blocks > 0);
    double resident_from = (double)blocking.blocks[blocking.host_blocks].first;
    for (const struct lu_block *block = blocking.blocks; block < blocking.blocks + blocking.host_blocks;
         block++) {
        double rows = (double)(81920 - block->first), next = (double)(block->first + block->width);
        double copying = 8 * rows * (resident_from - next) / 25e9;
        assert_true(copying <= 1.25 * 2 * (81920 - next) * (81920 - next) * (double)block->width / 54e12);
    }
    lu_blocking_release(&blocking);
    setup.host_free_bytes = 10 * GIB;
    assert_false(lu_fits(&setup, 81920));
}

TEST(only_a_short_memory_narrows_the_blocks)
{
    const int64_t order = 24576, matrix = 8 * order * order;
    struct lu_device device = card(CARD_BYTES, 0);
    struct lu_setup setup = setup_of(&device, 1);
    assert_int_equal(lu_widest_block(&setup, order), order / 16);
    assert_int_equal(lu_widest_in_ample_memory(&setup, order), order / 16);

    device.free_bytes = matrix / 100 * 112; /* three panels of 640 are 7.8% of the matrix */
    assert_int_equal(lu_widest_block(&setup, order), 640);
    assert_int_equal(lu_widest_in_ample_memory(&setup, order), order / 16);

    device.free_bytes = matrix / 100 * 102;
    assert_int_equal(lu_widest_block(&setup, order), 128);
    assert_int_equal(lu_widest_in_ample_memory(&setup, order), order / 16);
}

TEST(a_matrix_that_just_misses_streams_little)
{
    const int64_t order = 49152;
    struct lu_device device = card(8 * order * order / 100 * 98, 0);
    struct lu_setup setup = setup_of(&device, 1);
    setup.may_spill = true;
    struct lu_blocking blocking = planned(&setup, order);
    assert_int_equal(blocking.widest, 1024);
    assert_in_range(blocking.blocks[blocking.host_blocks].first, 1, order / 6);
    lu_blocking_release(&blocking);
}

TEST(unequal_cards_get_unequal_shares)
{
    struct lu_device devices[] = {card(CARD_BYTES, 48e12), card(CARD_BYTES, 16e12)};
    struct lu_setup setup = setup_of(devices, 2);
    struct lu_blocking blocking = planned(&setup, 65536);
    assert_near(lu_blocking_flop_share(&blocking, 0), 0.75, 0.02);
    assert_near(lu_blocking_flop_share(&blocking, 1), 0.25, 0.02);
    lu_blocking_release(&blocking);

    devices[0].free_bytes = 16000000000; /* the slower one must take what the faster cannot hold */
    blocking = planned(&setup, 65536);
    assert_true(lu_blocking_flop_share(&blocking, 0) < 0.6);
    lu_blocking_release(&blocking);
}

TEST(a_cpu_beside_a_fast_card_gets_work_that_it_can_keep_up_with)
{
    struct lu_device devices[] = {{&cpus, NULL, DEVICE_CPU, 120 * GIB, 0.45e12, true},
                                  card(CARD_BYTES, 45e12)};
    struct lu_setup setup = setup_of(devices, 2);
    struct lu_blocking blocking = planned(&setup, 94208);
    assert_true(lu_blocking_flop_share(&blocking, 0) > 0.001);
    double held = 0;
    for (int64_t k = blocking.block_count - 1; k >= 0; k--) {
        assert_true(held / 0.45e12 <= 0.5 * (double)(94208 - blocking.blocks[k].first) / 45e12);
        held += blocking.blocks[k].column == 0 ? (double)blocking.blocks[k].width : 0;
    }
    lu_blocking_release(&blocking);
}

static struct lu_advice advise_wide(struct device *device, enum lu_arithmetic arithmetic, int64_t order)
{
    (void)device, (void)arithmetic, (void)order;
    return (struct lu_advice){2048, 1024, 7};
}

static int64_t count_aligned_blocks(const struct lu_setup *setup, int64_t order)
{
    struct lu_blocking blocking = planned(setup, order);
    const struct lu_block *blocks = blocking.blocks;
    int64_t count = blocking.block_count;
    assert_int_equal(blocking.widest, blocks[0].width);
    for (int64_t k = 1; k < count; k++) {
        assert_int_equal(blocks[k].first, blocks[k - 1].first + blocks[k - 1].width);
        assert_int_equal(blocks[k].first % 128, 0);
        assert_in_range(blocks[k].width, 1, blocks[k - 1].width);
    }
    lu_blocking_release(&blocking);
    return count;
}

TEST(ranks_in_mixed_precision_take_no_step_for_a_sliver)
{
    const struct lu_steps wide = {.advise = advise_wide, .footprint = footprint};
    const struct backend mixed = {.mixed = &(struct mixed_steps){.lu = &wide}};
    struct lu_device devices[4];
    for (int i = 0; i < 4; i++)
        devices[i] = (struct lu_device){&mixed, NULL, DEVICE_GPU, CARD_BYTES, 500e12, false};
    struct lu_setup setup = setup_of(devices, 4);
    setup.arithmetic = LU_MIXED;
    for (setup.grid_rows = 1; setup.grid_rows <= 2; setup.grid_rows++)
        for (int64_t round = 10240; round <= 32768; round += 256)
            for (int64_t more = 1; more < 128; more += 63)
                assert_int_equal(count_aligned_blocks(&setup, round + more),
                                 count_aligned_blocks(&setup, round));

    setup.grid_rows = 2;
    setup.blocks = (struct lu_advice){2048, 2048, 0};
    assert_int_equal(count_aligned_blocks(&setup, 10241), 6); /* a typed NB stays as it is */

    struct lu_blocking typed = planned(&setup, 10241);
    for (int i = 0; i < 4; i++)
        devices[i].free_bytes = lu_device_bytes(&setup, &typed, i);
    lu_blocking_release(&typed);
    setup.blocks = (struct lu_advice){0};
    assert_int_equal(count_aligned_blocks(&setup, 10241), 6); /* no room for a wider block */
}

TEST(a_short_mixed_solve_is_rehearsed_whole)
{
    struct lu_device device = card(CARD_BYTES, 0);
    struct lu_setup setup = setup_of(&device, 1);
    assert_int_equal(lu_next_rehearsal(&setup, 131072, (struct lu_rehearsal){0}), 8192);
    assert_int_equal(lu_next_rehearsal(&setup, 131072, (struct lu_rehearsal){8192, 1e-4}), 0);
    setup.arithmetic = LU_MIXED;
    assert_int_equal(lu_next_rehearsal(&setup, 131072, (struct lu_rehearsal){0}), 65536);
    assert_int_equal(lu_next_rehearsal(&setup, 131072, (struct lu_rehearsal){65536, 0.5}), 131072);
    assert_int_equal(lu_next_rehearsal(&setup, 131072, (struct lu_rehearsal){65536, 5}), 0);
    assert_int_equal(lu_next_rehearsal(&setup, 131072, (struct lu_rehearsal){131072, 2.5}), 0);
}

TEST(the_ladder_holds_the_usual_sizes_and_has_no_top)
{
    const int64_t usual[] = {8192, 16384, 32768, 65536, 81920, 94208};
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        assert_int_equal(lu_ladder_below(usual[i] + 1), usual[i]);
    assert_int_equal(lu_ladder_below(256), 0);
    assert_in_range(lu_ladder_below(20000000), 19000000, 19999999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_narrow_with_the_rows_that_remain),
        cmocka_unit_test(ninety_percent_of_any_card_fits_with_8_percent_of_workspace),
        cmocka_unit_test(the_largest_order_is_the_last_that_fits),
        cmocka_unit_test(streamed_copies_hide_behind_the_update),
        cmocka_unit_test(only_a_short_memory_narrows_the_blocks),
        cmocka_unit_test(a_matrix_that_just_misses_streams_little),
        cmocka_unit_test(unequal_cards_get_unequal_shares),
        cmocka_unit_test(a_cpu_beside_a_fast_card_gets_work_that_it_can_keep_up_with),
        cmocka_unit_test(ranks_in_mixed_precision_take_no_step_for_a_sliver),
        cmocka_unit_test(a_short_mixed_solve_is_rehearsed_whole),
        cmocka_unit_test(the_ladder_holds_the_usual_sizes_and_has_no_top),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
