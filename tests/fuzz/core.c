/* A core file, through the whole round and every writer. */
#include "fuzz.h"
#include "write_all.h"

#include "sample/core_run.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct sample_settings settings = {.capture.waits = true, .timeline = true};
    message_set_quiet();
    AUTO_ERROR struct error error = {0};
    AUTO_CLOSE int fd = as_file(data, size);
    /* With the scratch folder for a root, the paths that it makes up lead nowhere else. */
    AUTO_PROFILE struct profile *profile =
        core_run_make(fd, "input", ".", &settings, false, &error);
    INSIST(!profile == error_is_set(&error));
    if (profile)
        write_all(profile);
    return 0;
}
