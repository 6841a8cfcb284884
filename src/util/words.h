/* The words of a line that somebody typed. */
#pragma once

#include "util/alloc.h"

#define BLANKS " \t\r\n"

typedef VEC(char *) word_list;

/* With a shell's quotes, backslashes and ~/. Returns false if a quote is left open. */
bool words_split(const char *line, word_list *words);
void words_deinit(word_list *words);

/* These two work in place. The first leaves the rest without blanks around it. */
char *words_take_first(char **line);
char *words_unquote(char *text);

/* The nearest of some names to a mistyped one. `best` stays NULL if none is near. */
struct guess {
    const char *typed, *best;
    size_t distance;
};
void guess_consider(struct guess *guess, const char *name);
