/* Reading and writing jansson trees where "unknown" is NAN in C and null in JSON. */
#ifndef COMMON_JSON_H
#define COMMON_JSON_H

#include <jansson.h>
#include <stdbool.h>

#include "common/phrase.h"

/* A path is keys joined by dots: "power.watts". A missing or mistyped field is NULL, NAN or the fallback. */
json_t *field(const json_t *object, const char *path);
double field_number(const json_t *object, const char *path);
const char *field_text(const json_t *object, const char *path, const char *fallback);
bool field_is(const json_t *object, const char *path, const char *text);
/* An absent field is the same as null. */
bool same_field(const json_t *one, const json_t *other, const char *path);

/* Declares `key`. What is no object has no keys. */
#define FOR_EACH_KEY(key, object) \
    for (const char *(key) = json_object_iter_key(json_object_iter(object)); (key); \
         (key) = json_object_iter_key(json_object_iter_next(object, json_object_key_to_iter(key))))

/* Declares `item`, and ITEM_index for its place. What is no array has no items. */
#define FOR_EACH_ITEM(item, array) \
    for (size_t item##_index = 0, item##_open = 1; item##_open && item##_index < json_array_size(array); \
         item##_open = !item##_open, item##_index++) \
        for (json_t * (item) = json_array_get(array, item##_index); item##_open; item##_open = 0)

/* These take one key. What is not finite, and NULL, is written as null. */
void put_number(json_t *object, const char *key, double value);
void put_integer(json_t *object, const char *key, json_int_t value);
void put_text(json_t *object, const char *key, const char *text);
void put_flag(json_t *object, const char *key, bool value);
/* Copies the fields that `keys` names, which ends with NULL. An absent one becomes null. */
void put_copies(json_t *object, const json_t *from, const char *const *keys);
/* Every key of `fields`, which it releases. */
void put_all(json_t *object, json_t *fields);

/* A text as it is, and anything else as JSON. */
struct phrase value_as_text(const json_t *value);

/* The items of an array of numbers. The caller frees them. */
double *numbers_in(const json_t *array);

json_t *number_or_null(double value);
/* Text that is not UTF-8 (a message cut short, a file name) keeps its ASCII and has '?' for the rest. */
json_t *text_or_null(const char *text);

/* The object or array under `key`, made if it is not there yet. */
json_t *ensure_object(json_t *object, const char *key);
json_t *ensure_array(json_t *object, const char *key);

#endif
