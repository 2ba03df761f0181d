/* Our own matrix product, and the search for the tiling that suits a device. */
#ifndef KERNELS_OPENCL_MULTIPLY_H
#define KERNELS_OPENCL_MULTIPLY_H

#include "kernels/opencl/blas.h"
#include "kernels/opencl/programs.h"

/* For large products. */
struct gemm_choice {
    int tiling;        /* our fastest */
    double flops;      /* its rate; 0 if unknown */
    bool library_wins; /* CLBlast is faster still */
};

/* As blas_multiply, but A and B may have any layout. */
void opencl_multiply(struct queue *q, struct gemm_choice choice, const struct gemm_shape *shape,
                     struct view a, struct view b, struct view c);
/* The choice, but with the narrow tiling if the product would not fill the device with its tiles. */
struct gemm_choice choice_for(const struct device *device, struct gemm_choice choice,
                              const struct gemm_shape *shape);
void name_tiling(int index, char *name, size_t size);

/* search.c. The choice that the user's cache has for this device and driver, or else a search of a few
 * seconds. It waits for the device. */
bool opencl_choose_gemm(struct device *device, enum precision precision, struct gemm_choice *choice,
                        struct error *err);

#endif
