#include "store/sqlite/appender.h"

#include "store/sqlite/schema.h"
#include "symbol/names.h"

#include <stdlib.h>

static int64_t put_text(struct store *store, const char *text)
{
    AUTO_FREE struct text clean = {0};
    text_add_clean(&clean, text);
    return *text ? db_intern(store, "SELECT id FROM string WHERE text = ?",
                             "INSERT INTO string(text) VALUES(?)", VALUES(TEXT(clean.data)))
                 : 0;
}

struct value put_string(struct appender *appender, uint32_t id)
{
    if (id && !appender->strings[id])
        appender->strings[id] = put_text(appender->store, profile_string(appender->profile, id));
    return NUMBER(appender->strings[id]);
}

static int64_t put_frame(struct appender *appender, uint32_t id)
{
    struct store *store = appender->store;
    const struct frame *frame = profile_frame(appender->profile, id);
    if (appender->frames[id])
        return appender->frames[id];
    struct value values[7] = {
        put_string(appender, frame->name), put_string(appender, frame->module),
        put_string(appender, frame->file), NUMBER(frame->line), NUMBER(frame->flags)};
    int64_t found = db_number(
        store, "SELECT id FROM frame WHERE (raw_name, module, file, line, flags) = (?, ?, ?, ?, ?)",
        values);
    if (!found) {
        AUTO_FREE struct text name = {0};
        const char *raw = profile_frame_name(appender->profile, id);
        if (frame->flags & FRAME_LABEL)
            text_add(&name, raw);
        else
            name_short(raw, &name);
        values[5] = NUMBER(put_text(store, name.data));
        found = db_insert(store, "INSERT INTO frame VALUES(NULL, ?, ?, ?, ?, ?, ?)", values);
    }
    return appender->frames[id] = found;
}

static int64_t put_site(struct appender *appender, const struct frame *frame)
{
    if (!frame->build_id)
        return 0;
    return db_intern(appender->store,
                     "SELECT id FROM site WHERE (build_id, address, function) = (?, ?, ?)",
                     "INSERT INTO site VALUES(NULL, ?, ?, ?)",
                     VALUES(put_string(appender, frame->build_id), NUMBER(frame->offset),
                            NUMBER(frame->function)));
}

static int64_t put_node_row(struct store *store, int64_t parent, int64_t frame, int64_t site,
                            int64_t plain)
{
    int64_t id = db_number(store, "SELECT id FROM node WHERE (parent, frame, site) = (?, ?, ?)",
                           VALUES(NUMBER(parent), NUMBER(frame), NUMBER(site)));
    return id ? id
              : db_insert(store, "INSERT INTO node VALUES(NULL, ?, ?, ?, nullif(?, 0))",
                          VALUES(NUMBER(parent), NUMBER(frame), NUMBER(site), NUMBER(plain)));
}

int64_t put_node(struct appender *appender, uint32_t leaf)
{
    const struct profile *profile = appender->profile;
    AUTO_FREE VEC(uint32_t) missing = {0};
    uint32_t id = leaf;
    for (; id != NO_NODE && !appender->nodes[id]; id = profile_node(profile, id)->parent)
        VEC_PUSH(missing, id);
    int64_t stored = id == NO_NODE ? 0 : appender->nodes[id],
            plain = id == NO_NODE ? 0 : appender->plain_nodes[id];
    while (missing.count) {
        id = missing.items[--missing.count];
        int64_t frame = put_frame(appender, profile_node(profile, id)->frame);
        int64_t site = put_site(appender, profile_frame(profile, profile_node(profile, id)->frame));
        bool is_plain = !site && stored == plain;
        plain = appender->plain_nodes[id] = put_node_row(appender->store, plain, frame, 0, 0);
        stored = appender->nodes[id] =
            is_plain ? plain : put_node_row(appender->store, stored, frame, site, plain);
    }
    return stored;
}

static int64_t put_object(struct appender *appender, const struct object *object)
{
    if (object->kind == WAIT_OTHER)
        return 0;
    return db_intern(appender->store,
                     "SELECT id FROM object WHERE (kind, name, pid, address) = (?, ?, ?, ?)",
                     "INSERT INTO object VALUES(NULL, ?, ?, ?, ?)",
                     VALUES(NUMBER(object->kind), put_string(appender, object->name),
                            NUMBER(object->pid), NUMBER(object->address)));
}

int64_t put_session(struct appender *appender, uint32_t id)
{
    const struct session *session = profile_session(appender->profile, id);
    if (id != NO_SESSION && !appender->sessions[id])
        appender->sessions[id] = db_intern(
            appender->store,
            "SELECT id FROM session WHERE (connection, user, title, statement, full_text, flags, "
            "database, event) = (?, ?, ?, ?, ?, ?, ?, ?)",
            "INSERT INTO session VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(NUMBER(session->connection), put_string(appender, session->user),
                   put_string(appender, session->title), put_string(appender, session->statement),
                   put_string(appender, session->full_text), NUMBER(session->flags),
                   put_string(appender, session->database), put_string(appender, session->event)));
    return appender->sessions[id];
}

static int64_t put_wait(struct appender *appender, uint32_t id)
{
    const struct wait *wait = profile_wait(appender->profile, id);
    const struct holder *holder = &wait->holder;
    if (id == NO_WAIT)
        return 0;
    int64_t more = put_wait(appender, wait->more);
    return db_intern(
        appender->store,
        "SELECT id FROM wait WHERE (object, holder_tid, holder_name, holder_node, holder_state, "
        "holder_syscall, holder_awaits, deadlocked, holder_session, holder_role, more, evidence, "
        "requests) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "INSERT INTO wait VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        VALUES(NUMBER(put_object(appender, &wait->object)), NUMBER(holder->tid),
               put_string(appender, holder->name), NUMBER(put_node(appender, holder->node)),
               NUMBER(holder->state), put_string(appender, holder->syscall),
               NUMBER(put_object(appender, &holder->awaits)), NUMBER(holder->deadlocked),
               NUMBER(put_session(appender, holder->session)), NUMBER(holder->role), NUMBER(more),
               NUMBER(wait->evidence), NUMBER(wait->requests)));
}

struct entry put_tally(struct appender *appender, uint32_t id)
{
    const struct tally *tally = profile_tally(appender->profile, id);
    const struct context *context = &tally->context;
    return (struct entry){
        put_node(appender, tally->node),
        db_intern(appender->store,
                  "SELECT id FROM context WHERE (process, thread, state, syscall, wait, activity, "
                  "session, waiter) = (?, ?, ?, ?, ?, ?, ?, ?)",
                  "INSERT INTO context VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                  VALUES(put_string(appender, context->process),
                         put_string(appender, context->name), NUMBER(context->state),
                         put_string(appender, context->syscall),
                         NUMBER(put_wait(appender, context->wait)), NUMBER(context->activity),
                         NUMBER(put_session(appender, context->session)),
                         NUMBER(context->cause ? context->tid : 0))),
        *profile_full_count(appender->profile, id)};
}
