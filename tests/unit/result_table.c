#include "bench/cli/result_table.h"
#include "tests/support/test.h"

TEST(a_remark_that_several_devices_make_has_one_mark)
{
    json_t *record = json_loads("{\"results\": [{\"benchmark\": \"linpack\", \"device\": \"cpu:0+cpu:1\","
                                "\"status\": \"passed\", \"value\": 1e9, \"unit\": \"FLOP/s\", \"shared\":"
                                "[{\"cause\": \"load\"}, {\"cause\": \"steal\"}, {\"cause\": \"load\"}]}]}",
                                0, NULL);
    char *text;
    size_t size;
    FILE *terminal = stdout;
    stdout = open_memstream(&text, &size);
    print_results(record);
    fclose(stdout);
    stdout = terminal;
    assert_contains(text, "shared [1][2]\n");
    free(text);
    json_decref(record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_remark_that_several_devices_make_has_one_mark)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
