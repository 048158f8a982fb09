#include "collector/modules/java/frames.h"

#include "collector/modules/java/hotspot.h"
#include "collector/modules/java/room.h"
#include "collector/runtime/thread.h"

enum generated_step frames_step(struct walk_target *target, struct registers *registers,
                                bool was_interrupted, uint32_t index)
{
    const uint64_t inside = registers->pc - !was_interrupted;
    struct java_room *room =
        code_cache_holds(&hotspot, inside) ? java_room_of(current_thread) : NULL;
    return room
               ? hotspot_step(&hotspot, target, registers, was_interrupted, &room->generated[index])
               : STEP_NOT_MINE;
}

const struct generated_frame *frames_passed(void)
{
    const struct java_room *room = current_thread->language_rooms[LANGUAGE_JAVA];
    return room ? room->generated : NULL;
}

bool frame_is_generated(const struct stack *stack, uint32_t index)
{
    return code_cache_holds(&hotspot, stack->frames[index] - 1);
}

uint64_t frame_method(const struct stack *stack, uint32_t index)
{
    return frame_is_generated(stack, index) ? frames_passed()[index].blob.method : 0;
}
