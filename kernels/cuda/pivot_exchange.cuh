// How the blocks that share a strip agree on each pivot, without leaving the kernel. One warp of each
// block `sends` the block's best row; `choose` returns the best of all blocks, in shared memory, to every
// thread.
#pragma once

#include <cstdint>

#include "kernels/cuda/cluster.cuh"

constexpr unsigned WHOLE_WARP = 0xffffffffu;
constexpr int MAX_CLUSTER = 16;

template <int WIDTH> struct alignas(16) candidate {
    double values[WIDTH]; // the row, with the pivot itself replaced by its reciprocal
    uint64_t key;
    int64_t row;
};

// Orders magnitudes as integers, so a NaN wins and the search always ends. 0 is left for "no row".
__device__ inline uint64_t pivot_key(double value)
{
    return (uint64_t)(__double_as_longlong(value) & INT64_MAX) + (1ull << 40);
}

__device__ inline unsigned warp_max(unsigned value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(WHOLE_WARP, value);
#else
    for (int distance = 16; distance; distance /= 2)
        value = max(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
#endif
}

// One reduction over the leading bits, with the lane in the last five, settles all but near ties.
// With no row at all it is lane 0, whose offer always exists.
__device__ inline int best_lane(uint64_t key)
{
    unsigned lane = threadIdx.x % 32, high = (unsigned)(key >> 32), rough = (high | 31) ^ lane;
    unsigned best = warp_max(rough);
    if (__builtin_expect(!__any_sync(WHOLE_WARP, high && (rough ^ best) - 1 < 31), true))
        return ~best % 32;
    bool leads = high == warp_max(high);
    unsigned low = leads ? (unsigned)key : 0, best_low = warp_max(low);
    return __ffs(__ballot_sync(WHOLE_WARP, leads && low == best_low)) - 1;
}

template <int WIDTH> __device__ inline const candidate<WIDTH> &best_of(const candidate<WIDTH> *all, int count)
{
    int lane = threadIdx.x % 32;
    return all[best_lane(lane < count ? all[lane].key : 0)];
}

// Through global memory, for any number of resident blocks. Each 8 bytes carry their column's serial number,
// so letters need no fence and the boxes no clearing. Two sets of boxes are enough: a block writes column
// c + 2 only after all have sent c + 1, and so have read c.
template <int WIDTH> struct mailbox_exchange {
    static constexpr int WORDS = WIDTH + 2;
    static constexpr unsigned MAX_POLLS = 1u
                                          << 26; // many seconds: a lost block fails the run, never hangs it

    struct storage {
        candidate<WIDTH> winner[2];
    };
    storage &shared;
    uint4 *boxes;
    unsigned serial;

    __device__ mailbox_exchange(storage &shared, void *boxes, unsigned serial)
        : shared(shared), boxes((uint4 *)boxes), serial(serial)
    {
    }

    __device__ static uint4 peek(const uint4 *box)
    {
        uint4 word;
        asm volatile("ld.volatile.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(word.x), "=r"(word.y), "=r"(word.z), "=r"(word.w)
                     : "l"(box)
                     : "memory");
        return word;
    }

    __device__ static bool is_current(uint4 word, unsigned serial)
    {
        return word.y == serial && word.w == serial;
    }

    __device__ static uint64_t content(uint4 word)
    {
        return (uint64_t)word.z << 32 | word.x;
    }

    __device__ static void send(uint4 *box, uint64_t word, unsigned serial)
    {
        asm volatile("st.volatile.global.v4.u32 [%0], {%1, %2, %3, %2};" ::"l"(box), "r"((unsigned)word),
                     "r"(serial), "r"((unsigned)(word >> 32))
                     : "memory");
    }

    __device__ static uint64_t receive(const uint4 *box, unsigned serial, unsigned most_polls)
    {
        uint4 word = peek(box);
        for (unsigned polls = 0; !is_current(word, serial); word = peek(box))
            if (++polls == most_polls)
                __trap();
        return content(word);
    }

    // The keys lie side by side, so that polling them takes few requests, and those overlap.
    __device__ int best_block(const uint4 *keys) const
    {
        constexpr int AT_ONCE = 3;
        uint64_t best = 0;
        int block = 0, last = gridDim.x - 1;
#pragma unroll 1
        for (int first = threadIdx.x % 32; first <= last; first += 32 * AT_ONCE) {
            uint4 words[AT_ONCE];
            for (unsigned polls = 0, missing = 1; missing;) {
#pragma unroll
                for (int i = 0; i < AT_ONCE; i++)
                    words[i] = peek(keys + min(first + 32 * i, last));
                missing = 0;
#pragma unroll
                for (int i = 0; i < AT_ONCE; i++)
                    missing |= !is_current(words[i], serial);
                if (++polls == MAX_POLLS)
                    __trap();
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++)
                if (content(words[i]) > best)
                    best = content(words[i]), block = min(first + 32 * i, last);
        }
        return __shfl_sync(WHOLE_WARP, block, best_lane(best));
    }

    __device__ const candidate<WIDTH> &choose(const candidate<WIDTH> &offer, bool sends, int column)
    {
        serial++;
        candidate<WIDTH> &winner = shared.winner[column & 1];
        if (sends) {
            int lane = threadIdx.x % 32;
            uint4 *keys = boxes + (column & 1) * gridDim.x * WORDS, *rest = keys + gridDim.x;
            auto box = [&](int block) {
                return lane == WIDTH ? keys + block : rest + block * (WORDS - 1) + min(lane, WIDTH);
            };
            if (lane < WORDS)
                send(box(blockIdx.x), ((const uint64_t *)&offer)[lane], serial);
            int block = best_block(keys);
            if (lane < WORDS)
                ((uint64_t *)&winner)[lane] = receive(box(block), serial, MAX_POLLS);
        }
        __syncthreads();
        return winner;
    }

    __device__ void leave()
    {
    }
};

// Straight into the shared memory of every block of one thread-block cluster: a third of the latency.
template <int WIDTH> struct cluster_exchange {
    struct storage {
        candidate<WIDTH> inbox[2][MAX_CLUSTER];
        uint64_t arrived[2]; // barriers that count the bytes of one column's letters
    };
    // Neighbouring lanes send the parts of one letter, which then travel together.
    static constexpr unsigned PARTS = sizeof(candidate<WIDTH>) / 16, AT_ONCE = 32 / PARTS;
    storage &shared;
    unsigned barriers, own_part; // addresses in this block

    __device__ cluster_exchange(storage &shared, void *, unsigned)
        : shared(shared), barriers(shared_address(shared.arrived)),
          own_part(shared_address(&shared.inbox[0][blockIdx.x]) + threadIdx.x % 32 % PARTS * 16)
    {
        asm volatile("" : "+r"(barriers), "+r"(own_part)); // never recomputed
        if (threadIdx.x < 2)
            CLUSTER_ASM("mbarrier.init.shared::cta.b64 [%0], 1;\nfence.mbarrier_init.release.cluster;" ::"r"(
                            barriers + 8 * threadIdx.x)
                        : "memory");
        meet_cluster();
    }

    // For one warp.
    __device__ void send(const candidate<WIDTH> &offer, unsigned box, unsigned barrier) const
    {
        unsigned lane = threadIdx.x % 32, first = lane < AT_ONCE * PARTS ? lane / PARTS : MAX_CLUSTER;
        ulonglong2 part = ((const ulonglong2 *)&offer)[lane % PARTS];
#pragma unroll
        for (unsigned round = 0; round < MAX_CLUSTER; round += AT_ONCE) {
            unsigned block = (first + round) & (gridDim.x - 1), their_box = address_in(block, box),
                     their_barrier = address_in(block, barrier);
            if (first + round < gridDim.x)
                CLUSTER_ASM("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.b64 "
                            "[%0], {%1, %2}, [%3];" ::"r"(their_box),
                            "l"(part.x), "l"(part.y), "r"(their_barrier)
                            : "memory");
        }
        if (lane == 0)
            CLUSTER_ASM("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
                        "r"(gridDim.x * PARTS * 16)
                        : "memory");
    }

    __device__ const candidate<WIDTH> &choose(const candidate<WIDTH> &offer, bool sends, int column)
    {
        unsigned set = column & 1, barrier = barriers + 8 * set;
        if (sends)
            send(offer, own_part + set * (unsigned)sizeof shared.inbox[0], barrier);
        await_barrier(barrier, column >> 1 & 1);
        __syncwarp();
        return best_of(shared.inbox[set], gridDim.x);
    }

    __device__ void leave()
    {
        meet_cluster();
    }
};
