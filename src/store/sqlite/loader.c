#include "store/sqlite/loader.h"

#include <stdlib.h>

void loader_init(struct loader *loader, struct store *store, struct profile *profile,
                 unsigned details)
{
    *loader = (struct loader){.store = store, .profile = profile, .details = details};
    struct intern *tables[] = {&loader->strings, &loader->frames, &loader->nodes,
                               &loader->sessions};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_init(tables[i], sizeof(uint32_t));
    intern_init(&loader->contexts, sizeof(struct context));
}

void loader_deinit(struct loader *loader)
{
    struct intern *tables[] = {&loader->strings, &loader->frames, &loader->nodes, &loader->sessions,
                               &loader->contexts};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_deinit(tables[i]);
}

/* The row with that id, which must be there; or NULL. */
static sqlite3_stmt *fetch(struct store *store, const char *sql, int64_t id)
{
    sqlite3_stmt *row = db_query(store, sql, VALUES(NUMBER(id)));
    if (db_next(store, row))
        return row;
    db_fail_as_corrupt(store);
    return NULL;
}

uint32_t loader_string(struct loader *loader, int64_t id)
{
    bool added;
    uint32_t *string = intern_slot(&loader->strings, &id, sizeof(id), &added);
    sqlite3_stmt *row =
        added && id ? fetch(loader->store, "SELECT text FROM string WHERE id = ?", id) : NULL;
    if (row)
        *string = profile_add_clean(loader->profile, db_text(row, 0));
    return *string;
}

static uint32_t get_frame(struct loader *loader, int64_t id, int64_t site)
{
    bool added;
    uint32_t *known = intern_slot(&loader->frames, (int64_t[]){id, site}, 2 * sizeof(id), &added);
    if (!added)
        return *known;
    struct frame frame = {0};
    sqlite3_stmt *row = fetch(
        loader->store, "SELECT raw_name, module, file, line, flags FROM frame WHERE id = ?", id);
    if (row)
        frame = (struct frame){.name = loader_string(loader, COLUMN(row, 0)),
                               .module = loader_string(loader, COLUMN(row, 1)),
                               .file = loader_string(loader, COLUMN(row, 2)),
                               .line = (uint32_t)COLUMN(row, 3),
                               .flags = (uint32_t)COLUMN(row, 4)};
    row = site ? fetch(loader->store, "SELECT build_id, address, function FROM site WHERE id = ?",
                       site)
               : NULL;
    if (row) {
        frame.build_id = loader_string(loader, COLUMN(row, 0));
        frame.offset = (uint64_t)COLUMN(row, 1);
        frame.function = (uint64_t)COLUMN(row, 2);
    }
    if (frame.build_id && !frame.name) /* only a frame that is just being sampled has none */
        db_fail_as_corrupt(loader->store);
    return *known = profile_add_frame(loader->profile, &frame);
}

/* A node that is yet to be added: a frame under the next step, or the same node as that. */
#define SAME_NODE INTERN_NONE
struct step {
    int64_t node;
    uint32_t frame;
};

uint32_t loader_node(struct loader *loader, int64_t id)
{
    AUTO_FREE VEC(struct step) missing = {0};
    uint32_t known = INTERN_NONE;
    while (id && (known = intern_find(&loader->nodes, &id, sizeof(id))) == INTERN_NONE) {
        sqlite3_stmt *row = fetch(loader->store,
                                  "SELECT parent, frame, site, plain FROM node "
                                  "WHERE id = ?1 AND parent < ?1 AND ifnull(plain, 0) < ?1",
                                  id);
        if (!row)
            return NO_NODE;
        int64_t plain = loader->details & LOAD_OFFSETS ? 0 : COLUMN(row, 3);
        VEC_PUSH(missing,
                 (struct step){id, plain ? SAME_NODE
                                         : get_frame(loader, COLUMN(row, 1), COLUMN(row, 2))});
        id = plain ? plain : COLUMN(row, 0);
    }
    uint32_t node = id ? *(uint32_t *)intern_value(&loader->nodes, known) : NO_NODE;
    while (missing.count) {
        const struct step *step = &missing.items[--missing.count];
        if (step->frame != SAME_NODE)
            node = profile_add_node(loader->profile, node, step->frame);
        *(uint32_t *)intern_slot(&loader->nodes, &step->node, sizeof(step->node), NULL) = node;
    }
    return node;
}

static struct object get_object(struct loader *loader, int64_t id)
{
    sqlite3_stmt *row =
        id ? fetch(loader->store, "SELECT kind, name, pid, address FROM object WHERE id = ?", id)
           : NULL;
    if (!row)
        return (struct object){0};
    return (struct object){.kind = db_below(loader->store, COLUMN(row, 0), WAIT_KINDS),
                           .name = loader_string(loader, COLUMN(row, 1)),
                           .pid = (int32_t)COLUMN(row, 2),
                           .address = (uint64_t)COLUMN(row, 3)};
}

static uint32_t get_part(struct loader *loader, unsigned detail, int64_t string)
{
    return loader->details & detail ? loader_string(loader, string) : NO_STRING;
}

