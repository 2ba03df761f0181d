#include "common/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base.h"

json_t *field(const json_t *object, const char *path)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        char key[128] = "";
        memcpy(key, path, (size_t)min64(dot - path, sizeof key - 1));
        object = json_object_get(object, key);
    }
    return json_object_get(object, path);
}

double field_number(const json_t *object, const char *path)
{
    const json_t *value = field(object, path);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *field_text(const json_t *object, const char *path, const char *fallback)
{
    const char *text = json_string_value(field(object, path));
    return text ? text : fallback;
}

bool field_is(const json_t *object, const char *path, const char *text)
{
    const char *found = field_text(object, path, NULL);
    return found && strcmp(found, text) == 0;
}

bool same_field(const json_t *one, const json_t *other, const char *path)
{
    const json_t *a = field(one, path), *b = field(other, path);
    return json_equal(a ? a : json_null(), b ? b : json_null());
}

struct phrase value_as_text(const json_t *value)
{
    if (json_is_number(value))
        return phrase("%.12g", json_number_value(value));
    char *json = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12));
    struct phrase text = phrase("%s", json_is_string(value) ? json_string_value(value) : json ? json : "");
    free(json);
    return text;
}

double *numbers_in(const json_t *array)
{
    double *numbers = must_allocate(json_array_size(array), sizeof *numbers);
    FOR_EACH_ITEM (item, array)
        numbers[item_index] = json_number_value(item);
    return numbers;
}

json_t *number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *text_or_null(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    if (value)
        return value;
    char *ascii = must_format("%s", text);
    for (char *c = ascii; *c; c++)
        if ((unsigned char)*c > 127)
            *c = '?';
    value = json_string(ascii);
    free(ascii);
    return value;
}

void put_number(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, number_or_null(value));
}

void put_integer(json_t *object, const char *key, json_int_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

void put_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, text_or_null(text));
}

void put_flag(json_t *object, const char *key, bool value)
{
    json_object_set_new(object, key, json_boolean(value));
}

void put_all(json_t *object, json_t *fields)
{
    json_object_update(object, fields);
    json_decref(fields);
}

void put_copies(json_t *object, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_set(object, *keys, field(from, *keys) ? field(from, *keys) : json_null());
}

json_t *ensure_object(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

json_t *ensure_array(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}
