#include "bench/analysis/check/pairs.h"

#include <math.h>
#include <stdlib.h>

#include "common/base.h"
#include "common/stats.h"

#define SURELY_SLOW 0.7   /* of the usual speed */
#define SCATTER_TIMES 7.4 /* five standard deviations, in median deviations */
#define ABOUT_AS_SLOW 1.25
#define MOST_CHANCE 0.05 /* that some healthy end met only slow paths */

static double part_of_usual(const struct pair *pair)
{
    return pair->speed / pair->usual;
}

static bool is_slow(const struct pair *pair)
{
    return pair->speed < pair->least;
}

/* Nearer to the usual than to the limit, which proves that both its ends work. */
static bool is_fine(const struct pair *pair)
{
    return !is_slow(pair) && pair->speed >= sqrt(pair->least * pair->usual);
}

/* The median of what would be left without one slow host. It is never between a slow pair and a fast one. */
static double usual_speed(const double *speeds, size_t count, int hosts)
{
    double steps = fmax((double)count - 1, 1);
    return stats_quantile(speeds, count, fmin(ceil((0.5 + 1.0 / hosts) * steps) / steps, 1));
}

/* Hosts that are slow with every partner may make most pairs slow. If the other hosts are fast in nearly all
 * their pairs with each other, no switch explains that, and the median of those is the usual speed. Else NAN.
 */
static double speed_among_fast_hosts(struct pairs pairs, int family, double *speeds)
{
    double *bests = must_allocate(2 * (size_t)pairs.hosts, sizeof *bests), *sorted = bests + pairs.hosts;
    const struct pair *end = pairs.items + pairs.count;
    for (const struct pair *pair = pairs.items; pair < end; pair++)
        for (int side = 0; side < 2 && pair->family == family; side++) {
            int host = pair->at[BLAME_HOST][side];
            bests[host] = sorted[host] = fmax(bests[host], pair->speed);
        }
    double fast = SURELY_SLOW * stats_quantile(sorted, (size_t)pairs.hosts, 0.75);
    size_t count = 0, slow = 0;
    for (const struct pair *pair = pairs.items; pair < end; pair++)
        if (pair->family == family &&
            fmin(bests[pair->at[BLAME_HOST][0]], bests[pair->at[BLAME_HOST][1]]) >= fast) {
            speeds[count++] = pair->speed;
            slow += pair->speed < fast;
        }
    free(bests);
    return count && 10 * slow <= count ? stats_median(speeds, count) : NAN;
}

/* Faults lie below the usual speed, so the scatter is taken from above it. */
void pairs_set_limits(struct pairs pairs, double part)
{
    double *values = must_allocate(pairs.count, sizeof *values);
    for (int family = 0, last = 0; family <= last; family++) {
        size_t count = 0;
        for (struct pair *pair = pairs.items; pair < pairs.items + pairs.count; pair++) {
            last = (int)max64(last, pair->family);
            if (pair->family == family)
                values[count++] = pair->speed;
        }
        double usual = count ? usual_speed(values, count, pairs.hosts) : NAN,
               fast = count ? speed_among_fast_hosts(pairs, family, values) : NAN;
        usual = usual < SURELY_SLOW * fast ? fast : usual;
        for (struct pair *pair = pairs.items; pair < pairs.items + pairs.count; pair++)
            if (pair->family == family)
                pair->usual = usual;
    }
    size_t faster = 0;
    for (size_t i = 0; i < pairs.count; i++)
        if (part_of_usual(&pairs.items[i]) > 1 + 1e-9)
            values[faster++] = part_of_usual(&pairs.items[i]) - 1;
    if (faster)
        part = fmin(part, fmax(1 - SCATTER_TIMES * stats_median(values, faster), SURELY_SLOW));
    for (size_t i = 0; i < pairs.count; i++)
        pairs.items[i].least = part * pairs.items[i].usual;
    free(values);
}

/* The pairs that no suspect explains: how many there are, and the speed of each that is not fine. */
struct rest {
    size_t count, doubtful;
    double *parts;
};

static void join_rest(struct rest *rest, const struct pair *pair)
{
    rest->count++;
    if (!is_fine(pair))
        rest->parts[rest->doubtful++] = part_of_usual(pair);
}

static double about_as_slow(const struct rest *rest, double part)
{
    size_t count = 0;
    for (size_t i = 0; i < rest->doubtful; i++)
        count += rest->parts[i] <= ABOUT_AS_SLOW * part;
    return (double)count;
}

/* As many pairs as a few broken links account for. Hosts may have met more than once. */
static double few_of(struct pairs pairs)
{
    double count = (double)pairs.count,
           links = pairs.hosts > 2 ? fmin(count, pairs.hosts * (pairs.hosts - 1.0) / 2) : count;
    return floor(1 + sqrt(links) / 4) * ceil(count / links);
}

