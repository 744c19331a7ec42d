#include "base/text.h"

#include <stdlib.h>

#include "base/util.h"
#include "tests/support/test.h"

TEST(what_could_steer_a_terminal_is_escaped)
{
    static const char *const cases[][2] = {
        {"\a\t\r\n\x1f\x7f", "\\u0007\\u0009\\u000d\\u000a\\u001f\\u007f"},
        {"\xc2\x80\xc2\x9f", "\\u0080\\u009f"},
        {"\xe2\x80\xa8", "\\u2028"},
        {"\xe2\x80\xaeq\xe2\x80\xac", "\\u202eq\\u202c"},
        {"\xe2\x81\xa6q\xe2\x81\xa9", "\\u2066q\\u2069"},
        {"\xef\xb7\x90\xef\xbf\xbe\xf4\x8f\xbf\xbf", "\\ufdd0\\ufffe\\udbff\\udfff"},
        {"\x9bq\xc3q\xc1\x9bq", "?q?q??q"},          /* a bare C1 byte, half a character, an overlong one */
        {"\xf4\x90\x80\x80\xed\xb0\x80", "???????"}, /* beyond Unicode, and a surrogate */
    };
    for (int i = 0; i < BB_COUNT(cases); i++) {
        char escaped[64];
        bb_text_escape(escaped, sizeof escaped, cases[i][0]);
        assert_string_equal(escaped, cases[i][1]);
        assert_false(bb_text_is_printable(cases[i][0]));
    }
}

TEST(writing_of_any_script_is_left_alone)
{
    /* The Persian word holds a zero-width non-joiner. */
    const char *text = "~ \\ Zürich\xc2\xa0北 שלום می\xe2\x80\x8cروم 📡";
    char escaped[96];
    bb_text_escape(escaped, sizeof escaped, text);
    assert_string_equal(escaped, text);
    assert_true(bb_text_is_printable(text));
}

TEST(a_text_is_cut_between_characters)
{
    char escaped[6];
    bb_text_escape(escaped, sizeof escaped, "北北");
    assert_string_equal(escaped, "北");
    bb_text_escape(escaped, sizeof escaped, "a\033b");
    assert_string_equal(escaped, "a");
    bb_text_escape(escaped, sizeof escaped, "abcdefg");
    assert_string_equal(escaped, "abcde");
}

TEST(json_keeps_its_meaning_and_xml_its_form)
{
    char *text;
    size_t length;
    json_t *value = json_pack("[s]", "\\\x7f\xc2\x9b\xf0\x9f\xbf\xbe北");
    FILE *file = open_memstream(&text, &length);
    assert_true(bb_text_print_json(file, value, 0));
    fflush(file);
    assert_true(bb_text_is_printable(text));
    json_t *back = json_loads(text, 0, NULL);
    assert_true(json_equal(value, back));
    size_t json_length = length;
    bb_text_print_xml(file, "<a b='\"&\xef\xbf\xbf");
    fclose(file);
    assert_string_equal(text + json_length, "&#60;a b=&#39;&#34;&#38;\\uffff");
    json_decref(value);
    json_decref(back);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_could_steer_a_terminal_is_escaped),
        cmocka_unit_test(writing_of_any_script_is_left_alone),
        cmocka_unit_test(a_text_is_cut_between_characters),
        cmocka_unit_test(json_keeps_its_meaning_and_xml_its_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
