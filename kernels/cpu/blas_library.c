#include "kernels/cpu/blas_library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "kernels/cpu/memory.h"
#include "kernels/cpu/packed_gemm.h"
#include "kernels/cpu_loops.h"

/* The first that loads. On RHEL and Fedora the last is the serial build, and the others are the threaded
 * ones. */
#ifndef DEFAULT_BLAS
#define DEFAULT_BLAS "libopenblaso.so.0", "libopenblasp.so.0", "libopenblas.so.0"
#endif
#define CORE_SETTING "OPENBLAS_CORETYPE"
#define NO_CAP 2048
#define BIND(target, handle, name) (*(void **)&(target) = dlsym(handle, name))

/* The library starts with one thread and binds none: we place the threads. Left to the user's values, an
 * OpenMP runtime would pin the loading thread, and OpenBLAS would wait for threads that it was not given. */
static const struct setting {
    const char *name, *value; /* NULL unsets it */
} start_settings[] = {
    {"OMP_NUM_THREADS", "1"},  {"OPENBLAS_NUM_THREADS", "1"},   {"MKL_NUM_THREADS", "1"},
    {"BLIS_NUM_THREADS", "1"}, {"OPENBLAS_MAIN_FREE", "1"},     {"OMP_PROC_BIND", NULL},
    {"OMP_PLACES", NULL},      {"GOMP_CPU_AFFINITY", NULL},     {"KMP_AFFINITY", NULL},
    {"OMP_DYNAMIC", NULL},     {"OMP_THREAD_LIMIT", NULL},      {"OMP_WAIT_POLICY", NULL},
    {"GOMP_SPINCOUNT", NULL},  {"OMP_MAX_ACTIVE_LEVELS", NULL}, {"OMP_STACKSIZE", NULL},
};

/* OpenBLAS's x86 kernel sets. */
static const struct core {
    const char *name;
    enum cpu_isa isa;
} cores[] = {
    {"SkylakeX", ISA_AVX512}, {"Cooperlake", ISA_AVX512}, {"SapphireRapids", ISA_AVX512},
    {"Haswell", ISA_AVX2},    {"Zen", ISA_AVX2},          {"Excavator", ISA_AVX2},
    {"Sandybridge", ISA_AVX}, {"Bulldozer", ISA_AVX},     {"Piledriver", ISA_AVX},
    {"Steamroller", ISA_AVX}, {"Nehalem", ISA_SSE2},      {"Prescott", ISA_SSE2},
    {"Katmai", ISA_SSE2},     {"Core2", ISA_SSE2},        {"Penryn", ISA_SSE2},
    {"Dunnington", ISA_SSE2}, {"Atom", ISA_SSE2},         {"Nano", ISA_SSE2},
    {"Opteron", ISA_SSE2},    {"Opteron_SSE3", ISA_SSE2}, {"Barcelona", ISA_SSE2},
    {"Bobcat", ISA_SSE2},
};

static enum cpu_isa isa_of_core(const char *name)
{
    for (const struct core *core = cores; core < cores + COUNT_OF(cores); core++)
        if (strcasecmp(name, core->name) == 0)
            return core->isa;
    return ISA_NONE;
}

/* The kernels that this CPU should have instead, or NULL. Those that we don't know are newer than we are. */
static const char *better_core(const char *name)
{
    static const char *const best[ISA_COUNT] = {
        [ISA_AVX] = "Sandybridge", [ISA_AVX2] = "Haswell", [ISA_AVX512] = "SkylakeX"};
    enum cpu_isa used = isa_of_core(name), widest = cpu_widest_isa();
    return used != ISA_NONE && used < widest ? best[widest] : NULL;
}

static const char *ask(void *handle, const char *routine)
{
    const char *(*answer)(void);
    return BIND(answer, handle, routine) ? answer() : "";
}

