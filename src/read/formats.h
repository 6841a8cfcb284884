/* The formats of dumps that pmp reads. */
#pragma once

#include "read/reader.h"

/* It ends with NULL. Of two with as much evidence, the first is taken. */
extern const struct reader *const dump_readers[];
/* All of them, for a message. */
extern const char dump_tools[];

/* JSON's reader hands it the JDK's threads. */
extern const struct reader jstack_reader;
