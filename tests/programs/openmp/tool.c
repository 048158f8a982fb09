/* An OMPT tool that only says that it was started. */
#include <stdio.h>

static int initialize(void *lookup, int device, void *data)
{
    return puts("the tool has started") > 0;
}

static void finalize(void *data)
{
}

void *ompt_start_tool(unsigned version, const char *runtime)
{
    static void *result[] = {initialize, finalize, NULL};
    return result;
}
