/* The commands that change how later reports are made. A bad argument changes nothing. */
#pragma once

#include "analyzer/reports/reports.h"

command_function set_metrics, set_sort, set_limit, set_viewmode, set_skid, set_trust_skid;
command_function set_printmode, set_json, set_jobs;
