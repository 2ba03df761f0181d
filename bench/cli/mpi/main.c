/* flopmark-mpi: `flopmark run`, across ranks. */
#include "bench/cli/mpi/launch.h"
#include "bench/cli/result_table.h"
#include "common/json.h"

static const struct option_spec options[] = {
    MPI_OPTIONS("; for network, bytes"),
    {"variant", "LIST", "native, emulated, or for network vendor (default: native)"},
    {"repeat", "R", "samples per result (default: until stable or out of budget)"},
    {"json", NULL, "print the record in place of the table"},
    {0},
};

static bool keep_those_for_ranks(struct session *session, struct error *err)
{
    struct suite chosen = session->suite;
    session->suite.count = 0;
    for (int i = 0; i < chosen.count; i++)
        if (chosen.benchmarks[i]->spans_ranks) {
            session->suite.benchmarks[session->suite.count++] = chosen.benchmarks[i];
        } else if (chosen.each_must_run) {
            error_format(err, ERROR_INPUT, "%s does not run across ranks", chosen.benchmarks[i]->name);
            return error_hint(err, "use 'flopmark run %s' on each host", chosen.benchmarks[i]->name);
        }
    return true;
}

static int run(const struct arguments *args)
{
    struct launch launch;
    struct session *session = &launch.session;
    struct error err;
    if (!launch_open(&launch, options_to_json(args, true, &err), &err) ||
        !keep_those_for_ranks(session, &err) || !launch_place_ranks(&launch, &err))
        return launch_close(&launch, launch.is_first ? report_error(&err) : 0);
    if (launch.is_first) {
        print_device_warnings(session->record);
        session->show = show_progress;
    }
    launch_run(&launch, launch_grid(&launch));
    return launch_close(&launch, launch.is_first ? conclude(session, args, print_results) : 0);
}

int main(int argc, char **argv)
{
    static const struct command command = {
        "flopmark-mpi", "[BENCHMARK...]",
        "Runs linpack, linpack-mxp or network across MPI ranks (default: both LINPACKs)", options,
        .run = run};
    return launch_main(&command, argc, argv);
}
