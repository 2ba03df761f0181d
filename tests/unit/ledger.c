#include "bench/benchmarks/linpack/ledger.h"
#include "bench/runner/result.h"
#include "common/json.h"
#include "tests/support/test.h"

static json_t *ledger_with(const char *result_text, const char *gemms_text, const char *default_text,
                           double out_of_reach)
{
    json_t *result = json_loads(result_text, 0, NULL);
    json_t *gemms = gemms_text ? json_loads(gemms_text, 0, NULL) : NULL;
    require(result && (gemms || !gemms_text), "the test's JSON is wrong");
    json_t *default_gemms = default_text ? json_loads(default_text, 0, NULL) : NULL;
    ledger_write(result, (struct ledger_evidence){gemms, default_gemms, out_of_reach});
    json_decref(default_gemms);
    json_decref(gemms);
    return result;
}

static json_t *ledger_of(const char *result_text, const char *gemms_text)
{
    return ledger_with(result_text, gemms_text, NULL, 0);
}

static double loss(const json_t *result, const char *cause)
{
    const json_t *losses = field(result, "losses");
    for (size_t i = 0; i < json_array_size(losses); i++)
        if (field_is(json_array_get(losses, i), "cause", cause))
            return field_number(json_array_get(losses, i), "fraction");
    return NAN;
}

TEST(the_gemm_is_judged_at_its_own_clock)
{
    json_t *result = ledger_of("{\"value\": 70, \"peak\": 100, \"peak_observed\": 80, \"seconds\": 1,"
                               " \"conditions\": [{\"power_capped\": 0.9}]}",
                               "[{\"value\": 63, \"peak_observed\": 70}]");
    assert_near(loss(result, "clock"), 0.20, 1e-12);
    assert_near(loss(result, "gemm"), 0.08, 1e-12);
    assert_near(loss(result, "rest"), 0.02, 1e-12);
    assert_contains(field_text(result, "ledger.summary", ""),
                    "20.0% of the peak, is a clock held down by the power cap");
    json_decref(result);
}

TEST(matrix_units_out_of_reach_are_told_from_a_slow_gemm)
{
    json_t *result = ledger_with("{\"value\": 25, \"peak\": 100, \"peak_observed\": 90, \"seconds\": 1}",
                                 "[{\"value\": 35, \"peak_observed\": 90}]", NULL, 0.5);
    assert_near(loss(result, "matrix_units"), 0.45, 1e-12);
    assert_near(loss(result, "gemm"), 0.10, 1e-12);
    assert_near(loss(result, "rest"), 0.10, 1e-12);
    assert_contains(field_text(result, "ledger.summary", ""),
                    "45.0% of the peak, is the matrix units, which OpenCL");
    json_decref(result);
}

TEST(a_chosen_block_is_named_where_it_costs_more_than_the_noise)
{
    static const char narrow[] = "{\"value\": 60, \"peak\": 100, \"seconds\": 1, \"default_block\": 2304,"
                                 " \"parameters\": {\"block\": 288}}";
    json_t *result =
        ledger_with(narrow, "[{\"value\": 65, \"spread\": 0.01}]", "[{\"value\": 80, \"spread\": 0.01}]", 0);
    assert_near(loss(result, "gemm"), 0.20, 1e-12);
    assert_near(loss(result, "block"), 0.15, 1e-12);
    assert_near(loss(result, "rest"), 0.05, 1e-12);
    assert_contains(field_text(result, "ledger.summary", ""), "Another 15.0% is the chosen NB = 288");
    assert_contains(field_text(result, "ledger.summary", ""), "try NB = 2304");
    json_decref(result);

    result =
        ledger_with(narrow, "[{\"value\": 65, \"spread\": 0.2}]", "[{\"value\": 80, \"spread\": 0.2}]", 0);
    assert_true(isnan(loss(result, "block")));
    assert_near(loss(result, "gemm"), 0.35, 1e-12);
    json_decref(result);

    result = ledger_with(narrow, "[{\"value\": 40}]", "[{\"value\": 59}]", 0);
    assert_true(isnan(loss(result, "block"))); /* the solve itself beat both */
    json_decref(result);

    result = ledger_of("{\"value\": 30, \"peak\": 100, \"seconds\": 1, \"default_block\": 512,"
                       " \"parameters\": {\"block\": 4096}}",
                       "[{\"value\": 80}]");
    assert_contains(field_text(result, "ledger.summary", ""), "NB = 4096, as chosen, is too wide");
    json_decref(result);
}

