/* What the stacks of MariaDB and MySQL mean. */
#pragma once

#include "profile/activity_rules.h"

/* The names of the servers' locks. Stores hold them. */
#define METADATA_LOCK "metadata lock"
#define GLOBAL_LOCK "global lock"
#define ROW_LOCK "row lock"
#define TABLE_LOCK "table lock"
#define TABLE_FLUSH "table flush"

extern const struct known_program mysql_activity;

/* The name of the lock that the function with that short name waits for; or NULL. */
const char *mysql_lock_awaited_in(const char *function);
