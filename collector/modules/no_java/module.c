/* Takes the Java module's place in a build without the JDK's headers, to say so if a JVM runs. */
#include "collector/runtime/modules.h"
#include "collector/runtime/runtime.h"
#include "common/base/chars.h"

static void file_found(const char *path)
{
    if (runtime.control->has_java_stacks && chars_equal(chars_base_name(path), "libjvm.so"))
        runtime_note(NOTE_BUILT_WITHOUT_JAVA, 0);
}

REGISTER_MODULE(.file_found = file_found);
