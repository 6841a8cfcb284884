#include "compare/subjects.h"

const char *subject_statement(const struct profile *profile, const struct context *context)
{
    return context->activity == ACTIVITY_IDLE
               ? ""
               : profile_string(profile, profile_session(profile, context->session)->statement);
}

const char *subject_wait(const struct profile *profile, const struct context *context,
                         struct text *text)
{
    if (!context->cause)
        return "";
    const struct object *object = &profile_wait(profile, context->wait)->object;
    const char *name = profile_string(profile, object->name),
               *locked = lock_name_split(name).subject;
    text_cut(text, 0);
    text_add(text, profile_string(profile, context->cause));
    if (object->kind == WAIT_SERVER_LOCK ? locked != NULL : wait_is_for_lock(object->kind) && *name)
        text_printf(text, locked ? LOCK_SUBJECT "%s" : ", %s", locked ? locked : name);
    return text->data;
}
