/* The sections of a machine file. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/base.h"
#include "common/ini_file.h"
#include "hosts/catalog/machine_keys.h"

struct reader {
    int line; /* of the section */
    struct machine *machine;
    struct part *part; /* NULL within [machine] */
    uint64_t machine_keys_seen, part_keys_seen;
};

static bool begin_part(struct reader *reader, enum part_kind kind, const char *title, struct error *err)
{
    if (reader->machine->part_count == MACHINE_MAX_PARTS) {
        error_set(err, ERROR_INPUT, "a machine may have at most %d parts", MACHINE_MAX_PARTS);
        return error_hint(err, "describe like parts once, with 'count'");
    }
    reader->part = &reader->machine->parts[reader->machine->part_count++];
    reader->part_keys_seen = 0;
    part_clear(reader->part);
    reader->part->kind = kind;
    reader->part->line = reader->line;
    snprintf(reader->part->section, sizeof reader->part->section, "%s", title);
    return true;
}

static bool begin_section(void *context, const char *title, int line, struct error *err)
{
    struct reader *reader = context;
    static const char *const kinds[] = {
        [PART_CPU] = "cpu", [PART_GPU] = "gpu", [PART_ACCELERATOR] = "accelerator", "machine"};
    char word[MACHINE_TEXT];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(title, " \t0123456789_-.:"), title);
    reader->line = line;
    reader->part = NULL;
    if (strcasecmp(word, "machine") == 0)
        return true;
    for (enum part_kind kind = PART_CPU; kind <= PART_ACCELERATOR; kind++)
        if (strcasecmp(word, kinds[kind]) == 0)
            return begin_part(reader, kind, title, err);
    error_set(err, ERROR_INPUT, "[%s] is not a section of a machine file", title);
    const char *nearest = nearest_word(word, kinds, COUNT_OF(kinds));
    if (nearest)
        return error_hint(err, "did you mean [%s]?", nearest);
    return error_hint(err, "use [machine], [cpu], [gpu] or [accelerator]");
}

static bool take_key(void *context, const char *key, const char *value, struct error *err)
{
    struct reader *reader = context;
    uint64_t *seen = reader->part ? &reader->part_keys_seen : &reader->machine_keys_seen;
    return machine_set_key(reader->machine, reader->part, key, value, seen, err);
}

bool machine_read(const char *text, size_t length, const char *path, struct machine *machine,
                  struct error *err)
{
    static const struct ini_format format = {MACHINE_MAX_KB, "[machine]", false,
                                             begin_section,  take_key,    NULL};
    machine_clear(machine);
    struct reader reader = {.machine = machine};
    bool valid = ini_file_read(text, length, path, &format, &reader, err);
    if (machine->format > MACHINE_FORMAT) {
        error_set(err, ERROR_INPUT, "%s: format %.0f is newer than this program", path, machine->format);
        return error_hint(err, "use a later release of flopmark");
    }
    if (valid && !reader.line) {
        error_set(err, ERROR_INPUT, "%s: not a machine file: it has no [machine], [cpu] or [gpu] line", path);
        return error_hint(err, "'flopmark info --ini' writes one to edit; logs go through 'flopmark import'");
    }
    return valid;
}
