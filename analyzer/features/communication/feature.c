#include "analyzer/features/communication/commands.h"
#include "analyzer/features/communication/graph.h"
#include "analyzer/features/communication/heat_map.h"

static exporter *exporter_for(const struct analysis *analysis, const char *format)
{
    return strcmp(format, "dot") == 0 && catalog_images_with(analysis->catalog, BLOCK_COMMUNICATION)
               ? export_communication
               : NULL;
}

static void add_to_page(const struct analysis *analysis, json_t *profile)
{
    json_object_set_new(profile, "communication", page_communication(analysis));
}

const struct feature communication_feature = {
    .settings_size = sizeof(struct comm_settings),
    .exporter_for = exporter_for,
    .add_to_page = add_to_page,
};
