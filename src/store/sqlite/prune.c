#include "store/sqlite/hooks.h"

#include "store/sqlite/schema.h"

/*
 * A sweep reads the whole store. So once that has many runs, it waits until a sixteenth as many
 * have been dropped, which keeps both the cost of a run and the waste in the file small.
 */
enum { FEW_RUNS = 256, RUNS_PER_UNSWEPT = 16 };

static const char sweep[] =
    "DELETE FROM queue WHERE run NOT IN (SELECT id FROM run);"
    "DELETE FROM tick WHERE run NOT IN (SELECT id FROM run);"
    "DELETE FROM trace WHERE run NOT IN (SELECT id FROM run);"
    "DELETE FROM spell WHERE run NOT IN (SELECT id FROM run);"
    "DELETE FROM usage WHERE run NOT IN (SELECT id FROM run);"
    "DELETE FROM incident WHERE run NOT IN (SELECT id FROM run);"
    "DELETE FROM age WHERE run NOT IN (SELECT id FROM run);"
    "DELETE FROM waking WHERE run NOT IN (SELECT id FROM run);"
    "DELETE FROM waker WHERE id NOT IN (SELECT waker FROM waking UNION SELECT start FROM waking);"
    "DELETE FROM program WHERE id NOT IN (SELECT program FROM run);"
    "DELETE FROM entry WHERE sheet IN (SELECT id FROM sheet"
    " EXCEPT SELECT steady_sheet FROM run EXCEPT SELECT varying_sheet FROM run);"
    "DELETE FROM sheet WHERE NOT EXISTS (SELECT 1 FROM entry WHERE sheet = sheet.id);"
    "DELETE FROM context WHERE id NOT IN (SELECT context FROM entry);"
    "WITH RECURSIVE used(id) AS (SELECT wait FROM context"
    " UNION SELECT more FROM wait JOIN used USING (id)) DELETE FROM wait WHERE id NOT IN used;"
    "DELETE FROM session WHERE id NOT IN"
    " (SELECT session FROM context UNION SELECT holder_session FROM wait"
    " UNION SELECT session FROM waker);"
    "DELETE FROM object WHERE id NOT IN"
    " (SELECT object FROM wait UNION SELECT holder_awaits FROM wait);"
    "WITH RECURSIVE used(id) AS (SELECT node FROM entry UNION SELECT holder_node FROM wait"
    " UNION SELECT node FROM waker"
    " UNION SELECT parent FROM node JOIN used USING (id)) DELETE FROM node WHERE id NOT IN used"
    " AND id NOT IN (SELECT plain FROM node JOIN used USING (id) WHERE plain);"
    "DELETE FROM site WHERE id NOT IN (SELECT site FROM node);"
    "DELETE FROM frame WHERE id NOT IN (SELECT frame FROM node);"
    "DELETE FROM string WHERE id NOT IN (SELECT name FROM object UNION SELECT name FROM waker"
    " UNION SELECT build_id FROM site UNION SELECT user FROM session UNION SELECT title FROM session"
    " UNION SELECT statement FROM session UNION SELECT full_text FROM session"
    " UNION SELECT raw_name FROM frame UNION SELECT short_name FROM frame"
    " UNION SELECT module FROM frame UNION SELECT file FROM frame"
    " UNION SELECT holder_name FROM wait UNION SELECT holder_syscall FROM wait"
    " UNION SELECT process FROM context UNION SELECT thread FROM context"
    " UNION SELECT syscall FROM context UNION SELECT host FROM run UNION SELECT build_id FROM run"
    " UNION SELECT label FROM run UNION SELECT settings FROM run);"
    "UPDATE upkeep SET unswept_runs = 0;"
    "PRAGMA incremental_vacuum";

void sqlite_prune(struct store *store, const char *host, const char *executable, int64_t before)
{
    schema_begin_writing(store);
    db_number(store,
              "DELETE FROM run WHERE label = 0 AND host = (SELECT id FROM string WHERE text = ?) "
              "AND program IN (SELECT id FROM program WHERE name = ?) AND started < ?",
              VALUES(TEXT(host), TEXT(executable), NUMBER(before)));
    if (!store->failed && sqlite3_changes(db_of(store)->handle) > 0) {
        db_script(store, "UPDATE upkeep SET unswept_runs = unswept_runs + changes()");
        int64_t left = db_number(store, "SELECT count(*) FROM run", NULL);
        if (left <= FEW_RUNS ||
            db_number(store, "SELECT unswept_runs FROM upkeep", NULL) >= left / RUNS_PER_UNSWEPT)
            db_script(store, sweep);
    }
    db_finish(store);
}

void sqlite_sweep(struct store *store)
{
    schema_begin_writing(store);
    db_script(store, sweep);
    db_finish(store);
}
