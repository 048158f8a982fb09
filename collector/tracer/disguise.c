#include "collector/tracer/disguise.h"

#include "collector/protocol/tracer_protocol.h"
#include "collector/tracer/internals.h"
#include "collector/tracer/mode.h"
#include "common/base/chars.h"
#include "common/base/sys.h"

#include <elf.h>
#include <fcntl.h>

static const char *program_path;

/* The index of Valgrind's argument that sets the option, or -1. */
static Word find_option(const char *name, const char **value)
{
    for (Word i = VG_(sizeXA)(VG_(args_for_valgrind)); i--;) {
        const char *rest =
            chars_after(*(char **)VG_(indexXA)(VG_(args_for_valgrind), i), TRACER_OPTION_PREFIX);
        rest = rest ? chars_after(rest, name) : NULL;
        if (rest && *rest == '=') {
            *value = rest + 1;
            return i;
        }
    }
    return -1;
}

const char *tracer_option(const char *name)
{
    const char *value = NULL;
    find_option(name, &value);
    return value;
}

void disguise_hand_over(const char *name, const char *value)
{
    const char *old = NULL;
    const Word index = find_option(name, &old);
    if (index >= 0)
        VG_(removeIndexXA)(VG_(args_for_valgrind), index);
    char *word = VG_(malloc)("option", sizeof TRACER_OPTION_PREFIX "=" + chars_length(name) +
                                           chars_length(value));
    VG_(sprintf)(word, TRACER_OPTION_PREFIX "%s=%s", name, value);
    VG_(addToXA)(VG_(args_for_valgrind), &word);
}

/* Valgrind gives up unless it can make two files there, which it deletes at once. */
static const char *usable_folder(const char *wanted)
{
    const char *const folders[] = {wanted, "/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (folders[i] && SYS(SYS_faccessat, AT_FDCWD, folders[i], W_OK | X_OK) == 0)
            return folders[i];
    return ".";
}

/* Valgrind starts its launcher again at each exec. */
WRAPPER(const HChar *, vgPlain_getenv, const HChar *name)
{
    if (chars_equal(name, "VALGRIND_LAUNCHER"))
        return OWN_FILE;
    if (chars_equal(name, "TMPDIR"))
        return usable_folder(REAL(vgPlain_getenv)(name));
    return chars_equal(name, "VALGRIND_LIB") ? "/dev/null" : REAL(vgPlain_getenv)(name);
}

WRAPPER(HChar **, vgPlain_env_setenv, HChar ***environment, const HChar *name, const HChar *value)
{
    return chars_equal(name, "VALGRIND_LIB") ? *environment
                                             : REAL(vgPlain_env_setenv)(environment, name, value);
}

WRAPPER(void, vgPlain_env_remove_valgrind_env_stuff, void)
{
}

/* Valgrind takes one word for both the file and argv[0]. A script's is its path in any case. */
WRAPPER(const HChar *, vgPlain_find_executable, const HChar *path)
{
    if (program_path)
        return program_path;
    const char *file = tracer_option("file");
    if (file && *file)
        path = file;
    char magic[SELFMAG + 1] = "";
    const int fd = sys_open(path, O_RDONLY);
    SYS(SYS_read, fd, magic, SELFMAG);
    sys_close(fd);
    const char *name = tracer_option("name");
    if (name && *name && chars_equal(magic, ELFMAG))
        VG_(args_the_exename) = (HChar *)name;
    return program_path = path;
}

/* The auxiliary vector follows the environment on the program's stack. */
static void remove_variable(HChar **entry)
{
    const UWord *last = VG_(client_auxv);
    while (*last != AT_NULL)
        last += 2;
    VG_(memmove)(entry, entry + 1, (size_t)((const char *)(last + 2) - (const char *)(entry + 1)));
    VG_(client_auxv)--;
}

/* Valgrind has put its library in front of LD_PRELOAD, or added the variable for it. */
static void restore_preload(void)
{
    for (HChar **entry = VG_(client_envp); *entry; entry++) {
        char *value = (char *)chars_after(*entry, "LD_PRELOAD=");
        const char *colon = value ? VG_(strchr)(value, ':') : NULL;
        if (colon) {
            VG_(memmove)(value, colon + 1, chars_length(colon));
        } else if (value) {
            remove_variable(entry);
            return;
        }
    }
}

void disguise_start(void)
{
    restore_preload();
    VG_(prctl)(VKI_PR_SET_NAME, (uintptr_t)VG_(basename)(program_path), 0, 0, 0);
}
