/* What flopmark-mpi and flopmark-hpl share: a session on every rank, of which rank 0's is saved and printed.
 */
#ifndef BENCH_CLI_MPI_LAUNCH_H
#define BENCH_CLI_MPI_LAUNCH_H

#include "bench/cli/mpi/node.h"
#include "bench/cli/running.h"

/* clang-format off */
#define MPI_OPTIONS(more_on_size) \
    {"device", "LIST", "what a node's ranks take in turn: cpu, cuda, cuda:0,cuda:2 (default: GPUs, else cpu)"}, \
    {"size", "N[,N...]", "the matrix's order, or a part of the free memory, such as 80%" more_on_size}, \
    {"block", "NB", "the block size"}, \
    {"grid", "PxQ", "the grid of ranks (default: all of them, as nearly square as can be)"}, \
    {"comm", "KIND", "what carries the panels: nccl, mpi or mpi-device (default: nccl where it works, else mpi)"}, \
    {"host-staging", NULL, "the same as --comm mpi"}, \
    {"time", "DURATION", "the budget, by which N is picked if none is given (default: 90s)"}, \
    {"threads", "T", "of each CPU rank (default: its part of the node's cores)"}, \
    {"cpus", "LIST", "the CPUs that a node's ranks divide, such as 0-7"}, \
    {"memory", "BYTES", "a cap on each node's memory"}, \
    {"device-memory", "BYTES", "a cap on each GPU's memory"}, \
    {"seed", "S", "of the matrix (default: HPL's)"}, \
    {"meter", "COMMAND", "prints a node's watts; it runs on every node"}, \
    {"watts", "W", "each node's power, typed in"}, \
    {"energy-sweep", "WHAT", "limit or clock: mark the record, since you lowered that on purpose"}, \
    {"machine", "FILE", "overrides what is detected of each node"}, \
    {"hang-timeout", "DURATION", "how long past its expected time a step may take (default: 2m)"}, \
    {"label", "TEXT", "names the record"}, \
    {"out", "DIR", "where the record goes (default: results)"}
/* clang-format on */

struct launch {
    struct rank_set world;
    bool is_first;
    struct session session;
    struct node node;
    struct rank_place *places; /* by rank */
    enum comm_choice choice;
};

struct rank_grid {
    int rows, columns;
    bool column_major;
};

/* A program's whole main(). */
int launch_main(const struct command *command, int argc, char **argv);

/* Every rank calls the rest together, and all get the same answer. */

/* Takes the options, which may be NULL after an error. Follow it with launch_close in any case. */
bool launch_open(struct launch *launch, json_t *options, struct error *err);
/* Gives each rank its device and cores, and saves the record for the first time. */
bool launch_place_ranks(struct launch *launch, struct error *err);
/* That of --grid, or else one of all ranks. */
struct rank_grid launch_grid(const struct launch *launch);
/* Runs the session's suite on the first P x Q ranks, while the others wait. */
void launch_run(struct launch *launch, struct rank_grid grid);
/* Returns rank 0's exit status. */
int launch_close(struct launch *launch, int status);

#endif
