/* The kinds of value that options take. Each refuses a wrong one with what to write instead. */
#pragma once

#include "target/finder.h"
#include "util/error.h"

/* `kind` is "process" or "thread". */
bool value_add_ids(pid_list *ids, const char *value, const char *kind, struct error *error);
bool value_count(const char *value, uint64_t *count, struct error *error);
bool value_time(const char *value, int64_t *time, struct error *error);
/* A time above 0. */
bool value_span(const char *value, int64_t *time, struct error *error);
bool value_choice(const char *value, const char *const *names, size_t count, size_t *choice,
                  struct error *error);
bool value_is_folder(const char *value, struct error *error);
/* One that a store is to keep. */
bool value_name(const char *value, const char **name, struct error *error);
