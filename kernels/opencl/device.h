/* An open OpenCL device, as the rest of this back end sees it. */
#ifndef KERNELS_OPENCL_DEVICE_H
#define KERNELS_OPENCL_DEVICE_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "kernels/backend.h"

enum { OPENCL_MOST_DEVICES = 64 };

struct queue {
    struct device *device;
    enum queue_role role;
    cl_command_queue handle;
};

struct device {
    int index;
    cl_device_id id;
    cl_context context; /* one for each index, so that a program is compiled once in a process */
    struct device_info info;
    struct queue queues[QUEUE_COUNT];
    cl_command_queue service; /* for allocating, which must not wait for the work */
    int64_t memory_limit, allocated;
    struct allocation *allocations;
    struct loaded_kernel *kernels;
    char update_kernel[48];
    struct error failure; /* the first; its kind is ERROR_NONE until then */
};

static inline bool opencl_works(const struct device *device)
{
    return device->failure.kind == ERROR_NONE;
}

/* Keeps the first failure for `finish` to report, and is true on success. CLBlast's codes extend OpenCL's. */
bool opencl_check(struct device *device, cl_int status, const char *what);
/* Makes the call only if the device has not failed. */
#define OPENCL_TRY(device, function, ...) \
    (opencl_works(device) && opencl_check(device, function(__VA_ARGS__), #function))

/* Waits for every queue; false, with the first failure, if there was one. */
bool opencl_finish(struct device *device, struct error *err);
struct device *opencl_open(const struct device_request *request, struct error *err);
void opencl_close(struct device *device);

bool opencl_count(int *devices, struct error *err);
bool opencl_find(int index, cl_device_id *id, struct error *err);
bool opencl_describe(int index, struct device_info *info, struct error *err);

/* Device memory, counted against the limit. Not fitting is ERROR_NO_MEMORY, and does not fail the device. */
cl_mem opencl_allocate(struct device *device, int64_t bytes, struct error *err);
void opencl_release(struct device *device, cl_mem buffer); /* NULL is allowed */
bool opencl_has_room(struct device *device, int64_t bytes, struct error *err);
int64_t opencl_free_bytes(struct device *device);
void *opencl_allocate_pinned(struct device *device, int64_t bytes, struct error *err);
void opencl_release_pinned(struct device *device, void *memory);
void opencl_release_all(struct device *device);

/* These only enqueue, and allow no bytes at all. */
void opencl_write(struct queue *q, cl_mem to, int64_t offset, const void *from, int64_t bytes);
void opencl_read(struct queue *q, void *to, cl_mem from, int64_t offset, int64_t bytes);

extern const struct lu_steps opencl_lu_steps;
extern const struct gemm_steps opencl_gemm_steps;
extern const struct probe_steps opencl_probe_steps;

#endif
