#include "kernels/cuda/device.h"

#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "kernels/cuda/confined.h"

/* The driver loads kernels, and cuBLAS takes workspace, after the benchmark has sized itself. */
#define LIBRARY_RESERVE (192 * MIB)

struct allocation {
    void *memory;
    int64_t bytes;
    struct allocation *next;
};

static bool keep_failure(struct device *device, enum error_kind kind, const char *what, const char *cause)
{
    if (device->failure.kind == ERROR_NONE)
        error_set(&device->failure, kind, "%.*s failed: %s", (int)strcspn(what, "("), what, cause);
    return false;
}

static void hint_at_versions(struct error *err)
{
    int driver = 0;
    cudaDriverGetVersion(&driver);
    error_hint(err,
               "this build is for CUDA %d.%d and the driver supports %d.%d: update the driver, or rebuild "
               "with its toolkit",
               CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, driver / 1000, driver % 1000 / 10);
}

bool cuda_check(struct device *device, cudaError_t status, const char *what)
{
    if (status == cudaSuccess)
        return true;
    if (device->failure.kind != ERROR_NONE)
        return false;
    bool cannot_load = status == cudaErrorUnsupportedPtxVersion || status == cudaErrorNoKernelImageForDevice;
    bool taken = status == cudaErrorDevicesUnavailable;
    enum error_kind kind = status == cudaErrorMemoryAllocation ? ERROR_NO_MEMORY : ERROR_DEVICE;
    keep_failure(device, cannot_load || taken ? ERROR_UNSUPPORTED : kind, what, cudaGetErrorString(status));
    if (cannot_load && CUDART_VERSION >= 13000 && device->capability < 75)
        error_hint(&device->failure,
                   "CUDA 13 has no support for cards before Turing: rebuild with a CUDA 12 toolkit");
    else if (cannot_load)
        hint_at_versions(&device->failure);
    if (taken)
        error_hint(&device->failure, "another process holds the GPU; nvidia-smi names it");
    return false;
}

bool cublas_check(struct device *device, cublasStatus_t status, const char *what)
{
    return status == CUBLAS_STATUS_SUCCESS ||
           keep_failure(device, status == CUBLAS_STATUS_ALLOC_FAILED ? ERROR_NO_MEMORY : ERROR_DEVICE, what,
                        cublasGetStatusString(status));
}

bool cuda_enter(struct device *device)
{
    return device->failure.kind == ERROR_NONE && CUDA_TRY(device, cudaSetDevice(device->index));
}

bool cuda_finish(struct device *device, struct error *err)
{
    /* Also after a failure: what was queued before it may still use the caller's memory. */
    CUDA_TRY(device, cudaSetDevice(device->index));
    for (int role = 0; role < QUEUE_COUNT; role++)
        CUDA_TRY(device, cudaStreamSynchronize(device->queues[role].stream));
    if (device->failure.kind == ERROR_NONE)
        return true;
    *err = device->failure;
    return false;
}

int64_t cuda_free_bytes(struct device *device)
{
    size_t free_bytes = 0, total = 0;
    if (!cuda_enter(device) || !CUDA_TRY(device, cudaMemGetInfo(&free_bytes, &total)))
        return 0;
    /* Where the memory is the host's, CUDA takes cached files for used, though the kernel gives them up. */
    int64_t usable =
        (device->integrated ? (int64_t)total - device->allocated : (int64_t)free_bytes) - LIBRARY_RESERVE;
    usable /= max64(device->parts, 1);
    if (device->memory_limit)
        usable = min64(usable, device->memory_limit - device->allocated);
    return max64(usable, 0);
}

void *cuda_allocate(struct device *device, int64_t bytes, struct error *err)
{
    if (!cuda_enter(device)) {
        *err = device->failure;
        return NULL;
    }
    void *memory = NULL;
    bool allowed = !device->memory_limit || bytes <= device->memory_limit - device->allocated;
    cudaError_t status = allowed ? cudaMalloc(&memory, (size_t)max64(bytes, 1)) : cudaErrorMemoryAllocation;
    if (status == cudaErrorMemoryAllocation) {
        cudaGetLastError(); /* or the next launch would report it */
        error_set(err, ERROR_NO_MEMORY, "cannot allocate %.2f GB on the GPU, which has %.2f GB free",
                  (double)bytes / 1e9, (double)cuda_free_bytes(device) / 1e9);
        error_hint(err, "use a smaller --size");
        return NULL;
    }
    if (!cuda_check(device, status, "cudaMalloc")) {
        *err = device->failure;
        return NULL;
    }
    struct allocation *entry = must_allocate(1, sizeof *entry);
    *entry = (struct allocation){memory, bytes, device->allocations};
    device->allocations = entry;
    device->allocated += bytes;
    return memory;
}

void cuda_release(struct device *device, void *memory)
{
    struct allocation **link = &device->allocations;
    while (*link && (*link)->memory != memory)
        link = &(*link)->next;
    struct allocation *entry = *link;
    if (!entry)
        return;
    cudaSetDevice(device->index);
    cudaFree(memory);
    device->allocated -= entry->bytes;
    *link = entry->next;
    free(entry);
}

