/* A YAML file as a tree of text, and the means to read that into structures by tables of fields. */
#pragma once

#include "lib/util/buffer.h"

#define MAX_DOCUMENT_SIZE ((size_t)1024 * 1024)
#define MAX_DOCUMENT_DEPTH 16
#define MAX_DOCUMENT_ITEMS 65536 /* with aliases expanded */
#define MAX_DOCUMENT_ANCHORS 1024

/* ITEM_EMPTY is YAML's null, as after a key whose lines are all commented out. It has no items. */
enum item_kind { ITEM_EMPTY, ITEM_TEXT, ITEM_LIST, ITEM_MAP };

struct item {
    enum item_kind kind;
    unsigned line;
    const char *key;  /* its own in a map, its list's in a list; NULL at the top */
    const char *text; /* of ITEM_TEXT, exactly as typed: 1.10 stays 1.10 */
    const struct item *items;
    size_t count;
};

/* Owns all its items and their text. Zeroed, it is empty. */
struct document {
    struct item root;
    char error[512]; /* "FILE:LINE: KEY: what is wrong", after any failure */
    const char *name;
    bool holds_secrets; /* set it first, and errors will quote no value */
    struct buffer allocations;
};

/* A key that appears twice in a map is an error. `path` and `name` must outlive the document. */
int document_load(struct document *document, const char *path);
int document_parse(struct document *document, const char *name, const void *data, size_t size);
void document_done(struct document *document);

/* Zeroed memory that lasts as long as the document; NULL, with the error set, if there is none. */
void *document_allocate(struct document *document, size_t count, size_t size);

/* Sets the error, about `item`, and returns -EINVAL. */
int document_fail(struct document *document, const struct item *item, const char *format, ...) PRINTF_LIKE(3);

/* Fails unless the item is of that kind. An empty item passes for a list or a map. */
int document_expect(struct document *document, const struct item *item, enum item_kind kind);

/* As in struct flag, so that flag_text, flag_switch and the rest serve here too. */
typedef const char *text_parser(const char *text, void *target);

int document_read_text(struct document *document, const struct item *item, text_parser *parse, void *target);

/* One key of a map. It has either `parse` or `read`. Tables end with an empty row. */
struct field {
    const char *key;
    size_t offset; /* of its target, in the structure being filled */
    text_parser *parse;
    int (*read)(struct document *document, const struct item *item, void *target);
};

/* Fills a structure from a map. An unknown key is an error, which lists the known ones. */
int document_read_map(struct document *document, const struct item *map, const struct field *fields, void *structure);
