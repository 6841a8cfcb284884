#include "write/why_lines.h"

#include "activity/judge.h"
#include "diagnosis/waiters.h"
#include "write/phrases.h"

#include <inttypes.h>
#include <stdlib.h>

enum { INDENT = 13, PIPE_WIDTH = 120, LONGEST_STACK = 400 };

void why_lines_deinit(struct why_lines *lines)
{
    VEC_FOR (line, lines->list)
        free(line->text);
    free(lines->list.items);
}

void why_lines_write(const struct printout *out, const struct why_lines *lines, size_t count)
{
    for (const struct why_line *line = lines->list.items; count--; line++) {
        if (line->label)
            printout_styled(out, line->kind == LINE_BLAME ? "1;33" : STYLE_FAINT, "  %-*s",
                            INDENT - 2, line->label);
        printout_styled(out,
                        line->kind == LINE_HEADLINE ? STYLE_HEADING
                        : line->kind == LINE_LIMIT  ? STYLE_FAINT
                                                    : NULL,
                        "%s", line->text);
        fputc('\n', out->stream);
    }
}

/* The columns that a detail has beside its label. */
static size_t room(const struct why_lines *lines)
{
    return (lines->width ? MAX(lines->width, 3UL * INDENT) : PIPE_WIDTH) - INDENT;
}

void why_add(struct why_lines *lines, enum why_line_kind kind, const char *label,
             const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *whole = xvasprintf(format, args);
    va_end(args);
    /* A statement can fill a screen, so even a detail that is wrapped has no more than in a pipe.
     */
    size_t most = lines->wraps ? MAX(room(lines), PIPE_WIDTH - INDENT) : room(lines);
    bool is_cut = label && terminal_columns(whole) > most;
    AUTO_FREE char *text =
        xasprintf("%.*s%s", is_cut ? (int)terminal_bytes_within(whole, most - strlen("...")) : -1,
                  whole, is_cut ? "..." : "");
    const char *rest = text;
    do {
        int length = lines->wraps ? printout_row_length(rest, label ? room(lines) : lines->width)
                                  : (int)strlen(rest);
        VEC_PUSH(lines->list,
                 (struct why_line){kind, label, xasprintf("%.*s", length, rest), NULL});
        label = label ? "" : NULL;
        rest += length;
        rest += strspn(rest, " ");
    } while (*rest);
}

void why_add_stack(struct why_lines *lines, const char *label, uint32_t node)
{
    AUTO_FREE struct text frames = {0};
    phrase_telling_frames(&frames, lines->profile, node, MIN(room(lines), LONGEST_STACK));
    if (frames.length)
        why_add(lines, LINE_DETAIL, label, "%s", frames.data);
}

static void add_waiter_group(struct why_lines *lines, const char *label,
                             const struct waiter_group *group, uint64_t rounds)
{
    const struct profile *profile = lines->profile;
    AUTO_FREE struct text what = {0}, who = {0};
    text_printf(&what, "%s x  %s", spell_amount((double)group->samples / (double)rounds).text,
                group->statement           ? profile_string(profile, group->statement)
                : group->connections.count ? "(no statement)"
                : group->name              ? profile_string(profile, group->name)
                                           : "thread");
    phrase_waiter_ids(&who, group, why_room_for(lines, FEW_RANGES));
    if (group->user && group->connections.count == 1)
        text_printf(&who, " (%s)", profile_string(profile, group->user));
    if (group->age >= SECOND)
        text_printf(&who, ", for %s%s", group->connections.count > 1 ? "up to " : "",
                    phrase_duration(group->age).text);
    bool shares_line = who.length && terminal_columns(what.data) + who.length + 4 <= room(lines);
    if (shares_line)
        text_printf(&what, "    %s", who.data);
    why_add(lines, LINE_DETAIL, label, "%s", what.data);
    if (who.length && !shares_line)
        why_add(lines, LINE_DETAIL, "", "     %s", who.data);
}

