// LU with partial pivoting of up to STRIP_WIDTH columns in one launch. Beside a running update every launch
// waits for SMs to drain, so few launches matter as much as a short exchange per pivot.
#include <algorithm>

#include "kernels/cuda/early_launch.cuh"
#include "kernels/cuda/strip_rows.cuh"

constexpr int MAX_STAGING_THREADS = MAX_THREADS / 2; // no more rows than theirs fit in shared memory

// Turns the pivot rows into the lists of a packed panel. Following "was chosen as" from a vacated place ends
// at a top row that nobody chose, and no two such chains meet.
static __device__ void write_moves(const int *pivots, int width, int32_t *moves)
{
    __shared__ int chosen_as[STRIP_WIDTH];
    int i = threadIdx.x;
    if (i < width)
        chosen_as[i] = -1;
    __syncthreads();
    if (i < width && pivots[i] < width)
        chosen_as[pivots[i]] = i;
    __syncthreads();
    if (i >= width)
        return;
    int displaced = pivots[i] >= width ? i : -1;
    while (displaced >= 0 && chosen_as[displaced] >= 0)
        displaced = chosen_as[displaced];
    moves[i] = pivots[i];
    moves[STRIP_WIDTH + i] = displaced;
}

template <int WIDTH, int ROWS, template <int> class EXCHANGE, bool VOTED, bool STAGED = false>
static __global__ void __launch_bounds__(STAGED ? MAX_STAGING_THREADS : MAX_THREADS, 1)
    factor_strip(const strip part)
{
    __shared__ typename strip_rows<WIDTH, ROWS, VOTED, STAGED>::storage shared;
    __shared__ typename EXCHANGE<WIDTH>::storage letters;
    __shared__ candidate<WIDTH> elected[2];
    await_previous_kernel();
    strip_rows<WIDTH, ROWS, VOTED, STAGED> rows(shared, part);
    EXCHANGE<WIDTH> exchange(letters, part.mailbox, part.serial);
#pragma unroll 1
    for (int first = 0; first < part.width; first += WIDTH) {
        bool was_live[ROWS];
        memcpy(was_live, rows.live, sizeof was_live);
        rows.load_leaf(first);
#pragma unroll 1
        for (int turned = 0; turned < WIDTH; turned += TURN, rows.rotate()) {
#pragma unroll
            for (int c = 0; c < TURN; c++) {
                if (first + turned + c >= part.width)
                    break;
                const candidate<WIDTH> &best = exchange.choose(shared.offer, rows.offer(c), c);
                if (VOTED)
                    vote_on(part, first + turned + c, best, elected[c & 1]);
                rows.eliminate(first, turned, c, VOTED ? elected[c & 1] : best);
            }
        }
        if (STAGED)
            rows.finish_staged_leaf(first, was_live);
        else
            rows.finish_leaf(first, was_live);
    }
    if (blockIdx.x == 0)
        write_moves(shared.pivots, part.width, part.moves);
    if (rows.met_zero && threadIdx.x == 0)
        *part.zero_pivot = 1;
    exchange.leave();
}

// One column by one block, for a panel too tall to be resident.
static __global__ void __launch_bounds__(1024) factor_column(const strip part)
{
    __shared__ candidate<2> offers[32], elected;
    candidate<2> mine = {};
    for (int row = part.vote.first_offered + threadIdx.x; row < part.height; row += blockDim.x) {
        double value = part.values[row];
        if (pivot_key(value) > mine.key)
            mine = {{value, 0}, pivot_key(value), row};
    }
    if (best_lane(mine.key) == threadIdx.x % 32)
        offers[threadIdx.x / 32] = mine;
    __syncthreads();
    const candidate<2> &best = best_of(offers, 32), &pivot = part.vote.box ? elected : best;
    if (part.vote.box)
        vote_on(part, 0, best, elected);
    double reciprocal = pivot.values[0] != 0 ? 1 / pivot.values[0] : 0;
    for (int row = threadIdx.x; row < part.height; row += blockDim.x)
        if (row != pivot.row)
            part.values[row] *= reciprocal;
    if (threadIdx.x == 0) {
        part.moves[0] = (int32_t)pivot.row;
        part.moves[STRIP_WIDTH] = pivot.row ? 0 : -1;
        if (pivot.values[0] == 0)
            *part.zero_pivot = 1;
    }
}

using strip_kernel = void (*)(strip);

static int groups_of(int size, int count)
{
    return (count + size - 1) / size;
}

#ifdef HAS_CLUSTERS
enum { PLAIN, WITH_VOTES, WITH_STAGING };

// With one row to a thread, and with two.
static const strip_kernel cluster_kernels[][2] = {
    {factor_strip<16, 1, cluster_exchange, false>, factor_strip<16, 2, cluster_exchange, false>},
    {factor_strip<16, 1, cluster_exchange, true>, factor_strip<16, 2, cluster_exchange, true>},
    {factor_strip<16, 1, cluster_exchange, false, true>, factor_strip<16, 2, cluster_exchange, false, true>}};