TEST(a_short_memory_is_named_and_no_larger_size_is_advised)
{
    static const char narrowed[] = "{\"value\": 40, \"peak\": 100, \"seconds\": 1, \"default_block\": 768,"
                                   " \"narrowed_for_memory\": true, \"parameters\": {\"block\": 256}}";
    json_t *result = ledger_with(narrowed, "[{\"value\": 75}]", "[{\"value\": 85}]", 0);
    assert_near(loss(result, "block"), 0.10, 1e-12);
    assert_contains(field_text(result, "ledger.summary", ""),
                    "NB is only 256, to save memory; NB = 768 needs a smaller N, or more memory");
    assert_contains(field_text(result, "ledger.summary", ""),
                    "Another 10.0% is the NB = 256 that saves memory, which slows GEMM.");
    json_decref(result);

    result = ledger_of("{\"value\": 65, \"peak\": 100, \"seconds\": 1, \"default_block\": 512,"
                       " \"parameters\": {\"block\": 4096, \"streamed_columns\": 8192}}",
                       "[{\"value\": 80}]");
    assert_contains(
        field_text(result, "ledger.summary", ""),
        "Another 15.0% is the rest (streaming from the host, panel, swaps and solve): an N that fits");
    json_decref(result);
}

TEST(turbo_is_a_negative_loss)
{
    json_t *result = ledger_of("{\"value\": 90, \"peak\": 100, \"peak_observed\": 125, \"seconds\": 1}",
                               "[{\"value\": 120, \"peak_observed\": 125}]");
    assert_near(loss(result, "clock"), -0.25, 1e-12);
    assert_near(loss(result, "rest"), 0.30, 1e-12);
    assert_contains(field_text(result, "ledger.summary", ""), "panel");
    json_decref(result);
}

TEST(waiting_costs_its_share_of_the_gemm_rate)
{
    json_t *result = ledger_of("{\"value\": 40, \"peak\": 100, \"seconds\": 10,"
                               " \"lost_seconds\": {\"copies\": 1, \"communication\": 3}}",
                               "[{\"value\": 50}, {\"value\": 30}]");
    assert_true(isnan(loss(result, "clock")));
    assert_near(loss(result, "gemm"), 0.20, 1e-12);
    assert_near(loss(result, "copies"), 0.08, 1e-12);
    assert_near(loss(result, "communication"), 0.24, 1e-12);
    assert_near(loss(result, "rest"), 0.08, 1e-12);
    json_decref(result);
}

TEST(a_solve_that_beats_the_lone_gemm_has_no_negative_rest)
{
    json_t *result = ledger_of("{\"value\": 76, \"peak\": 100, \"peak_observed\": 87, \"seconds\": 1}",
                               "[{\"value\": 60, \"peak_observed\": 87}]");
    assert_near(loss(result, "clock"), 0.13, 1e-12);
    assert_near(loss(result, "gemm"), 0.11, 1e-12);
    assert_true(isnan(loss(result, "rest")));
    json_decref(result);

    result = ledger_of("{\"value\": 70, \"peak\": 100, \"seconds\": 1, \"lost_seconds\": {\"copies\": 0.5}}",
                       "[{\"value\": 80}]");
    assert_near(loss(result, "copies"), 0.10, 1e-12);
    assert_near(loss(result, "rest"), 0, 1e-12);
    json_decref(result);

    result = ledger_of("{\"value\": 72, \"peak\": 100, \"seconds\": 1, \"lost_seconds\": {\"copies\": 0.1}}",
                       "[{\"value\": 60}]");
    assert_near(loss(result, "gemm"), 0.20, 1e-12);
    assert_near(loss(result, "copies"), 0.08, 1e-12);
    json_decref(result);
}

TEST(the_sentence_claims_only_what_is_known)
{
    json_t *result = ledger_of("{\"value\": 50, \"peak\": 100, \"peak_observed\": 99, \"seconds\": 1}",
                               "[{\"value\": 60, \"peak_observed\": null}]");
    assert_contains(field_text(result, "ledger.summary", ""), "its own clock is unknown");
    json_decref(result);

    result = ledger_of("{\"value\": 60, \"peak\": 100, \"peak_observed\": 70, \"seconds\": 1,"
                       " \"conditions\": [{\"virtual\": true}]}",
                       "[{\"value\": 65, \"peak_observed\": 70}]");
    assert_contains(field_text(result, "ledger.summary", ""), "the host of this virtual machine");
    json_decref(result);
}