void why_add_waiters(struct why_lines *lines, const char *label, const waiter_list *waiters,
                     uint64_t rounds, size_t most)
{
    const struct waiter_group *groups = waiters->items;
    size_t count = waiters->count, shown = count > most + 1 ? most : count;
    if (count == 1 && !groups->statement && !groups->name && !groups->threads.count &&
        !groups->connections.count)
        return;
    uint64_t rest = 0;
    for (size_t i = 0; i < count; i++)
        if (i < shown)
            add_waiter_group(lines, i ? "" : label, &groups[i], rounds);
        else
            rest += groups[i].samples;
    if (rest)
        why_add(lines, LINE_DETAIL, "", "%s x  %zu others",
                spell_amount((double)rest / (double)rounds).text, count - shown);
}

void why_add_names(struct why_lines *lines, const char *label, const struct finding *finding,
                   size_t most)
{
    /* Names that differ only in their numbers share a row. This has the name of a row with one. */
    CLEANUP(intern_deinit) struct intern families;
    intern_init(&families, sizeof(const char *));
    AUTO_FREE struct text family = {0};
    VEC_FOR (id, finding->names) {
        const char *name = profile_string(lines->profile, *id);
        text_cut(&family, 0);
        file_family(name, &family);
        bool is_new;
        const char **only = intern_slot(&families, family.data, family.length, &is_new);
        *only = is_new ? name : NULL;
    }
    size_t shown = MIN(families.count, most);
    AUTO_FREE char *more = xasprintf(", and %zu more", families.count - shown);
    for (uint32_t id = 0; id < shown; id++) {
        const char *only = *(const char **)intern_value(&families, id);
        why_add(lines, LINE_DETAIL, id ? "" : label, "%s%s",
                only ? only : (const char *)intern_key(&families, id),
                id + 1 == shown && shown < families.count ? more : "");
    }
}

/* Adds the holder's statement, or else its stack. */
static void add_holder_detail(struct why_lines *lines, const struct holder *holder)
{
    const struct session *session = profile_session(lines->profile, holder->session);
    const char *statement = profile_string(lines->profile, session_text(session));
    int64_t age = profile_age(lines->profile, holder->session).length;
    bool is_idle = session->connection && !(session->flags & SESSION_IN_STATEMENT);
    if (*statement && age >= SECOND)
        why_add(lines, LINE_DETAIL, "", "for %s: %s", phrase_duration(age).text, statement);
    else if (*statement)
        why_add(lines, LINE_DETAIL, "", "%s", statement);
    else if (!is_idle)
        why_add_stack(lines, "", holder->node);
}

static void add_holder(struct why_lines *lines, const struct diagnosis *diagnosis,
                       const struct finding *finding, const struct holder *holder)
{
    AUTO_FREE struct text who = {0}, state = {0};
    phrase_holder(&who, lines->profile, holder);
    bool has_connection = profile_session(lines->profile, holder->session)->connection != 0;
    if (holder->role == HOLDER_AHEAD)
        text_add(&who, ", which waits too");
    else if (diagnosis_rolls_back(diagnosis, holder))
        text_add(&who, ", which rolls back, and lets go when that is done");
    else if (has_connection && !holder->tid && (finding->evidence & EVIDENCE_UNREAD))
        text_add(&who, ", which has no thread; its next request may be unread");
    else if (phrase_holder_state(&state, lines->profile, holder))
        text_printf(&who, "%s %s", holder->role == HOLDER_SUSPECT ? "" : ", which", state.data);
    why_add(lines, holder->role == HOLDER_AHEAD ? LINE_DETAIL : LINE_BLAME,
            phrase_role(holder->role), "%s", who.data);
}

