#include "analyzer/exports/html_assets.h"

#define TEXT_OF(file) ".incbin \"analyzer/exports/page/" file "\"\n"
#define EMBED(name, texts) \
    __asm__(".pushsection .rodata\n.global " #name "\n" #name ":\n" texts ".byte 0\n.popsection")

EMBED(page_markup, TEXT_OF("page.html"));
EMBED(page_style, TEXT_OF("theme.css") TEXT_OF("page.css") TEXT_OF("tables.css")
                      TEXT_OF("summary.css") TEXT_OF("communication.css"));
// clang-format off
EMBED(page_script,
      TEXT_OF("profile.js") TEXT_OF("measure.js") TEXT_OF("paths.js") TEXT_OF("names.js")
      TEXT_OF("state.js") TEXT_OF("display.js") TEXT_OF("colours.js") TEXT_OF("timeline.js")
      TEXT_OF("wall.js")
      TEXT_OF("flame.js") TEXT_OF("tables.js") TEXT_OF("functions.js") TEXT_OF("details.js")
      TEXT_OF("source.js") TEXT_OF("summary.js") TEXT_OF("disassembly.js") TEXT_OF("communication.js") TEXT_OF("main.js"));
// clang-format on
EMBED(picture_style, TEXT_OF("picture.css"));
EMBED(picture_script, TEXT_OF("names.js") TEXT_OF("picture.js"));
