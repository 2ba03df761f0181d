/* An OpenCL driver with one GPU that only describes itself. OCL_ICD_VENDORS names this library, and each
 * FAKE_CL_* variable below answers one query; one that is unset is a query that the driver lacks. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "kernels/backend.h"

static const struct query {
    cl_device_info what;
    enum { TEXT, INT, LONG, HEX } form;
    const char *variable, *fallback;
} queries[] = {
    {CL_DEVICE_NAME, TEXT, "FAKE_CL_NAME", "Example GPU"},
    {CL_DEVICE_VERSION, TEXT, "FAKE_CL_VERSION", "OpenCL 2.0"},
    {CL_DEVICE_BOARD_NAME_AMD, TEXT, "FAKE_CL_BOARD", NULL},
    {CL_DEVICE_TYPE, LONG, "FAKE_CL_TYPE", "4"},
    {CL_DEVICE_COMPILER_AVAILABLE, INT, "FAKE_CL_COMPILER", "1"},
    {CL_DEVICE_MAX_COMPUTE_UNITS, INT, "FAKE_CL_UNITS", "10"},
    {CL_DEVICE_MAX_CLOCK_FREQUENCY, INT, "FAKE_CL_MHZ", "1000"},
    {CL_DEVICE_GLOBAL_MEM_SIZE, LONG, "FAKE_CL_MEMORY", "8000000000"},
    {CL_DEVICE_DOUBLE_FP_CONFIG, LONG, "FAKE_CL_FP64", "63"},
    {CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, INT, "FAKE_CL_CAPABILITY", NULL},
    {CL_DEVICE_TOPOLOGY_AMD, HEX, "FAKE_CL_TOPOLOGY", NULL},
    {0x4008, INT, "FAKE_CL_NVIDIA_BUS", NULL},
    {0x410F, HEX, "FAKE_CL_BUS_INFO", NULL},
    {0x106A, HEX, "FAKE_CL_UUID", NULL},
};

static cl_int reply(const void *value, size_t size, size_t room, void *to, size_t *size_to)
{
    if (to && room < size)
        return CL_INVALID_VALUE;
    if (to)
        memcpy(to, value, size);
    if (size_to)
        *size_to = size;
    return CL_SUCCESS;
}

static cl_int reply_in_form(const struct query *query, const char *text, size_t room, void *to, size_t *size)
{
    if (query->form == TEXT)
        return reply(text, strlen(text) + 1, room, to, size);
    if (query->form == INT)
        return reply(&(cl_uint){strtoul(text, NULL, 10)}, sizeof(cl_uint), room, to, size);
    if (query->form == LONG)
        return reply(&(cl_ulong){strtoull(text, NULL, 10)}, sizeof(cl_ulong), room, to, size);
    unsigned char bytes[32];
    size_t count = 0;
    for (; count < sizeof bytes && text[0] && text[1]; text += 2)
        bytes[count++] = strtoul((const char[]){text[0], text[1], '\0'}, NULL, 16);
    return reply(bytes, count, room, to, size);
}

static cl_int device_info(cl_device_id device, cl_device_info what, size_t room, void *to, size_t *size)
{
    (void)device;
    for (const struct query *query = queries; query < queries + COUNT_OF(queries); query++) {
        const char *given = getenv(query->variable), *text = given ? given : query->fallback;
        if (query->what == what && text)
            return reply_in_form(query, text, room, to, size);
    }
    return CL_INVALID_VALUE;
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info what, size_t room, void *to,
                            size_t *size)
{
    (void)platform;
    const char *text = what == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : "OpenCL 1.2 fake";
    return reply(text, strlen(text) + 1, room, to, size);
}

static cl_icd_dispatch dispatch;
static cl_icd_dispatch *handle = &dispatch; /* every object starts with its driver's table */

static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids,
                           cl_uint *count)
{
    (void)platform;
    if (!(type & CL_DEVICE_TYPE_GPU))
        return CL_DEVICE_NOT_FOUND;
    if (room)
        *ids = (cl_device_id)&handle;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_context refuse_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *ids,
                                 void (*notify)(const char *, const void *, size_t, void *), void *argument,
                                 cl_int *status)
{
    (void)properties, (void)count, (void)ids, (void)notify, (void)argument;
    if (status)
        *status = CL_DEVICE_NOT_AVAILABLE;
    return NULL;
}

static cl_int list_platforms(cl_uint room, cl_platform_id *ids, cl_uint *count)
{
    dispatch = (cl_icd_dispatch){.clGetPlatformInfo = platform_info,
                                 .clGetDeviceIDs = list_devices,
                                 .clGetDeviceInfo = device_info,
                                 .clCreateContext = refuse_context};
    if (room)
        *ids = (cl_platform_id)&handle;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

BACKEND_EXPORT void *clGetExtensionFunctionAddress(const char *name)
{
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0)
        return __extension__(void *) list_platforms;
    return strcmp(name, "clGetPlatformInfo") == 0 ? __extension__(void *) platform_info : NULL;
}
