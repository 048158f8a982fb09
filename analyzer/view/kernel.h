/* Shows the sites of load/kernel_frames.h. */
#pragma once

#include "analyzer/view/view.h"

site_shower show_kernel_site;

static inline bool frame_is_from_kernel_stack(const struct frame *frame)
{
    return frame->site->show == show_kernel_site;
}
