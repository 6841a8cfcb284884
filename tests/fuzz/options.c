/* The command line, a word to a line, with its numbers and times. */
#include "fuzz.h"

#include "cli/command_line.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = as_string(data, size);
    /* Repetitions can make libc's regcomp take for ever, which is not what is tested here. */
    if (strpbrk(text, "{+*?\\|"))
        return 0;
    AUTO_FREE VEC(char *) words = {0};
    char name[] = "pmp", *rest = text;
    for (char *word = name; word; word = strsep(&rest, "\n"))
        VEC_PUSH(words, word);
    VEC_PUSH(words, (char *)NULL);

    CLEANUP(options_deinit) struct options options;
    AUTO_ERROR struct error error = {0};
    bool good = command_line_parse(&options, (int)words.count - 1, words.items, &error);
    INSIST(good == !error_is_set(&error) && options.sample.interval >= 0);
    return 0;
}
