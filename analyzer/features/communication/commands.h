/* The analyzer's commands for experiments that collect --comm has recorded. */
#pragma once

#include "analyzer/exports/export.h"

checked_report report_comm, report_comm_matrix, report_comm_functions, report_comm_objects,
    report_comm_consumers, report_comm_summary;
setter set_comm_by, set_comm_wrappers;

/* For Graphviz, where it was recorded. */
exporter export_communication;