uint32_t loader_session(struct loader *loader, int64_t id)
{
    bool added;
    uint32_t *known = intern_slot(&loader->sessions, &id, sizeof(id), &added);
    sqlite3_stmt *row =
        added && id
            ? fetch(loader->store,
                    "SELECT connection, user, flags, title, statement, full_text, database, event "
                    "FROM session WHERE id = ?",
                    id)
            : NULL;
    if (!row)
        return *known;
    struct session session = {.title = get_part(loader, LOAD_TITLES, COLUMN(row, 3)),
                              .statement = get_part(loader, LOAD_STATEMENTS, COLUMN(row, 4)),
                              .full_text = get_part(loader, LOAD_FULL_TEXTS, COLUMN(row, 5))};
    if (loader->details & LOAD_CONNECTIONS) {
        session.connection = (uint64_t)COLUMN(row, 0);
        session.user = loader_string(loader, COLUMN(row, 1));
        session.database = loader_string(loader, COLUMN(row, 6));
        session.event = loader_string(loader, COLUMN(row, 7));
        session.flags = (uint32_t)COLUMN(row, 2);
    }
    return *known = profile_add_session(loader->profile, &session);
}

/* A wait has a row for each holder. `place` counts the rows before this one. */
static uint32_t get_wait(struct loader *loader, int64_t id, size_t place)
{
    struct store *store = loader->store;
    const char *sql =
        "SELECT object, holder_tid, holder_name, holder_node, holder_state, holder_syscall, "
        "holder_awaits, deadlocked, holder_session, holder_role, more, evidence, requests "
        "FROM wait WHERE id = ?";
    sqlite3_stmt *row = id && place < MOST_HOLDERS ? fetch(store, sql, id) : NULL;
    if (!row)
        return NO_WAIT;
    struct wait wait = {.object = get_object(loader, COLUMN(row, 0)),
                        .holder = {.tid = (int32_t)COLUMN(row, 1),
                                   .name = loader_string(loader, COLUMN(row, 2)),
                                   .node = loader_node(loader, COLUMN(row, 3)),
                                   .state = db_below(store, COLUMN(row, 4), STATE_COUNT),
                                   .syscall = loader_string(loader, COLUMN(row, 5)),
                                   .awaits = get_object(loader, COLUMN(row, 6)),
                                   .deadlocked = COLUMN(row, 7) != 0,
                                   .session = loader_session(loader, COLUMN(row, 8)),
                                   .role = db_below(store, COLUMN(row, 9), HOLDER_SUSPECT + 1)},
                        .evidence = (uint16_t)COLUMN(row, 11),
                        .requests = (uint16_t)COLUMN(row, 12)};
    wait.more = get_wait(loader, COLUMN(row, 10), place + 1); /* this call reuses `row` */
    return profile_add_wait(loader->profile, &wait);
}

struct context loader_context(struct loader *loader, int64_t id)
{
    bool added;
    struct context *context = intern_slot(&loader->contexts, &id, sizeof(id), &added);
    const char *sql =
        "SELECT process, thread, state, syscall, wait, activity, session, waiter FROM context WHERE id = ?";
    sqlite3_stmt *row = added ? fetch(loader->store, sql, id) : NULL;
    if (row)
        *context = (struct context){
            .process = loader_string(loader, COLUMN(row, 0)),
            .name = loader_string(loader, COLUMN(row, 1)),
            .state = (uint16_t)db_below(loader->store, COLUMN(row, 2), STATE_COUNT),
            .syscall = loader_string(loader, COLUMN(row, 3)),
            .wait = get_wait(loader, COLUMN(row, 4), 0),
            .activity = (uint8_t)db_below(loader->store, COLUMN(row, 5), ACTIVITY_COUNT),
            .session = loader_session(loader, COLUMN(row, 6)),
            .tid = loader->details & LOAD_IDS ? (int32_t)COLUMN(row, 7) : 0};
    context->host = loader->host;
    return *context;
}

struct waker loader_waker(struct loader *loader, int64_t id)
{
    sqlite3_stmt *row =
        id ? fetch(loader->store, "SELECT kind, tid, name, session, node FROM waker WHERE id = ?",
                   id)
           : NULL;
    if (!row)
        return WAKER_OF_KIND(0);
    return (struct waker){.kind = db_below(loader->store, COLUMN(row, 0), WAKER_KINDS),
                          .tid = (int32_t)COLUMN(row, 1),
                          .name = loader_string(loader, COLUMN(row, 2)),
                          .session = loader_session(loader, COLUMN(row, 3)),
                          .node = loader_node(loader, COLUMN(row, 4))};
}

void loader_incidents(struct loader *loader, const struct run *run)
{
    struct profile *profile = loader->profile;
    uint32_t place = (uint32_t)profile->runs.count;
    DB_FOR (
        row, loader->store,
        "SELECT began, ended, reason, CASE WHEN ? THEN output END, kind FROM incident WHERE run = ? ORDER BY began",
        VALUES(NUMBER(loader->details & LOAD_OUTPUTS), NUMBER(run->id))) {
        int64_t began = COLUMN(row, 0), ended = COLUMN(row, 1);
        if (began < 0 || ended < began || ended > LATEST)
            db_fail_as_corrupt(loader->store);
        AUTO_FREE struct text output = {0};
        text_add_clean_lines(&output, db_text(row, 3));
        VEC_PUSH(profile->incidents,
                 (struct incident){.began = began,
                                   .ended = ended,
                                   .reason = profile_add_clean(profile, db_text(row, 2)),
                                   .output = profile_add_string(profile, output.data),
                                   .kind = profile_add_clean(profile, db_text(row, 4)),
                                   .run = place,
                                   .last_run = place});
    }
}
