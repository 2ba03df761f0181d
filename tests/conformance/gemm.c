/* The GEMM steps: right in every precision, layout and algorithm, and a check that sees one wrong entry. */
#include "bench/benchmarks/gemm/search.h"
#include "kernels/gemm_host.h"
#include "tests/support/tested_device.h"

enum { FP64, FP32, TF32, FP16, BF16, FP8, INT8 };
enum layout { NN, TN, NT, TT };
enum kind { PRODUCT, UPDATE, EMULATED, EMULATED_UPDATE, VENDOR_EMULATED };

struct gemm_case {
    int precision;
    int64_t m, n, k;
    enum layout layout;
    enum kind kind;
};

static struct job_device device;
static struct error err;

static struct problem *open_case(const struct gemm_case *c)
{
    struct gemm_shape shape = {(enum precision)c->precision,
                               GEMM_NATIVE,
                               c->m,
                               c->n,
                               c->k,
                               .transpose_a = c->layout & TN,
                               .transpose_b = c->layout & NT,
                               .update = c->kind == UPDATE || c->kind == EMULATED_UPDATE};
    if (c->kind >= EMULATED)
        shape.arithmetic = c->kind == VENDOR_EMULATED ? GEMM_VENDOR_EMULATED : GEMM_EMULATED;
    device = (struct job_device){.backend = tested.backend, .handle = tested.device, .info = tested.info};
    skip_unless(tested.backend->gemm && (tested.fast || gemm_flops(&shape) < 1e8));
    skip_unless(tested.backend->gemm->supports(tested.device, &shape, &err));
    skip_unless(gemm_fits(&device, &shape, tested.backend->free_bytes(tested.device)));
    struct problem *problem = problem_open(&device, reference_make(&shape, HPL_SEED), &err);
    assert_ok(problem, err);
    return problem;
}

static uint64_t digest(struct problem *problem)
{
    uint64_t *pinned = tested.backend->allocate_pinned(tested.device, sizeof *pinned, &err);
    assert_ok(pinned, err);
    problem->steps->digest(tested.bulk, problem->product, pinned);
    tested_finish();
    uint64_t value = *pinned;
    tested.backend->release_pinned(tested.device, pinned);
    return value;
}

static void multiply_afresh(struct problem *problem, int64_t products)
{
    const char *name = problem->steps->algorithm_name(problem->product, problem->algorithm);
    require(problem_reset(problem, &err) && problem_run(problem, products, &err) &&
                problem_verify(problem, &err),
            "algorithm %d (%s): %s", problem->algorithm, name, err.message);
}

static void multiplies(void **state)
{
    struct problem *problem = open_case(*state);
    for (int algorithm = 0; algorithm < problem_algorithms(problem); algorithm++) {
        problem->algorithm = algorithm;
        multiply_afresh(problem, 3);
        uint64_t first = digest(problem);
        multiply_afresh(problem, 3);
        require(digest(problem) == first, "algorithm %d gave other bits the second time", algorithm);
    }
    problem->algorithm = 0;
    problem->launch_columns = round_up(problem->reference->shape.n / 3 + 1, 16);
    multiply_afresh(problem, 1);
    problem_close(problem);
}

static void expect_one_wrong(struct problem *problem, int64_t entry, const char *damage)
{
    struct gemm_expectation expectation = reference_expect(problem->reference, 1);
    struct gemm_findings findings;
    assert_ok(problem->steps->check(problem->product, &expectation, &findings, &err), err);
    require(findings.wrong == 1 && findings.first_wrong == entry,
            "with %s in entry %ld, the check found %ld from %ld on", damage, (long)entry,
            (long)findings.wrong, (long)findings.first_wrong);
    assert_false(problem_verify(problem, &err));
    assert_int_equal(err.kind, ERROR_WRONG_ANSWER);
}

/* The damage is a quarter of a typical entry, or in INT8 the least possible. */
static void damage_entry(struct problem *problem, int64_t entry)
{
    const struct gemm_shape *shape = &problem->reference->shape;
    struct gemm_layout layout = gemm_layout(shape, GEMM_C);
    struct range bytes = {entry * layout.entry_bytes, layout.entry_bytes};
    void *right = must_allocate(1, sizeof(double)), *wrong = must_allocate(1, sizeof(double));
    problem->steps->download(tested.download, problem->product, GEMM_C, bytes, right);
    tested_finish();
    bool whole = layout.format == FORMAT_INT32;
    gemm_store(layout.format, wrong, 0,
               gemm_load(layout.format, right, 0) + (whole ? 1 : sqrt((double)shape->k) / 48));
    problem->steps->upload(tested.upload, problem->product, GEMM_C, bytes, wrong);
    expect_one_wrong(problem, entry, "an error");
    gemm_store(layout.format, wrong, 0, whole ? (double)INT32_MIN : NAN);
    problem->steps->upload(tested.upload, problem->product, GEMM_C, bytes, wrong);
    expect_one_wrong(problem, entry, "a NaN");
    problem->steps->upload(tested.upload, problem->product, GEMM_C, bytes, right);
    tested_finish();
    free(right);
    free(wrong);
}

