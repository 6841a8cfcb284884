#include "store/sqlite/hooks.h"

#include "store/sqlite/schema.h"
#include "util/clock.h"
#include "util/file.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* How long a writer waits for the others. */
#define LOCK_TIMEOUT (30 * SECOND)
/* A larger file is checked only where it is used, so that a run's cost does not grow with it. */
enum { LARGEST_CHECKED_WHOLE = 4 << 20 };

static void check_identity(struct store *store, int64_t application, int64_t version)
{
    if (application != SCHEMA_APPLICATION_ID)
        store_fail(store, "it is another program's SQLite database, not a pmp store");
    else if (version > SCHEMA_VERSION)
        store_fail(store, "it has format %lld, and this pmp knows only %d; use a newer pmp",
                   (long long)version, SCHEMA_VERSION);
    else if (version < 1)
        db_fail_as_corrupt(store);
}

/*
 * The header is read without SQLite, because even opening a database can change it. An empty one
 * passes, as a new store is empty for a moment.
 */
static void check_header(struct store *store, const char *path)
{
    enum { AT_VERSION = 60 / 4, AT_APPLICATION = 68 / 4, AT_SCHEMA_PAGE = 100 };
    static const unsigned char empty_page[] = {13, 0, 0, 0, 0};
    uint32_t header[27];
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
    if (fd < 0)
        store_fail(store, "%s", strerror(-fd));
    else if (!file_is_database(fd))
        store_fail(store, "it is not a SQLite database, so it is no pmp store");
    else if (pread(fd, header, sizeof(header), 0) != sizeof(header))
        db_fail_as_corrupt(store);
    else if (header[AT_APPLICATION] || header[AT_VERSION] ||
             memcmp((char *)header + AT_SCHEMA_PAGE, empty_page, sizeof(empty_page)) != 0)
        check_identity(store, be32toh(header[AT_APPLICATION]),
                       (int32_t)be32toh(header[AT_VERSION]));
}

/* SQLite keeps a log and its index beside the file. Returns 0 or a negative errno. */
static int access_to(const char *path, const char *suffix, int mode)
{
    AUTO_FREE char *name = xasprintf("%s%s", path, suffix);
    return faccessat(AT_FDCWD, name, mode, AT_EACCESS) < 0 ? -errno : 0;
}

/* Returns NULL, or what stands in the way. */
static char *explain_unwritable(const char *path)
{
    AUTO_FREE char *folder = xasprintf("%.*s", (int)(basename(path) - path), path);
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        int error = access_to(path, suffixes[i], R_OK | W_OK);
        if (error && error != -ENOENT)
            return i ? xasprintf("%s%s: %s", path, suffixes[i], strerror(-error))
                     : xstrdup(strerror(-error));
        if (error && (error = access_to(folder, "", W_OK)))
            return xasprintf("its folder: %s", strerror(-error));
    }
    return NULL;
}

static int64_t stamp_of(const char *path)
{
    struct stat info;
    return stat(path, &info) < 0 ? 0 : info.st_mtim.tv_sec * SECOND + info.st_mtim.tv_nsec;
}

static void open_database(struct store *store, const char *uri, enum store_access access)
{
    int flags = SQLITE_OPEN_URI | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(uri, &db_of(store)->handle, flags, NULL) != SQLITE_OK) {
        db_fail_as_sqlite(store);
        return;
    }
    sqlite3 *handle = db_of(store)->handle;
    bool takes_sql = access == STORE_QUERY || access == STORE_TEMPORARY;
    /* Closing would move a log into its file, which is wrong for a file that gets refused. */
    sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    /* The file may have come from anywhere, so no SQL of its own is run unless a user asks. */
    sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
#ifdef SQLITE_DBCONFIG_TRUSTED_SCHEMA
    sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, takes_sql, NULL);
#endif
    sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, takes_sql ? 0 : 1);
    sqlite3_busy_timeout(handle, LOCK_TIMEOUT / MILLISECOND);
    /* With the log left in place, users who may not write to the folder can still read. */
    sqlite3_file_control(handle, "main", SQLITE_FCNTL_PERSIST_WAL,
                         &(int){access == STORE_WRITE ||
                                access_to(sqlite3_db_filename(handle, "main"), "-wal", F_OK) == 0});
    db_script(
        store,
        "PRAGMA journal_size_limit = 0; PRAGMA cell_size_check = ON; PRAGMA cache_size = -16000");
}

static void open_file(struct store *store, const char *path, const char *parameters,
                      enum store_access access)
{
    AUTO_FREE struct text uri = {0};
    text_add(&uri, *path == '/' ? "file://" : "file:");
    for (; *path; path++)
        text_printf(&uri, strchr("%?#", *path) ? "%%%02x" : "%c", *path);
    text_printf(&uri, "?%s", parameters);
    open_database(store, uri.data, access);
}

static bool is_empty(struct store *store)
{
    return !db_number(store, "PRAGMA application_id", NULL) &&
           !db_number(store, "SELECT count(*) FROM sqlite_master", NULL);
}

static void create_if_empty(struct store *store)
{
    if (is_empty(store)) {
        db_script(store, "PRAGMA auto_vacuum = INCREMENTAL; BEGIN IMMEDIATE");
        if (is_empty(store)) /* another writer may have been first */
            schema_create(store);
        db_finish(store);
    }
}

/* With a log, readers never hold up a writer. SQLite's own wait for locks skips this change.
 */
