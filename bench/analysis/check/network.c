/* Names the host, the adapter or the link that the slow pairs of network.pairs share. */
#include <math.h>
#include <stdlib.h>

#include "bench/analysis/check/judge.h"
#include "bench/analysis/check/pairs.h"
#include "common/base.h"
#include "common/units.h"

#define TOLERANCE 0.15
#define LATENCY_PART 0.4 /* more switches on the way may double it */
#define GROSS_PART 0.2   /* no design explains this */

enum { LEAST_RANKS_IN_A_HOST = 4 };

struct network {
    struct judgement *judged;
    const json_t *term; /* the contract's, or NULL where the pairs are held against each other */
    json_t *entries;    /* in the order of the pairs */
    json_t *ranks;      /* {host: {rank: rank}} */
    struct pairs pairs;
    bool in_one_host;
};

static const char *host_at(const json_t *entry, int side)
{
    const char *host = json_string_value(json_array_get(field(entry, "hosts"), side));
    return host ? host : "?";
}

static int rank_at(const json_t *entry, int side)
{
    return (int)json_integer_value(json_array_get(field(entry, "ranks"), side));
}

static struct network network_open(struct judgement *judged, const json_t *term)
{
    struct network network = {judged, term, json_array(), .ranks = json_object()};
    json_t *hosts = json_object(), *ends = json_object();
    FOR_EACH_ITEM (entry, field(judged->result.json, "pairs")) {
        if (!(field_number(entry, "value") > 0))
            continue;
        json_array_append(network.entries, entry);
        for (int side = 0; side < 2; side++)
            put_integer(ensure_object(network.ranks, host_at(entry, side)),
                        phrase("%d", rank_at(entry, side)).text, rank_at(entry, side));
    }
    size_t count = json_array_size(network.entries);
    struct pair *items = must_allocate(count, sizeof *items);
    network.in_one_host = json_object_size(network.ranks) == 1;
    FOR_EACH_ITEM (entry, network.entries) {
        struct pair *pair = &items[entry_index];
        pair->speed = pow(field_number(entry, "value"), judged->result.is_time ? -1 : 1);
        for (int side = 0; side < 2; side++) {
            struct phrase end = phrase("%d %s", rank_at(entry, side), host_at(entry, side));
            pair->at[BLAME_END][side] = number_for(ends, end.text);
            pair->at[BLAME_HOST][side] =
                number_for(hosts, network.in_one_host ? end.text : host_at(entry, side));
        }
    }
    network.pairs = (struct pairs){items, count, (int)json_object_size(hosts), (int)json_object_size(ends)};
    json_decref(hosts);
    json_decref(ends);
    return network;
}

/* Of the pair's ranks, among those of their hosts. */
static int place_of(const struct network *network, const json_t *entry)
{
    int places[2] = {0};
    for (int side = 0; side < 2; side++) {
        json_t *siblings = json_object_get(network->ranks, host_at(entry, side));
        FOR_EACH_KEY (key, siblings)
            places[side] += json_integer_value(json_object_get(siblings, key)) < rank_at(entry, side);
    }
    return (int)max64(places[0], places[1]);
}

/* Ranks meet those of the same place. A place that is slower on all hosts, as one far from the adapter is,
 * gets a family of its own, unless it is grossly so. */
static void set_limits(const struct network *network, double part)
{
    struct pair *items = network->pairs.items;
    pairs_set_limits(network->pairs, part);
    if (json_object_size(network->ranks) < 3)
        return;
    double *fastest = must_allocate((size_t)network->pairs.ends, sizeof *fastest), usual = items->usual;
    FOR_EACH_ITEM (entry, network->entries) {
        int place = items[entry_index].place = place_of(network, entry);
        fastest[place] = fmax(fastest[place], items[entry_index].speed);
    }
    for (struct pair *pair = items; pair < items + network->pairs.count; pair++) {
        double speed = fastest[pair->place];
        pair->family = speed < usual && speed > GROSS_PART * usual ? pair->place + 1 : 0;
    }
    pairs_set_limits(network->pairs, part);
    free(fastest);
}

static void network_close(struct network *network)
{
    json_decref(network->entries);
    json_decref(network->ranks);
    free(network->pairs.items);
}

/* Only where it tells something. */
static bool names_rank(const struct network *network, enum blame blame, size_t slow_pairs)
{
    return network->in_one_host || blame == BLAME_END ||
           (blame != BLAME_HOST && slow_pairs == 1 && network->pairs.ends > network->pairs.hosts);
}

static struct phrase name_side(const json_t *entry, int side, bool with_rank)
{
    return with_rank ? phrase("rank %d on %s", rank_at(entry, side), host_at(entry, side))
                     : phrase("%s", host_at(entry, side));
}

