/* What the commands that measure share: options, progress and the end of a run. */
#ifndef BENCH_CLI_RUNNING_H
#define BENCH_CLI_RUNNING_H

#include "bench/cli/command.h"
#include "bench/runner/preflight.h"

/* clang-format off */
#define SESSION_OPTIONS \
    {"threads", "T", "CPU threads (default: one per physical core)"}, \
    {"cpus", "LIST", "the CPUs to run on, such as 0-7"}, \
    {"seed", "S", "of the random data (default: HPL's 100)"}, \
    {"memory", "BYTES", "use at most this much of the host's memory, such as 4GB"}, \
    {"device-memory", "BYTES", "use at most this much of each GPU's memory"}, \
    {"meter", "COMMAND", "a command that prints the whole node's watts"}, \
    {"watts", "W", "the node's power as you read it from a wall meter"}, \
    {"energy-sweep", "WHAT", "limit or clock: mark the record, since you lowered that on purpose"}, \
    {"machine", "FILE", "a machine file whose figures replace the detected ones"}, \
    {"label", "TEXT", "a name for this run"}, \
    {"out", "DIR", "where the record goes (default: results)"}, \
    {"report", NULL, "also write the report and its plots, in a folder beside the record"}, \
    {"json", NULL, "print the record in place of the table"}, \
    {"hang-timeout", "DURATION", "end a worker that makes no progress for this long (default: 2m)"}
/* clang-format on */

/* As a new object for session_open(), or NULL. */
json_t *options_to_json(const struct arguments *args, bool operands_are_benchmarks, struct error *err);

/* Opens a session from a command's options, with its operands as the benchmarks, and returns an exit status.
 */
int with_session(const struct arguments *args,
                 int (*use)(struct session *session, const struct arguments *args));

/* Saves the record for the first time, prints the devices' warnings and turns the progress line on. */
bool start_record(struct session *session, struct error *err);
/* Its two parts, for a command that keeps no record. */
void print_device_warnings(const json_t *record);
void show_progress(const struct progress *progress);
/* Call this before printing while the progress line may be on a terminal. */
void clear_progress(void);

/* Saves the record for the last time, prints it, writes the report if asked, and returns the exit status. */
int conclude(struct session *session, const struct arguments *args,
             void (*print_table)(const json_t *record));

#endif
