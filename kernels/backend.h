/* The seam between the benchmarks and the hardware. A back end is a shared object that exports one
 * `const struct backend flopmark_backend` and needs no symbol from the program. */
#ifndef KERNELS_BACKEND_H
#define KERNELS_BACKEND_H

#include <stdint.h>

#include "common/error.h"

#define BACKEND_ABI 3
#define BACKEND_EXPORT __attribute__((visibility("default")))

struct device;
struct queue;
struct event;

enum device_kind { DEVICE_CPU, DEVICE_GPU };
enum answer { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

/* What a back end's speed says about a device. */
enum kernel_grade {
    KERNELS_TUNED,     /* made for this hardware, so a rate far below the peak is a fault */
    KERNELS_PORTABLE,  /* slower than the vendor's, so a GEMM's rate is a lower bound */
    KERNELS_SIMULATED, /* nothing: there is no such hardware */
};

/* What the device's own API says. Zero and "" mean that it does not say. */
struct device_info {
    enum device_kind kind;
    enum kernel_grade kernels;
    char name[128];
    char vendor[64];
    char uuid[48];        /* as NVML writes it: "GPU-8f6a..." */
    char pci_address[16]; /* "0000:3b:00.0" */
    char library[192];    /* the BLAS, its version, and its kernels or math mode */
    char driver[64];
    char warning[384]; /* a setting that slows the device, with the fix */
    int capability_major, capability_minor;
    int cores; /* SMs or compute units */
    int fp32_per_fp64;
    int memory_bus_bits;
    double clock_hz, memory_clock_hz;
    int64_t memory_bytes, largest_buffer_bytes, last_cache_bytes;
    enum answer fp64, ecc, unified_addressing, concurrent_kernels;
    bool integrated; /* its memory is the host's */
    bool watchdog;   /* a display's watchdog ends long launches */
    uint64_t peers;  /* bit i: it reaches the memory of this back end's device i directly */
};

struct device_request {
    int index;
    int part, parts; /* one of so many equal parts of the device, where `has_parts`; 0 parts is all of it */
    const int *cpus; /* a CPU device runs one thread on each of these, by the system's numbering */
    int cpu_count;
    int64_t memory_limit; /* allocations that pass it in sum fail; 0 for none */
};

/* Work on one queue happens in order; work on two is ordered only by events. */
enum queue_role { QUEUE_BULK, QUEUE_URGENT, QUEUE_UPLOAD, QUEUE_DOWNLOAD, QUEUE_COUNT };

/* Whatever takes a queue only enqueues. A device keeps its first failure, drops later work, and reports it
 * from `await` and `finish`. One thread at a time calls into a device. */
struct backend {
    uint32_t abi; /* BACKEND_ABI; the loader refuses any other value */
    const char *name;
    bool has_parts; /* it can cut a device into parts that run side by side */

    /* No driver or no device is ERROR_UNSUPPORTED, with the reason. Neither call occupies a device. */
    bool (*count)(int *devices, struct error *err);
    bool (*describe)(int index, struct device_info *info, struct error *err);

    /* One index may be open several times, as logical devices. */
    struct device *(*open)(const struct device_request *request, struct error *err);
    void (*close)(struct device *device);
    /* What can still be allocated, under the limit. Where memory is the host's, the caller caps it further.
     */
    int64_t (*free_bytes)(struct device *device);
    /* Host memory that this device copies from and to without blocking the caller. */
    void *(*allocate_pinned)(struct device *device, int64_t bytes, struct error *err);
    void (*release_pinned)(struct device *device, void *memory);

    struct queue *(*queue)(struct device *device, enum queue_role role);
    /* An event belongs to one device and lives until `release_event`. `wait`, `query` and `await` mean its
     * latest `record` at the time of the call; one that was never recorded has happened. */
    struct event *(*create_event)(struct device *device);
    void (*release_event)(struct event *event);
    void (*record)(struct queue *queue, struct event *event);
    void (*wait)(struct queue *queue, struct event *event);
    bool (*query)(struct event *event); /* has it happened, or the device failed? Never blocks */
    bool (*await)(struct event *event, struct error *err);
    bool (*finish)(struct device *device, struct error *err); /* waits for every queue */

    /* Optional, and all or none: memory on the device that has an address. `copy` takes such addresses, also
     * of this back end's other devices, and the host's. */
    void *(*allocate)(struct device *device, int64_t bytes, struct error *err);
    void (*release)(struct device *device, void *memory);
    void (*copy)(struct queue *queue, void *to, const void *from, int64_t bytes);
    /* Optional: lets `copy` go straight between these two devices, where the hardware can. */
    void (*reach_peer)(struct device *device, struct device *peer);
    /* Optional: makes the device current, and gives the queue as the cudaStream_t that NCCL takes. */
    void *(*cuda_stream)(struct queue *queue);
    /* Optional: sleeps so long, or until one of the device's events happens. */
    void (*doze)(struct device *device, double seconds);
    /* Optional: how many of the host's threads do the device's work. */
    int (*threads)(const struct device *device);

    /* Optional: a named range on the calling thread, for the vendor's profiler. */
    void (*mark_begin)(const char *name);
    void (*mark_end)(void);

    /* Each is NULL where the back end lacks it, and has its own header beside this one. */
    const struct lu_steps *lu;
    const struct solver_steps *solver;
    const struct mixed_steps *mixed;
    const struct gemm_steps *gemm;
    const struct probe_steps *probes;
};

#endif
