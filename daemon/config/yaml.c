/* Built from libyaml's events, since its own loader has no limits and lets aliases form cycles. */
#include "daemon/config/yaml.h"

#include <errno.h>
#include <stdarg.h>
#include <yaml.h>

#include "lib/util/file.h"
#include "lib/util/log.h"
#include "lib/util/text.h"

/* Text counts as one item for this many bytes, so that aliases cannot multiply a long one either. */
#define BYTES_PER_ITEM 256
#define LONGEST_QUOTE 60

struct anchor {
    const char *name;
    struct item item;
    size_t weight;
};

struct reader {
    struct document *document;
    const char *input;
    size_t size;
    yaml_parser_t parser;
    yaml_event_t event;
    struct buffer anchors;
    size_t weight;
};

/* A slip such as {key:SECRET} makes a value part of its key. */
static int shown_key_length(const struct document *document, const char *key)
{
    static const char name_bytes[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

    return (int)MIN(document->holds_secrets ? strspn(key, name_bytes) : strlen(key), LONGEST_QUOTE);
}

int document_fail(struct document *document, const struct item *item, const char *format, ...)
{
    const char *key = item->key ? item->key : "";
    char message[sizeof(document->error)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    snprintf(document->error, sizeof(document->error), "%s:%u: %.*s%s%s", document->name, item->line,
             shown_key_length(document, key), key, item->key ? ": " : "", message);
    return -EINVAL;
}

static int fail_on_text(struct document *document, const struct item *item, const char *expected)
{
    if (document->holds_secrets)
        return document_fail(document, item, "expected %s", expected);
    return document_fail(document, item, "expected %s, not '%.*s'", expected, LONGEST_QUOTE, item->text);
}

static int fail_on_file(struct document *document, int error)
{
    snprintf(document->error, sizeof(document->error), "%s: %s", document->name,
             error == -EFBIG ? "larger than 1 MiB" : error_text(error));
    return error;
}

void *document_allocate(struct document *document, size_t count, size_t size)
{
    void *memory = calloc(MAX(count, 1), size);

    if (memory && buffer_add(&document->allocations, &memory, sizeof(memory)))
        return memory;
    free(memory);
    fail_on_file(document, -ENOMEM);
    return NULL;
}

static void *keep(struct document *document, const void *data, size_t size)
{
    void *copy = document_allocate(document, 1, size + 1);

    return copy && size > 0 ? memcpy(copy, data, size) : copy;
}

static unsigned line_at(const struct reader *reader, size_t offset)
{
    unsigned line = 1;

    for (size_t i = 0; i < offset; i++)
        line += reader->input[i] == '\n';
    return line;
}

static int fail_on_syntax(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    struct document *document = reader->document;
    struct item place = {.line = (unsigned)parser->problem_mark.line + 1};

    if (parser->error == YAML_READER_ERROR) {
        place.line = line_at(reader, parser->problem_offset);
        return document_fail(document, &place, "%s; save the file as UTF-8 text", parser->problem);
    }
    if (strstr(parser->problem, "cannot start any token"))
        return document_fail(document, &place,
                             "a tab or a symbol such as ` or @ that YAML does not allow here; "
                             "indent with spaces, and quote a value that starts with one");

    /* Text pasted from a web page has these, which look like spaces and derail the parser only further on. */
    const char *odd_space = memmem(reader->input, reader->size, "\u00a0", strlen("\u00a0"));
    char context[160] = "";
    if (odd_space)
        snprintf(context, sizeof(context), " (line %u has a no-break space, which is not a space to YAML)",
                 line_at(reader, (size_t)(odd_space - reader->input)));
    else if (parser->context)
        snprintf(context, sizeof(context), " (%s at line %zu)", parser->context, parser->context_mark.line + 1);
    return document_fail(document, &place, "%s%s", parser->problem, context);
}

static int next_event(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return 0;
    return reader->parser.error == YAML_MEMORY_ERROR ? fail_on_file(reader->document, -ENOMEM) : fail_on_syntax(reader);
}

static int read_scalar(struct reader *reader, struct item *item)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    size_t length = reader->event.data.scalar.length;

    if (strlen(text) != length)
        return document_fail(reader->document, item, "text must not contain a NUL");
    reader->weight += length / BYTES_PER_ITEM;
    if (reader->event.data.scalar.plain_implicit && (length == 0 || equal(text, "~") || strcasecmp(text, "null") == 0))
        return 0;
    item->kind = ITEM_TEXT;
    item->text = keep(reader->document, text, length);
    return item->text ? 0 : -ENOMEM;
}

/* An anchor is known only once its item is complete, so none can contain itself. */
static int read_alias(struct reader *reader, struct item *item)
{
    const char *name = (const char *)reader->event.data.alias.anchor;

    for (size_t i = BUFFER_COUNT(&reader->anchors, struct anchor); i-- > 0;) {
        const struct anchor *anchor = &BUFFER_ITEMS(&reader->anchors, struct anchor)[i];

        if (equal(anchor->name, name)) {
            *item = (struct item){anchor->item.kind, item->line,         item->key,
                                  anchor->item.text, anchor->item.items, anchor->item.count};
            reader->weight += anchor->weight;
            return 0;
        }
    }
    if (reader->document->holds_secrets)
        return document_fail(reader->document, item, "no such anchor; quote text that starts with *");
    return document_fail(reader->document, item, "no anchor is called '%.*s'; quote text that starts with *",
                         LONGEST_QUOTE, name);
}

static int by_key_and_line(const void *a, const void *b)
{
    const struct item *first = a, *second = b;
    int order = strcmp(first->key, second->key);

    return order ? order : (first->line > second->line) - (first->line < second->line);
}

/* Sorts the items. */
static int refuse_duplicates(struct document *document, struct item *items, size_t count)
{
    if (count > 1)
        qsort(items, count, sizeof(*items), by_key_and_line);
    for (size_t i = 1; i < count; i++)
        if (equal(items[i - 1].key, items[i].key))
            return document_fail(document, &items[i], "already given at line %u", items[i - 1].line);
    return 0;
}

/* NOLINTBEGIN(misc-no-recursion): bounded by MAX_DOCUMENT_DEPTH. */
static int read_item(struct reader *reader, struct item *item, unsigned depth);

static int read_member(struct reader *reader, const struct item *parent, struct item *member, unsigned depth)
{
    *member = (struct item){.key = parent->key, .line = (unsigned)reader->event.start_mark.line + 1};
    int r = read_item(reader, member, depth);

    if (r < 0 || parent->kind == ITEM_LIST)
        return r;
    if (member->kind != ITEM_TEXT)
        return document_fail(reader->document, member, "a key must be text");
    *member = (struct item){.key = member->text, .line = member->line};
    r = next_event(reader);
    return r < 0 ? r : read_item(reader, member, depth);
}

static int read_members(struct reader *reader, struct item *item, unsigned depth)
{
    CLEANUP(buffer_done) struct buffer members = {0};
    bool is_map = reader->event.type == YAML_MAPPING_START_EVENT;
    int r;

    item->kind = is_map ? ITEM_MAP : ITEM_LIST;
    if (depth >= MAX_DOCUMENT_DEPTH)
        return document_fail(reader->document, item, "nested more than %d deep", MAX_DOCUMENT_DEPTH);
    while ((r = next_event(reader)) == 0 &&
           reader->event.type != (is_map ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT)) {
        struct item member;

        if ((r = read_member(reader, item, &member, depth + 1)) < 0)
            return r;
        buffer_add(&members, &member, sizeof(member));
    }
    if (r < 0)
        return r;
    if (members.failed || !(item->items = keep(reader->document, members.data, members.size)))
        return fail_on_file(reader->document, -ENOMEM);
    item->count = BUFFER_COUNT(&members, struct item);
    return is_map ? refuse_duplicates(reader->document, BUFFER_ITEMS(&members, struct item), item->count) : 0;
}

/* Reads the item that starts with the event in hand. */
static int read_item(struct reader *reader, struct item *item, unsigned depth)
{
    const yaml_event_t *event = &reader->event;
    const char *name = (const char *)(event->type == YAML_SCALAR_EVENT           ? event->data.scalar.anchor
                                      : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                                      : event->type == YAML_MAPPING_START_EVENT  ? event->data.mapping_start.anchor
                                                                                 : NULL);
    size_t weight_before = reader->weight++;

    if (name && !(name = keep(reader->document, name, strlen(name))))
        return -ENOMEM;

    int r = event->type == YAML_SCALAR_EVENT  ? read_scalar(reader, item)
            : event->type == YAML_ALIAS_EVENT ? read_alias(reader, item)
                                              : read_members(reader, item, depth);
    if (r == 0 && reader->weight > MAX_DOCUMENT_ITEMS)
        return document_fail(reader->document, item, "more than %d values in all", MAX_DOCUMENT_ITEMS);
    if (r < 0 || !name)
        return r;
    if (BUFFER_COUNT(&reader->anchors, struct anchor) >= MAX_DOCUMENT_ANCHORS)
        return document_fail(reader->document, item, "more than %d anchors", MAX_DOCUMENT_ANCHORS);

    const struct anchor anchor = {name, *item, reader->weight - weight_before};
    return buffer_add(&reader->anchors, &anchor, sizeof(anchor)) ? 0 : fail_on_file(reader->document, -ENOMEM);
}
/* NOLINTEND(misc-no-recursion) */

static int read_stream(struct reader *reader)
{
    struct item *root = &reader->document->root;
    int r;

    *root = (struct item){.line = 1};
    while ((r = next_event(reader)) == 0 && reader->event.type != YAML_STREAM_END_EVENT) {
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if ((r = next_event(reader)) < 0)
            break;

        struct item top = {.line = (unsigned)reader->event.start_mark.line + 1};
        if ((r = read_item(reader, &top, 0)) < 0)
            break;
        if (top.kind != ITEM_EMPTY && root->kind != ITEM_EMPTY)
            return document_fail(reader->document, &top, "a second document; remove the --- above it");
        if (top.kind != ITEM_EMPTY)
            *root = top;
    }
    return r;
}

int document_parse(struct document *document, const char *name, const void *data, size_t size)
{
    struct reader reader = {.document = document, .input = size > 0 ? data : "", .size = size};

    document->name = name;
    if (size > MAX_DOCUMENT_SIZE)
        return fail_on_file(document, -EFBIG);
    if (!yaml_parser_initialize(&reader.parser))
        return fail_on_file(document, -ENOMEM);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)reader.input, size);

    int r = read_stream(&reader);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    buffer_done(&reader.anchors);
    return r;
}