static void rejects_one_wrong_entry(void **state)
{
    const struct gemm_case *c = *state;
    struct problem *problem = open_case(c);
    problem->products = 1;
    require(!problem_verify(problem, &err), "a product that never ran passed");
    multiply_afresh(problem, 1);
    uint64_t clean = digest(problem);
    const int64_t entries[] = {0, c->m * c->n * 5 / 8, c->m * c->n - 1};
    int top_bit = 8 * gemm_layout(&problem->reference->shape, GEMM_C).entry_bytes - 1;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        damage_entry(problem, entries[i]);
        for (int bit = 0; bit <= top_bit; bit += top_bit) {
            assert_ok(problem_flip_bit(problem, entries[i], bit, &err), err);
            require(digest(problem) != clean, "the digest missed bit %d of entry %ld", bit, (long)entries[i]);
            assert_ok(problem_flip_bit(problem, entries[i], bit, &err), err);
        }
    }
    assert_true(digest(problem) == clean);
    assert_ok(problem_verify(problem, &err), err);
    problem_close(problem);
}

TEST(copies_count_bytes_as_if_columns_had_no_gaps)
{
    struct problem *problem = open_case(&(struct gemm_case){FP32, 35, 21, 5, NN, PRODUCT});
    struct gemm_layout layout = gemm_layout(&problem->reference->shape, GEMM_C);
    struct gemm_expectation expectation = reference_expect(problem->reference, 1);
    char *whole = must_allocate(layout.bytes, 1);
    multiply_afresh(problem, 1);
    problem->steps->download(tested.download, problem->product, GEMM_C, (struct range){0, layout.bytes},
                             whole);
    tested_finish();
    assert_int_equal(
        gemm_check_columns(&layout, whole, &expectation, (struct range){0, layout.columns}).wrong, 0);
    assert_ok(problem_reset(problem, &err), err);
    for (struct range piece = {0, 300}; piece.first < layout.bytes; piece.first += piece.count) {
        piece.count = min64(piece.count, layout.bytes - piece.first);
        problem->steps->upload(tested.upload, problem->product, GEMM_C, piece, whole + piece.first);
    }
    problem->products = 1;
    assert_ok(problem_verify(problem, &err), err);
    free(whole);
    problem_close(problem);
}

TEST(a_footprint_fits_its_limit_once)
{
    const struct gemm_steps *steps = tested.backend->gemm;
    skip_unless(steps);
    struct gemm_shape shape = {PRECISION_FP32, GEMM_NATIVE, .m = 301, .n = 203, .k = 105};
    struct device *small = tested_open_another(steps->footprint(tested.device, &shape));
    for (int round = 0; round < 2; round++) {
        struct product *product = steps->allocate(small, &shape, &err);
        assert_ok(product, err);
        assert_null(steps->allocate(small, &shape, &err));
        assert_int_equal(err.kind, ERROR_NO_MEMORY);
        steps->release(product);
    }
    tested.backend->close(small);
}

#define MULTIPLIES(...) DEVICE_CASE(multiplies, gemm_case, __VA_ARGS__)
#define REJECTS(...) DEVICE_CASE(rejects_one_wrong_entry, gemm_case, __VA_ARGS__)
#define AT_EVERY_SIZE(precision) \
    MULTIPLIES(precision, 1, 1, 1, NN, PRODUCT), MULTIPLIES(precision, 131, 77, 45, NN, PRODUCT), \
        MULTIPLIES(precision, 131, 77, 45, NT, PRODUCT), MULTIPLIES(precision, 75, 133, 3, TT, PRODUCT), \
        MULTIPLIES(precision, 144, 80, 208, TN, PRODUCT), \
        MULTIPLIES(precision, 2048, 1024, 16384, TN, PRODUCT), REJECTS(precision, 16, 16, 16, TN, PRODUCT), \
        REJECTS(precision, 32, 16, 8192, TN, PRODUCT), REJECTS(precision, 8192, 8192, 8192, TN, PRODUCT)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        AT_EVERY_SIZE(FP64),
        AT_EVERY_SIZE(FP32),
        AT_EVERY_SIZE(TF32),
        AT_EVERY_SIZE(FP16),
        AT_EVERY_SIZE(BF16),
        AT_EVERY_SIZE(FP8),
        AT_EVERY_SIZE(INT8),
        MULTIPLIES(FP64, 1, 1, 1, NT, UPDATE),
        MULTIPLIES(FP64, 131, 77, 300, NT, UPDATE),
        MULTIPLIES(FP32, 131, 77, 300, NN, UPDATE),
        MULTIPLIES(FP64, 131, 77, 45, NT, EMULATED),
        MULTIPLIES(FP64, 131, 77, 300, TN, EMULATED),
        MULTIPLIES(FP64, 131, 77, 300, NT, EMULATED_UPDATE),
        MULTIPLIES(FP64, 9001, 8500, 1000, NT, EMULATED_UPDATE),
        MULTIPLIES(FP64, 2048, 2048, 2048, NT, VENDOR_EMULATED),
        REJECTS(FP64, 131, 77, 45, NT, UPDATE),
        REJECTS(FP32, 3, 5, 7, NN, PRODUCT),
        REJECTS(FP16, 3, 5, 7, NN, PRODUCT),
        REJECTS(FP16, 66000, 66000, 16, TN, PRODUCT),
        DEVICE_TEST(copies_count_bytes_as_if_columns_had_no_gaps),
        DEVICE_TEST(a_footprint_fits_its_limit_once),
    };
    return tested_start(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : tested_missing_status();
}
