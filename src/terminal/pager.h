/* Long output, a screen at a time. */
#pragma once

#include <stddef.h>

/* Writes to the terminal at standard output; through $PAGER if it is more than a screenful. */
void pager_show(const char *text, size_t size);
/*
 * Runs a command line with the text as its input, which it need not read. Returns its status as
 * wait() gives it, or -1 with errno set.
 */
int pager_feed(const char *command, const char *text, size_t size);
