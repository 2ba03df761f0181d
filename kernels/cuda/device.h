/* An open CUDA device, as the rest of this back end sees it. Launchers in .cu files take plain pointers and a
 * stream, are `extern "C"`, and return their launch's cudaError_t. */
#ifndef KERNELS_CUDA_DEVICE_H
#define KERNELS_CUDA_DEVICE_H

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "kernels/backend.h"
#include "kernels/cuda/green.h"

struct queue {
    struct device *device;
    enum queue_role role;
    cudaStream_t stream;
    cublasHandle_t blas; /* bound to the stream, with emulation off; NULL on the two copy queues */
};

struct device {
    int index;
    int capability; /* 90 for 9.0 */
    int sms;        /* the most that a launch may count on having at once */
    bool watchdog, integrated;
    double fp64_flops;  /* a rough rate, only for cutting work into launches that a watchdog allows */
    int parts;          /* of the card, this being one of them; 0 for the whole card */
    struct green green; /* that part's SMs */
    struct queue queues[QUEUE_COUNT];
    struct confined *confined; /* see confined.h; NULL without it */
    int64_t memory_limit, allocated;
    struct allocation *allocations;
    struct error failure; /* the first; its kind is ERROR_NONE until then */
};

/* Every step starts with this: it makes the device current, and is false once the device has failed. */
bool cuda_enter(struct device *device);

/* These keep the first failure for `finish` to report, and are true on success. */
bool cuda_check(struct device *device, cudaError_t status, const char *what);
bool cublas_check(struct device *device, cublasStatus_t status, const char *what);
#define CUDA_TRY(device, call) cuda_check(device, call, #call)
#define CUBLAS_TRY(device, call) cublas_check(device, call, #call)

/* Device memory, counted against the limit. Not fitting is ERROR_NO_MEMORY, and does not fail the device. */
void *cuda_allocate(struct device *device, int64_t bytes, struct error *err);
void cuda_release(struct device *device, void *memory); /* NULL is allowed */
int64_t cuda_free_bytes(struct device *device);
void *cuda_allocate_pinned(struct device *device, int64_t bytes, struct error *err);
void cuda_release_pinned(struct device *device, void *memory);
void cuda_copy(struct queue *queue, void *to, const void *from, int64_t bytes);

/* Waits for every queue; false, with the first failure, if there was one. */
bool cuda_finish(struct device *device, struct error *err);

bool cuda_open_blas(struct queue *queue); /* for a queue that has its stream */
void cuda_close_queue(struct queue *queue);

/* Has cuBLAS choose its kernels for this many SMs, or with 0 for all of the device's. Untold, it takes a part
 * for the whole card, and may choose clusters that the part cannot launch. FP64 products need no aim, as they
 * use no large clusters. */
void cuda_aim_blas(struct queue *queue, int sms);

struct device *cuda_open(const struct device_request *request, struct error *err);
void cuda_close(struct device *device);
bool cuda_count(int *devices, struct error *err);
bool cuda_describe(int index, struct device_info *info, struct error *err);

#endif
