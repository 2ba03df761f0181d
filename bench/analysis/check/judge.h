/* What the parts of `check` share. */
#ifndef BENCH_ANALYSIS_CHECK_JUDGE_H
#define BENCH_ANALYSIS_CHECK_JUDGE_H

#include "bench/analysis/check/check.h"
#include "bench/analysis/check/history.h"
#include "bench/analysis/check/readings.h"
#include "bench/analysis/check/standards.h"

/* The worst comes first. */
enum verdict {
    VERDICT_BAD,
    VERDICT_SUSPECT,
    VERDICT_NOISY,
    VERDICT_GOOD,
    VERDICT_TYPICAL,
    VERDICT_NEAR_PEAK,
    VERDICT_NO_REFERENCE,
    VERDICT_NOT_MEASURED,
    VERDICT_COUNT
};
extern const char *const verdict_names[VERDICT_COUNT];

/* Of one result, a run or a host. */
struct judgement {
    const json_t *record;
    struct result result;
    json_t *entry; /* in the document's "verdicts" */
    enum verdict verdict;
    bool below_contract; /* a copy between GPUs that would miss it, even if it is not the one that counts */
    bool is_held_back;   /* on purpose, in an energy sweep */
    const json_t *past;  /* from history_of() */
    const json_t *baseline; /* the record that it was held against with --against, or NULL */
    const json_t *card;     /* in a host's verdict, the device of its inventory, or NULL */
};

/* Lowers the verdict, unless it is worse already. */
void lower_to(struct judgement *judged, enum verdict verdict);

/* The verdicts so far, summed up. */
struct tally {
    json_int_t counts[VERDICT_COUNT], superseded;
    json_t *by_cause, *bad_hosts;
};

struct tally tally_open(void);
void tally_verdict(struct tally *tally, const struct judgement *judged);
/* Fills in the document's "accepted", "counts", "superseded", "findings" and "bad_hosts". */
void tally_close(struct tally *tally, json_t *document);

/* One check, while it runs. */
struct judging {
    const struct check_request *request;
    json_t *document;
    struct tally tally;
    struct census census, baseline;    /* without baselines, the second is of the references */
    struct standards peers, standards; /* likewise */
    struct readings readings;
    struct history history;
    const struct run *run; /* the record that is being judged, or NULL */
};

/* Each of these is followed by close_verdict(). Their other arguments may be NULL. A verdict on the run is
 * superseded by a newer run that has measured that benchmark on that device. */
struct judgement open_result_verdict(const struct judging *judging, struct result result);
struct judgement open_run_verdict(const struct judging *judging, const char *device, const char *benchmark);
struct judgement open_host_verdict(const struct judging *judging, const json_t *host, const json_t *device,
                                   const char *title);
void close_verdict(struct judging *judging, struct judgement *judged);

/* For each device of the run, the best result of each work and the largest size. */
json_t *best_results(const struct run *run);
/* These give a passed result its verdict, and list what it was held against. */
void hold_against_standards(struct judgement *judged, struct judging *judging,
                            const struct workload *workload, const json_t *best);
void hold_against_contract(struct judgement *judged, const struct judging *judging);
json_t *describe_standard(const char *basis, const char *name, double value, double ratio, double least);
json_t *note_standard(struct judgement *judged, const char *basis, const char *name, double value,
                      double ratio, double least);
/* When the samples scatter widely, a result is slow only if even its fastest sample misses the limit. */
bool noise_may_hide(struct result result, double ratio, double least);
struct phrase describe_miss(const json_t *term, double value);

/* These name what slow pairs share: of network.pairs, and among a run's results, of link.peer. The tolerance
 * is the user's, or NAN. The second is false if the result lists no pair that misses the term. */
void hold_pairs_against_each_other(struct judgement *judged, double tolerance);
bool hold_pairs_against_term(struct judgement *judged, const json_t *term);
void look_at_gpu_links(struct judgement *all, size_t count, double tolerance);

/* These add verdicts of their own: the first on the run, and the others on hosts. */
void find_what_the_run_lacks(struct judging *judging);
void find_what_peers_have(struct judging *judging);
void compare_inventories(struct judging *judging);
void hold_hosts_against_contract(struct judging *judging);

/* What a healthy device reaches at least, as a part of the observed peak; NAN if there is no such rule. */
double peak_floor(const json_t *record, struct result result);
bool is_near_peak(const json_t *record, struct result result);
/* It turns on the host as well as on the device, so another machine is no reference for it. */
bool depends_on_host(struct result result);

enum cause {
    CAUSE_FAILED,
    CAUSE_FAILED_IMPORT,
    CAUSE_INCOMPLETE,
    CAUSE_BROKEN_RECORD,
    CAUSE_HEALTH,
    CAUSE_ECC,
    CAUSE_THERMAL,
    CAUSE_POWER_CAP,
    CAUSE_PCIE,
    CAUSE_GPU_LINK,
    CAUSE_NETWORK_HOST,
    CAUSE_NETWORK_LINK,
    CAUSE_QUOTA,
    CAUSE_BLAS,
    CAUSE_PROCESS,
    CAUSE_BUSY_HOST,
    CAUSE_CLOCK,
    CAUSE_CHANGED,
    CAUSE_STEP,
    CAUSE_MISSING_HOST,
    CAUSE_MISSING,
    CAUSE_MISSING_RESULT,
    CAUSE_INVENTORY,
    CAUSE_CONTRACT,
    CAUSE_ABOVE_PEAK,
    CAUSE_PEAK_DOUBT,
    CAUSE_UNKNOWN,
    CAUSE_NOISE,
    CAUSE_COUNT
};

struct cause_text {
    const char *name, *title, *fix;
};
extern const struct cause_text cause_texts[CAUSE_COUNT];

/* Lists the cause, and lowers the verdict to its own. Returns its entry. */
json_t *add_cause(struct judgement *judged, enum cause cause, enum verdict verdict, const char *evidence);
void find_causes(struct judgement *judged);
bool has_lowered_limit(const json_t *device);

/* Adds the cause, and closes the verdict. */
void give_verdict(struct judging *judging, struct judgement judged, enum cause cause, enum verdict verdict,
                  const char *evidence);

#endif
