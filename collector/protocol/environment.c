/* Our variables are copies, put where their readers look first, so the program's own stay as they
 * are: AddressSanitizer takes the first of a name, and the loader the last.
 *
 *     ASAN_OPTIONS=...  the original variables  LD_PRELOAD=...  STACKTALLY_RUN=...  STACKTALLY_END=
 */
#include "collector/protocol/environment.h"

#include "common/base/chars.h"

#include <elf.h>

#define RUN_VARIABLE "STACKTALLY_RUN"
#define END_ENTRY "STACKTALLY_END="
/* AddressSanitizer otherwise refuses to run behind a preloaded library. */
#define SANITIZER_ENTRY "ASAN_OPTIONS=verify_asan_link_order=0:"

enum { ADDED = 4, FIXED_TEXT_SIZE = 208 };

static size_t count_of(char *const environment[])
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

static const char *value_in(const char *entry, const char *name)
{
    const char *rest = chars_after(entry, name);
    return rest && *rest == '=' ? rest + 1 : NULL;
}

const char *environment_value(char *const environment[], const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; !value && environment && environment[i]; i++)
        value = value_in(environment[i], name);
    return value;
}

static const char *value_or_empty(char *const environment[], const char *name)
{
    const char *value = environment_value(environment, name);
    return value ? value : "";
}

bool environment_is_injected(char *const environment[])
{
    const size_t count = count_of(environment);
    return count >= ADDED && chars_equal(environment[count - 1], END_ENTRY) &&
           value_in(environment[count - 2], RUN_VARIABLE) &&
           value_in(environment[count - 3], "LD_PRELOAD") &&
           chars_after(environment[0], SANITIZER_ENTRY);
}

size_t environment_space(char *const original[], const struct handover *handover)
{
    return (count_of(original) + ADDED + 1) * sizeof(char *) + FIXED_TEXT_SIZE +
           handover->runtime_length + chars_length(handover->control_path) +
           chars_length(value_or_empty(original, "LD_PRELOAD")) +
           chars_length(value_or_empty(original, "ASAN_OPTIONS"));
}

static char *next_entry(struct chars *text)
{
    chars_add_part(text, "", 1);
    return text->start + text->length;
}

char **environment_inject(void *space, size_t size, char *const original[],
                          const struct handover *handover)
{
    const size_t count = count_of(original), pointers_size = (count + ADDED + 1) * sizeof(char *);
    char **entries = space;
    struct chars text = chars_in((char *)space + pointers_size, size - pointers_size);

    entries[0] = text.start;
    chars_add(&text, SANITIZER_ENTRY);
    chars_add(&text, value_or_empty(original, "ASAN_OPTIONS"));
    for (size_t i = 0; i < count; i++)
        entries[i + 1] = original[i];

    entries[count + 1] = next_entry(&text);
    chars_add(&text, "LD_PRELOAD=");
    chars_add_part(&text, handover->runtime_path, handover->runtime_length);
    chars_add(&text, ":");
    chars_add(&text, value_or_empty(original, "LD_PRELOAD"));

    entries[count + 2] = next_entry(&text);
    chars_add(&text, RUN_VARIABLE "=");
    const uint64_t numbers[] = {handover->secret[0], handover->secret[1], handover->pid,
                                handover->process};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        chars_add_number(&text, numbers[i]);
        chars_add(&text, ",");
    }
    chars_add(&text, handover->control_path);

    entries[count + 3] = END_ENTRY;
    entries[count + 4] = NULL;
    return entries;
}

bool environment_restore(char **environment, struct handover *handover)
{
    if (!environment_is_injected(environment))
        return false;
    const size_t count = count_of(environment) - ADDED;
    char *const secret = (char *)value_in(environment[count + 2], RUN_VARIABLE);
    const char *run = secret;
    handover->secret[0] = chars_number(&run, 10);
    handover->secret[1] = chars_number(&run, 10);
    for (char *digit = secret; digit < run; digit++)
        *digit = *digit == ',' ? ',' : '0';
    handover->pid = chars_number(&run, 10);
    handover->process = chars_number(&run, 10);
    handover->control_path = run;
    const char *preloaded = value_in(environment[count + 1], "LD_PRELOAD");
    handover->runtime_path = preloaded;
    while (*preloaded && *preloaded != ':')
        preloaded++;
    handover->runtime_length = (size_t)(preloaded - handover->runtime_path);

    for (size_t i = 0; i < count; i++)
        environment[i] = environment[i + 1];
    environment[count] = NULL;
    /* Some runtimes find the auxiliary vector by walking past that NULL. Four freed words are two
     * entries of it, which is why ADDED is even. */
    for (size_t i = 1; i <= ADDED; i++)
        environment[count + i] = (char *)AT_IGNORE;
    return true;
}
