#include "bench/benchmarks/network/mailbox.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "common/record/view.h"
#include "common/units.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15) /* its multiples are spread evenly, and never repeat */
#define DEVICE_BATCH_BYTES (128 * MIB)
#define HOST_BATCH_BYTES (32 * MIB)

enum { SIGNAL_WORDS = 2, PAGE_BYTES = 4096 };

struct pattern pattern_between(int from, int to)
{
    uint64_t key = ((uint64_t)(from + 1) << 32 | (uint32_t)to) * GOLDEN_RATIO;
    return (struct pattern){.key = (key ^ key >> 29) * GOLDEN_RATIO};
}

static inline uint64_t pattern_word(struct pattern pattern, int64_t index)
{
    uint64_t word = pattern.key + (uint64_t)index * GOLDEN_RATIO;
    if (pattern.scale > 0) {
        double whole = pattern.offset + pattern.scale * (uint32_t)(word >> 32);
        memcpy(&word, &whole, sizeof word);
    }
    return word;
}

void pattern_write(struct pattern pattern, uint64_t *words, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        words[i] = pattern_word(pattern, i);
}

int mailbox_slots(const struct fabric *fabric, int64_t words, int most)
{
    int64_t batch = fabric->on_device ? DEVICE_BATCH_BYTES : HOST_BATCH_BYTES;
    return (int)min64(most, max64(1, batch / (words * WORD_BYTES)));
}

static uint64_t *allocate(const struct mailbox *box, int64_t bytes, struct error *err)
{
    if (box->fabric->on_device)
        return box->device->backend->allocate(box->device->handle, bytes, err);
    uint64_t *memory = aligned_alloc(PAGE_BYTES, (size_t)round_up(bytes, PAGE_BYTES));
    if (!memory)
        error_format(err, ERROR_NO_MEMORY, "the system refused %s of memory",
                     format_bytes((double)bytes).text);
    return memory;
}

static bool fits(int64_t bytes, int64_t free_bytes, const char *where, struct error *err)
{
    if (bytes <= free_bytes)
        return true;
    error_format(err, ERROR_NO_MEMORY, "the messages need %s of the %s's memory, but a rank has %s",
                 format_bytes((double)bytes).text, where, format_bytes((double)free_bytes).text);
    return error_hint(err, "use a smaller --size");
}

static bool copy(const struct mailbox *box, void *to, const void *from, int64_t words, struct error *err)
{
    const struct backend *backend = box->device->backend;
    backend->copy(backend->queue(box->device->handle, QUEUE_UPLOAD), to, from, words * WORD_BYTES);
    return backend->finish(box->device->handle, err);
}

static bool clear(const struct mailbox *box, uint64_t *words, int64_t count, struct error *err)
{
    memset(box->mirror ? box->mirror : words, 0, (size_t)count * WORD_BYTES);
    return !box->mirror || copy(box, words, box->mirror, count, err);
}

bool mailbox_open(struct mailbox *box, const struct job *job, struct fabric *fabric, int64_t words, int slots,
                  struct error *err)
{
    const struct job_device *device = job->devices;
    *box = (struct mailbox){.fabric = fabric, .device = device, .words = words, .slots = slots};
    int64_t out = words * WORD_BYTES, in = (slots * words + SIGNAL_WORDS) * WORD_BYTES;
    if (!fits(fabric->on_device ? in : in + out, job->host_free_bytes, "host", err))
        return false;
    if (fabric->on_device && !(fits(in + out, device->free_bytes, "GPU", err) &&
                               (box->mirror = device->backend->allocate_pinned(device->handle, in, err))))
        return false;
    if (!(box->out = allocate(box, out, err)) || !(box->in = allocate(box, in, err)))
        return false;
    box->signal = box->in + slots * words;
    return clear(box, box->signal, SIGNAL_WORDS, err);
}

void mailbox_close(struct mailbox *box)
{
    if (box->mirror) {
        const struct backend *backend = box->device->backend;
        backend->release(box->device->handle, box->out);
        backend->release(box->device->handle, box->in);
        backend->release_pinned(box->device->handle, box->mirror);
    } else {
        free(box->out);
        free(box->in);
    }
}

uint64_t *mailbox_draft(const struct mailbox *box)
{
    return box->mirror ? box->mirror : box->out;
}

bool mailbox_seal(const struct mailbox *box, struct error *err)
{
    return !box->mirror || copy(box, box->out, box->mirror, box->words, err);
}

bool mailbox_empty(const struct mailbox *box, int slots, struct error *err)
{
    return clear(box, box->in, slots * box->words, err);
}

const uint64_t *mailbox_read(const struct mailbox *box, int slots, struct error *err)
{
    if (!box->mirror)
        return box->in;
    return copy(box, box->mirror, box->in, slots * box->words, err) ? box->mirror : NULL;
}

void mailbox_compare(struct mailbox *box, const uint64_t *words, int64_t count, struct pattern pattern,
                     int from)
{
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++)
        for (uint64_t difference = words[i] ^ pattern_word(pattern, i); difference; difference >>= CHAR_BIT)
            wrong += (difference & UCHAR_MAX) != 0;
    if (!box->wrong_bytes)
        box->wrong_from = from;
    box->wrong_bytes += wrong;
    box->compared_bytes += count * WORD_BYTES;
}

const char *host_of_rank(const struct job *job, int rank)
{
    return record_rank_host(job->record, (size_t)rank, "an unknown host");
}

bool mailbox_verify(const struct mailbox *box, struct trial *trial, struct error *err)
{
    const struct job *job = trial->job;
    const struct ranks *ranks = job->ranks;
    int first = (int)ranks_reduce(ranks, box->wrong_bytes ? ranks->rank : INT_MAX, COMM_MIN);
    enum { COMPARED, WRONG, RECEIVERS, SENDER, SUM_COUNT };
    double sums[SUM_COUNT] = {(double)box->compared_bytes, (double)box->wrong_bytes, box->wrong_bytes > 0,
                              ranks->rank == first ? box->wrong_from : 0};
    comm_reduce(ranks->group, sums, SUM_COUNT, COMM_SUM);
    json_object_set_new(trial->result, "check",
                        json_pack("{ss sI sI}", "compared", "every byte received", "bytes",
                                  (json_int_t)sums[COMPARED], "wrong_bytes", (json_int_t)sums[WRONG]));
    if (first == INT_MAX)
        return true;
    struct phrase where = phrase("at rank %d on %s", first, host_of_rank(job, first));
    if (sums[SENDER] >= 0)
        phrase_add(&where, ", ", "from rank %.0f on %s", sums[SENDER], host_of_rank(job, (int)sums[SENDER]));
    if (sums[RECEIVERS] > 1)
        phrase_add(&where, ", ", "and at %.0f more of the ranks", sums[RECEIVERS] - 1);
    error_format(err, ERROR_WRONG_ANSWER, "%.0f of %.0f bytes arrived wrong, %s", sums[WRONG], sums[COMPARED],
                 where.text);
    return error_hint(err, "test the memory of those hosts, and read their adapters' error counters");
}
