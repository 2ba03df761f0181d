/* Feeds the text to inih line by line, so that errors have a line and no line is cut short. */
#include "common/ini_file.h"

#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"
#include "common/phrase.h"
#include "common/text.h"

enum { LONGEST_LINE = 197 }; /* what inih's buffer holds */

struct reader {
    const struct ini_format *format;
    void *context;
    const char *next;
    int line;
    bool in_section, failed;
    char *long_value; /* of this line, which inih gets without it */
    struct error *err;
};

/* Returns the length of what is left: the key and its '='. */
static size_t set_value_aside(struct reader *reader, const char *line, size_t length)
{
    size_t key_length = strcspn(line, "=\r\n") + 1;
    if (key_length > length)
        return length;
    const char *value = line + key_length + strspn(line + key_length, " \t"), *end = value;
    while (end < line + length && !(*end == ';' && isblank((unsigned char)end[-1])))
        end++;
    while (end > value && isblank((unsigned char)end[-1]))
        end--;
    reader->long_value = must_format("%.*s", (int)(end - value), value);
    return key_length;
}

/* inih drops whatever follows the ']'. */
static bool has_key_after_section(const char *line)
{
    const char *rest = line + strcspn(line, "]");
    return rest[strcspn(rest, "=;#")] == '=';
}

static bool is_title(const struct reader *reader, const char *line, size_t length)
{
    if (reader->in_section || *line == '[' || memchr(line, '=', length))
        return false;
    size_t key_length = strcspn(line, ":\r\n");
    return key_length == length || !reader->format->is_key ||
           !reader->format->is_key(phrase("%.*s", (int)key_length, line).text);
}

static char *next_line(char *line, int size, void *stream)
{
    struct reader *reader = stream;
    free(reader->long_value);
    reader->long_value = NULL;
    if (reader->failed || !*reader->next)
        return NULL;
    reader->line++;
    /* Without its indent, since inih would take an indented key for more of the value above. */
    const char *start = reader->next + strspn(reader->next, " \t\v\f");
    size_t length = strcspn(start, "\r\n");
    reader->next = start + length + (start[length] != '\0') + (strncmp(start + length, "\r\n", 2) == 0);
    if (is_title(reader, start, length) || *start == ';' || *start == '#')
        length = 0;
    if (length > LONGEST_LINE && reader->format->takes_long_values)
        length = set_value_aside(reader, start, length);
    snprintf(line, size, "%.*s", (int)length, start);
    if (length > LONGEST_LINE) {
        error_set(reader->err, ERROR_INPUT, "the line is longer than %d bytes", LONGEST_LINE);
        error_hint(reader->err, "shorten it");
        reader->failed = true;
    } else if (*line == '[' && has_key_after_section(line)) {
        error_set(reader->err, ERROR_INPUT, "a key stands on the line of its section");
        error_hint(reader->err, "start a new line after the ']'");
        reader->failed = true;
    } else if (*line == '[') {
        /* inih reports neither an empty section nor a repeated one. */
        const char *name = line + 1 + strspn(line + 1, " \t");
        reader->in_section = true;
        reader->failed = !reader->format->begin_section(
            reader->context, phrase("%.*s", (int)strcspn(name, "]"), name).text, reader->line, reader->err);
    }
    return reader->failed ? NULL : line;
}

static int take_key(void *user, const char *section __attribute__((unused)), const char *key,
                    const char *value)
{
    struct reader *reader = user;
    if (reader->in_section) {
        reader->failed = !reader->format->take_key(
            reader->context, key, reader->long_value ? reader->long_value : value, reader->err);
    } else {
        error_set(reader->err, ERROR_INPUT, "'%s' stands before any section", key);
        error_hint(reader->err, "start the file with %s; if the line is a title, put ';' before it",
                   reader->format->first_section);
        reader->failed = true;
    }
    return !reader->failed;
}

static char *with_plain_blanks(const char *text)
{
    char *plain = must_allocate(strlen(text) + 1, 1);
    for (char *to = plain; *text; to++) {
        bool blank = strncmp(text, NO_BREAK_SPACE, 2) == 0;
        *to = blank ? ' ' : *text;
        text += 1 + blank;
    }
    return plain;
}

bool ini_file_read(const char *text, size_t length, const char *path, const struct ini_format *format,
                   void *context, struct error *err)
{
    if (!text_check(&text, length, format->limit_kb, path, err))
        return false;
    char *plain = with_plain_blanks(text);
    struct reader reader = {format, context, plain, .err = err};
    int bad_line = ini_parse_stream(next_line, &reader, take_key, &reader);
    free(reader.long_value);
    free(plain);
    if (bad_line && (!reader.failed || bad_line < reader.line)) {
        error_set(err, ERROR_INPUT, "%s:%d: neither a [section] nor key = value", path, bad_line);
        return error_hint(err, "add the missing '=' or ']', or start a comment with ';'");
    }
    if (reader.failed)
        error_prefix(err, "%s:%d: ", path, reader.line);
    return !reader.failed;
}

char *ini_value(char *text, bool is_free_text)
{
    static const char *const marks[][2] = {{"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}};
    if (!is_free_text)
        text[strcspn(text, "#;")] = '\0';
    else if (strstr(text, " # ")) /* but "node #3" is a name */
        *strstr(text, " # ") = '\0';
    size_t length = strlen(text);
    while (length && isblank((unsigned char)text[length - 1]))
        text[--length] = '\0';
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        size_t width = strlen(marks[i][0]);
        if (strncmp(text, marks[i][0], width) != 0)
            continue;
        char *closing = strstr(text + width, marks[i][1]);
        if (closing == text + length - width)
            *closing = '\0';
        else if (closing || is_free_text)
            return text;
        return text + width; /* a comment may have taken the closing mark with it */
    }
    return text;
}
