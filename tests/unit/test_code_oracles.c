/* Our reading of a binary against binutils' and LLVM's: of libc, or of the file given.
 *
 *     test_code_oracles [FILE [TEST]]
 *
 * OBJDUMP names the disassembler for another architecture. ORACLE_FILE is an equivalent file for
 * llvm-symbolizer to read instead, which cannot follow dwz. */
#include "analyzer/symbols/function_code.h"
#include "common/host/files.h"

#include <gnu/lib-names.h>
#include <inttypes.h>
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

enum { ADDRESSES = 10000, MOST_SHOWN = 5 };

static struct load_object *object;

/* An instruction as objdump sees it. */
struct listed {
    uint64_t address, target;
    bool is_call;
};

static GArray *listing;

static GStrv lines_from(const char *const command[], const char *input)
{
    g_autofree char *output = NULL;
    g_autofree char *tool = g_find_program_in_path(command[0]);
    if (!tool) {
        print_message("skipped: %s is not installed\n", command[0]);
        return NULL;
    }
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "sh", "-c", "exec \"$@\" <\"$0\"", input, NULL);
    g_strv_builder_addv(words, (const char **)command);
    g_auto(GStrv) line = g_strv_builder_end(words);
    int status;
    assert_true(g_spawn_sync(NULL, line, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL,
                             &status, NULL));
    assert_int_equal(status, 0);
    return g_strsplit_set(output, "\n", -1);
}

static bool list_instructions(void)
{
    const char *objdump = g_getenv("OBJDUMP");
    g_auto(GStrv) lines =
        listing
            ? NULL
            : lines_from((const char *[]){objdump ? objdump : "objdump", "-d", "--no-show-raw-insn",
                                          "-j", ".text", object->identity->path, NULL},
                         "/dev/null");
    if (!lines)
        return listing;
    g_autoptr(GRegex) branch = g_regex_new("^:\t(?:bnd |addr32 |[cd]s |data16 |rex.W "
                                           ")*(call|bl|j[a-z,]+|loop[a-z]*|xbegin|b|b\\.[a-z]+|[ct]"
                                           "bn?z)\\s+(?:[wx]\\w+, )?(?:#\\w+, )?([0-9a-f]+) <",
                                           G_REGEX_OPTIMIZE, 0, NULL);
    listing = g_array_new(false, false, sizeof(struct listed));
    for (char **line = lines; *line; line++) {
        char *rest;
        struct listed listed = {.address = g_ascii_strtoull(*line, &rest, 16)};
        g_autoptr(GMatchInfo) match = NULL;
        if (**line != ' ' || *rest != ':')
            continue;
        if (g_regex_match(branch, rest, 0, &match)) {
            g_autofree char *mnemonic = g_match_info_fetch(match, 1),
                            *target = g_match_info_fetch(match, 2);
            listed.target = g_ascii_strtoull(target, NULL, 16);
            listed.is_call = strcmp(mnemonic, "call") == 0 || strcmp(mnemonic, "bl") == 0;
        }
        g_array_append_val(listing, listed);
    }
    return true;
}

static bool is_marked(uint64_t address)
{
    const struct function_code *code = function_code_at(object, address);
    const size_t index = code ? function_code_find(code, address) : 0;

    return code && index < code->count && code->is_target[index];
}

static void branch_targets_agree_with_objdump(void **state)
{
    (void)state;
    if (!list_instructions())
        skip();
    unsigned branches = 0, wrong = 0, unmarked = 0;
    for (guint i = 0; i < listing->len; i++) {
        const struct listed *listed = &g_array_index(listing, struct listed, i);
        const struct symbol *function = load_object_function(object, listed->address);
        const struct function_code *code = function_code_at(object, listed->address);
        const size_t index = code ? function_code_find(code, listed->address) : 0;
        const struct instruction *ours =
            code && index < code->count ? &code->instructions[index] : NULL;
        const bool agrees = ours && ours->target == listed->target &&
                            (ours->address == listed->address || !listed->target);
        const bool is_local = listed->target >= function->start && listed->target < function->end;
        branches += listed->target != 0;
        if (!agrees && wrong++ < MOST_SHOWN)
            print_message("differs at %#" PRIx64 "\n", listed->address);
        if (listed->target && is_local && !is_marked(listed->target) && unmarked++ < MOST_SHOWN)
            print_message("unmarked: %#" PRIx64 "\n", listed->target);
    }
    print_message("%u instructions, %u direct branches, %u differ, %u targets unmarked\n",
                  listing->len, branches, wrong, unmarked);
    assert_true(branches > 0);
    assert_int_equal(wrong + unmarked, 0);
}

/* Tools differ in how much of a relative compilation folder they put in front. */
static bool is_same_place(struct source_place ours, char *theirs)
{
    *strrchr(theirs, ':') = '\0'; /* the column */
    char *colon = strrchr(theirs, ':');
    *colon = '\0';
    const uint64_t line = g_ascii_strtoull(colon + 1, NULL, 10);
    if (!ours.file || !ours.line)
        return line == 0;
    g_autofree char *a = g_canonicalize_filename(ours.file->path, "/"),
                    *b = g_canonicalize_filename(theirs, "/");
    return ours.line == line && (g_str_has_suffix(a, b) || g_str_has_suffix(b, a));
}

static GHashTable *symbol_addresses;

static void remember_symbol(const GElf_Sym *symbol, const char *name, struct symbol_unit unit,
                            void *context)
{
    (void)unit, (void)context;
    g_hash_table_add(symbol_addresses, g_strdup_printf("%" PRIx64 " %s", symbol->st_value, name));
}

