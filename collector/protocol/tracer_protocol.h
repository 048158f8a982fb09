/* What collect and the Valgrind tool tell each other, besides the control page. Like that page, it
 * is no part of the format. */
#pragma once

/* The tool's options are --tally-NAME=VALUE. */
#define TRACER_OPTION_PREFIX "--tally-"

/* runs/RUN.log has Valgrind's messages, and lines of the tool that start with these. */
#define TRACER_LOG_SUFFIX ".log"
#define LOG_MATCHED "@matched " /* an option's name, a space, and an item of its WHERE */
#define LOG_UNKNOWN "@unknown " /* the place and bytes of an instruction that Valgrind lacks */

/* The manifest's metrics, in order. */
enum exact_metric { EXACT_INSTRUCTIONS, EXACT_CALLS, EXACT_READ, EXACT_WRITTEN, EXACT_METRICS };
