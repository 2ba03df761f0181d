/* Chooses the blocking for a solve, and says what fits. With a group, all of its ranks call each of these
 * together, and get the same answer. */
#ifndef BENCH_LU_SIZING_H
#define BENCH_LU_SIZING_H

#include "bench/comm/group.h"
#include "bench/lu/rank.h"

#define LU_TUNING_REACH 1.4 /* a tuning serves orders from its own over this, to its own times this */

/* Blocks that `flopmark tune` found fastest at one order. */
struct lu_tuning {
    int64_t n;
    struct lu_advice blocks;
};

struct lu_setup {
    const struct lu_device *devices;
    int device_count;
    int grid_rows;            /* of those devices, device i being rank i; 0 leaves it to lu_grid_rows() */
    struct comm_group *group; /* NULL in one process; else `devices` is this rank's alone */
    enum lu_arithmetic arithmetic;
    struct lu_advice blocks; /* if `widest` is not 0, in place of the device's advice */
    bool exact_blocks;       /* they are not narrowed to save memory */
    bool may_spill;          /* what the fast devices cannot hold may live in the host's memory */
    int64_t host_free_bytes;
    struct lu_tuning *tunings; /* of a lone device, for LU_NATIVE */
    int tuning_count;
};

/* Takes exact blocks from --block if it is not 0, or else from FLOPMARK_BLOCKS if that is set. */
bool lu_setup_blocks(struct lu_setup *setup, int64_t block, struct error *err);

int lu_rank_count(const struct lu_setup *setup);
int lu_grid_rows(const struct lu_setup *setup);
/* Do all ranks use one back end? */
bool lu_ranks_are_alike(const struct lu_setup *setup);
/* What a blocking takes of the memory of the setup's device i. */
int64_t lu_device_bytes(const struct lu_setup *setup, const struct lu_blocking *blocking, int i);

/* The nearest one within reach, which takes the place of the advice; NULL if none does. */
const struct lu_tuning *lu_tuning_for(const struct lu_setup *setup, int64_t n);

/* False, with no blocking to release, if the matrix does not fit. */
bool lu_blocking_fitted(const struct lu_setup *setup, int64_t n, struct lu_blocking *blocking);
/* Of that blocking; 0 if the matrix does not fit. */
int64_t lu_widest_block(const struct lu_setup *setup, int64_t n);
/* What it would be if no memory were short. */
int64_t lu_widest_in_ample_memory(const struct lu_setup *setup, int64_t n);
bool lu_fits(const struct lu_setup *setup, int64_t n);
/* 0 if none does. `fits` holds for every order below one for which it holds. */
int64_t lu_largest_n(bool (*fits)(const void *context, int64_t n), const void *context);
int64_t lu_largest_fitting(const struct lu_setup *setup);
/* The order whose matrix takes this part of the fast devices' free memory, or the largest that fits. */
int64_t lu_n_for_fraction(const struct lu_setup *setup, double fraction);

struct lu_rehearsal {
    int64_t n;
    double seconds;
};

/* The order of the next untimed solve before a long one of order n, or 0. `last` is all 0 at first. */
int64_t lu_next_rehearsal(const struct lu_setup *setup, int64_t n, struct lu_rehearsal last);

/* Default sizes come from one ladder, so that like machines pick like sizes. 0 below its foot. */
int64_t lu_ladder_below(int64_t n);

#endif
