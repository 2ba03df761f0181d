#include "common/record/record.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/analysis/import/import.h"
#include "common/files.h"
#include "common/paths.h"
#include "common/record/packed.h"
#include "tests/support/test.h"

static char folder[64];
static struct error err;

static size_t count_files(const char *pattern, bool remove_them)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    for (size_t i = 0; remove_them && i < count; i++)
        remove(found.gl_pathv[i]);
    globfree(&found);
    return count;
}

static int enter_folder(void **state __attribute__((unused)))
{
    snprintf(folder, sizeof folder, "/tmp/flopmark-record-XXXXXX");
    return !mkdtemp(folder) || chdir(folder);
}

static int leave_folder(void **state __attribute__((unused)))
{
    count_files("*", true);
    return chdir("/") || rmdir(folder);
}

static json_t *load(const char *path)
{
    json_t *records = json_array();
    assert_ok(records_load_any(path, records, NULL, &err), err);
    return records;
}

TEST(runs_at_once_get_a_file_each)
{
    json_t *record = record_new("measured", "../a `b`");
    put_text(record, "from_a_later_release", "kept");
    for (int i = 0; i < 8; i++)
        if (fork() == 0)
            _exit(!record_create(record, ".", &err));
    for (int status; wait(&status) > 0;)
        assert_int_equal(status, 0);
    json_t *records = load(".");
    assert_int_equal(json_array_size(records), 8);
    assert_int_equal(count_files("*", false), 8);
    assert_int_equal(count_files("*Z-a-b.json", false), 1);
    assert_true(json_equal(json_array_get(records, 7), record));
    json_decref(records);
    json_decref(record);
}

TEST(a_full_disk_keeps_the_last_record)
{
    json_t *record = record_new("measured", "first");
    char *path = record_create(record, ".", &err);
    put_text(record, "label", "second");
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){20, usual.rlim_max});
    bool saved = record_save(record, path, &err) || record_create(record, ".", &err);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(saved);
    assert_contains(err.message, "cannot write");
    assert_int_equal(count_files("*", false), 1);
    json_t *records = load(path);
    assert_string_equal(record_name(json_array_get(records, 0)), "first");
    json_decref(records);
    json_decref(record);
    free(path);
}

/* The child saves again and again, so the signal mostly comes while a draft exists. */
TEST(an_interrupt_leaves_no_draft)
{
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0) {
            signal(SIGINT, SIG_DFL);
            while (replace_file("page.html", "x", 1, &err))
                continue;
            _exit(1);
        }
        while (access("page.html", F_OK) != 0)
            usleep(100);
        int status;
        kill(child, SIGINT);
        waitpid(child, &status, 0);
        assert_true(WIFSIGNALED(status));
        assert_int_equal(count_files("*", true), 1);
    }
}

TEST(a_read_only_folder_is_named)
{
    if (geteuid() == 0)
        skip();
    json_t *record = record_new("measured", NULL);
    mkdir("locked", 0555);
    assert_null(record_create(record, "locked", &err));
    assert_contains(err.message, "the folder 'locked' is read-only");
    json_decref(record);
}

TEST(a_file_past_the_limit_and_an_empty_folder_are_refused)
{
    assert_false(records_load_any(".", NULL, NULL, &err));
    assert_contains(err.message, "holds no records");
    assert_ok(replace_file("big.json", "", 0, &err), err);
    assert_int_equal(truncate("big.json", MAX_JSON_MB * MIB + 1), 0);
    assert_false(records_load_any(".", NULL, NULL, &err));
    assert_contains(err.message, "big.json: the file is larger than the limit of 256 MB");
}

TEST(faults_have_a_file_a_line_and_a_cause)
{
#define HEAD "{\"format\": 1, \"origin\": \"measured\",\n"
    static const char *const cases[][2] = {
        {"", "r.json:1: not a JSON record"},
        {HEAD "\"results\": [", "r.json:2: not a JSON record"},
        {"[]", "r.json:1: the array holds no records"},
        {"\n{\"name\": 3}", "r.json:2: \"format\" is missing"},
        {"{\"origin\": 3,\n\"format\": 2}", "r.json:2: the record has format 2"},
        {"{\"format\": 1,\n\"origin\": \"typed\"}", "r.json:2: \"origin\" must be measured, imported or"},
        {"[" HEAD "\"label\": \"x\"},\n7]", "r.json:3: an object"},
        {HEAD "\"results\": [{\"benchmark\": \"value\", \"status\": \"failed\"},\n"
              "{\"benchmark\": \"value\", \"status\": \"passed\",\n\"value\": \"53\"}]}",
         "r.json:4: \"value\" must be a number"},
    };
    json_t *records = json_array();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(records_parse(cases[i][0], strlen(cases[i][0]), "r.json", records, &err));
        assert_contains(err.message, cases[i][1]);
    }
    assert_int_equal(json_array_size(records), 0);
    json_decref(records);
}

