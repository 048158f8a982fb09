/* The payload of a record that names a file or a socket. */
#include "analyzer/features/waits/file_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct file_name *file = file_name_parse(cursor_over(data, size));
    if (file && (!*file->kind || strlen(file->name) > size + 64))
        abort();
    file_name_free(file);
    return 0;
}