bool cuda_open_blas(struct queue *queue)
{
    struct device *device = queue->device;
    return CUBLAS_TRY(device, cublasCreate(&queue->blas)) &&
           CUBLAS_TRY(device, cublasSetStream(queue->blas, queue->stream)) &&
           CUBLAS_TRY(device, cublasSetMathMode(queue->blas, CUBLAS_DEFAULT_MATH));
}

void cuda_aim_blas(struct queue *queue, int sms)
{
    CUBLAS_TRY(queue->device, cublasSetSmCountTarget(queue->blas, sms ? sms : queue->device->green.sms));
}

void cuda_close_queue(struct queue *queue)
{
    if (queue->blas)
        cublasDestroy(queue->blas);
    if (queue->stream)
        cudaStreamDestroy(queue->stream);
}

static bool open_queue(struct device *device, enum queue_role role)
{
    struct queue *queue = &device->queues[role];
    *queue = (struct queue){.device = device, .role = role};
    int lowest = 0, highest = 0;
    if (!CUDA_TRY(device, cudaDeviceGetStreamPriorityRange(&lowest, &highest)))
        return false;
    int priority = role == QUEUE_BULK ? lowest : highest;
    if (device->parts == 0
            ? !CUDA_TRY(device, cudaStreamCreateWithPriority(&queue->stream, cudaStreamNonBlocking, priority))
            : !green_stream(device->green, priority, &queue->stream))
        return keep_failure(device, ERROR_DEVICE, "cuGreenCtxStreamCreate", "the driver refused");
    return (role != QUEUE_BULK && role != QUEUE_URGENT) || cuda_open_blas(queue);
}

static bool take_part(struct device *device, const struct device_request *request)
{
    device->green = green_part(device->index, request->part, request->parts);
    if (!device->green.context) {
        error_set(&device->failure, ERROR_UNSUPPORTED, "cuda:%d cannot be cut into %d parts", device->index,
                  request->parts);
        return error_hint(&device->failure, "each part needs 8 of its %d SMs, and CUDA 12.5 or later",
                          device->sms);
    }
    device->parts = request->parts;
    device->sms = (int)min64(device->sms, device->green.sms);
    return true;
}

/* Lets the tests take a small or a display card's paths on a large one. */
static void apply_test_limits(struct device *device)
{
    const char *sms = getenv("FLOPMARK_CUDA_SMS");
    if (sms)
        device->sms = (int)max64(1, min64(device->sms, strtol(sms, NULL, 10)));
    if (getenv("FLOPMARK_CUDA_WATCHDOG")) {
        device->watchdog = true;
        device->fp64_flops = 1e11;
    }
}

/* A lone kernel shows at once whether this build can run on this card and driver. */
cudaError_t launch_nothing(cudaStream_t stream);

struct device *cuda_open(const struct device_request *request, struct error *err)
{
    struct device_info info;
    if (!cuda_describe(request->index, &info, err))
        return NULL;
    struct device *device = must_allocate(1, sizeof *device);
    double fp32_flops = 128 * info.cores * info.clock_hz; /* the least of any family */
    *device = (struct device){.index = request->index,
                              .capability = 10 * info.capability_major + info.capability_minor,
                              .sms = info.cores,
                              .watchdog = info.watchdog,
                              .integrated = info.integrated,
                              .fp64_flops = fp32_flops / (info.fp32_per_fp64 ? info.fp32_per_fp64 : 64),
                              .memory_limit = request->memory_limit};
    apply_test_limits(device);
    cudaGetLastError(); /* of an attribute that this card lacks; the first launch would report it */
    bool opened = cuda_enter(device) && (request->parts <= 1 || take_part(device, request));
    for (int role = 0; opened && role < QUEUE_COUNT; role++)
        opened = open_queue(device, (enum queue_role)role);
    if (opened && CUDA_TRY(device, launch_nothing(device->queues[QUEUE_BULK].stream)))
        return device;
    *err = device->failure;
    cuda_close(device);
    return NULL;
}

void cuda_close(struct device *device)
{
    while (device->allocations)
        cuda_release(device, device->allocations->memory);
    cudaSetDevice(device->index);
    confined_close(device);
    for (int role = 0; role < QUEUE_COUNT; role++)
        cuda_close_queue(&device->queues[role]);
    green_close(&device->green);
    free(device);
}

bool cuda_count(int *devices, struct error *err)
{
    /* These would turn FP64 and FP32 results into emulated ones unseen; cuBLAS and cuSOLVER read them late.
     */
    unsetenv("CUBLAS_EMULATE_DOUBLE_PRECISION");
    unsetenv("CUBLAS_EMULATE_SINGLE_PRECISION");
    unsetenv("NVIDIA_TF32_OVERRIDE");
    /* With fewer, streams share queues, and a vote waits behind an update. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
    cudaError_t status = cudaGetDeviceCount(devices);
    if (status == cudaSuccess)
        return true;
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return error_set(err, ERROR_UNSUPPORTED, "no NVIDIA driver is loaded");
    error_set(err, ERROR_UNSUPPORTED, "%s", cudaGetErrorString(status));
    if (status == cudaErrorInsufficientDriver)
        hint_at_versions(err);
    else if (getenv("CUDA_VISIBLE_DEVICES"))
        error_hint(err, "CUDA_VISIBLE_DEVICES is '%s'", getenv("CUDA_VISIBLE_DEVICES"));
    return false;
}
