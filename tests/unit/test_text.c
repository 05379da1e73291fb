#include <errno.h>
#include <stdio.h>
#include <unistr.h>

#include "lib/util/text.h"
#include "tests/unit/suite.h"

static void expect_clean(const char *text, const char *expected)
{
    CLEANUP(buffer_done) struct buffer clean = {0};

    text_add_clean(&clean, text);
    ck_assert_str_eq(buffer_text(&clean), expected);
}

START_TEST(cleaning_keeps_text_and_spells_out_the_rest)
{
    expect_clean("nœud \"7\" \\ 网卡 🔌", "nœud \"7\" \\ 网卡 🔌");
    expect_clean("a\nb\033[31m\x7f", "a\\x0ab\\x1b[31m\\x7f");
    expect_clean("\xff\xc3", "\\xff\\xc3");
    expect_clean("\xc0\xaf", "\\xc0\\xaf");                   /* overlong */
    expect_clean("\xed\xa0\x80", "\\xed\\xa0\\x80");          /* a surrogate */
    expect_clean("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"); /* past U+10FFFF */
    expect_clean("\xc2\x9b", "\\xc2\\x9b");                   /* a terminal's one-character escape */
}

START_TEST(any_bytes_become_printable_utf8_that_stays_as_it_is)
{
    for (int trial = 0; trial < 20000; trial++) {
        CLEANUP(buffer_done) struct buffer once = {0}, twice = {0};
        char text[24] = {0};

        for (size_t i = random_below(sizeof(text)); i > 0; i--)
            text[i - 1] = (char)(1 + random_below(255));
        text_add_clean(&once, text);
        const char *clean = buffer_text(&once);
        text_add_clean(&twice, clean);
        if (u8_check((const uint8_t *)clean, once.size) || strpbrk(clean, "\n\r\t\033") ||
            !equal(clean, buffer_text(&twice)))
            ck_abort_msg("not clean: %s", clean);
    }
}

START_TEST(a_label_tells_exactly_which_text_it_was_made_from)
{
    static const char *const pieces[] = {"\\", "x", "\\x", "5c",   "01",   "2d",   "ff",
                                         "c",  "2", "\1",  "\xff", "\xc2", "\x9b", "\xa9"};

    for (int trial = 0; trial < 20000; trial++) {
        CLEANUP(buffer_done) struct buffer text = {0}, label = {0}, back = {0};

        for (size_t i = random_below(8); i > 0; i--)
            buffer_add_text(&text, pieces[random_below(LENGTH(pieces))]);
        text_add_label(&label, buffer_text(&text));
        for (const char *at = buffer_text(&label); *at;) {
            bool has_digits = starts_with(at, "\\x") && strspn(at + 2, "0123456789abcdef") >= 2;
            long byte = has_digits ? strtol((const char[]){at[2], at[3], 0}, NULL, 16) : 'a';
            bool is_escape = byte < ' ' || byte >= 0x7f || byte == '\\';

            buffer_add(&back, is_escape ? &(char){(char)byte} : at, 1);
            at += is_escape ? 4 : 1;
        }
        if (!equal(buffer_text(&back), buffer_text(&text)) || back.size != text.size)
            ck_abort_msg("cannot be read back: %s", buffer_text(&label));
    }
}

START_TEST(numbers_are_whole_or_refused)
{
    static const char *const malformed[] = {"", "-1", "+1", " 1", "1 ", "1.0", "1e3", "0x", "12abc", "1x2", "N/A"};
    uint64_t number = 7;

    FOREACH (text, malformed)
        ck_assert_msg(text_to_u64(*text, &number) == -EBADMSG, "took '%s'", *text);
    ck_assert_int_eq(text_to_u64("18446744073709551616", &number), -ERANGE);
    ck_assert_uint_eq(number, 7);
    ck_assert_int_eq(text_to_u64("010", &number), 0);
    ck_assert_uint_eq(number, 10);
}

START_TEST(every_number_reads_back)
{
    for (int trial = 0; trial < 20000; trial++) {
        uint64_t number = random_u64() >> random_below(64), read = 0;
        char text[32];

        snprintf(text, sizeof(text), trial % 2 ? "%ju" : "0x%jx", (uintmax_t)number);
        if (text_to_u64(text, &read) < 0 || read != number)
            ck_abort_msg("misread %s", text);
    }
}

SUITE("text", cleaning_keeps_text_and_spells_out_the_rest, any_bytes_become_printable_utf8_that_stays_as_it_is,
      a_label_tells_exactly_which_text_it_was_made_from, numbers_are_whole_or_refused, every_number_reads_back)
