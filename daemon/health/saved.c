#include "daemon/health/saved.h"

#include <errno.h>

#include "lib/util/real.h"
#include "lib/util/text.h"

/* Seconds. No time in a sound file comes near it, and sums of a few still fit an instant. */
#define LONGEST_TIME 1e11

const struct saved saved_trail[] = {SAVE_NUMBER(struct trail, total), SAVE_TIME(struct trail, read_at), {0}};

static bool is_list(const struct saved *row)
{
    return row->size > row->item_size;
}

static bool is_zero(const struct saved *row, const char *item)
{
    return item[0] == 0 && (row->kind == SAVED_TEXT || memcmp(item, item + 1, row->item_size - 1) == 0);
}

static double age_of(instant at, instant now)
{
    return MAX(MIN(whole_part((double)(now - at) / MILLISECOND) / 1000, LONGEST_TIME), -LONGEST_TIME);
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the tables are nested. */
static void encode_item(struct json_writer *w, json_object *parent, const char *key, const struct saved *row,
                        const void *item, instant now)
{
    switch (row->kind) {
    case SAVED_FLAG:
        json_add_flag(w, parent, key, *(const bool *)item);
        break;
    case SAVED_NUMBER:
        json_add(w, parent, key, json_object_new_double(*(const double *)item));
        break;
    case SAVED_TIME:
    case SAVED_END:
        /* In a list, "never" has to keep its place. */
        if (*(const instant *)item == 0)
            json_add_flag(w, parent, key, false);
        else
            json_add_number(w, parent, key, age_of(*(const instant *)item, now));
        break;
    case SAVED_TEXT:
        json_add_text(w, parent, key, item);
        break;
    case SAVED_MEMBERS:
        saved_encode(w, json_add(w, parent, key, json_object_new_object()), row->members, item, now);
        break;
    }
}

void saved_encode(struct json_writer *w, json_object *object, const struct saved *table, const void *structure,
                  instant now)
{
    for (const struct saved *row = table; row && row->key; row++) {
        const char *first = (const char *)structure + row->offset, *end = first + row->size;

        while (end > first && is_zero(row, end - row->item_size))
            end -= row->item_size;

        json_object *parent =
            is_list(row) && end > first ? json_add(w, object, row->key, json_object_new_array()) : object;
        for (const char *item = first; item < end; item += row->item_size)
            encode_item(w, parent, is_list(row) ? NULL : row->key, row, item, now);
    }
}

static int decode_item(json_object *value, const struct saved *row, void *item, instant saved_at)
{
    json_type type = json_object_get_type(value);
    double number = type == json_type_int || type == json_type_double ? json_object_get_double(value) : NAN;

    switch (row->kind) {
    case SAVED_FLAG:
        *(bool *)item = json_object_get_boolean(value);
        return type == json_type_boolean ? 0 : -EBADMSG;
    case SAVED_NUMBER:
        *(double *)item = number;
        return number >= 0 && number <= 0x1p80 ? 0 : -EBADMSG;
    case SAVED_TIME:
    case SAVED_END:
        if (type == json_type_boolean)
            return 0;
        if (!(fabs(number) <= LONGEST_TIME))
            return -EBADMSG;
        *(instant *)item = saved_at - (instant)((row->kind == SAVED_TIME ? MAX(number, 0) : number) * SECOND);
        /* The very moment of the boot is not "never". */
        *(instant *)item -= *(instant *)item == 0;
        return 0;
    case SAVED_TEXT:
        if (type != json_type_string || !saved_text_is_sound(json_object_get_string(value), row->item_size))
            return -EBADMSG;
        text_copy(item, row->item_size, json_object_get_string(value));
        return 0;
    case SAVED_MEMBERS:
        return type == json_type_object ? saved_decode(value, row->members, item, saved_at) : -EBADMSG;
    }
    return -EBADMSG;
}

int saved_decode(json_object *object, const struct saved *table, void *structure, instant saved_at)
{
    int r = 0;

    for (const struct saved *row = table; r == 0 && row && row->key; row++) {
        char *first = (char *)structure + row->offset;
        json_object *value;

        if (!json_object_object_get_ex(object, row->key, &value))
            continue;
        if (!is_list(row))
            r = decode_item(value, row, first, saved_at);
        else if (!json_object_is_type(value, json_type_array) ||
                 json_object_array_length(value) > row->size / row->item_size)
            r = -EBADMSG;
        for (size_t i = 0; r == 0 && is_list(row) && i < json_object_array_length(value); i++)
            r = decode_item(json_object_array_get_idx(value, i), row, first + i * row->item_size, saved_at);
    }
    return r;
}

void saved_reset_trails(const struct saved *table, void *structure)
{
    for (const struct saved *row = table; row && row->key; row++) {
        char *first = (char *)structure + row->offset;

        if (row->members == saved_trail)
            memset(first, 0, row->size);
        else
            for (char *item = first; row->members && item < first + row->size; item += row->item_size)
                saved_reset_trails(row->members, item);
    }
}
/* NOLINTEND(misc-no-recursion) */

bool saved_text_is_sound(const char *text, size_t size)
{
    CLEANUP(buffer_done) struct buffer clean = {0};

    if (text)
        text_add_clean(&clean, text);
    return !text || (clean.size < size && equal(buffer_text(&clean), text));
}
