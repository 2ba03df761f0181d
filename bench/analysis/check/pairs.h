/* A slow end makes all its partners look slow. This finds what the slow pairs share. */
#ifndef BENCH_ANALYSIS_CHECK_PAIRS_H
#define BENCH_ANALYSIS_CHECK_PAIRS_H

#include <stdbool.h>
#include <stddef.h>

/* An end is a rank or a GPU, and a host holds some of them. */
enum blame { BLAME_HOST, BLAME_END, BLAME_LINK, BLAME_MANY, BLAME_NONE };

struct pair {
    int at[2][2]; /* [BLAME_HOST or BLAME_END][side]: numbers from 0 */
    int family;   /* pairs of one family should be alike */
    int place;    /* of its ends, among those of their hosts */
    double speed;
    double usual; /* its family's speed */
    double least; /* below this speed it is slow */
    enum blame blame;
    int side; /* of the host or the end that is blamed */
};

struct pairs {
    struct pair *items;
    size_t count;
    int hosts, ends; /* where each end stands alone, it is its own host */
};

/* Sets each pair's `usual`, and its `least`: that part of it, or less if the pairs scatter. */
void pairs_set_limits(struct pairs pairs, double part);
/* Sets each pair's `blame` and `side`. Slow pairs that are too many to be single links, and that share no
 * end, get BLAME_MANY: switches and sockets do that by design. Unless it is `strict`, a single link has to be
 * far too slow, as it rests on one measurement. */
void pairs_blame(struct pairs pairs, bool strict);

#endif