static void add_linpack(json_t *record, const char *device, const char *status, bool counts, double value)
{
    json_array_append_new(field(record, "results"),
                          json_pack("{ss ss ss sb sf}", "benchmark", "linpack", "device", device, "status",
                                    status, "counts_as_rmax", counts, "value", value));
}

TEST(rmax_is_the_best_result_that_counts)
{
    json_t *record = record_new("measured", NULL);
    assert_null(record_rmax(record, NULL).json);
    add_linpack(record, "cpu", "passed", true, 1);
    add_linpack(record, "cuda:0", "passed", true, 5);
    add_linpack(record, "cuda:0", "passed", false, 9);
    add_linpack(record, "cuda:0", "failed", true, 20);
    assert_near(record_rmax(record, NULL).value, 5, 0);
    assert_near(record_rmax(record, "cpu").value, 1, 0);
    assert_near(results_best(record_results(record), (struct filter){"linpack", .device = "cuda:0"}).value, 9,
                0);
    json_decref(record);
}

TEST(joined_devices_add_up)
{
    json_t *record =
        json_pack("{s[{ss ss s[{ss sf}]} {ss ss s[{ss sf} {ss sf}]}]}", "devices", "id", "cpu", "name",
                  "Xeon", "peaks", "precision", "fp64", "flops", 1.0, "id", "cuda:0", "name", "H100", "peaks",
                  "precision", "fp64", "flops", 30.0, "precision", "fp64", "flops", 60.0);
    assert_near(record_peak(record, "cpu+cuda:0", "fp64"), 61, 0);
    assert_true(isnan(record_peak(record, "cpu+cuda:1", "fp64")));
    char *name = record_device_name(record, "cpu+cuda:0");
    assert_string_equal(name, "Xeon + H100");
    assert_string_equal(record_name(record), "Xeon");
    free(name);
    json_decref(record);
}

TEST(a_set_includes_only_whole_ids)
{
    assert_true(devices_include("cuda:10+cuda:1", "cuda:1"));
    assert_true(devices_include("cpu+cuda:0", "cpu"));
    assert_true(devices_include("cpu+cuda:0", "cpu+cuda:0"));
    assert_false(devices_include("cpu+cuda:10", "cuda:1"));
    assert_false(devices_include("rank1/cpu", "cpu"));
    assert_false(devices_include("cpu", ""));
}

static void assert_same_text(const json_t *one, const json_t *other)
{
    char *ours = json_dumps(one, 0), *theirs = json_dumps(other, 0);
    assert_string_equal(ours, theirs);
    free(ours);
    free(theirs);
}

static json_t *record_of_odd_values(void)
{
    json_t *record = record_new("measured", "odd"), *numbers = json_array();
    unsigned short seed[3] = {1};
    for (int i = 0; i < 3000; i++) {
        double value = ldexp(erand48(seed) - 0.1, i % 80 - 10);
        json_array_append_new(numbers, json_real(i % 3 ? round(value) / (i % 3 == 1 ? 1 : 1000) : value));
    }
    json_array_append_new(record_results(record),
                          json_pack("{so s[fffII] s[{}{sn}{sn sn}[]sb]}", "samples", numbers, "edges", -0.0,
                                    1e308, 0x1p53, (json_int_t)INT64_MIN, (json_int_t)INT64_MAX, "", "", "a",
                                    "", "", 1));
    return record;
}

TEST(packing_loses_nothing)
{
    char *references = path_installed("share/flopmark/reference");
    json_t *whole = load(references), *packed = json_array();
    assert_ok(records_load_packed(references, packed, NULL, &err), err);
    json_array_append_new(whole, record_of_odd_values());
    json_array_append_new(packed, record_of_odd_values());
    records_pack(packed, json_array_size(packed) - 1);
    FOR_EACH_ITEM (record, whole) {
        size_t last = json_array_size(record_results(record)) - 1;
        const json_t *small = json_array_get(packed, record_index);
        json_t *one = record_unpack_one(small, last), *all = record_unpack(small);
        assert_null(record_results(small));
        assert_string_equal(record_name(small), record_name(record));
        assert_true(json_equal(all, record));
        assert_same_text(json_array_get(record_results(one), 0),
                         json_array_get(record_results(record), last));
        json_decref(one);
        json_decref(all);
    }
    json_decref(whole);
    json_decref(packed);
    free(references);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(runs_at_once_get_a_file_each),
        IN_FOLDER(a_full_disk_keeps_the_last_record),
        IN_FOLDER(an_interrupt_leaves_no_draft),
        IN_FOLDER(a_read_only_folder_is_named),
        IN_FOLDER(a_file_past_the_limit_and_an_empty_folder_are_refused),
        cmocka_unit_test(faults_have_a_file_a_line_and_a_cause),
        cmocka_unit_test(rmax_is_the_best_result_that_counts),
        cmocka_unit_test(packing_loses_nothing),
        cmocka_unit_test(joined_devices_add_up),
        cmocka_unit_test(a_set_includes_only_whole_ids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
