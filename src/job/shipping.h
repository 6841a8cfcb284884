/* Sends the runs of some sources to a fleet's store. */
#pragma once

#include "job/sources.h"

/* As merge_into(), whose preparation it needs too. */
bool shipping_send(const char *url, const source_list *sources,
                   const struct input_settings *settings, const struct outputs *outputs,
                   bool says_count, struct error *error);
