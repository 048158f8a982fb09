/* -view: writes the page where only the user can read it, and opens it in a browser.
 *
 * The browser reads the file some time after the analyzer has ended, so the file must stay. Each
 * page gets a new name in a folder of the user's cache, where only the newest few are kept. */
#pragma once

#include "analyzer/reports/reports.h"

/* Fails only if the page cannot be written. Without a browser, it says where the page is. */
checked_report view_page;
