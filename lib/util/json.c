#include "lib/util/json.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "lib/util/text.h"

json_object *json_add(struct json_writer *writer, json_object *parent, const char *key, json_object *value)
{
    if (parent && value &&
        (key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value)) == 0)
        return value;
    json_object_put(value);
    writer->failed = true;
    return NULL;
}

void json_add_text(struct json_writer *writer, json_object *parent, const char *key, const char *text)
{
    CLEANUP(buffer_done) struct buffer clean = {0};

    if (!text)
        return;
    text_add_clean(&clean, text);
    json_add(writer, parent, key, clean.failed ? NULL : json_object_new_string(buffer_text(&clean)));
}

void json_add_number(struct json_writer *writer, json_object *parent, const char *key, double number)
{
    char text[32];

    /* json-c's own 17 digits would turn 0.1 into 0.10000000000000001. */
    snprintf(text, sizeof(text), "%.15g", number);
    if (isfinite(number))
        json_add(writer, parent, key, json_object_new_double_s(number, text));
}

void json_add_flag(struct json_writer *writer, json_object *parent, const char *key, bool flag)
{
    json_add(writer, parent, key, json_object_new_boolean(flag));
}

int json_write(const struct json_writer *writer, json_object *root, struct buffer *out)
{
    const int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    const char *text = writer->failed ? NULL : json_object_to_json_string_ext(root, style);

    if (!text)
        return -ENOMEM;
    buffer_add_text(out, text);
    buffer_add_text(out, "\n");
    return out->failed ? -ENOMEM : 0;
}

json_object *json_parse(const char *text, size_t size)
{
    json_tokener *tokener = size > 0 && size < INT_MAX && !memchr(text, '\0', size) ? json_tokener_new() : NULL;

    if (!tokener)
        return NULL;
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *root = json_tokener_parse_ex(tokener, text, (int)size);
    json_tokener_free(tokener);
    if (!json_object_is_type(root, json_type_object))
        json_object_put(TAKE(root));
    return root;
}

json_object *json_member(json_object *parent, const char *key, json_type type)
{
    json_object *member;

    return json_object_object_get_ex(parent, key, &member) && json_object_is_type(member, type) ? member : NULL;
}

const char *json_text(json_object *parent, const char *key)
{
    return json_object_get_string(json_member(parent, key, json_type_string));
}

double json_number(json_object *parent, const char *key)
{
    json_object *member = json_member(parent, key, json_type_int);

    if (!member)
        member = json_member(parent, key, json_type_double);
    return member ? json_object_get_double(member) : NAN;
}

bool json_flag(json_object *parent, const char *key)
{
    return json_object_get_boolean(json_member(parent, key, json_type_boolean));
}

size_t json_count(json_object *parent, const char *key)
{
    json_object *array = json_member(parent, key, json_type_array);

    return array ? json_object_array_length(array) : 0;
}

json_object *json_item(json_object *parent, const char *key, size_t index)
{
    json_object *array = json_member(parent, key, json_type_array);

    return array ? json_object_array_get_idx(array, index) : NULL;
}
