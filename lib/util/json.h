/* json-c, in the few ways that the verdict and the history use it. */
#pragma once

#include <json.h>

#include "lib/util/buffer.h"

static inline void json_release(json_object **object)
{
    json_object_put(*object);
}

/* Gathers the failures of many additions, to be checked once. */
struct json_writer {
    bool failed;
};

/* Adds `value` to an object, or to an array if `key` is NULL, and returns it. NULL marks a failure. */
json_object *json_add(struct json_writer *writer, json_object *parent, const char *key, json_object *value);
/* These leave out what is unknown: NULL and NAN. Text is cleaned, so that it is valid UTF-8. */
void json_add_text(struct json_writer *writer, json_object *parent, const char *key, const char *text);
void json_add_number(struct json_writer *writer, json_object *parent, const char *key, double number);
void json_add_flag(struct json_writer *writer, json_object *parent, const char *key, bool flag);

/* Appends the text of `root`, and a newline. */
int json_write(const struct json_writer *writer, json_object *root, struct buffer *out);

/* NULL unless the text is one object and nothing more. */
json_object *json_parse(const char *text, size_t size);

/* A member of that type. Otherwise NULL, NAN or false. */
json_object *json_member(json_object *parent, const char *key, json_type type);
const char *json_text(json_object *parent, const char *key);
double json_number(json_object *parent, const char *key);
bool json_flag(json_object *parent, const char *key);

/* 0 and NULL where `parent` has no such array. */
size_t json_count(json_object *parent, const char *key);
json_object *json_item(json_object *parent, const char *key, size_t index);
