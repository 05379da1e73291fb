/* Structures that are saved in the history, described by tables. Whatever is zero is left out of the file. */
#pragma once

#include "daemon/health/moment.h"
#include "lib/util/json.h"

/* The last reading of a counter, from which the next one's rise is measured. Zeroed, there has been none. */
struct trail {
    double total;
    instant read_at;
};

enum saved_kind {
    SAVED_FLAG,    /* bool */
    SAVED_NUMBER,  /* double, never negative */
    SAVED_TIME,    /* instant, in the past; stored as its age in seconds */
    SAVED_END,     /* instant, which may lie ahead; stored likewise */
    SAVED_TEXT,    /* an array of char, of printable UTF-8 */
    SAVED_MEMBERS, /* a structure with a table of its own */
};

/* One member, which may be an array of its kind. Tables end with an empty row. Keys never change their meaning. */
struct saved {
    const char *key;
    enum saved_kind kind;
    size_t offset, size, item_size;
    const struct saved *members;
};

extern const struct saved saved_trail[];

#define SAVED_ROW(type, member, kind, item_size, members)                                                              \
    {                                                                                                                  \
#member, kind, offsetof(type, member), sizeof(((type *)0)->member), item_size, members                         \
    }
#define SAVE_FLAG(type, member) SAVED_ROW(type, member, SAVED_FLAG, sizeof(bool), NULL)
#define SAVE_NUMBER(type, member) SAVED_ROW(type, member, SAVED_NUMBER, sizeof(double), NULL)
#define SAVE_TIME(type, member) SAVED_ROW(type, member, SAVED_TIME, sizeof(instant), NULL)
#define SAVE_END(type, member) SAVED_ROW(type, member, SAVED_END, sizeof(instant), NULL)
#define SAVE_TEXT(type, member) SAVED_ROW(type, member, SAVED_TEXT, sizeof(((type *)0)->member), NULL)
#define SAVE_MEMBERS(type, member, item_type, table) SAVED_ROW(type, member, SAVED_MEMBERS, sizeof(item_type), table)
#define SAVE_TRAIL(type, member) SAVE_MEMBERS(type, member, struct trail, saved_trail)

/* Adds the structure's members to `object`, with ages as of `now`. */
void saved_encode(struct json_writer *writer, json_object *object, const struct saved *table, const void *structure,
                  instant now);

/* Fills a zeroed structure; `object` may be NULL. -EBADMSG for a value that saved_encode() cannot have written. */
int saved_decode(json_object *object, const struct saved *table, void *structure, instant saved_at);

/* Zeroes every trail, for a device whose counters may have started again anywhere. */
void saved_reset_trails(const struct saved *table, void *structure);

/* Whether a text is as it would be saved, and shorter than `size`. NULL is. */
bool saved_text_is_sound(const char *text, size_t size);
