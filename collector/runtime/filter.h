/* Judges a seccomp filter before it is installed. Makes no system call. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

/* Whether, with some arguments, that native system call could kill or trap its caller, or be put to
 * a supervisor. A call that merely fails does no harm. */
bool filter_may_punish(const struct sock_filter *rules, unsigned count, unsigned call);
