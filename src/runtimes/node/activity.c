/* What the native stacks of Node.js mean. A script has one thread, so any sleep under it blocks
 * all. */
#include "profile/activity_rules.h"
#include "runtimes/runtime.h"

// clang-format off
#define SCRIPT "v8::internal::Execution::*|Builtins_JSEntry*|Builtins_CallApiCallback*|node::InternalMakeCallback"
#define BLOCKING "(open)|(read)|(receive)|(write)|(send)|(connect)|(sleep)|(poll)|(child)|(file lock)"

static const struct activity_rule rules[] = {
    {BLOCKED " << node::SyncProcessRunner::*", ON_OTHER("a child process, in a spawnSync or execSync that blocks the event loop")},
    {BLOCKING " << " SCRIPT, ON_OTHER("a call that blocks the event loop")},
    {BLOCKING " << uv__fs_work|uv__queue_work", ON_OTHER("a call that blocks libuv's pool of threads")},
    {ASLEEP " << v8::internal::FutexEmulation::*", UNEXPLAINED},
    {ASLEEP " << *PlatformWorkerThread*|node::TaskQueue*::BlockingPop|*StartIoThreadMain*|node::SigintWatchdogHelper::*", IDLE},
    {"(condition) < uv_cond_wait << (shallow)", IDLE},
    {0}};

static const struct remark remarks[] = {{SCRIPT, "a script that blocks the event loop"}, {0}};
// clang-format on

static const struct known_program node_activity = {
    .signs = "node::*", .rules = rules, .remarks = remarks, .is_event_loop = true};

const struct runtime node_runtime = {.activity = &node_activity};
