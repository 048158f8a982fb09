/* The commands that change how later reports are made. A bad argument changes nothing. */
#pragma once

#include "analyzer/reports/reports.h"

command_function set_metrics, set_sort, set_limit, set_viewmode, set_skid, set_trust_skid;
command_function set_printmode, set_json, set_jobs;
command_function set_name_style, set_compare, set_drift;
command_function set_arguments, set_sources;
command_function select_processes, select_threads, select_time, select_phase, select_focus,
    select_ignored;
command_function hide_objects, show_only_entries, show_objects;
command_function_of_two add_path_map;