/* LLVM gives no scope to a function without a mangled name. */
static bool is_same_name(const struct source_function *ours, const char *theirs)
{
    g_autofree char *end = g_strconcat("::", theirs, NULL);
    return strcmp(ours->name ? ours->name : "??", theirs) == 0 ||
           (ours->name && !ours->is_mangled && g_str_has_suffix(ours->name, end));
}

/* The outermost function may go by any of its symbols. */
static bool is_same_function(const struct source_frame *frame, bool is_outermost, uint64_t address,
                             const char *theirs)
{
    const struct symbol *symbol = load_object_function(object, address);
    g_autofree char *alias = g_strdup_printf("%" PRIx64 " %s", symbol->start, theirs);
    if (is_outermost && symbol->name)
        return g_hash_table_contains(symbol_addresses, alias) ||
               is_same_name(&frame->function, theirs);
    return is_same_name(&frame->function, theirs);
}

/* `lines` has a function and a place for each frame, innermost first, and then a blank. */
static bool chain_agrees(uint64_t address, char ***lines, bool explains)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct source_frame));
    debug_info_frames(load_object_debug_info(object), address, frames);
    guint left = frames->len;
    bool agrees = true;
    for (; **lines && ***lines; *lines += 2) {
        const struct source_frame *frame =
            left ? &g_array_index(frames, struct source_frame, --left) : NULL;
        if (!agrees)
            continue;
        agrees = frame && is_same_function(frame, !left, address, (*lines)[0]) &&
                 is_same_place(frame->place, (*lines)[1]);
        if (!agrees && frame && explains)
            print_message("%#" PRIx64 " is in %s at %s:%u, but LLVM has %s in %s\n", address,
                          frame->function.name, frame->place.file ? frame->place.file->path : "?",
                          frame->place.line, (*lines)[0], (*lines)[1]);
    }
    *lines += **lines != NULL;
    return agrees && !left;
}

static GArray *choose_addresses(const char *path)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GString) text = g_string_new(NULL);
    GArray *addresses = g_array_new(false, false, sizeof(uint64_t));
    while (addresses->len < ADDRESSES) {
        const uint64_t address = g_array_index(listing, struct listed,
                                               g_rand_int_range(random, 0, (int32_t)listing->len))
                                     .address;
        if (load_object_function(object, address)
                ->is_gap) /* padding between functions, which never runs */
            continue;
        g_array_append_val(addresses, address);
        g_string_append_printf(text, "%#" PRIx64 "\n", address);
    }
    assert_true(g_file_set_contents(path, text->str, -1, NULL));
    return addresses;
}

static void inline_chains_agree_with_llvm(void **state)
{
    (void)state;
    if (!load_object_debug_info(object))
        print_message("skipped: %s has no debug information installed\n", object->name);
    if (!load_object_debug_info(object) || !list_instructions())
        skip();
    g_autofree char *input = NULL;
    close(g_file_open_tmp(NULL, &input, NULL));
    g_autoptr(GArray) addresses = choose_addresses(input);
    /* Given the stripped file, LLVM would find the debug file's DWARF but not its symbols. */
    g_autofree char *descriptor = g_strdup_printf(
        "/proc/self/fd/%d", (object->debug_file ? object->debug_file : object->file)->fd);
    g_autofree char *described = g_file_read_link(descriptor, NULL);
    const char *file = g_getenv("ORACLE_FILE") ? g_getenv("ORACLE_FILE") : described;
    GStrv answers = lines_from(
        (const char *[]){"llvm-symbolizer", "--no-demangle", "--inlines", "--obj", file, NULL},
        input);
    unlink(input);
    if (!answers) {
        skip();
        return;
    }
    unsigned wrong = 0;
    char **line = answers;
    for (guint i = 0; i < addresses->len; i++)
        wrong += !chain_agrees(g_array_index(addresses, uint64_t, i), &line, wrong < MOST_SHOWN);
    g_strfreev(answers);
    g_autofree char *problem = load_object_problem(object);
    print_message("%u of %u addresses differ%s%s\n", wrong, addresses->len, problem ? "; " : "",
                  problem ? problem : "");
    assert_in_range(wrong, 0, ADDRESSES / 1000);
}

static int find_libc(struct dl_phdr_info *library, size_t size, void *path)
{
    (void)size;
    *(const char **)path = library->dlpi_name;
    return g_str_has_suffix(library->dlpi_name, "/" LIBC_SO);
}

int main(int count, char *arguments[])
{
    const char *path = arguments[1];
    if (!path)
        dl_iterate_phdr(find_libc, (void *)&path);
    g_autoptr(elf_file) file = elf_file_open(path);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    struct stat status;
    if (!file || stat(path, &status))
        return 2;
    const struct file_identity identity = {MAPPING_ELF, absolute, file->build_id,
                                           (uint64_t)status.st_size, modified_time(&status)};
    object = load_object_new("/nonexistent", NULL, &identity);
    load_object_symbols(object);
    symbol_addresses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    elf_file_visit_symbols(object->debug_file ? object->debug_file : file, remember_symbol, NULL);
    elf_file_visit_symbols(file, remember_symbol, NULL);
    if (count > 2)
        cmocka_set_test_filter(arguments[2]);
    const struct CMUnitTest tests[] = {cmocka_unit_test(branch_targets_agree_with_objdump),
                                       cmocka_unit_test(inline_chains_agree_with_llvm)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    load_object_free(object);
    return failures;
}
