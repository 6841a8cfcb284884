/* Whether a source has recorded what the view and the formats go by. */
#pragma once

#include "output/outputs.h"

/* Checks the profile's runs from `first` up to `end`. `name` is their source's, for messages. */
bool requirements_met(const struct outputs *outputs, const char *name,
                      const struct profile *profile, size_t first, size_t end, struct error *error);
