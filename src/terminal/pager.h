/* Long output, a screen at a time. */
#pragma once

#include <stddef.h>

/* Writes to the terminal at standard output; through $PAGER if it is more than a screenful. */
void pager_show(const char *text, size_t size);
