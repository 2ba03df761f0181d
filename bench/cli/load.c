#include "bench/cli/load.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/analysis/import/import.h"
#include "common/base.h"

static void stop_for_memory(void)
{
    int status = report_error(
        &(struct error){ERROR_NO_MEMORY, "out of memory: these records need more than this process may use",
                        "raise its limit (ulimit -v, or the job's --mem), or name fewer records at a time"});
    _exit(status);
}

/* jansson takes a failed allocation for a fault of the text, or drops the value. */
static void *allocate_for_json(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        stop_for_memory();
    return memory;
}

static bool load(const char *name, bool packs, json_t *records, json_t *left_out, struct error *err)
{
    on_out_of_memory(stop_for_memory);
    json_set_alloc_funcs(allocate_for_json, free);
    /* Freed pieces then merge at once, and the next record's tree lies together. */
    mallopt(M_MXFAST, 0);
    json_t *files = json_array();
    bool loaded = (packs ? records_load_packed : records_load_any)(name, records, files, err);
    FOR_EACH_ITEM (file, files)
        report_warning("left out: %s", field_text(file, "reason", ""));
    json_array_extend(left_out, files);
    json_decref(files);
    return loaded;
}

bool load_records(const char *name, json_t *records, json_t *left_out, struct error *err)
{
    return load(name, false, records, left_out, err);
}

bool load_packed_records(const char *name, json_t *records, json_t *left_out, struct error *err)
{
    return load(name, true, records, left_out, err);
}

bool load_terms(const struct arguments *args, enum precision *precision, struct prices *prices,
                struct error *err)
{
    if (!option(args, "precision") || precision_parse(option(args, "precision"), precision, err))
        return prices_open(prices, option(args, "prices"), err);
    error_prefix(err, "--precision: ");
    return false;
}

void warn_of_unused_prices(const struct prices *prices)
{
    FOR_EACH_KEY (key, prices->unknown)
        report_warning("%s", json_string_value(json_object_get(prices->unknown, key)));
}