static cudaError_t find_cluster_limits(int device, int sms, strip_limits *limits)
{
    cudaFuncAttributes built;
    int shared_bytes = 0, size = std::min(MAX_CLUSTER, sms);
    cudaError_t status = cudaFuncGetAttributes(&built, cluster_kernels[WITH_STAGING][1]);
    if (status == cudaSuccess)
        status = cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
    if (status != cudaSuccess || built.ptxVersion < 90)
        return status;
    limits->early = 1;
    limits->staging_bytes = shared_bytes - (int)built.sharedSizeBytes;
    for (int kind : {PLAIN, WITH_VOTES, WITH_STAGING}) {
        for (strip_kernel kernel : cluster_kernels[kind]) {
            cudaLaunchConfig_t launch = {};
            launch.gridDim = MAX_CLUSTER;
            launch.blockDim = kind == WITH_STAGING ? MAX_STAGING_THREADS : MAX_THREADS;
            launch.dynamicSmemBytes = kind == WITH_STAGING ? limits->staging_bytes : 0;
            int fits = 0;
            if (cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1) ||
                cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     (int)launch.dynamicSmemBytes) ||
                cudaOccupancyMaxPotentialClusterSize(&fits, kernel, &launch))
                cudaGetLastError(); // the mailbox serves such a card
            size = std::min(size, fits);
        }
    }
    for (int power = 2; power <= size; power *= 2)
        limits->cluster = power;
    return cudaSuccess;
}

struct cluster_shape {
    int blocks, threads, rows;

    cluster_shape(int largest, int height)
    {
        blocks = 2; // one block alone is no cluster, and may not use a cluster's instructions
        while (blocks < largest && blocks * STRIP_WIDTH < height)
            blocks *= 2;
        int share = groups_of(blocks, height);
        rows = share > MAX_THREADS / 2 ? 2 : 1;
        threads = 32 * groups_of(32, std::max((int)STRIP_WIDTH, groups_of(rows, share)));
    }

    int staging_bytes(int width) const
    {
        return threads * rows * staged_stride(width) * (int)sizeof(double);
    }
};

static cudaError_t launch_in_cluster(cudaStream_t stream, strip_limits limits, const strip &part)
{
    cluster_shape shape(limits.cluster, part.height);
    int staging_bytes = shape.staging_bytes(part.width);
    bool stages = staging_bytes <= limits.staging_bytes && shape.threads <= MAX_STAGING_THREADS;
    int kind = part.vote.box ? WITH_VOTES : stages ? WITH_STAGING : PLAIN;
    cudaLaunchAttribute cluster = {};
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {(unsigned)shape.blocks, 1, 1};
    cudaLaunchConfig_t launch = {};
    launch.gridDim = shape.blocks;
    launch.blockDim = shape.threads;
    launch.dynamicSmemBytes = kind == WITH_STAGING ? staging_bytes : 0;
    launch.stream = stream;
    cudaLaunchAttribute attributes[] = {cluster, early_attribute(limits.early)};
    launch.attrs = attributes;
    launch.numAttrs = 2;
    return cudaLaunchKernelEx(&launch, cluster_kernels[kind][shape.rows - 1], part);
}
#endif

extern "C" cudaError_t find_strip_limits(int sms, strip_limits *limits)
{
    int device = 0, cooperative = 0;
    cudaError_t status = cudaGetDevice(&device);
    if (status == cudaSuccess)
        status = cudaDeviceGetAttribute(&cooperative, cudaDevAttrCooperativeLaunch, device);
    *limits = {cooperative ? sms : 0, 0, 0, 0}; // the launch bounds promise one block to an SM
#ifdef HAS_CLUSTERS
    if (status == cudaSuccess)
        status = find_cluster_limits(device, sms, limits);
#endif
    return status;
}

static_assert(mailbox_exchange<WIDEST_LEAF>::WORDS * sizeof(uint4) == LETTER_BYTES, "the mailbox's size");

extern "C" strip_form choose_strip(strip_limits limits, int64_t height, int voted)
{
    if (height > (int64_t)limits.blocks * MAX_THREADS * MAX_ROWS)
        return {1, 2};
    // A strip that votes holds its SMs for longer. Where the update is long enough to hide it, it takes few,
    // and leaves more of its own work to cuBLAS.
    if (voted && height > limits.blocks * MAX_THREADS)
        return {STRIP_WIDTH / 2, 8};
    // A cluster's updates have only its few SMs, where cuBLAS has all.
    bool crowds_a_cluster = height > 1024 && height <= MAX_CLUSTER * MAX_THREADS * 2;
    return {crowds_a_cluster ? STRIP_WIDTH / 2 : STRIP_WIDTH,
            height > limits.blocks * MAX_THREADS * 2 ? 8 : WIDEST_LEAF};
}

template <bool VOTED> static strip_kernel mailbox_kernel(bool tall)
{
    return tall ? factor_strip<8, MAX_ROWS, mailbox_exchange, VOTED>
                : factor_strip<16, 2, mailbox_exchange, VOTED>;
}

extern "C" cudaError_t launch_factor_strip(cudaStream_t stream, strip_limits limits, strip part)
{
    if (part.leaf == 2) {
        factor_column<<<1, 1024, 0, stream>>>(part);
        return cudaGetLastError();
    }
    bool tall = part.leaf < WIDEST_LEAF;
#ifdef HAS_CLUSTERS
    if (!tall && part.height <= limits.cluster * MAX_THREADS * 2)
        return launch_in_cluster(stream, limits, part);
#endif
    strip_kernel kernel = part.vote.box ? mailbox_kernel<true>(tall) : mailbox_kernel<false>(tall);
    int blocks = groups_of(MAX_THREADS * (tall ? MAX_ROWS : 2), part.height);
    void *arguments[] = {&part};
    // Cooperative, because blocks that wait for each other must all be resident.
    return cudaLaunchCooperativeKernel((void *)kernel, blocks, MAX_THREADS, arguments, 0, stream);
}
