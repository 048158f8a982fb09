/* The seccomp filters that programs install, which the runtime reads before the kernel checks them.
 */
#include "collector/runtime/filter.c" // NOLINT(bugprone-suspicious-include): it is in no archive

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const unsigned count = (unsigned)(size / sizeof(struct sock_filter));
    if (!count)
        return 0;
    struct sock_filter *rules = malloc(count * sizeof *rules);
    memcpy(rules, data, count * sizeof *rules);
    filter_may_punish(rules, count, data[size - 1]);
    free(rules);
    return 0;
}
