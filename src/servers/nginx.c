/* nginx, whose workers are event loops. */
#include "servers/server.h"

// clang-format off
static const struct activity_rule rules[] = {
    {ASLEEP " << ngx_shmtx_lock", ON_LOCK("a lock on nginx's shared memory")},
    {BLOCKED " << ngx_http_core_run_phases|ngx_http_handler|ngx_http_process_request",
     ON_OTHER("a call that blocks inside a request")},
    {"(signal) < ngx_master_process_cycle", IDLE},
    {"(condition) < ngx_thread_cond_wait|ngx_thread_pool_cycle", IDLE},
    {"(poll) < ngx_poll_process_events|ngx_select_process_events|nginx+*|?? < ngx_process_events_and_timers", IDLE},
    {0}};
// clang-format on

static const struct known_program activity = {
    .signs = "ngx_*", .rules = rules, .is_event_loop = true};

const struct server_type nginx_server = {.activity = &activity};