static void switch_to_log(struct store *store)
{
    for (int64_t until = clock_now() + LOCK_TIMEOUT; !store->failed; clock_sleep(5 * MILLISECOND)) {
        int status =
            sqlite3_exec(db_of(store)->handle, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
        if (status == SQLITE_OK)
            break;
        if (status != SQLITE_BUSY || clock_now() > until)
            db_fail_as_sqlite(store);
    }
    db_script(store, "PRAGMA synchronous = NORMAL");
}

/* A reader of an older format goes on with a migrated copy, and the file stays as it is. */
static void migrate_in_memory(struct store *store, enum store_access access)
{
    struct database *database = db_of(store);
    CLEANUP(db_close) struct database file = *database;
    database->handle = NULL;
    intern_init(&database->statements, sizeof(sqlite3_stmt *));
    open_database(store, ":memory:", access);
    if (store->failed)
        return;
    sqlite3_backup *copy = sqlite3_backup_init(database->handle, "main", file.handle, "main");
    if (copy)
        sqlite3_backup_step(copy, -1);
    if (!copy || sqlite3_backup_finish(copy) != SQLITE_OK)
        db_fail_as_sqlite(store);
    schema_begin_writing(store);
}

static void open_existing(struct store *store, const char *path, off_t size,
                          enum store_access access)
{
    AUTO_FREE char *obstacle = explain_unwritable(path);
    if (obstacle && access <= STORE_WRITE)
        store_fail(store, "%s", obstacle);
    if (size > 0 || access > STORE_WRITE)
        check_header(store, path);
    if (store->failed || (access == STORE_CHECK && !size))
        return;

    /* Without the log's files, and with no right to make them, there is nothing to lock with. */
    if (obstacle && access_to(path, "-wal", F_OK)) {
        db_of(store)->unlocked_path = xstrdup(path);
        db_of(store)->unlocked_stamp = stamp_of(path);
    }
    open_file(store, path,
              db_of(store)->unlocked_path ? "immutable=1"
              : obstacle                  ? "mode=ro"
              : size                      ? "mode=rw"
                                          : "mode=rwc",
              access);
    if (access == STORE_WRITE)
        create_if_empty(store);
    else
        db_script(store, "PRAGMA query_only = ON; BEGIN");
    /* A store whose creation was cut short has just been rolled back to nothing. */
    if (is_empty(store)) {
        if (access != STORE_CHECK)
            store_fail(store, "the store has no runs");
        return;
    }
    int64_t format = db_number(store, "PRAGMA user_version", NULL);
    check_identity(store, db_number(store, "PRAGMA application_id", NULL), format);
    if (access == STORE_WRITE) {
        switch_to_log(store);
    } else if (size <= LARGEST_CHECKED_WHOLE) {
        DB_FOR (row, store, "PRAGMA quick_check(1)", NULL)
            if (strcmp(db_text(row, 0), "ok") != 0)
                db_fail_as_corrupt(store);
    }
    if (store->failed)
        return;
    sqlite3_db_config(db_of(store)->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    /* A writer's migration is kept together with its first run, or not at all. */
    if (format < SCHEMA_VERSION && access == STORE_WRITE)
        schema_begin_writing(store);
    else if (format < SCHEMA_VERSION && access >= STORE_READ)
        migrate_in_memory(store, access);
}

static void sqlite_open(struct store *store, const char *path, enum store_access access)
{
    store->connection = xcalloc(1, sizeof(struct database));
    intern_init(&db_of(store)->statements, sizeof(sqlite3_stmt *));
    if (access == STORE_TEMPORARY) {
        open_database(store, "", access);
        create_if_empty(store);
        return;
    }
    /* SQLite follows links by itself; stat() first applies the kernel's rule on those in /tmp. */
    struct stat info = {.st_mode = S_IFREG};
    int cause = stat(path, &info) < 0 ? errno : 0;
    AUTO_FREE char *plain = xasprintf("%s%s", *path == '/' ? "" : "./", path);
    AUTO_FREE char *real = file_follow_links(plain);
    if (!real || (cause && (cause != ENOENT || access > STORE_WRITE)))
        store_fail(store, "%s", strerror(real ? cause : EACCES));
    else if (!S_ISREG(info.st_mode) || ends_with(path, "/"))
        store_fail(store, "a store must be a regular file");
    else
        open_existing(store, real, info.st_size, access);
}

static void sqlite_recheck(struct store *store)
{
    if (db_of(store)->unlocked_path &&
        stamp_of(db_of(store)->unlocked_path) != db_of(store)->unlocked_stamp) {
        store->failed = false; /* this is the cause of any failure so far, so it must be said */
        store_fail(store, "it was written to while it was being read; try again");
    }
}

static void sqlite_close(struct store *store)
{
    db_close(db_of(store));
    free(db_of(store)->unlocked_path);
}

const struct store_kind sqlite_store = {
    .open = sqlite_open,
    .close = sqlite_close,
    .append = sqlite_append,
    .find = sqlite_find,
    .id_of = sqlite_id_of,
    .prune = sqlite_prune,
    .list = sqlite_list,
    .list_loads = sqlite_list_loads,
    .load = sqlite_load,
    .outline = sqlite_outline,
    .recheck = sqlite_recheck,
    .replace = sqlite_replace,
    .sweep = sqlite_sweep,
    .query = sqlite_query,
};
