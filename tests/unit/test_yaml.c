#include "daemon/config/yaml.h"
#include "lib/util/flag.h"
#include "lib/util/text.h"
#include "tests/unit/suite.h"

struct sample {
    const char *name;
    uint64_t size;
};

static const struct field fields[] = {
    {"name", offsetof(struct sample, name), flag_text},
    {"size", offsetof(struct sample, size), flag_number},
    {0},
};

static void assert_read(const char *data, size_t size)
{
    CLEANUP(document_done) struct document document = {0};
    struct sample sample = {0};

    ck_assert_msg(document_parse(&document, "f", data, size) == 0 &&
                      document_read_map(&document, &document.root, fields, &sample) == 0,
                  "%s", document.error);
    ck_assert_str_eq(sample.name, "1.10");
    ck_assert_uint_eq(sample.size, 7);
}

static void assert_refused(const char *text, const char *message)
{
    CLEANUP(document_done) struct document document = {0};
    struct sample sample;

    ck_assert(document_parse(&document, "f", text, strlen(text)) < 0 ||
              document_read_map(&document, &document.root, fields, &sample) < 0);
    ck_assert_msg(strstr(document.error, message), "%s", document.error);
}

START_TEST(files_saved_anywhere_read_alike)
{
    static const char *const texts[] = {"name: 1.10\r\nsize: 7\r\n", "\xef\xbb\xbfname: 1.10\nsize: 7",
                                        "---\n{name: '1.10', size: 7}\n---\n"};
    char wide[64] = "\xff\xfe";

    FOREACH (text, texts)
        assert_read(*text, strlen(*text));
    for (size_t i = 0; texts[0][i]; i++)
        wide[2 + 2 * i] = texts[0][i];
    assert_read(wide, 2 + 2 * strlen(texts[0]));
}

START_TEST(errors_name_the_line_and_the_key)
{
    assert_refused("name: a\n\nsise: 7", "f:3: sise: unknown key; expected one of name, size");
    assert_refused("size: 1\nname: a\nsize: 2", "f:3: size: already given at line 1");
    assert_refused("\nsize: big", "f:2: size: expected a whole number, not 'big'");
    assert_refused("size:\n  - 1", "f:1: size: expected a single value, not a list");
    assert_refused("size:", "f:1: size: expected a single value, not nothing");
    assert_refused("name:\n\tsize: 1", "indent with spaces");
    assert_refused("size: 1\nname: caf\xe9\n\n\n", "f:2: ");
    assert_refused("name: \"a\\0b\"", "NUL");
    assert_refused("name:\u00a0a\nsize: 1", "line 1 has a no-break space");
    assert_refused("[a]: 1", "a key must be text");
    assert_refused("name: a\n---\nsize: 1", "f:3: a second document");
    assert_refused("name: &a [*a]", "no anchor is called 'a'");
}

START_TEST(an_alias_repeats_its_anchor)
{
    static const char text[] = "a: &x [1, 2]\nb: *x\n";
    CLEANUP(document_done) struct document document = {0};

    ck_assert_int_eq(document_parse(&document, "f", text, strlen(text)), 0);
    ck_assert_str_eq(document.root.items[1].key, "b");
    ck_assert_str_eq(document.root.items[1].items[1].text, "2");
}

START_TEST(blow_ups_are_refused)
{
    CLEANUP(buffer_done) struct buffer text = {0};

    buffer_add_text(&text, "k0: &a0 [x, x]\n");
    for (int i = 1; i < 60; i++)
        buffer_printf(&text, "k%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    assert_refused(buffer_text(&text), "values in all");

    text.size = 0;
    while (text.size < MAX_DOCUMENT_SIZE)
        buffer_add_text(&text, "[");
    assert_refused(buffer_text(&text), "nested more than 16 deep");
    buffer_add_text(&text, "[");
    assert_refused(buffer_text(&text), "larger than 1 MiB");
}

SUITE("yaml", files_saved_anywhere_read_alike, errors_name_the_line_and_the_key, an_alias_repeats_its_anchor,
      blow_ups_are_refused)
