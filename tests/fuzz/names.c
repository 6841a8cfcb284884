/* The demanglers, the shortener, and the cleaning of text. */
#include "fuzz.h"

#include "symbol/names.h"
#include "symbol/shorten.h"
#include "util/brackets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *raw = as_string(data, size);
    AUTO_FREE struct text brief = {0}, full = {0}, clean = {0}, again = {0};
    name_short(raw, &brief);
    name_full(raw, &full);
    INSIST(!*raw || (brief.length && full.length));
    shorten(raw, &full);
    INSIST(bracket_group_length(raw, raw) <= size);

    text_add_clean(&clean, raw);
    text_add_clean(&again, clean.data);
    INSIST(strcmp(clean.data, again.data) == 0 && !strpbrk(clean.data, "\n\033"));
    return 0;
}
