/* A diagnosis for programs. The manual has the keys. What is not known is left out. */
#include "write/why.h"

#include "profile/view.h"
#include "util/clock.h"
#include "write/phrases.h"

#include <stdlib.h>

static void add_text(struct json *json, const char *key, const char *text)
{
    if (text && *text)
        json_string(json, key, text);
}

static void add_ids(struct json *json, const struct profile *profile, int32_t tid, uint32_t id)
{
    const struct session *session = profile_session(profile, id);
    if (tid)
        json_integer(json, "thread", tid);
    if (tid && (session->flags & SESSION_IS_PROCESS))
        json_integer(json, "pid", tid);
    if (session->connection)
        json_integer(json, "connection", (int64_t)session->connection);
    add_text(json, "user", profile_string(profile, session->user));
    add_text(json, "database", profile_string(profile, session->database));
}

static void add_waiters(struct json *json, const struct profile *profile,
                        const struct finding *finding)
{
    CLEANUP(intern_deinit) struct intern listed = {0};
    json_open(json, "waiters", '[');
    VEC_FOR (id, finding->tallies) {
        const struct context *context = &profile_tally(profile, *id)->context;
        uint64_t who[] = {(uint64_t)context->tid,
                          profile_session(profile, context->session)->connection};
        bool is_new;
        intern_slot(&listed, who, sizeof(who), &is_new);
        if (!is_new || (!who[0] && !who[1]))
            continue;
        json_open(json, NULL, '{');
        add_ids(json, profile, context->tid, context->session);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "statements", '[');
    VEC_FOR (group, finding->waiters)
        add_text(json, NULL, profile_string(profile, group->statement));
    json_close(json, ']');
}

static void add_holders(struct json *json, const struct profile *profile,
                        const struct finding *finding)
{
    json_open(json, "holders", '[');
    VEC_FOR (holder, finding->holders) {
        if (holder->role == HOLDER_AHEAD)
            continue;
        AUTO_FREE struct text name = {0};
        phrase_holder(&name, profile, holder);
        json_open(json, NULL, '{');
        add_ids(json, profile, holder->tid, holder->session);
        add_text(json, "name", name.data);
        json_boolean(json, "proven", holder->role == HOLDER_KNOWN);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void add_object(struct json *json, const struct profile *profile,
                       const struct finding *finding)
{
    uint32_t id = finding->object.name || finding->is_server_lock || !finding->names.count
                      ? finding->object.name
                      : *finding->names.items;
    const char *name = profile_string(profile, id);
    struct lock_name parts = lock_name_split(name);
    AUTO_FREE char *subject =
        xasprintf("%.*s", parts.subject_length, parts.subject ? parts.subject : "");
    add_text(json, "object", finding->is_server_lock ? subject : name);
    const char *rest =
        finding->is_server_lock && parts.subject ? parts.subject + parts.subject_length : "";
    AUTO_FREE char *index = *rest ? xasprintf("%.*s", (int)(strlen(rest) - strlen(LOCK_INDEX ")")),
                                              rest + strlen(LOCK_INDEX))
                                  : NULL;
    add_text(json, "index", index);
}

static void add_finding(struct json *json, const struct diagnosis *diagnosis,
                        const struct finding *finding, int64_t behind, bool is_past)
{
    const struct profile *profile = diagnosis->profile;
    const struct tally *foremost = profile_tally(profile, *finding->tallies.items);
    VEC_FOR (id, finding->tallies)
        foremost = profile_tally(profile, *id)->node == finding->node ? profile_tally(profile, *id)
                                                                      : foremost;
    AUTO_FREE struct text wait = {0};
    if (finding->class != CLASS_RUNNING)
        view_name_wait(profile, &foremost->context, &wait);
    json_open(json, NULL, '{');
    json_string(json, "activity", activity_names[finding->activity]);
    add_text(json, "wait", wait.data);
    add_object(json, profile, finding);
    json_real(json, "threads", finding->extent.threads);
    if (behind >= 0)
        json_integer(json, "behind", behind);
    if (finding->class == CLASS_DEADLOCK || (finding->evidence & EVIDENCE_NO_WAKER))
        json_boolean(json, "deadlock", true);
    if (finding->requests)
        json_integer(json, finding->evidence & EVIDENCE_UNREAD ? "unread" : "unanswered",
                     finding->requests);
    add_waiters(json, profile, finding);
    add_holders(json, profile, finding);
    AUTO_FREE char *ending = is_past ? NULL : why_spell_ending(profile, finding);
    add_text(json, "to_end_it", ending);
    json_open(json, "stack", '[');
    for (uint32_t node = finding->class == CLASS_RUNNING && finding->cpu.hot_node != NO_NODE
                             ? finding->cpu.hot_node
                             : finding->node;
         node != NO_NODE; node = profile_node(profile, node)->parent)
        json_string(json, NULL, profile_frame_name(profile, profile_node(profile, node)->frame));
    json_close(json, ']');
    json_close(json, '}');
}

const char *const why_verdict_names[] = {
    [VERDICT_CANNOT_TELL] = "unknown", [VERDICT_CALM] = "calm", [VERDICT_STALL] = "stall"};

void why_write_json(FILE *stream, const struct diagnosis *diagnosis, const struct profile *strings,
                    const struct incident *stall)
{

    CLEANUP(why_lines_deinit) struct why_lines lines = why_lay_out(diagnosis, 0, false);
    struct json json = {.stream = stream};
    json_open(&json, NULL, '{');
    if (stall) {
        json_string(&json, "start", spell_instant(stall->began).text);
        json_real(&json, "seconds", (double)(stall->ended - stall->began) / WALL_SECOND);
        if (stall->source)
            json_string(&json, "source", profile_string(strings, stall->source));
        json_string(&json, "reason", profile_string(strings, stall->reason));
    }
    json_string(&json, "verdict", why_verdict_names[diagnosis->verdict]);
    json_string(&json, "summary", lines.list.items->text);
    json_open(&json, "findings", '[');
    int64_t count = 0, root = -1;
    VEC_FOR (finding, diagnosis->findings) {
        if (finding->behind == NO_FINDING)
            root = why_has_headline(diagnosis, finding) ? count : -1;
        if (root >= 0)
            add_finding(&json, diagnosis, finding, root == count++ ? -1 : root,
                        stall || (diagnosis->limits & LIMIT_PAST));
    }
    json_close(&json, ']');
    json_close(&json, '}');
    fputc('\n', stream);
}
