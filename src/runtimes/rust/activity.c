/* What the stacks of a Rust program mean. Its locks are bare futexes, which record no holder. */
#include "profile/activity_rules.h"
#include "runtimes/runtime.h"

// clang-format off
#define FUTEX "(futex)|(other)"
#define MUTEX "std::sys::*Mutex::lock*|std::sync::*Mutex*::lock|parking_lot::raw_mutex::*"

static const struct activity_rule rules[] = {
    /* Workers that share a channel take turns at it by a mutex. */
    {FUTEX " << " MUTEX " << (beside receiver)", EXPECTED},
    {FUTEX " << " MUTEX, ON_LOCK("a mutex")},
    {FUTEX " << std::sys::*RwLock::*|std::sync::*RwLock*|parking_lot::raw_rwlock::*", ON_LOCK("a read-write lock")},
    {FUTEX " << std::sys::*Once::call*|std::sync::once::Once::call*", ON_LOCK("another thread's initializer")},
    {FUTEX " << *::mpsc::*::send*|*::mpmc::*::send*|crossbeam*::send*", ON_OTHER("room in a channel")},
    {FUTEX " << std::thread::scoped::scope*", EXPECTED},
    {FUTEX " << std::sys::*Condvar::wait* << rayon_core::sleep::*", EXPECTED},
    {0}};
// clang-format on

static const struct known_program rust_activity = {
    .signs = "std::sys::*|std::sys_common::*|std::rt::*|std::thread::*|parking_lot*",
    .rules = rules,
    .is_general = true,
    .wrappers = "core::*|alloc::*|rust_begin_*|parking_lot*|lock_api::*|crossbeam*"};

const struct runtime rust_runtime = {.activity = &rust_activity};
