/* What the stacks of CPython mean. */
#include "elf/dynamic.h"
#include "profile/activity_rules.h"
#include "runtimes/python/python.h"

// clang-format off
#define GIL ON_LOCK("Python's global interpreter lock (GIL)")
#define GIL_TAKERS "_PyEval_EvalFrameDefault|PyEval_RestoreThread|PyEval_AcquireThread|" \
    "PyGILState_Ensure|_Py_HandlePending|_Py_read|_Py_write"
#define IN(functions) BLOCKED "|(accept) << (script) < " functions
#define THREAD_START "threading.py:run|threading.py:_bootstrap_inner"

/* Python 3's other locks are semaphores, so the interpreter waits on no condition but the GIL's. */
static const struct activity_rule rules[] = {
    {"(server lock) < " GIL_NAME, GIL},
    {"(condition)|(mutex) << take_gil|drop_gil", GIL},
    {"(condition) < python3*|libpython3*|" GIL_TAKERS, GIL},
    {"(condition) < ?? < " GIL_TAKERS, GIL},
    {ASLEEP " < PyThread_acquire_lock < PyEval_EvalFrameEx|PyEval_RestoreThread", GIL},
    {"(events)|(receive) << (unanswered)", ON_NETWORK("a peer that does not answer")},

    /* Pools, queues and loops that wait for work. */
    {IN("thread.py:_worker|sync.py:wait|arbiter.py:sleep|arbiter.py:wait_for_signals|resource_tracker.py:main"), IDLE},
    {IN("threading.py:wait < queue.py:get < * < " THREAD_START), IDLE},
    {IN("threading.py:wait < queue.py:get < *:*module>"), IDLE},
    {IN("threading.py:wait < queues.py:_feed"), IDLE},
    {IN("synchronize.py:__enter__|connection.py:_recv << queues.py:get < pool.py:worker|process.py:_process_worker"), IDLE},
    {IN("connection.py:_recv|selectors.py:select << pool.py:_handle_results|pool.py:_handle_workers|"
        "process.py:wait_result_broken_or_wakeup|process.py:_queue_management_worker"), IDLE},
    {IN("pool.py:_handle_tasks"), IDLE},
    {IN("selectors.py:select < base_events.py:_run_once|socketserver.py:serve_forever|gthread.py:*"), IDLE},
    {BLOCKED " << events.py:_run < base_events.py:_run_once", ON_OTHER("a call that blocks the event loop")},

    /* A join, and a sleep or an Event right in the function in which a thread began. */
    {IN("threading.py:join|threading.py:_shutdown|threading.py:_wait_for_tstate_lock"), EXPECTED},
    {"(sleep)|(poll)|(signal) << (script) < *:*module>", EXPECTED},
    {"(sleep)|(poll) << (script) < * < " THREAD_START, EXPECTED},
    {IN("threading.py:wait < threading.py:wait < *:*module>|threading.py:run"), EXPECTED},
    {IN("threading.py:wait < threading.py:wait < * < " THREAD_START), EXPECTED},
    {"(semaphore)|(futex)", UNEXPLAINED},
    {0}};
// clang-format on

static const struct known_program python_activity = {
    .signs = "_PyEval_*|PyEval_*|take_gil|" MODULE_OF_SCRIPTS,
    .rules = rules,
    .wrappers =
        "_Py*|Py_*|PyEval_*|PyObject_*|PyRun_*|PyThread_*|PyVectorcall_*|*_vectorcall*|cfunction_*|pymain_*|pyrun_*|run_mod|"
        "run_eval_code_obj|pythread_wrapper|thread_run|t_bootstrap|acquire_timed|lock_PyThread_*|rlock_acquire|_bootstrap*"};

static bool recognize(const struct image *image)
{
    return dynamic_find(image, "_PyEval_EvalFrameDefault").st_value != 0;
}

const struct runtime python_runtime = {.recognize = recognize,
                                       .activity = &python_activity,
                                       .inspector = &python_inspector,
                                       .names_threads = true};
