#include "util/words.h"

#include "util/text.h"

#include <stdlib.h>

bool words_split(const char *line, word_list *words)
{
    char quote = 0;
    while (*(line += strspn(line, BLANKS))) {
        struct text word = {0};
        text_cut(&word, 0);
        const char *home = getenv("HOME");
        if (home && starts_with(line, "~/")) {
            text_add(&word, home);
            line++;
        }
        for (; *line && (quote || !strchr(BLANKS, *line)); line++) {
            if (*line == '\\' && quote != '\'' && line[1])
                text_add_char(&word, *++line);
            else if (*line == quote)
                quote = 0;
            else if (!quote && strchr("'\"", *line))
                quote = *line;
            else
                text_add_char(&word, *line);
        }
        VEC_PUSH(*words, word.data);
    }
    return !quote;
}

void words_deinit(word_list *words)
{
    VEC_FOR (word, *words)
        free(*word);
    free(words->items);
    *words = (word_list){0};
}

char *words_take_first(char **line)
{
    char *first = *line + strspn(*line, BLANKS);
    for (char *end = strchr(first, '\0'); end > first && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    char *gap = first + strcspn(first, BLANKS);
    *line = gap + strspn(gap, BLANKS);
    *gap = '\0';
    return first;
}

char *words_unquote(char *text)
{
    size_t length = strlen(text);
    if (length < 2 || !strchr("'\"", *text) || text[length - 1] != *text)
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

enum { LONGEST_GUESSED = 64 };

/* How many letters must be added, dropped, changed, or swapped with the next. */
static size_t edits_between(const char *a, size_t rows, const char *b, size_t columns)
{
    uint8_t edits[LONGEST_GUESSED + 1][LONGEST_GUESSED + 1] = {0};
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t least = i + j;
            if (i && j) {
                least = MIN(edits[i - 1][j], edits[i][j - 1]) + 1U;
                least = MIN(least,
                            (size_t)edits[i - 1][j - 1] + ((a[i - 1] | ' ') != (b[j - 1] | ' ')));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = MIN(least, edits[i - 2][j - 2] + 1U);
            edits[i][j] = (uint8_t)least;
        }
    return edits[rows][columns];
}

void guess_consider(struct guess *guess, const char *name)
{
    size_t typed = strlen(guess->typed), length = strlen(name);
    if (typed > LONGEST_GUESSED || length > LONGEST_GUESSED)
        return;
    size_t distance =
        starts_with(name, guess->typed) ? 1 : edits_between(guess->typed, typed, name, length);
    if (distance <= (typed > 3 ? 2 : 1) && (!guess->best || distance < guess->distance))
        *guess = (struct guess){guess->typed, name, distance};
}
