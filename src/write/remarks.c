#include "write/remarks.h"

#include "util/clock.h"

#include <stdlib.h>

enum { INDENT = 13, PLAIN_WIDTH = 120 };

/* A holder is worth naming if this share of the waiting went on while it had the lock. */
#define KNOWN_SHARE 0.2

static size_t room(const struct remarks *remarks)
{
    size_t width = remarks->out->terminal.width;
    return (width ? MAX(width, 3UL * INDENT) : PLAIN_WIDTH) - INDENT;
}

static void cut_to(struct text *text, size_t columns)
{
    if (terminal_columns(text->data) <= columns)
        return;
    text_cut(text, terminal_bytes_within(text->data, columns - 3));
    text_add(text, "...");
}

void remark(const struct remarks *remarks, const char *label, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *whole = xvasprintf(format, args);
    va_end(args);
    AUTO_FREE struct text text = {0};
    text_add(&text, whole);
    cut_to(&text, room(remarks));
    bool blames = strcmp(label, "held by") == 0 || strcmp(label, "suspect") == 0 ||
                  strcmp(label, "woken by") == 0;
    printout_styled(remarks->out, blames ? "1;33" : STYLE_FAINT, "  %-*s", INDENT - 2, label);
    fprintf(remarks->out->stream, "%s\n", text.data);
    ++*remarks->lines;
}

void remark_on_stack(const struct remarks *remarks, const char *label, uint32_t node)
{
    AUTO_FREE struct text frames = {0};
    phrase_telling_frames(&frames, remarks->out->profile, node, room(remarks));
    if (frames.length)
        remark(remarks, label, "%s", frames.data);
}

static void remark_on_crowd(const struct remarks *remarks, const char *label,
                            const struct crowd *crowd)
{
    const struct profile *profile = remarks->out->profile;
    AUTO_FREE struct text what = {0}, who = {0};
    text_printf(&what, "%s x  %s",
                spell_amount((double)crowd->samples / (double)remarks->rounds).text,
                crowd->statement           ? profile_string(profile, crowd->statement)
                : crowd->connections.count ? "(no statement)"
                : crowd->name              ? profile_string(profile, crowd->name)
                                           : "thread");
    text_cut(&who, 0);
    phrase_crowd_ids(&who, crowd);
    if (crowd->user && crowd->connections.count == 1)
        text_printf(&who, " (%s)", profile_string(profile, crowd->user));
    if (crowd->age >= SECOND)
        text_printf(&who, ", for %s%s", crowd->connections.count > 1 ? "up to " : "",
                    phrase_duration(crowd->age).text);
    if (terminal_columns(what.data) + who.length + 4 <= room(remarks)) {
        remark(remarks, label, "%s%s%s", what.data, who.length ? "    " : "", who.data);
        return;
    }
    remark(remarks, label, "%s", what.data);
    if (who.length)
        remark(remarks, "", "     %s", who.data);
}

void remark_on_crowds(const struct remarks *remarks, const char *label,
                      const struct parties *parties)
{
    size_t count = parties->crowds.count;
    size_t shown = count > remarks->most_rows + 1 ? remarks->most_rows : count;
    const struct crowd *crowds = parties->crowds.items;
    if (count == 1 && !crowds->statement && !crowds->name && !crowds->threads.count &&
        !crowds->connections.count)
        return;
    uint64_t rest = 0;
    for (size_t i = 0; i < count; i++)
        if (i < shown)
            remark_on_crowd(remarks, i ? "" : label, &crowds[i]);
        else
            rest += crowds[i].samples;
    if (rest)
        remark(remarks, "", "%s x  %zu others",
               spell_amount((double)rest / (double)remarks->rounds).text, count - shown);
}

void remark_on_names(const struct remarks *remarks, const char *label,
                     const struct parties *parties)
{
    const struct profile *profile = remarks->out->profile;
    CLEANUP(intern_deinit) struct intern families;
    intern_init(&families, sizeof(uint32_t[2])); /* how many names, and the first */
    AUTO_FREE struct text family = {0};
    VEC_FOR (name, parties->names) {
        text_cut(&family, 0);
        file_family(profile_string(profile, *name), &family);
        uint32_t *members = intern_slot(&families, family.data, family.length, NULL);
        members[1] = members[0]++ ? members[1] : *name;
    }
    size_t shown = MIN(families.count, MIN(remarks->most_rows, 2));
    for (uint32_t id = 0; id < shown; id++) {
        const uint32_t *members = intern_value(&families, id);
        AUTO_FREE char *more = xasprintf(", and %zu more", families.count - shown);
        remark(remarks, id ? "" : label, "%s%s",
               members[0] > 1 ? (const char *)intern_key(&families, id)
                              : profile_string(profile, members[1]),
               id + 1 == shown && shown < families.count ? more : "");
    }
}

/* Its statement, or how long it has been idle, or else its stack. */
static void remark_on_details(const struct remarks *remarks, const struct holder *holder)
{
    const struct profile *profile = remarks->out->profile;
    const struct session *session = profile_session(profile, holder->session);
    int64_t age = profile_age(profile, holder->session).length;
    bool is_idle = session->connection && !(session->flags & SESSION_IN_STATEMENT);
    if (session_text(session) && age >= SECOND)
        remark(remarks, "", "for %s: %s", phrase_duration(age).text,
               profile_string(profile, session_text(session)));
    else if (session_text(session))
        remark(remarks, "", "%s", profile_string(profile, session_text(session)));
    else if (is_idle && age >= SECOND)
        remark(remarks, "", "its last statement began %s ago", phrase_duration(age).text);
    else if (!is_idle)
        remark_on_stack(remarks, "", holder->node);
}