int document_load(struct document *document, const char *path)
{
    CLEANUP(buffer_done) struct buffer contents = {0};
    int r = read_file(path, &contents, MAX_DOCUMENT_SIZE);

    document->name = path;
    return r < 0 ? fail_on_file(document, r) : document_parse(document, path, contents.data, contents.size);
}

void document_done(struct document *document)
{
    FOREACH_N (memory, BUFFER_ITEMS(&document->allocations, void *), BUFFER_COUNT(&document->allocations, void *))
        free(*memory);
    buffer_done(&document->allocations);
    document->root = (struct item){0};
}

int document_expect(struct document *document, const struct item *item, enum item_kind kind)
{
    static const char *const names[] = {[ITEM_EMPTY] = "nothing",
                                        [ITEM_TEXT] = "a single value",
                                        [ITEM_LIST] = "a list",
                                        [ITEM_MAP] = "'key: value' lines"};

    if (item->kind == kind || (item->kind == ITEM_EMPTY && kind != ITEM_TEXT))
        return 0;
    if (item->kind == ITEM_TEXT)
        return fail_on_text(document, item, names[kind]);
    return document_fail(document, item, "expected %s, not %s", names[kind], names[item->kind]);
}

int document_read_text(struct document *document, const struct item *item, text_parser *parse, void *target)
{
    int r = document_expect(document, item, ITEM_TEXT);
    const char *expected = r < 0 ? NULL : parse(item->text, target);

    return expected ? fail_on_text(document, item, expected) : r;
}

static int refuse_key(struct document *document, const struct item *item, const struct field *fields)
{
    CLEANUP(buffer_done) struct buffer known = {0};

    for (const struct field *field = fields; field->key; field++)
        buffer_printf(&known, "%s%s", field == fields ? "" : ", ", field->key);
    return document_fail(document, item, "unknown key; expected one of %s", buffer_text(&known));
}

int document_read_map(struct document *document, const struct item *map, const struct field *fields, void *structure)
{
    int r = document_expect(document, map, ITEM_MAP);

    for (size_t i = 0; r == 0 && i < map->count; i++) {
        const struct item *item = &map->items[i];
        const struct field *field = fields;

        while (field->key && !equal(field->key, item->key))
            field++;
        if (!field->key)
            return refuse_key(document, item, fields);

        void *target = (char *)structure + field->offset;
        r = field->read ? field->read(document, item, target)
                        : document_read_text(document, item, field->parse, target);
    }
    return r;
}
