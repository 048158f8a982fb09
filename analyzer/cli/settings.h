/* The commands that change how later reports are made. A bad argument changes nothing. */
#pragma once

#include "analyzer/reports/reports.h"

setter set_metrics, set_sort, set_limit, set_viewmode, set_kernel, set_own, set_skid,
    set_trust_skid;
setter set_printmode, set_json, set_jobs;
setter set_name_style, set_compare, set_drift;
setter set_arguments, set_sources;
setter select_processes, select_threads, select_time, select_phase, select_focus, select_ignored;
setter hide_objects, show_only_entries, show_objects;
command_of_two add_path_map;
