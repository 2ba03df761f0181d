#include "kernels/cuda/confined.h"

#include <stdlib.h>

#include "common/base.h"

enum { SPARED_SMS = 16, LEAST_SMS = 96 };
#define LEAST_FP64_FLOPS 5e12 /* below it the update always rules */

struct confined {
    struct queue queue;
    cudaEvent_t handover;
    struct green green;
};

void confined_open(struct device *device)
{
    if (device->confined || device->parts > 0 || device->capability < 90 || device->sms < LEAST_SMS ||
        device->fp64_flops < LEAST_FP64_FLOPS)
        return;
    struct confined *made = device->confined = must_allocate(1, sizeof *made);
    made->queue = (struct queue){.device = device, .role = QUEUE_BULK};
    made->green = green_sparing(device->index, SPARED_SMS);
    if (!green_stream(made->green, 0, &made->queue.stream))
        confined_close(device);
    else if (CUDA_TRY(device, cudaEventCreateWithFlags(&made->handover, cudaEventDisableTiming)) &&
             cuda_open_blas(&made->queue))
        cuda_aim_blas(&made->queue, made->green.sms);
}

void confined_close(struct device *device)
{
    struct confined *confined = device->confined;
    if (!confined)
        return;
    cuda_close_queue(&confined->queue);
    if (confined->handover)
        cudaEventDestroy(confined->handover);
    green_close(&confined->green);
    free(confined);
    device->confined = NULL;
}

static void hand_over(struct queue *from, struct queue *to)
{
    struct device *device = from->device;
    CUDA_TRY(device, cudaEventRecord(device->confined->handover, from->stream));
    CUDA_TRY(device, cudaStreamWaitEvent(to->stream, device->confined->handover, 0));
}

struct queue *confined_enter(struct queue *bulk)
{
    struct confined *confined = bulk->device->confined;
    if (!confined)
        return bulk;
    hand_over(bulk, &confined->queue);
    return &confined->queue;
}

void confined_leave(struct queue *bulk)
{
    if (bulk->device->confined)
        hand_over(&bulk->device->confined->queue, bulk);
}