static struct phrase describe(const struct network *network, const struct pair *worst, const json_t *entry,
                              size_t count)
{
    struct result result = network->judged->result;
    double value = field_number(entry, "value");
    struct phrase figures =
        network->term
            ? describe_miss(network->term, value)
            : phrase("%s %s, where %s is usual", result.is_time ? "a latency of" : "a bandwidth of",
                     format_in_unit(value, result.unit).text,
                     format_in_unit(result.is_time ? 1 / worst->usual : worst->usual, result.unit).text);
    bool with_rank = names_rank(network, worst->blame, count);
    struct phrase one = name_side(entry, 0, with_rank), other = name_side(entry, 1, with_rank);
    if (worst->blame == BLAME_LINK)
        return phrase("the link between %s and %s: %s", one.text, other.text, figures.text);
    if (worst->blame == BLAME_MANY)
        return phrase("%zu of %zu pairs are slow, and no one host explains it; the worst is %s with %s: %s",
                      count, network->pairs.count, one.text, other.text, figures.text);
    return phrase("%s is slow in %zu pair%s, down to %s",
                  with_rank ? phrase("its rank %d", rank_at(entry, worst->side)).text : "it", count,
                  count > 1 ? "s" : "", figures.text);
}

/* Within a host, caches and sockets set the ranks apart. */
static void report(const struct network *network, size_t index, size_t count)
{
    struct judgement *judged = network->judged;
    const struct pair *worst = &network->pairs.items[index];
    const json_t *entry = json_array_get(network->entries, index);
    double standard = network->term ? worst->least : worst->usual;
    bool is_party = worst->blame <= BLAME_END, by_design = worst->blame == BLAME_MANY && !network->term;
    if (by_design && (network->in_one_host || worst->speed > GROSS_PART * worst->usual))
        return;
    json_t *cause =
        add_cause(judged,
                  network->term ? CAUSE_CONTRACT
                  : is_party    ? CAUSE_NETWORK_HOST
                                : CAUSE_NETWORK_LINK,
                  by_design || (network->in_one_host && !network->term) ? VERDICT_SUSPECT : VERDICT_BAD,
                  describe(network, worst, entry, count).text);
    put_text(cause, "host", is_party || network->in_one_host ? host_at(entry, worst->side) : NULL);
    const json_t *rank = json_array_get(field(judged->record, "ranks"), rank_at(entry, worst->side));
    put_text(cause, "device",
             is_party && names_rank(network, worst->blame, count) ? field_text(rank, "device", NULL) : NULL);
    if (worst->blame == BLAME_LINK)
        json_object_set(cause, "between", field(entry, "hosts"));
    json_object_set_new(cause, "missed",
                        describe_standard(network->term ? "contract" : "peers", "the other pairs",
                                          judged->result.is_time ? 1 / standard : standard,
                                          worst->speed / standard, worst->least / standard));
}

static struct phrase culprit_of(const struct pair *pair)
{
    const int *hosts = pair->at[BLAME_HOST];
    if (pair->blame == BLAME_LINK)
        return phrase("%d to %d", (int)min64(hosts[0], hosts[1]), (int)max64(hosts[0], hosts[1]));
    return phrase("%d %d", pair->blame, pair->blame == BLAME_MANY ? 0 : pair->at[pair->blame][pair->side]);
}

/* Each culprit once, with its worst pair. */
static void report_culprits(const struct network *network)
{
    const struct pair *items = network->pairs.items;
    pairs_blame(network->pairs, network->term);
    json_t *numbers = json_object();
    struct {
        size_t worst, count;
    } *culprits = must_allocate(network->pairs.count, sizeof *culprits);
    for (size_t i = 0; i < network->pairs.count; i++) {
        if (items[i].blame == BLAME_NONE)
            continue;
        int number = number_for(numbers, culprit_of(&items[i]).text);
        if (!culprits[number].count++ || items[i].speed < items[culprits[number].worst].speed)
            culprits[number].worst = i;
    }
    for (size_t i = 0; i < json_object_size(numbers); i++)
        report(network, culprits[i].worst, culprits[i].count);
    free(culprits);
    json_decref(numbers);
}

void hold_pairs_against_each_other(struct judgement *judged, double tolerance)
{
    if (!judged->result.passed || !field(judged->result.json, "pairs"))
        return;
    struct network network = network_open(judged, NULL);
    double part = fmin(1 - (isnan(tolerance) ? TOLERANCE : tolerance),
                       1 / (1 + 2 * fmax(field_number(judged->result.json, "pair_spread"), 0)));
    set_limits(&network, varies_when_healthy(judged->result) ? fmin(part, LATENCY_PART) : part);
    if (!network.in_one_host || network.pairs.ends >= LEAST_RANKS_IN_A_HOST)
        report_culprits(&network);
    network_close(&network);
}

bool hold_pairs_against_term(struct judgement *judged, const json_t *term)
{
    size_t earlier = json_array_size(field(judged->entry, "causes"));
    struct network network = network_open(judged, term);
    set_limits(&network, 1);
    for (size_t i = 0; i < network.pairs.count; i++)
        network.pairs.items[i].least = pow(field_number(term, "figure"), judged->result.is_time ? -1 : 1);
    report_culprits(&network);
    network_close(&network);
    return json_array_size(field(judged->entry, "causes")) > earlier;
}
