/* Every reader, and every writer on what was read. */
#include "activity/judge.h"
#include "fuzz.h"

#include "read/dump.h"
#include "symbol/names.h"
#include "write/format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile *profile = profile_create(true);
    AUTO_ERROR struct error error = {0};
    struct dump_settings settings = {true, size % 7 ? NULL : "cycles", size % 11 == 0};
    struct stream *stream = stream_open(as_file(data, size));
    if (dump_read(stream, "input", profile, &settings, &error)) {
        const struct format *format = formats;
        for (size_t skip = size % 13; skip > 0 && format[1].write; skip--)
            format++;
        struct view view = {.rename = name_short,
                            .judge = activity_judge,
                            .lines = size % 2,
                            .by = {BY_THREAD},
                            .by_count = 1};
        struct profile *viewed = view_apply(&view, profile, format->shape);
        INSIST(viewed->samples == profile->samples);
        struct printout out = {
            .profile = viewed, .stream = fopen("/dev/null", "w"), .terminal.width = size % 100};
        format->write(&out);
        fclose(out.stream);
        profile_destroy(viewed);
    }
    stream_close(stream);
    profile_destroy(profile);
    return 0;
}
