/* Tells the user's frames from those that every program has, for reports that name a stack by one
 * frame. */
#pragma once

#include "analyzer/view/view.h"

/* In start-up code, a system header, or the standard library of C, C++ or Rust; or in no object. */
bool frame_is_library_code(const struct frame *frame);
