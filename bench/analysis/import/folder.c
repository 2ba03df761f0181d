/* A folder of records or, where it has none, of logs. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "bench/analysis/import/import.h"
#include "common/base.h"
#include "common/files.h"
#include "common/record/packed.h"

enum { LARGE_FILE = 8 << 20 };

struct folder {
    json_t *records;
    json_t *left_out; /* or NULL */
    bool packs;
    json_t *paths;
};

/* A record begins with "format" and "origin". It may have been cut off, wiped, or saved as UTF-16. */
static bool was_a_record(const char *text, size_t length)
{
    bool has_more = strstr(text, "\"origin\"") || strstr(text, "\"benchmark\"") || !strchr(text, '}');
    return memchr(text, '\0', length) || (strstr(text, "\"format\"") && has_more);
}

/* *broken is cleared for a file that was never a record or a log. */
static bool load_file(const struct folder *folder, const char *path, bool *broken, struct error *err)
{
    struct stat found;
    *broken = false;
    if (stat(path, &found) != 0 || !S_ISREG(found.st_mode))
        return error_set(err, ERROR_INPUT, "%s is not a file", path);
    size_t length, earlier = json_array_size(folder->records);
    char *text = read_file(path, &length, err);
    bool is_record = has_json_name(path);
    bool loaded = text && (is_record ? records_parse(text, length, path, folder->records, err)
                                     : import_text(text, length, path, HPL_AS_LOGGED, folder->records, err));
    if (loaded && folder->packs)
        records_pack(folder->records, earlier);
    else if (!loaded)
        *broken = is_record && (!text || was_a_record(text, length));
    if (text && !loaded && !*broken && (is_record || err->kind == ERROR_UNSUPPORTED))
        error_format(err, ERROR_INPUT, "%s is %s", path,
                     !length     ? "empty"
                     : is_record ? "not a flopmark record"
                                 : "not a log of HPL or STREAM");
    free(text);
    return loaded;
}

static json_t *describe_left_out(const char *path, bool broken, const struct error *err)
{
    return json_pack("{so so sb}", "path", text_or_null(path), "reason", text_or_null(err->message), "broken",
                     broken);
}

/* A large job's record takes hundreds of MB while it is parsed. Read first, it leaves that room to the
 * others. Returns the records of each such path. */
static json_t *load_large_records(struct folder folder)
{
    json_t *by_path = json_object();
    FOR_EACH_ITEM (item, folder.paths) {
        const char *path = json_string_value(item);
        struct stat found;
        struct error ignored;
        bool broken;
        if (!has_json_name(path) || stat(path, &found) != 0 || found.st_size < LARGE_FILE)
            continue;
        folder.records = json_array();
        if (load_file(&folder, path, &broken, &ignored))
            json_object_set_nocheck(by_path, path, folder.records);
        json_decref(folder.records);
    }
    return by_path;
}

/* "node#.log" for "logs/node17.log" */
static struct phrase name_pattern(const char *path)
{
    struct phrase pattern = {""};
    size_t used = 0;
    for (const char *c = basename(path); *c && used + 1 < sizeof pattern.text; c++)
        if (!isdigit((unsigned char)*c) || !isdigit((unsigned char)c[1]))
            pattern.text[used++] = isdigit((unsigned char)*c) ? '#' : *c;
    return pattern;
}

/* A file that is numbered like those that loaded, but did not load, is from a node that failed to write it.
 */
static void leave_out(const struct folder *folder, json_t *files, const json_t *patterns)
{
    FOR_EACH_ITEM (file, files)
        if (json_object_get(patterns, name_pattern(field_text(file, "path", "")).text))
            put_flag(file, "broken", true);
    json_array_extend(folder->left_out, files);
}

static bool load_records(const struct folder *folder, struct error *err)
{
    json_t *large = load_large_records(*folder), *patterns = json_object(), *others = json_array();
    bool loaded = true;
    for (size_t i = 0; loaded && i < json_array_size(folder->paths); i++) {
        const char *path = json_string_value(json_array_get(folder->paths, i));
        bool broken;
        if (!has_json_name(path))
            continue;
        if (json_object_get(large, path))
            json_array_extend(folder->records, json_object_get(large, path));
        else if (load_file(folder, path, &broken, err))
            put_flag(patterns, name_pattern(path).text, true);
        else if (folder->left_out)
            json_array_append_new(others, describe_left_out(path, broken, err));
        else
            loaded = false;
    }
    if (folder->left_out)
        leave_out(folder, others, patterns);
    json_decref(others);
    json_decref(patterns);
    json_decref(large);
    return loaded;
}

static void load_logs(const struct folder *folder)
{
    json_t *patterns = json_object(), *others = json_array();
    FOR_EACH_ITEM (item, folder->paths) {
        const char *path = json_string_value(item);
        struct error err;
        bool broken;
        if (has_json_name(path))
            continue;
        if (load_file(folder, path, &broken, &err))
            put_flag(patterns, name_pattern(path).text, true);
        else
            json_array_append_new(others, describe_left_out(path, broken, &err));
    }
    if (json_object_size(patterns))
        leave_out(folder, others, patterns);
    json_decref(patterns);
    json_decref(others);
}

static int is_candidate(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && entry->d_type != DT_DIR;
}

bool records_load_folder(const char *path, bool packs, json_t *records, json_t *left_out, struct error *err)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_candidate, versionsort);
    if (count < 0)
        return error_set(err, ERROR_INPUT, "cannot read '%s': %s", path, strerror(errno));
    const struct folder folder = {records, left_out, packs, json_array()};
    for (int i = 0; i < count; i++) {
        char *file =
            must_format("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", entries[i]->d_name);
        json_array_append_new(folder.paths, json_string_nocheck(file));
        free(file);
        free(entries[i]);
    }
    free((void *)entries);
    size_t earlier = json_array_size(records);
    bool loaded = load_records(&folder, err);
    if (loaded && json_array_size(records) == earlier)
        load_logs(&folder);
    json_decref(folder.paths);
    if (!loaded || json_array_size(records) > earlier)
        return loaded;
    error_set(err, ERROR_INPUT, "the folder '%s' holds no records (*.json) and no logs", path);
    return error_hint(err, "make one with 'flopmark run' or 'flopmark import'");
}
