/* Makes one function of each that different builds share, so that experiments can be compared. */
#pragma once

#include "analyzer/view/view.h"

/* Frames of later builds get the earliest build's function, and its lines where the source has not
 * changed. Sets `is_replaced` in the functions that no frame has any more. */
void match_builds(struct view *view);
