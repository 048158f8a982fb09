#include "analyzer/view/kernel.h"

#include "analyzer/load/kernel_frames.h"

void show_kernel_site(struct view_builder *builder, const struct site *site)
{
    const struct kernel_place *place = (const struct kernel_place *)site->detail;
    const struct source_place nowhere = {0};
    view_show(builder, view_function_named(builder, place->object, place->name, NULL, nowhere),
              nowhere);
}
