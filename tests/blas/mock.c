/* An OpenBLAS that takes every CPU for a Prescott, reads OPENBLAS_CORETYPE only as it loads, and dies of too
 * many callers. MOCK_BLAS_CONFIG holds its build options. It computes nothing. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/backend.h"

BACKEND_EXPORT const char *openblas_get_config(void);
BACKEND_EXPORT const char *openblas_get_corename(void);
BACKEND_EXPORT void dgemm_(void);
BACKEND_EXPORT void sgemm_(void);
BACKEND_EXPORT void dgesv_(void);

static char config[128], core[32];
static long most_callers = 1;
static atomic_long callers;

__attribute__((constructor)) static void start(void)
{
    const char *options = getenv("MOCK_BLAS_CONFIG"), *chosen = getenv("OPENBLAS_CORETYPE");
    snprintf(config, sizeof config, "OpenBLAS 0.3.0 %s", options ? options : "");
    snprintf(core, sizeof core, "%s", chosen && strstr(config, "DYNAMIC_ARCH") ? chosen : "Prescott");
    const char *cap = strchr(config, '=');
    if (cap)
        most_callers = strtol(cap + 1, NULL, 10); /* as in a pthreads build of this age */
}

const char *openblas_get_config(void)
{
    return config;
}

const char *openblas_get_corename(void)
{
    return core;
}

void dgemm_(void)
{
    if (++callers > most_callers)
        _exit(EXIT_FAILURE);
    usleep(1000);
    callers--;
}

void sgemm_(void)
{
    dgemm_();
}

/* Never to be called: some versions of OpenBLAS run it on one thread. */
void dgesv_(void)
{
    _exit(EXIT_FAILURE);
}
