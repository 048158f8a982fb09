/* The page's heat map of communication; page/communication.js describes and shows it. */
#pragma once

#include "analyzer/analysis/printing.h"

/* JSON's null if no experiment has any. Earlier views stay valid. */
json_t *page_communication(const struct analysis *analysis);
