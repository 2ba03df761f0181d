/* The pairs of a test of the network, as readings. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/analysis/report/fleet.h"
#include "common/base.h"

#define SLOW_RANK 0.9 /* of the fastest rank's speed */

struct network {
    struct fleet *fleet;
    struct test *test;
    struct result result;
    const json_t *record;
    json_t *causes; /* the bad ones, by their host or a link's first host; under "" if they have none */
    json_t *ranks;  /* by name: {"host", "values", "median", "bad", "slow"} */
};

struct end {
    struct phrase host, rank;
    const json_t *entry; /* in the record's "ranks" */
};

bool is_of_pairs(const json_t *cause)
{
    return field(cause, "missed");
}

static struct end end_of(const struct network *network, const json_t *pair, size_t side)
{
    json_int_t rank = json_integer_value(json_array_get(field(pair, "ranks"), side));
    return (struct end){value_as_text(json_array_get(field(pair, "hosts"), side)),
                        phrase("rank %" JSON_INTEGER_FORMAT, rank),
                        json_array_get(field(network->record, "ranks"), (size_t)rank)};
}

static json_t *sort_causes(const json_t *entry)
{
    json_t *causes = json_object();
    FOR_EACH_ITEM (cause, field(entry, "causes")) {
        const char *first = json_string_value(json_array_get(field(cause, "between"), 0));
        if (is_of_pairs(cause) && field_is(cause, "verdict", "bad"))
            json_array_append(ensure_array(causes, first ? first : field_text(cause, "host", "")), cause);
    }
    return causes;
}

static bool is_blamed(const struct network *network, const struct end *end)
{
    FOR_EACH_ITEM (cause, json_object_get(network->causes, end->host.text))
        if (!field(cause, "between") &&
            (!field_text(cause, "device", NULL) || same_field(cause, end->entry, "device")))
            return true;
    return false;
}

/* Is a pair of that host with that partner under the limit of one of the host's causes? */
static bool misses(const struct network *network, const char *host, const char *partner, double value)
{
    FOR_EACH_ITEM (cause, json_object_get(network->causes, host)) {
        const char *other = json_string_value(json_array_get(field(cause, "between"), 1));
        double ratio = pow(value / field_number(cause, "missed.value"), network->result.is_time ? -1 : 1);
        if ((!other || !strcmp(other, partner)) && ratio < field_number(cause, "missed.least"))
            return true;
    }
    return false;
}

static double median_of(const json_t *values)
{
    double *numbers = numbers_in(values);
    double median = stats_median(numbers, json_array_size(values));
    free(numbers);
    return median;
}

static void note_ends(struct network *network, const json_t *pair)
{
    for (size_t side = 0; side < 2; side++) {
        struct end end = end_of(network, pair, side);
        json_t *rank = ensure_object(network->ranks, end.rank.text);
        put_text(rank, "host", end.host.text);
        put_flag(rank, "bad", is_blamed(network, &end));
        json_array_append(ensure_array(rank, "values"), field(pair, "value"));
    }
}

/* A rank stands for an adapter. It counts with its median pair, as a slow one gives each of its partners one
 * slow pair. */
static void add_ranks(struct network *network)
{
    bool is_time = network->result.is_time;
    double best = NAN;
    FOR_EACH_KEY (name, network->ranks) {
        json_t *rank = json_object_get(network->ranks, name);
        put_number(rank, "median", median_of(field(rank, "values")));
        best = (is_time ? fmin : fmax)(best, field_number(rank, "median"));
    }
    FOR_EACH_KEY (name, network->ranks) {
        json_t *rank = json_object_get(network->ranks, name);
        double median = field_number(rank, "median");
        bool bad = json_is_true(field(rank, "bad"));
        put_flag(rank, "slow", bad || (is_time ? best / median : median / best) < SLOW_RANK);
        test_add(network->test, (struct fleet_reading){
                                    median, name_number(&network->fleet->hosts, field_text(rank, "host", "")),
                                    name_number(&network->fleet->names, name), NOBODY, bad, .sums_up = true});
    }
}

static bool has_fault(const struct network *network, const struct end *end, const char *fault)
{
    return json_is_true(field(json_object_get(network->ranks, end->rank.text), fault));
}

static void add_pair(struct network *network, const json_t *pair)
{
    struct end a = end_of(network, pair, 0), b = end_of(network, pair, 1);
    double value = field_number(pair, "value");
    struct fleet_reading reading = {value, NOBODY,
                                    .bad = misses(network, a.host.text, b.host.text, value) ||
                                           misses(network, b.host.text, a.host.text, value) ||
                                           misses(network, "", "", value)};
    const char *fault = reading.bad ? "bad" : "slow";
    reading.explained = has_fault(network, &a, fault) || has_fault(network, &b, fault);
    if (!strcmp(a.host.text, b.host.text)) {
        phrase_add(&a.host, " ", "%s", a.rank.text);
        phrase_add(&b.host, " ", "%s", b.rank.text);
    }
    bool in_order = strverscmp(a.host.text, b.host.text) < 0;
    reading.device = name_number(&network->fleet->names, in_order ? a.host.text : b.host.text);
    reading.partner = name_number(&network->fleet->names, in_order ? b.host.text : a.host.text);
    test_add(network->test, reading);
}

void add_pairs(struct fleet *fleet, struct test *test, const json_t *entry, const json_t *record,
               struct result result)
{
    struct network network = {fleet, test, result, record, sort_causes(entry), json_object()};
    test->is_pairs = true;
    FOR_EACH_ITEM (pair, field(result.json, "pairs"))
        if (field_number(pair, "value") > 0)
            note_ends(&network, pair);
    add_ranks(&network);
    FOR_EACH_ITEM (pair, field(result.json, "pairs"))
        if (field_number(pair, "value") > 0)
            add_pair(&network, pair);
    json_decref(network.causes);
    json_decref(network.ranks);
}