/* Of a host or an end, over the pairs that have no blame yet. */
struct party {
    int pairs, slow, fine, partner, place;
    int witnesses; /* its slow pairs with a partner that is no suspect */
    bool has_partners, guilty;
    double slow_parts, best;
};

static bool is_suspect(const struct party *party)
{
    return party->has_partners && !party->fine && 2 * party->slow > party->pairs;
}

static void count_pair(struct party *parties, const struct pair *pair, enum blame level, int side)
{
    struct party *party = &parties[pair->at[level][side]];
    int partner = pair->at[BLAME_HOST][!side];
    party->place = level == BLAME_END ? pair->place : 0;
    party->has_partners |= party->pairs++ && partner != party->partner;
    party->partner = partner;
    party->fine += is_fine(pair);
    party->slow += is_slow(pair);
    party->best = fmax(party->best, pair->speed);
    party->slow_parts += is_slow(pair) ? part_of_usual(pair) : 0;
}

/* Where the usual pair crosses a slower uplink, most parties do far better with their neighbours. One that
 * reaches only the usual speed even there has not shown that it works. */
static void doubt_fine_pairs(struct party *parties, int count)
{
    double *bests = must_allocate((size_t)count, sizeof *bests);
    for (int place = 0, last = 0; place <= last; place++) {
        size_t alike = 0;
        for (struct party *party = parties; party < parties + count; party++) {
            last = (int)max64(last, party->place);
            if (party->place == place)
                bests[alike++] = party->best;
        }
        double usual_best = alike ? stats_median(bests, alike) : 0;
        for (struct party *party = parties; party < parties + count; party++)
            if (party->place == place && party->best < SURELY_SLOW * usual_best)
                party->fine = 0;
    }
    free(bests);
}

#define FOR_EACH_UNBLAMED(pair, pairs) \
    for (struct pair * (pair) = (pairs).items; (pair) < (pairs).items + (pairs).count; (pair)++) \
        if ((pair)->blame == BLAME_NONE)

/* Where many paths are slow, a healthy end of a sample may have met no others. So where most
 * ends are slow, the fault is theirs only if every host has met every other. */
static void blame_parties(struct pairs pairs, enum blame level, int count, struct rest rest)
{
    struct party *parties = must_allocate((size_t)count, sizeof *parties);
    FOR_EACH_UNBLAMED (pair, pairs)
        for (int side = 0; side < 2; side++)
            count_pair(parties, pair, level, side);
    doubt_fine_pairs(parties, count);
    FOR_EACH_UNBLAMED (pair, pairs) {
        struct party *one = &parties[pair->at[level][0]], *other = &parties[pair->at[level][1]];
        if (!is_suspect(one) && !is_suspect(other))
            join_rest(&rest, pair);
        else if (is_suspect(one) != is_suspect(other))
            (is_suspect(one) ? one : other)->witnesses += is_slow(pair);
    }
    int suspects = 0;
    for (int i = 0; i < count; i++)
        suspects += is_suspect(&parties[i]);
    bool all_met = level == BLAME_HOST && 2 * pairs.count >= (size_t)(pairs.hosts - 1) * (size_t)pairs.ends;
    for (struct party *party = parties; (all_met || 2 * suspects <= count) && party < parties + count;
         party++) {
        if (!party->witnesses)
            continue;
        double alike = about_as_slow(&rest, party->slow_parts / party->slow);
        party->guilty =
            alike <= few_of(pairs) || count * pow(alike / (double)rest.count, party->witnesses) < MOST_CHANCE;
    }
    FOR_EACH_UNBLAMED (pair, pairs) {
        const struct party *one = &parties[pair->at[level][0]], *other = &parties[pair->at[level][1]];
        if (is_slow(pair) && (one->guilty || other->guilty)) {
            pair->blame = level;
            pair->side = !one->guilty ||
                         (other->guilty && other->slow_parts / other->slow < one->slow_parts / one->slow);
        }
    }
    free(parties);
}

static void blame_links(struct pairs pairs, bool strict, struct rest rest)
{
    FOR_EACH_UNBLAMED (pair, pairs)
        join_rest(&rest, pair);
    FOR_EACH_UNBLAMED (pair, pairs)
        if (is_slow(pair) && (strict || (part_of_usual(pair) < SURELY_SLOW && pairs.count > 2)))
            pair->blame =
                about_as_slow(&rest, part_of_usual(pair)) <= few_of(pairs) ? BLAME_LINK : BLAME_MANY;
}

void pairs_blame(struct pairs pairs, bool strict)
{
    struct rest rest = {.parts = must_allocate(pairs.count, sizeof(double))};
    for (size_t i = 0; i < pairs.count; i++)
        pairs.items[i].blame = BLAME_NONE;
    blame_parties(pairs, BLAME_HOST, pairs.hosts, rest);
    if (pairs.ends > pairs.hosts)
        blame_parties(pairs, BLAME_END, pairs.ends, rest);
    blame_links(pairs, strict, rest);
    free(rest.parts);
}
