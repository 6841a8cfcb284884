/* impostor: has MariaDB's names, but a session whose id lies behind a pointer. */
#include "target.h"

struct session {
    const void *class, *previous, *next;
    struct {
        const char *text;
        size_t length;
    } query;
    const long *id;
};

const void *const session_class[3] __asm__("_ZTV3THD") = {0};
static __thread struct session *volatile current;

struct session *current_session(void) __asm__("_current_thd");
struct session *current_session(void)
{
    return current;
}

const void *thd_query_string(const struct session *session)
{
    return &session->query;
}

long thd_get_thread_id(const struct session *session)
{
    return *session->id;
}

int main(void)
{
    static const long id = 7;
    static struct session session = {session_class + 2, &session, NULL, {"SELECT 1", 8}, &id};
    current = &session;
    begin();
    serve(NULL);
    return 0;
}
