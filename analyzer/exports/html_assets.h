/* The files in page/, which the assembler copies into the program as strings. */
#pragma once

extern const char page_markup[], page_style[], page_script[], picture_style[], picture_script[];
