/* MariaDB and MySQL: their hooks and their SQL. */
#include "servers/mysql/activity.h"
#include "servers/mysql/locks.h"

const struct server_type mysql_server = {
    .name = "MariaDB, MySQL",
    .activity = &mysql_activity,
    .recognize = mysql_recognize,
    .layout_size = sizeof(struct mysql_layout),
    .locate_session = mysql_locate_session,
    .read_session = mysql_read_session,
    /* $tag$ begins a string since MySQL 8.1, and is a name before that and in MariaDB. */
    .dialect = {.has_hash_comments = true,
                .needs_blank_after_dashes = true,
                .has_executable_comments = true,
                .has_backquotes = true,    /* ANSI_QUOTES makes "..." a name */
                .may_have_brackets = true, /* in MariaDB's MSSQL mode */
                .has_digits_first = true,
                .has_charset_prefixes = true,
                .has_any_charset = true},
    .read_connection_limit = mysql_read_connection_limit,
    .read_wait = mysql_read_wait,
    .find_holders = mysql_find_holders,
    .create_state = mysql_create_state,
    .destroy_state = mysql_destroy_state,
};