static void put_setting(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

static char *replace_setting(const char *name, const char *value)
{
    const char *old = getenv(name);
    char *saved = old ? must_format("%s", old) : NULL;
    put_setting(name, value);
    return saved;
}

static void restore_setting(const char *name, char *saved)
{
    put_setting(name, saved);
    free(saved);
}

static void *open_with_core(const char *file, const char *core, struct error *err)
{
    char *saved = replace_setting(CORE_SETTING, core);
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        error_set(err, ERROR_UNSUPPORTED, "the BLAS does not load: %s", dlerror());
        error_hint(err, "install OpenBLAS (make bench does), or name a library in FLOPMARK_BLAS");
    }
    restore_setting(CORE_SETTING, saved);
    return handle;
}

static void warn_of_old_kernels(struct blas_library *library, const char *core, const char *users_core)
{
    const char *better = better_core(core);
    if (better && users_core)
        snprintf(library->warning, sizeof library->warning,
                 CORE_SETTING
                 "=%.32s makes OpenBLAS use its %s kernels, which are slower on this CPU than %s; "
                 "unset " CORE_SETTING,
                 users_core, core, better);
    else if (better)
        snprintf(library->warning, sizeof library->warning,
                 "this OpenBLAS has only %s kernels for a CPU that could use %s; install one built with "
                 "DYNAMIC_ARCH=1",
                 core, better);
}

/* Opens it again if it took this CPU for an older one, unless the user chose the kernels. */
static void *open_with_best_core(struct blas_library *library, const char *file, char *note,
                                 size_t note_bytes, const char *users_core, struct error *err)
{
    void *handle = open_with_core(file, users_core, err);
    if (!handle)
        return NULL;
    char first[32];
    snprintf(first, sizeof first, "%s", ask(handle, "openblas_get_corename"));
    if (users_core && *first)
        snprintf(note, note_bytes, ", " CORE_SETTING "=%.32s", users_core);
    if (!users_core && better_core(first)) {
        dlclose(handle);
        if (!(handle = open_with_core(file, better_core(first), err)))
            return NULL;
    }
    const char *core = ask(handle, "openblas_get_corename");
    if (strcmp(core, first) != 0)
        snprintf(note, note_bytes, ", corrected from %s", first);
    warn_of_old_kernels(library, core, users_core);
    if (isa_of_core(core) != ISA_NONE && !cpu_isa_supported(isa_of_core(core))) {
        error_set(err, ERROR_UNSUPPORTED, "OpenBLAS's %s kernels need %s, which this CPU lacks", core,
                  cpu_isa_name(isa_of_core(core)));
        error_hint(err, users_core ? "unset " CORE_SETTING : "install an OpenBLAS built with DYNAMIC_ARCH=1");
        return NULL;
    }
    return handle;
}

/* OpenBLAS has two buffers for each thread of its cap, and holds one itself. Callers beyond those crash some
 * versions. Before 0.3.25 the pthreads build's own threads keep one each, which leaves half. Built without
 * threads, it may lack the locks that two callers need. */
static void read_thread_limits(struct blas_library *library, const char *config)
{
    const char *cap = strstr(config, "MAX_THREADS=");
    library->most_threads = library->set_threads ? NO_CAP : 1;
    library->most_callers = NO_CAP;
    if (cap) {
        library->most_threads = (int)max64(1, strtol(strchr(cap, '=') + 1, NULL, 10));
        bool keeps_half = !library->openmp_parallel && strverscmp(config, "OpenBLAS 0.3.25") < 0;
        library->most_callers = keeps_half ? library->most_threads : 2 * library->most_threads - 1;
    } else if (strstr(config, "SINGLE_THREADED")) {
        library->most_threads = library->most_callers = 1;
    }
}

