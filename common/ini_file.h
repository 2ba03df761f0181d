/* An INI file as people save it: in any line ends, indented, or with a title above its first section. */
#ifndef COMMON_INI_FILE_H
#define COMMON_INI_FILE_H

#include <stddef.h>

#include "common/error.h"

struct ini_format {
    int limit_kb;
    const char *first_section; /* for the hint to a file that starts with a key */
    bool takes_long_values;    /* else a line has at most 197 bytes */
    bool (*begin_section)(void *context, const char *title, int line, struct error *err);
    bool (*take_key)(void *context, const char *key, const char *value, struct error *err);
    bool (*is_key)(const char *words); /* tells "key: value" from a title; may be NULL */
};

/* Cuts a comment and quotation marks off a value, in place. In free text, "#" needs a blank on both sides. */
char *ini_value(char *text, bool is_free_text);

/* An error gets the path and the line. */
bool ini_file_read(const char *text, size_t length, const char *path, const struct ini_format *format,
                   void *context, struct error *err);

#endif
