/* A run's results as text, on standard output. */
#ifndef BENCH_CLI_RESULT_TABLE_H
#define BENCH_CLI_RESULT_TABLE_H

#include "common/record/view.h"

void print_results(const json_t *record);

/* Every failure has a row, and so has every pass but for most points of long sweeps. */
bool has_row(const json_t *record, struct result result);

/* The lines under the table. The first returns how many results were skipped. */
size_t print_skipped(const json_t *record);
/* What each device's meter covers, or why it has none. */
void print_meters(const json_t *record);
/* Each GPU's error counters and identity. */
void print_health(const json_t *record);
/* One card through two back ends, and joined devices beside each alone. */
void print_side_by_side(const json_t *record);
/* Each device's Rmax. It comes last, as that is the part of a long table that stays on the screen. */
void print_headlines(const json_t *record);
/* Without --device or MPI, the only joined devices are a node's like GPUs. */
bool joins_only_like_gpus(const json_t *record);

#endif