static void bind_threading(struct blas_library *library, void *handle)
{
    static const char *const setters[] = {"openblas_set_num_threads", "MKL_Set_Num_Threads",
                                          "bli_thread_set_num_threads", "omp_set_num_threads"};
    for (size_t i = 0; i < COUNT_OF(setters) && !library->set_threads; i++)
        BIND(library->set_threads, handle, setters[i]);
    BIND(library->set_openmp_threads, handle, "omp_set_num_threads");
    if (BIND(library->openmp_thread, handle, "omp_get_thread_num"))
        BIND(library->openmp_parallel, handle, "GOMP_parallel");
    else
        BIND(library->pin_own_thread, handle, "openblas_setaffinity");
    if (library->set_threads)
        library->set_threads(1); /* some runtimes read the environment only now */
}

static void name_library(struct blas_library *library, void *handle, const char *file, const char *note)
{
    const char *config = ask(handle, "openblas_get_config");
    char version[32];
    if (sscanf(config, "OpenBLAS %31s", version) == 1) {
        const char *threads = library->openmp_parallel ? "OpenMP" : "pthreads";
        snprintf(library->description, sizeof library->description, "OpenBLAS %s (%s, %s kernels%s)", version,
                 strstr(config, "SINGLE_THREADED") ? "serial" : threads, ask(handle, "openblas_get_corename"),
                 note);
        snprintf(library->solver_name, sizeof library->solver_name, "OpenBLAS dgesv");
    } else {
        snprintf(library->description, sizeof library->description, "%s", file);
        snprintf(library->solver_name, sizeof library->solver_name, "%s dgesv", basename(file));
    }
}

static bool open_and_bind(struct blas_library *library, const char *file, const char *users_core,
                          struct error *err)
{
    char note[64] = "";
    void *handle = open_with_best_core(library, file, note, sizeof note, users_core, err);
    if (!handle)
        return false;
    if (!BIND(library->dgemm, handle, "dgemm_") || !BIND(library->sgemm, handle, "sgemm_")) {
        error_set(err, ERROR_UNSUPPORTED, "%s is not a BLAS: it lacks dgemm_ or sgemm_", file);
        return error_hint(err, "name another in FLOPMARK_BLAS or with make BLAS=");
    }
    if (BIND(library->dgetrf, handle, "dgetrf_"))
        BIND(library->dgetrs, handle, "dgetrs_");
    if (BIND(library->return_buffer, handle, "blas_memory_free"))
        BIND(library->take_buffer, handle, "blas_memory_alloc");
    bind_threading(library, handle);
    read_thread_limits(library, ask(handle, "openblas_get_config"));
    name_library(library, handle, file, note);
    packed_gemm_adopt(handle, ask(handle, "openblas_get_corename"));
    return true;
}

static bool open_default(struct blas_library *library, const char *users_core, struct error *err)
{
    static const char *const files[] = {DEFAULT_BLAS};
    for (size_t i = 0; i + 1 < COUNT_OF(files); i++)
        if (open_and_bind(library, files[i], users_core, &(struct error){0}))
            return true;
    return open_and_bind(library, files[COUNT_OF(files) - 1], users_core, err);
}

static char *copy_of_setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? must_format("%s", value) : NULL;
}

bool blas_library_open(struct blas_library *library, struct error *err)
{
    if (address_space_left() < 2 * BLAS_BUFFER_BYTES) {
        error_set(err, ERROR_NO_MEMORY, "too little address space is left to load the BLAS");
        return error_hint(err, "raise ulimit -v and ulimit -d");
    }
    char *file = copy_of_setting("FLOPMARK_BLAS"), *users_core = copy_of_setting(CORE_SETTING);
    char *saved[COUNT_OF(start_settings)];
    for (size_t i = 0; i < COUNT_OF(saved); i++)
        saved[i] = replace_setting(start_settings[i].name, start_settings[i].value);
    bool opened =
        file ? open_and_bind(library, file, users_core, err) : open_default(library, users_core, err);
    for (size_t i = 0; i < COUNT_OF(saved); i++)
        restore_setting(start_settings[i].name, saved[i]);
    free(file);
    free(users_core);
    return opened;
}