static void remark_on_party(const struct remarks *remarks, const char *label,
                            const struct holder *holder, bool in_detail)
{
    AUTO_FREE struct text who = {0}, doing = {0};
    phrase_holder(&who, remarks->out->profile, holder);
    if (strcmp(label, "behind") == 0)
        text_add(&who, ", which waits too");
    else if (phrase_holder_doing(&doing, remarks->out->profile, holder))
        text_printf(&who, "%s %s", holder->role == HOLDER_SUSPECT ? "" : ", which", doing.data);
    remark(remarks, label, "%s", who.data);
    if (in_detail)
        remark_on_details(remarks, holder);
}

static const char *label_of(const struct party *party)
{
    return party->holder.role == HOLDER_SUSPECT                       ? "suspect"
           : party->holder.role == HOLDER_AHEAD || party->waits_there ? "behind"
                                                                      : "held by";
}

/* Whoever is to blame is there for the whole wait, so a suspect that comes and goes is none. */
static bool is_worth_naming(const struct party *party, double least)
{
    return party->holder.role == HOLDER_SUSPECT ? party->is_constant
                                                : (double)party->samples >= least;
}

/* Returns how many there are with that label. */
static size_t remark_on_role(const struct remarks *remarks, const struct parties *parties,
                             const char *label, double least)
{
    const struct profile *profile = remarks->out->profile;
    AUTO_FREE id_list rest = {0};
    size_t count = 0, most = strcmp(label, "behind") == 0 ? 1 : remarks->most_rows;
    bool are_processes = false;
    VEC_FOR (party, parties->holders) {
        const struct session *session = profile_session(profile, party->holder.session);
        if (strcmp(label_of(party), label) != 0 || !is_worth_naming(party, least))
            continue;
        if (count < most)
            remark_on_party(remarks, label, &party->holder, !count);
        else
            id_list_add(&rest,
                        session->connection ? session->connection : (uint64_t)party->holder.tid);
        are_processes |= !session->connection || (session->flags & SESSION_IS_PROCESS);
        count++;
    }
    if (rest.count) {
        AUTO_FREE struct text ids = {0};
        phrase_ids(&ids, are_processes ? "pid" : "connection", &rest, FEW_RANGES);
        remark(remarks, "", "and likewise %s%s", ids.data,
               parties->may_lack_holders ? ", and perhaps others" : "");
    }
    return count;
}

/* In a convoy, those who wait for the lock have it by turns. */
static bool remark_on_convoy(const struct remarks *remarks, const struct parties *parties)
{
    size_t count = 0;
    VEC_FOR (party, parties->holders)
        count += party->holder.role == HOLDER_KNOWN;
    if (!count)
        return false;
    struct holder common = parties->common;
    common.session = NO_SESSION;
    AUTO_FREE struct text doing = {0};
    bool is_seen = phrase_holder_doing(&doing, remarks->out->profile, &common);
    remark(remarks, "held by", "%zu thread%s in turn%s%s", count, plural(count),
           is_seen ? "; most often the holder " : "", is_seen ? doing.data : "");
    remark_on_stack(remarks, "", common.node);
    return true;
}

bool remark_on_holders(const struct remarks *remarks, const struct parties *parties,
                       uint64_t samples, bool with_suspects)
{
    /* In a server's queue, most wait behind another waiter, and only the first for the holder. */
    double least =
        KNOWN_SHARE * (double)(parties->is_server_lock ? MIN(samples, remarks->rounds) : samples);
    bool has_holder = false;
    VEC_FOR (party, parties->holders)
        has_holder |= !party->waits_there && is_worth_naming(party, least);
    if (!has_holder)
        return remark_on_convoy(remarks, parties);
    remark_on_role(remarks, parties, "behind", KNOWN_SHARE * (double)samples);
    size_t named = remark_on_role(remarks, parties, "held by", least);
    if (with_suspects)
        named += remark_on_role(remarks, parties, "suspect", least);
    return named > 0;
}

void remark_on_waker(const struct remarks *remarks, const struct waker_group *group,
                     enum waker_grouping grouping, bool in_detail)
{
    const struct profile *profile = remarks->out->profile;
    bool by_origin = grouping == WAKERS_BY_ORIGIN;
    const struct waker *waker = by_origin ? waking_origin(&group->waking) : &group->waking.waker;
    AUTO_FREE struct text text = {0};
    phrase_waker(&text, profile, waker, by_origin ? 1 : group->wakers);
    if (by_origin && group->chained_waits)
        text_printf(&text, "%s through a chain",
                    group->chained_waits < group->sum.waits ? " directly or" : "");
    text_add(&text, ", ");
    phrase_waited(&text, &group->sum, false);
    remark(remarks, "woken by", "%s", text.data);
    uint32_t statement = session_text(profile_session(profile, waker->session));
    if (in_detail && statement)
        remark(remarks, "", "%s", profile_string(profile, statement));
    else if (in_detail)
        remark_on_stack(remarks, "", waker->node);
}
