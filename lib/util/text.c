#include "lib/util/text.h"

#include <ctype.h>
#include <errno.h>
#include <unistr.h>

#include "lib/util/shortage.h"

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);

    return length >= suffix_length && equal(text + length - suffix_length, suffix);
}

void text_copy(char *target, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);

    memcpy(target, text, length);
    target[length] = '\0';
}

size_t text_trim(char *text, size_t length)
{
    size_t start = 0;

    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    while (start < length && isspace((unsigned char)text[start]))
        start++;
    if (start > 0)
        memmove(text, text + start, length - start);
    text[length - start] = '\0';
    return length - start;
}

static bool is_control(ucs4_t character)
{
    return character < ' ' || (character >= 0x7f && character <= 0x9f);
}

/* Those of other bytes, such as the \x2d in a systemd unit's name, are never ours. */
static bool looks_like_our_escape(const char *text)
{
    if (!starts_with(text, "\\x") || strspn(text + 2, "0123456789abcdef") < 2)
        return false;

    long byte = strtol((const char[]){text[2], text[3], '\0'}, NULL, 16);
    return byte < ' ' || byte >= 0x7f || byte == '\\';
}

static void add_escaped(struct buffer *buffer, const char *text, bool reversibly)
{
    const uint8_t *at = (const uint8_t *)text;

    for (;;) {
        size_t ascii = 0;
        ucs4_t character;

        while (at[ascii] >= ' ' && at[ascii] < 0x7f &&
               !(at[ascii] == '\\' && reversibly && looks_like_our_escape((const char *)at + ascii)))
            ascii++;
        buffer_add(buffer, at, ascii);
        at += ascii;
        if (!*at)
            return;

        int length = u8_strmbtouc(&character, at);
        if (length > 1 && !is_control(character)) {
            buffer_add(buffer, at, (size_t)length);
            at += length;
        } else {
            buffer_printf(buffer, "\\x%02x", *at++);
        }
    }
}

void text_add_clean(struct buffer *buffer, const char *text)
{
    add_escaped(buffer, text, false);
}

void text_add_label(struct buffer *buffer, const char *text)
{
    add_escaped(buffer, text, true);
}

int text_to_u64(const char *text, uint64_t *ret)
{
    char *end;

    /* strtoull would take a sign or leading space. */
    if (!isdigit((unsigned char)text[0]))
        return -EBADMSG;
    errno = 0;
    uint64_t value = strtoull(text, &end, text[1] == 'x' || text[1] == 'X' ? 16 : 10);
    if (*end)
        return -EBADMSG;
    if (errno)
        return -ERANGE;
    *ret = value;
    return 0;
}

int names_add(struct names *names, const char *name)
{
    /* The capacity is implied: it doubles whenever the count reaches a power of two. */
    if (powerof2(names->count)) {
        char **items = reallocarray(names->items, MAX(names->count * 2, 1), sizeof(*items));

        if (!items)
            return shortage_note(-ENOMEM);
        names->items = items;
    }
    char *copy = strdup(name);
    if (!copy)
        return shortage_note(-ENOMEM);
    names->items[names->count++] = copy;
    return 0;
}

bool names_contain(const struct names *names, const char *name)
{
    FOREACH_N (item, names->items, names->count)
        if (equal(*item, name))
            return true;
    return false;
}

static int compare_naturally(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void names_sort(struct names *names)
{
    if (names->count > 1)
        qsort(names->items, names->count, sizeof(*names->items), compare_naturally);
}

void names_done(struct names *names)
{
    FOREACH_N (item, names->items, names->count)
        free(*item);
    free(names->items);
    *names = (struct names){0};
}