/* Suspects are equals, so of several, none gets a line of its own. */
static void add_holders_in_role(struct why_lines *lines, const struct diagnosis *diagnosis,
                                const struct finding *finding, enum holder_role role, size_t most)
{
    AUTO_FREE id_list rest = {0};
    size_t count = 0, all = 0;
    const char *noun = "connection";
    VEC_FOR (holder, finding->holders)
        all += holder->role == role;
    most = role == HOLDER_SUSPECT && all > 1 ? 0 : most;
    VEC_FOR (holder, finding->holders) {
        const struct session *session = profile_session(lines->profile, holder->session);
        if (holder->role != role)
            continue;
        if (count++ < most)
            add_holder(lines, diagnosis, finding, holder);
        else
            id_list_add(&rest, session->connection ? session->connection : (uint64_t)holder->tid);
        if (count == 1 && most)
            add_holder_detail(lines, holder);
        noun = session->flags & SESSION_IS_PROCESS ? "pid" : session->connection ? noun : "thread";
    }
    if (!rest.count || role == HOLDER_AHEAD)
        return;
    AUTO_FREE struct text ids = {0};
    phrase_ids(&ids, noun, &rest, most ? FEW_RANGES : MOST_HOLDERS);
    why_add(lines, most ? LINE_DETAIL : LINE_BLAME, most ? "" : phrase_role(role), "%s %s%s",
            most ? "and likewise" : "any of", ids.data,
            finding->may_lack_holders ? ", and perhaps others" : "");
}

char *why_spell_ending(const struct profile *profile, const struct finding *finding)
{
    const struct ending *ending = finding->ending;
    struct text text = {0};
    VEC_FOR (holder, finding->holders) {
        uint64_t connection = profile_session(profile, holder->session)->connection;
        if (!ending || holder->role != HOLDER_KNOWN)
            continue;
        text_add(&text, text.length ? "; " : "");
        if (connection)
            text_printf(&text, "%s%" PRIu64 "%s", ending->before_id, connection, ending->after_id);
        else
            text_add(&text, ending->of_prepared);
    }
    return text.data;
}

void why_add_holders(struct why_lines *lines, const struct diagnosis *diagnosis,
                     const struct finding *finding, size_t most)
{
    add_holders_in_role(lines, diagnosis, finding, HOLDER_KNOWN, most);
    add_holders_in_role(lines, diagnosis, finding, HOLDER_SUSPECT, most);
    /* A command that has been cut could name another connection. */
    AUTO_FREE char *ending = why_spell_ending(lines->profile, finding);
    if (ending && !(diagnosis->limits & LIMIT_PAST) &&
        strlen(ending) <= (lines->wraps ? PIPE_WIDTH - INDENT : room(lines)))
        why_add(lines, LINE_BLAME, "to end it", "%s", ending);
    add_holders_in_role(lines, diagnosis, finding, HOLDER_AHEAD, why_room_for(lines, 1));
    if (finding->evidence & EVIDENCE_HOLDER_GONE)
        why_add(
            lines, LINE_BLAME, phrase_role(HOLDER_KNOWN),
            "a thread that is gone (it exited, or fork left it behind), so it will never be released");
    if (!finding->convoy_threads)
        return;
    AUTO_FREE struct text state = {0};
    bool is_seen = phrase_holder_state(&state, lines->profile, &finding->convoy_holder);
    why_add(lines, LINE_BLAME, phrase_role(HOLDER_KNOWN), "%zu thread%s in turn%s%s",
            finding->convoy_threads, plural(finding->convoy_threads),
            is_seen ? "; most often the holder " : "", is_seen ? state.data : "");
    why_add_stack(lines, "", finding->convoy_holder.node);
}

void why_add_waker(struct why_lines *lines, const struct finding *finding, bool in_detail)
{
    const struct waker_group *group = &finding->waker;
    const struct profile *profile = lines->profile;
    const struct waker *waker =
        group->is_by_origin ? waking_origin(&group->waking) : &group->waking.waker;
    AUTO_FREE struct text text = {0};
    phrase_waker(&text, profile, waker, group->is_by_origin ? 1 : group->wakers);
    if (group->is_by_origin && group->chained_waits)
        text_printf(&text, "%s through a chain",
                    group->chained_waits < group->sum.waits ? " directly or" : "");
    bool let_go = finding->activity == ACTIVITY_LOCK && waker->kind == WAKER_THREAD;
    text_add(&text, let_go ? "; it let go " : ", ");
    phrase_waited(&text, &group->sum, false);
    why_add(lines, LINE_BLAME, let_go ? "blocked by" : "woken by", "%s", text.data);
    uint32_t statement = session_text(profile_session(profile, waker->session));
    if (in_detail && statement)
        why_add(lines, LINE_DETAIL, "", "%s", profile_string(profile, statement));
    else if (in_detail)
        why_add_stack(lines, "", waker->node);
}
