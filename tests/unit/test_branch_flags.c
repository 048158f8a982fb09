/* The names of branches. Flags are given by perf's letters, as perf-script(1) lists them. */
#include "common/code/branch_flags.h"

#include "common/format/perf_record.h"

#include <glib.h>
#include <linux/perf_event.h>

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const char letters[] = "bcrosyiABExghDtmn";

static const struct {
    const char *letters, *name;
} types[] = {{"bc", "call"},     {"br", "return"},        {"bo", "jcc"},
             {"b", "jmp"},       {"bci", "int"},          {"bri", "iret"},
             {"bcs", "syscall"}, {"brs", "sysret"},       {"by", "async"},
             {"bcyi", "hw int"}, {"bA", "tx abrt"},       {"bB", "tr strt"},
             {"bE", "tr end"},   {"bcg", "vmentry"},      {"bch", "vmexit"},
             {"", "unknown"},    {"bcB", "tr strt call"}, {"bcsE", "tr end  syscall"}},
  events[] = {{"", ""}, {"m", "/miss/"}, {"n", "/not_taken/"}, {"mn", "/miss,not_taken/"}},
  states[] = {{"", ""}, {"x", " (x)"}, {"Dt", " (Dt)"}, {"xDt", " (xDt)"}};

static uint32_t flags_of(const char *text)
{
    uint32_t flags = 0;
    for (; *text; text++)
        flags |= 1U << (strchr(letters, *text) - letters);
    return flags;
}

static void assert_text(uint32_t flags, const char *expected)
{
    const struct branch_text actual = branch_flags_text(flags);
    assert_string_equal(actual.text, expected);
}

static void every_type_prints_with_every_set_of_events(void **state)
{
    (void)state;
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        for (size_t e = 0; e < COUNT_OF(events); e++) {
            for (size_t s = 0; s < COUNT_OF(states); s++) {
                g_autofree char *expected =
                    g_strconcat(types[t].name, events[e].name, states[s].name, NULL);
                assert_text(flags_of(types[t].letters) | flags_of(events[e].letters) |
                                flags_of(states[s].letters),
                            expected);
            }
        }
    }
}

static void flags_without_a_name_print_as_letters(void **state)
{
    (void)state;
    static const char *const nameless[] = {"bco", "bcom", "bromn", "c", "oxn", "B", "bBE", letters};
    for (size_t i = 0; i < COUNT_OF(nameless); i++)
        assert_text(flags_of(nameless[i]), nameless[i]);
    assert_text(1 | 1U << 17, "b?");
    assert_text(UINT32_MAX, "bcrosyiABExghDtmn???????????????");
}

/* So no text is cut short, and none hides a flag. */
static void no_two_sets_of_flags_print_alike(void **state)
{
    (void)state;
    g_autoptr(GHashTable) texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t flags = 0; flags < 1U << strlen(letters); flags++) {
        const struct branch_text text = branch_flags_text(flags);
        if (!g_hash_table_add(texts, g_strdup(text.text)))
            fail_msg("0x%x is another %s", flags, text.text);
    }
}

static void assert_recorded(struct perf_branch_entry entry, uint64_t newer_bits,
                            const char *expected)
{
    uint64_t words[3];
    memcpy(words, &entry, sizeof words);
    assert_text(branch_flags_recorded(branch_entry_facts(words[2] | newer_bits)), expected);
}

static void each_of_the_kernels_types_has_its_name(void **state)
{
    (void)state;
    /* In the order of PERF_BR_*; the last is extended, and then an alignment fault. */
    static const char *const names[] = {"unknown", "jcc",     "jmp",     "jmp",   "call", "call",
                                        "return",  "syscall", "sysret",  "bco",   "bro",  "iret",
                                        "hw int",  "hw int",  "unknown", "hw int"};
    for (unsigned type = 0; type < COUNT_OF(names); type++)
        assert_recorded(
            (struct perf_branch_entry){.type = type & 15, .predicted = 1, .cycles = 0xffff}, 0,
            names[type]);
    assert_recorded((struct perf_branch_entry){.type = 15}, 3 << 26, "unknown"); /* its CPU's own */
    assert_recorded((struct perf_branch_entry){.type = PERF_BR_COND, .mispred = 1},
                    UINT64_C(1) << 33, "jcc/miss,not_taken/");
    assert_recorded((struct perf_branch_entry){.in_tx = 1, .abort = 1}, 0, "tx abrt (x)");
}

static const char *type_by_mnemonic(const char *text)
{
    static const struct {
        const char *pattern, *type;
    } mnemonics[] = {{"b #*", "jmp"},  {"br *", "jmp"},      {"bl *", "call"},  {"blr *", "call"},
                     {"b.*", "jcc"},   {"cb*z *", "jcc"},    {"tb*z *", "jcc"}, {"ret*", "return"},
                     {"eret", "iret"}, {"svc *", "syscall"}, {"hvc *", "int"},  {"smc *", "int"},
                     {"brk *", "int"}};
    for (size_t i = 0; i < COUNT_OF(mnemonics); i++)
        if (g_pattern_match_simple(mnemonics[i].pattern, text))
            return mnemonics[i].type;
    return "unknown";
}

/* Every value of the bits that tell branches apart. Capstone may not know authenticated ones. */
static void aarch64_types_agree_with_capstone(void **state)
{
    (void)state;
    static const uint32_t operands[] = {0, 1, 2, 3, 0x1f0000, 0x1f03c0, 0x1f03e0};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < COUNT_OF(operands) << 11; i++) {
        const uint32_t word = i << 21 | operands[i >> 11];
        const struct span code = {(const uint8_t *)&word, 0x10000000, sizeof word};
        g_autofree char *text = architecture_aarch64.text(&code, 0x10000000);
        if (g_str_has_prefix(text, ".inst") || g_str_has_prefix(text, "bc."))
            continue;
        const uint32_t type = branch_type_decoded(&architecture_aarch64, &code, 0x10000000);
        const struct branch_text name = branch_flags_text(type);
        if (strcmp(name.text, type_by_mnemonic(text)) != 0)
            fail_msg("%s is not %s", text, name.text);
        g_hash_table_add(seen, GUINT_TO_POINTER(type));
    }
    assert_int_equal(g_hash_table_size(seen), 8);
    static const uint32_t braa = 0xd71f0801, blraaz = 0xd63f081f, retab = 0xd65f0fff;
    const struct span code = {(const uint8_t *)(const uint32_t[]){braa, blraaz, retab}, 0, 12};
    assert_int_equal(branch_type_decoded(&architecture_aarch64, &code, 0), BRANCH_JMP);
    assert_int_equal(branch_type_decoded(&architecture_aarch64, &code, 4), BRANCH_CALL);
    assert_int_equal(branch_type_decoded(&architecture_aarch64, &code, 8), BRANCH_RETURN);
    assert_int_equal(branch_type_decoded(&architecture_aarch64, &code, 12), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_type_prints_with_every_set_of_events),
                                       cmocka_unit_test(flags_without_a_name_print_as_letters),
                                       cmocka_unit_test(no_two_sets_of_flags_print_alike),
                                       cmocka_unit_test(each_of_the_kernels_types_has_its_name),
                                       cmocka_unit_test(aarch64_types_agree_with_capstone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