TEST(a_gemm_at_a_higher_unknown_clock_gets_no_term)
{
    static const char capped[] = "{\"value\": 70, \"peak\": 100, \"peak_observed\": 88, \"seconds\": 1,"
                                 " \"default_block\": 2048, \"conditions\": [{\"power_capped\": 0.9}]}";
    static const char slow[] = "{\"value\": 70, \"peak\": 100, \"peak_observed\": 88, \"seconds\": 1}";
    const char *const cases[][2] = {
        {capped, "[{\"value\": 90}]"}, {capped, "[{\"value\": 85}]"}, {slow, "[{\"value\": 90}]"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *result = ledger_of(cases[i][0], cases[i][1]);
        assert_true(isnan(loss(result, "gemm")));
        assert_near(loss(result, "rest"), 0.18, 1e-12);
        assert_contains(field_text(result, "ledger.summary", ""), "GEMM, panel, swaps and solve together");
        json_decref(result);
    }

    json_t *result = ledger_with(capped, "[{\"value\": 75}]", "[{\"value\": 85}]", 0);
    assert_near(loss(result, "block"), 0.10, 1e-12);
    assert_near(loss(result, "rest"), 0.08, 1e-12);
    json_decref(result);
}

TEST(a_gemm_above_the_peak_keeps_its_term_where_no_clock_explains_it)
{
    json_t *result = ledger_of("{\"value\": 80, \"peak\": 100, \"peak_observed\": 100, \"seconds\": 1}",
                               "[{\"value\": 100.5, \"peak_observed\": 100}]");
    assert_near(loss(result, "gemm"), -0.005, 1e-12);
    assert_near(loss(result, "rest"), 0.205, 1e-12);
    json_decref(result);

    result = ledger_of(
        "{\"value\": 105, \"peak\": 100, \"seconds\": 1, \"lost_seconds\": {\"communication\": 0.1}}",
        "[{\"value\": 130}]");
    assert_near(loss(result, "communication"), 0.13, 1e-12);
    assert_near(loss(result, "rest"), 0.12, 1e-12);
    json_decref(result);
}

TEST(shared_cores_are_a_cause_of_their_own)
{
    static const char *const solve = "{\"value\": 45, \"peak\": 100, \"peak_observed\": 100, \"seconds\": 1,"
                                     " \"conditions\": [{\"virtual\": true, \"core_share\": 0.6}]}";
    json_t *result = ledger_of(solve, "[{\"value\": 50, \"peak_observed\": 100}]");
    assert_near(loss(result, "shared_cores"), 0.4, 1e-12);
    assert_near(loss(result, "gemm"), 0.1, 1e-12);
    assert_contains(field_text(result, "ledger.summary", ""), "vCPUs that share cores");
    json_decref(result);

    result = ledger_of(solve, "[{\"value\": 80, \"peak_observed\": 100}]"); /* the neighbours left */
    assert_near(loss(result, "shared_cores"), 0.2, 1e-12);
    assert_near(loss(result, "gemm"), 0, 1e-12);
    json_decref(result);
}

TEST(a_higher_power_limit_is_advised_only_where_there_is_one)
{
    for (int highest = 0; highest < 2; highest++) {
        char *solve = must_format(
            "{\"value\": 60, \"peak\": 100, \"peak_observed\": 70, \"seconds\": 1, \"conditions\":"
            " [{\"power_capped\": 1, \"highest_power_limit\": %s}]}",
            highest ? "true" : "false");
        json_t *result = ledger_of(solve, "[{\"value\": 65, \"peak_observed\": 70}]");
        assert_contains(field_text(result, "ledger.summary", ""),
                        highest ? "no setting would help" : "a higher power limit");
        json_decref(result);
        free(solve);
    }
}

TEST(what_was_not_measured_gets_no_term)
{
    json_t *result = ledger_of("{\"value\": 40, \"peak\": 100, \"seconds\": 1}", NULL);
    assert_int_equal(json_array_size(field(result, "losses")), 1);
    assert_near(loss(result, "rest"), 0.6, 1e-12);
    json_decref(result);

    result = ledger_of("{\"value\": 40, \"peak\": null, \"seconds\": 1}", "[{\"value\": 50}]");
    assert_int_equal(json_array_size(field(result, "losses")), 0);
    assert_contains(field_text(result, "ledger.summary", ""), "peak is unknown");
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gemm_is_judged_at_its_own_clock),
        cmocka_unit_test(matrix_units_out_of_reach_are_told_from_a_slow_gemm),
        cmocka_unit_test(a_chosen_block_is_named_where_it_costs_more_than_the_noise),
        cmocka_unit_test(a_short_memory_is_named_and_no_larger_size_is_advised),
        cmocka_unit_test(turbo_is_a_negative_loss),
        cmocka_unit_test(waiting_costs_its_share_of_the_gemm_rate),
        cmocka_unit_test(a_solve_that_beats_the_lone_gemm_has_no_negative_rest),
        cmocka_unit_test(the_sentence_claims_only_what_is_known),
        cmocka_unit_test(a_gemm_at_a_higher_unknown_clock_gets_no_term),
        cmocka_unit_test(a_gemm_above_the_peak_keeps_its_term_where_no_clock_explains_it),
        cmocka_unit_test(shared_cores_are_a_cause_of_their_own),
        cmocka_unit_test(a_higher_power_limit_is_advised_only_where_there_is_one),
        cmocka_unit_test(what_was_not_measured_gets_no_term),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
