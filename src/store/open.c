#include "store/store.h"

#include "store/schema.h"
#include "util/clock.h"
#include "util/file.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATIENCE (30 * SECOND)
/* A larger file is checked only where it is used, so that a run's cost does not grow with it. */
enum { LARGEST_CHECKED_WHOLE = 4 << 20 };

static void check_identity(struct store *store, int64_t application, int64_t version)
{
    if (application != SCHEMA_APPLICATION_ID)
        db_fail(store, "it is another program's SQLite database, not a pmp store");
    else if (version > SCHEMA_VERSION)
        db_fail(store, "it has format %lld, and this pmp knows only %d; use a newer pmp",
                (long long)version, SCHEMA_VERSION);
    else if (version < 1)
        db_fail_as_corrupt(store);
}

/*
 * By itself, because even to open a database can make SQLite change it. One with nothing in it
 * passes, as a new store is that for a moment.
 */
static void check_header(struct store *store, const char *path)
{
    enum { AT_VERSION = 60 / 4, AT_APPLICATION = 68 / 4, AT_SCHEMA_PAGE = 100 };
    static const unsigned char empty_page[] = {13, 0, 0, 0, 0};
    uint32_t header[27];
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path);
    if (fd < 0)
        db_fail(store, "%s", strerror(-fd));
    else if (!file_is_database(fd))
        db_fail(store, "it is not a SQLite database, so it is no pmp store");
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

static void open_database(struct store *store, const char *path, const char *parameters,
                          enum store_access access)
{
    AUTO_FREE struct text uri = {0};
    text_add(&uri, *path == '/' ? "file://" : "file:");
    for (; *path; path++)
        text_printf(&uri, strchr("%?#", *path) ? "%%%02x" : "%c", *path);
    text_printf(&uri, "?%s", parameters);
    int flags = SQLITE_OPEN_URI | SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(uri.data, &store->db, flags, NULL) != SQLITE_OK) {
        db_fail_as_sqlite(store);
        return;
    }
    /* The file may have come from anywhere, so no SQL of its own is run unless a user asks. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
#ifdef SQLITE_DBCONFIG_TRUSTED_SCHEMA
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_VIEW, access == STORE_QUERY, NULL);
#endif
    sqlite3_limit(store->db, SQLITE_LIMIT_ATTACHED, access == STORE_QUERY ? 0 : 1);
    sqlite3_busy_timeout(store->db, PATIENCE / MILLISECOND);
    /* With the log left in place, users who may not write to the folder can still read. */
    sqlite3_file_control(
        store->db, "main", SQLITE_FCNTL_PERSIST_WAL,
        &(int){access == STORE_WRITE ||
               access_to(sqlite3_db_filename(store->db, "main"), "-wal", F_OK) == 0});
    db_script(
        store,
        "PRAGMA journal_size_limit = 0; PRAGMA cell_size_check = ON; PRAGMA cache_size = -16000");
}

static void create_if_empty(struct store *store)
{
    if (db_number(store, "PRAGMA application_id", NULL) == 0) {
        db_script(store, "PRAGMA auto_vacuum = INCREMENTAL; BEGIN IMMEDIATE");
        if (db_number(store, "SELECT count(*) FROM sqlite_master", NULL) == 0)
            schema_create(store);
        db_finish(store);
    }
}

/* With a log, readers never hold up a writer. SQLite does not wait for a lock to make this change.
 */
static void switch_to_log(struct store *store)
{
    for (int64_t until = clock_now() + PATIENCE; !store->failed; clock_sleep(5 * MILLISECOND)) {
        int status = sqlite3_exec(store->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
        if (status == SQLITE_OK)
            break;
        if (status != SQLITE_BUSY || clock_now() > until)
            db_fail_as_sqlite(store);
    }
    db_script(store, "PRAGMA synchronous = NORMAL");
}

static void open_existing(struct store *store, const char *path, off_t size,
                          enum store_access access)
{
    AUTO_FREE char *obstacle = explain_unwritable(path);
    if (obstacle && access <= STORE_WRITE)
        db_fail(store, "%s", obstacle);
    if (size > 0 || access > STORE_WRITE)
        check_header(store, path);
    if (store->failed || (access == STORE_CHECK && !size))
        return;

    /* Without the log's files, and with no right to make them, there is nothing to lock with. */
    if (obstacle && access_to(path, "-wal", F_OK)) {
        store->unlocked_path = xstrdup(path);
        store->unlocked_stamp = stamp_of(path);
    }
    open_database(store, path,
                  store->unlocked_path ? "immutable=1"
                  : obstacle           ? "mode=ro"
                  : size               ? "mode=rw"
                                       : "mode=rwc",
                  access);
    if (access == STORE_WRITE)
        create_if_empty(store);
    else
        db_script(store, "PRAGMA query_only = ON; BEGIN");
    /* A store whose creation was cut short has just been rolled back to nothing. */
    int64_t application = db_number(store, "PRAGMA application_id", NULL);
    if (!application && !db_number(store, "SELECT count(*) FROM sqlite_master", NULL)) {
        if (access != STORE_CHECK)
            db_fail(store, "the store has no runs");
        return;
    }
    store->format = db_number(store, "PRAGMA user_version", NULL);
    check_identity(store, application, store->format);
    if (access == STORE_WRITE) {
        switch_to_log(store);
    } else if (size <= LARGEST_CHECKED_WHOLE) {
        DB_FOR (row, store, "PRAGMA quick_check(1)", NULL)
            if (strcmp(db_text(row, 0), "ok") != 0)
                db_fail_as_corrupt(store);
    }
}

bool store_open(struct store *store, const char *path, enum store_access access,
                struct error *error)
{
    *store = (struct store){
        .error = error,
        .purpose = xasprintf("cannot %s %s", access > STORE_WRITE ? "read" : "write", path)};
    intern_init(&store->statements, sizeof(sqlite3_stmt *));
    /* SQLite follows links by itself; stat() first applies the kernel's rule on those in /tmp. */
    struct stat info = {.st_mode = S_IFREG};
    int cause = stat(path, &info) < 0 ? errno : 0;
    AUTO_FREE char *plain = xasprintf("%s%s", *path == '/' ? "" : "./", path);
    AUTO_FREE char *real = file_follow_links(plain);
    if (!real || (cause && (cause != ENOENT || access > STORE_WRITE)))
        db_fail(store, "%s", strerror(real ? cause : EACCES));
    else if (!S_ISREG(info.st_mode) || ends_with(path, "/"))
        db_fail(store, "a store must be a regular file");
    else
        open_existing(store, real, info.st_size, access);
    return !store->failed;
}

bool store_was_sound(struct store *store)
{
    if (store->unlocked_path && stamp_of(store->unlocked_path) != store->unlocked_stamp) {
        store->failed = false; /* this is the cause of any failure so far, so it must be said */
        db_fail(store, "it was written to while it was being read; try again");
    }
    return !store->failed;
}

void store_close(struct store *store)
{
    db_forget_statements(store);
    sqlite3_close(store->db);
    free(store->purpose);
    free(store->unlocked_path);
    *store = (struct store){0};
}
