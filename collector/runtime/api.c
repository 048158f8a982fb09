/* What <stacktally.h> looks up by name. These names and signatures never change. */
#include "collector/runtime/runtime.h"

void stacktally_set_paused_v1(int is_paused);
void stacktally_set_phase_v1(const char *label);

EXPORTED void stacktally_set_paused_v1(int is_paused)
{
    if (!runtime_is_recording())
        return;
    runtime.is_paused = is_paused;
    if (runtime.control->is_watched)
        notices_set_paused(&runtime.control->notices, runtime.stream_number, is_paused);
    if (!is_paused) /* so that -y can start a program paused, for it to resume by itself */
        runtime.control->is_paused = false;
}

EXPORTED void stacktally_set_phase_v1(const char *label)
{
    if (runtime_is_recording() && !write_phase(&runtime.writer, runtime_now(), label ? label : ""))
        runtime_note(NOTE_CANNOT_WRITE, runtime.stream.error);
}
