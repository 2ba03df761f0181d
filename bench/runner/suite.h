/* The benchmarks of this build. */
#ifndef BENCH_RUNNER_SUITE_H
#define BENCH_RUNNER_SUITE_H

#include "bench/runner/benchmark.h"

enum { MAX_BENCHMARKS = 32 };

struct suite {
    const struct benchmark *benchmarks[MAX_BENCHMARKS]; /* in their order */
    int count;
    bool each_must_run; /* they were asked for, so one that is only skipped is an error */
};

struct suite suite_all(void);
const struct benchmark *suite_find(const char *name);

/* Those that the request names, or all. A benchmark or variant that does not exist is an error. */
bool suite_choose(const struct request *request, struct suite *suite, struct error *err);

struct word_list {
    const char *words[8 * MAX_BENCHMARKS];
    size_t count;
};

/* These add what the list lacks. `words` ends with NULL. */
void word_list_add(struct word_list *list, const char *const *words);
void suite_list_variants(const struct suite *suite, struct word_list *list);

/* Is `name` the same as `whole`, or one of its parts, as "stream.triad" is of "stream"? */
bool name_is_within(const char *name, const char *whole);

#endif
