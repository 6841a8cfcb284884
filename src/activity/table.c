#include "activity/table.h"

#include "util/alloc.h"

// clang-format off
#define LOCK(cause) {ACTIVITY_LOCK, cause}
#define DISK(cause) {ACTIVITY_DISK, cause}
#define NETWORK(cause) {ACTIVITY_NETWORK, cause}
#define WAIT(cause) {ACTIVITY_WAIT, cause}
#define IDLE {ACTIVITY_IDLE, NULL}

/* The sleeps that say nothing by themselves. */
#define PASSIVE "(condition)|(semaphore)|(futex)|(join)|(events)|(poll)|(sleep)|(signal)|(aio)|(other)"
/* For a function that does nothing but sleep, and so tells even where a dump is in doubt. */
#define ASLEEP PASSIVE "|(unknown)"
#define SLOW_CLIENT NETWORK("a client that does not read")
#define SILENT_CLIENT NETWORK("a client that does not send")
#define AT_WORK WAIT("something inside a statement")

#define CAUSE_COMMIT "the log to be written for a commit"
#define CAUSE_SYNC "a sync to the disk"
#define CAUSE_WRITE "a write to the disk"
#define CAUSE_WRITE_QUEUE "another writer in RocksDB's write queue"
#define CAUSE_WRITE_STALL "a write stall in RocksDB to end"

const struct cause_link cause_links[] = {
    {CAUSE_COMMIT, CAUSE_SYNC},
    {CAUSE_COMMIT, CAUSE_WRITE},
    {CAUSE_WRITE_QUEUE, CAUSE_SYNC},
    {CAUSE_WRITE_QUEUE, CAUSE_WRITE_STALL},
    {0}};

static const struct activity_rule stopped[] = {
    {"(stopped)", WAIT("a signal or a debugger to let them go on")},
    {"(frozen)", WAIT("the kernel, in state D, as in a frozen cgroup")},
    {0}};

/* A dump catches threads in these calls also when they do not block. */
static const struct activity_rule dump[] = {
    {"(send) << (dump)", NETWORK("a send to finish")},
    {"(write) << (dump)", WAIT("a write to finish")},
    {"(file write) << (dump)", DISK("a write to a file")},
    {"(file read) << (dump)", DISK("a read from a file")},
    {0}};

#define MYSQL_WORK "mysql_execute_command|dispatch_command|mysql_parse|Log_event::apply_event|" \
    "apply_event_and_update_pos*|Rows_log_event::*|Query_log_event::*|(statement)"
#define MYSQL_COMMIT "ha_commit_trans|ha_commit_one_phase|trans_commit*|MYSQL_BIN_LOG::*"
#define MYSQL_ROW_ACCESS "handler::ha_index_*|handler::ha_rnd_*|handler::ha_write_row|" \
    "handler::ha_update_row|handler::ha_delete_row|handler::read_range_*"

/* MariaDB hides InnoDB's names, so some rules go by the server's call into the engine. */
static const struct activity_rule mysql[] = {
    {"(server lock)|(condition) << Item_func_get_lock::val_int", LOCK("a lock of GET_LOCK()")},
    {"(server lock) < metadata lock*", LOCK("a metadata lock")},
    {"(server lock) < global lock", LOCK("a server-wide lock, such as the global read lock")},
    {"(server lock) < row lock", LOCK("a row lock")},
    {"(server lock) < table lock", LOCK("a table lock")},
    {"(condition) << TABLE_SHARE::wait_for_old_version|tdc_wait_for_old_version", LOCK("a table to be flushed")},
    {"(condition) << MDL_wait::timed_wait|MDL_context::acquire_lock", LOCK("a metadata lock")},
    {"(condition) << lock_wait|lock_wait_suspend_thread|rocksdb::PointLockManager::*", LOCK("a row lock")},
    {"(condition) << thr_multi_lock|thr_lock|wait_for_lock", LOCK("a table lock")},
    {PASSIVE " << sync_array_wait_event|ssux_lock_impl*|srw_mutex_impl*|rw_lock_*", LOCK("a latch inside InnoDB")},
    {PASSIVE " << srv_conc_enter_innodb*|innobase_srv_conc_enter_innodb", LOCK("a place under innodb_thread_concurrency")},
    {PASSIVE " << Repl_semi_sync_master::commit_trx|ReplSemiSyncMaster::commitTrx", NETWORK("a semi-synchronous replica")},
    {PASSIVE " << wsrep::transaction::certify|wsrep::transaction::before_prepare", NETWORK("the Galera cluster")},
    {PASSIVE " << wait_for_commit::*|Commit_order_manager::*", WAIT("an earlier transaction to commit")},
    {PASSIVE " << log_free_check*|log_checkpoint_margin|buf_flush_wait*", DISK("a checkpoint to make room in the log")},
    {PASSIVE " << buf_LRU_get_free_block|buf_wait_for_read|buf_page_read_complete", DISK("a page of the buffer pool")},
    {"(condition)|(sleep) << mysql_binlog_send|Binlog_sender::run|MYSQL_BIN_LOG::wait_for_update*", IDLE},
    {"(condition)|(futex)|(sleep) << log_write_up_to|" MYSQL_COMMIT " << " MYSQL_WORK, DISK(CAUSE_COMMIT)},
    {"(condition) << thd_async_state::*|net_real_write", DISK(CAUSE_COMMIT)},
    {"(condition) << " MYSQL_ROW_ACCESS, LOCK("the storage engine, most likely for a row lock")},
    {"(futex) << " MYSQL_ROW_ACCESS, LOCK("a latch inside the storage engine")},
    {"(poll)|(send) << vio_write*|vio_ssl_write|net_real_write|net_write_packet", SLOW_CLIENT},
    {PASSIVE " << Item_func_sleep::val_int", WAIT(NULL)},
    {"(poll)|(receive)|(read) << my_net_read* << " MYSQL_WORK, SILENT_CLIENT},
    {PASSIVE " << " MYSQL_WORK, AT_WORK},
    {"(poll)|(receive)|(read) << my_net_read*", IDLE},
    {"(condition) << Thread_cache::park|cache_thread|one_thread_per_connection_end|"
     "Per_thread_connection_handler::block_until_new_connection|get_event|"
     "tpool::thread_pool_generic::get_task|Event_queue::cond_wait|"
     "Rpl_applier_reader::wait_for_new_event|pop_jobs_item|os_aio_simulated_handler|ib_wqueue_*", IDLE},
    {"(aio) << io_handler_thread|tpool::aio*", IDLE},
    {"(condition)|(poll)|(sleep)|(signal)|(aio) << (shallow)", IDLE},
    {0}};

#define POSTGRES_WORK "PortalRun|standard_ExecutorRun|standard_ProcessUtility|CommitTransactionCommand|(statement)"

static const struct activity_rule postgres[] = {
    {"(server lock) < transactionid lock|tuple lock|spectoken lock", LOCK("a row lock")},
    {"(server lock) < relation lock*", LOCK("a table lock")},
    {"(server lock) < advisory lock", LOCK("an advisory lock")},
    {"(server lock) < virtualxid lock", LOCK("an older transaction to end")},
    {"(server lock) < extend lock*", LOCK("the lock for extending a table")},
    {PASSIVE " << ProcSleep << XactLockTableWait|LockTuple|heap_lock_tuple|heap_update|heap_delete", LOCK("a row lock")},
    {PASSIVE " << ProcSleep << LockRelationOid|LockRelation|LockRelationId", LOCK("a table lock")},
    {PASSIVE " << ProcSleep|LockAcquireExtended", LOCK("a lock")},
    {"(semaphore)|(futex)|(sleep)|(unknown) << XLogFlush", DISK(CAUSE_COMMIT)},
    {"(semaphore)|(futex)|(unknown) << PGSemaphoreLock|LWLock*", LOCK("a lightweight lock")},
    {PASSIVE " << perform_spin_delay", LOCK("a spinlock")},
    {PASSIVE " << LockBufferForCleanup", LOCK("a pinned buffer")},
    {PASSIVE " << ReadBufferExtended|ReadBuffer|WaitReadBuffers", DISK("a page that is being read")},
    {PASSIVE " << SyncRepWaitForLSN", NETWORK("a synchronous standby")},
    {PASSIVE "|(send) << secure_write", SLOW_CLIENT},
    {PASSIVE " << pg_sleep|vacuum_delay_point|ExecGather*|WaitForParallelWorkers*", WAIT(NULL)},
    {"(events)|(poll) << exec_replication_command", IDLE},
    {PASSIVE " << secure_read << " POSTGRES_WORK, SILENT_CLIENT},
    {PASSIVE " << " POSTGRES_WORK, AT_WORK},
    {PASSIVE "|(receive) << secure_read", IDLE},
    {"(events)|(poll) << WaitLatch*|WaitEventSetWait", IDLE},
    {"(sleep) << CheckpointWriteDelay", IDLE},
    {"(poll) < ServerLoop|PostmasterMain", IDLE},
    {"(poll) < postgres+*|?? < PostmasterMain", IDLE},
    {0}};

/* What must never happen in an event loop, and has no cause of its own in any_program. */
#define BLOCKED PASSIVE "|(read)|(receive)"

/* Redis and Valkey export all but their static functions. */
static const struct activity_rule redis[] = {
    /* The main thread holds a mutex for each I/O thread that it has no work for. */
    {"(mutex) < IOThreadMain", IDLE},
    {"(condition) << bioProcessBackgroundJobs", IDLE},
    {"(sleep) < debugCommand", WAIT("DEBUG SLEEP to end")},
    /* A long script looks for other clients now and then. */
    {"(events) << processCommand", WAIT(NULL)},
    {BLOCKED " << processCommand", WAIT("a call that blocks inside a command")},
    {0}};

static const struct activity_rule nginx[] = {
    {ASLEEP " << ngx_shmtx_lock", LOCK("a lock on nginx's shared memory")},
    {BLOCKED " << ngx_http_core_run_phases|ngx_http_handler|ngx_http_process_request",
     WAIT("a call that blocks inside a request")},
    {"(signal) < ngx_master_process_cycle", IDLE},
    {"(condition) < ngx_thread_cond_wait|ngx_thread_pool_cycle", IDLE},
    {"(poll) < ngx_poll_process_events|ngx_select_process_events|nginx+*|?? < ngx_process_events_and_timers", IDLE},
    {0}};

#define ROCKSDB_STALL WAIT(CAUSE_WRITE_STALL)

static const struct activity_rule rocksdb[] = {
    {PASSIVE " << rocksdb::DBImpl::DelayWrite|rocksdb::DBImpl::WriteBufferManagerStallWrites", ROCKSDB_STALL},
    {"(condition) < rocksdb::port::CondVar::Wait < rocksdb::WriteThread::LinkOne|"
     "rocksdb::WriteThread::JoinBatchGroup", ROCKSDB_STALL},
    {"(condition) << rocksdb::WriteThread::AwaitState|rocksdb::WriteThread::BlockingAwaitState",
     LOCK(CAUSE_WRITE_QUEUE)},
    {"(condition) << rocksdb::PointLockManager::*|rocksdb::TransactionLockMgr::*", LOCK("a row lock")},
    {"(condition) < rocksdb::ThreadPoolImpl::Impl::BGThread*", IDLE},
    {"(condition) << rocksdb::InstrumentedCondVar::*|rocksdb::port::CondVar::* < rocksdb::Timer::Run|"
     "rocksdb::DeleteScheduler::BackgroundEmptyTrash", IDLE},
    {0}};

#define JVM_SLEEP ASLEEP " << Monitor::wait*|PosixSemaphore::wait"

/*
 * HotSpot keeps its symbols. Java's own frames mostly have no names, so a thread in Object.wait or
 * LockSupport.park may be a pool's idle worker as well as a lock's waiter, and gets no rule.
 */
static const struct activity_rule jvm[] = {
    {ASLEEP " << SafepointSynchronize::block|VMThread::wait_until_executed",
     WAIT("a pause of the JVM, as for garbage collection")},
    {JVM_SLEEP " < VMThread::execute", WAIT("a pause of the JVM, as for garbage collection")},
    {ASLEEP " << ZPageAllocator::alloc_page*|ShenandoahControlThread::handle_alloc_failure|"
     "ShenandoahController::handle_alloc_failure|GCLocker::stall_until_clear",
     WAIT("the garbage collector to free memory")},
    {PASSIVE " << ObjectMonitor::enter*|ObjectMonitor::EnterI|ObjectMonitor::reenter*|ObjectMonitor::ReenterI",
     LOCK("a Java monitor")},
    /* The collector's threads, but not one that waits for its workers or for its turn. */
    {"(mutex) << ConcurrentGCThread::run", WAIT(NULL)},
    {ASLEEP " << WorkGang::run_task|WorkerThreads::run_task", WAIT(NULL)},
    {PASSIVE " << ConcurrentGCThread::run|ConcurrentMarkThread::run|ConcurrentG1RefineThread::run|"
     "ConcurrentMarkSweepThread::run", IDLE},
    {JVM_SLEEP " << ConcurrentGCThread::run", IDLE},
    {JVM_SLEEP " < GangWorker::loop|GangWorker::run|SemaphoreGangTaskDispatcher::worker_wait_for_task|"
     "WorkerThread::run|WorkerTaskDispatcher::worker_run_task|GCTaskManager::get_task", IDLE},
    {JVM_SLEEP " < CompileQueue::get|NMethodSweeper::sweeper_loop|VMThread::wait_for_operation|"
     "VMThread::loop|VMThread::run|WatcherThread::*|ServiceThread::service_thread_entry|"
     "MonitorDeflationThread::*|NotificationThread::*|JVM_WaitForReferencePendingList|"
     "StringDedup::Processor::wait_for_requests|G1StringDedupQueue::wait|SurrogateLockerThread::loop|"
     "AsyncLogWriter::run|Threads::destroy_vm", IDLE},
    {ASLEEP " << os::signal_wait|check_pending_signals", IDLE},
    {"(join)|(futex)|(unknown) << CallJavaMainInNewThread|ContinueInNewThread*", IDLE},
    {0}};

/* These are the frames of a thread dump. */
static const struct activity_rule java[] = {
    {"(lock) << java.util.concurrent.locks.LockSupport.park*", LOCK("a lock of java.util.concurrent")},
    {"(lock)", LOCK("a Java monitor")},
    {PASSIVE " << java.util.concurrent.ThreadPoolExecutor.getTask|java.util.concurrent.ForkJoinPool.awaitWork|"
     "java.lang.ref.*|java.util.TimerThread.mainLoop|jdk.internal.ref.CleanerImpl.run", IDLE},
    {0}};

#define GIL LOCK("Python's global interpreter lock (GIL)")
#define GIL_TAKERS "_PyEval_EvalFrameDefault|PyEval_RestoreThread|PyEval_AcquireThread|" \
    "PyGILState_Ensure|_Py_HandlePending|_Py_read|_Py_write"

/* Python 3's other locks are semaphores, so the interpreter waits on no condition but the GIL's. */
static const struct activity_rule python[] = {
    {"(condition)|(mutex) << take_gil|drop_gil", GIL},
    {"(condition) < python3*|libpython3*|" GIL_TAKERS, GIL},
    {"(condition) < ?? < " GIL_TAKERS, GIL},
    {ASLEEP " < PyThread_acquire_lock < PyEval_EvalFrameEx|PyEval_RestoreThread", GIL},
    {0}};

/* These are the runtime's threads. A goroutine that is parked has none, and is not seen. */
static const struct activity_rule go[] = {
    {"(futex) << runtime.lock2", LOCK("a lock inside Go's runtime")},
    {"(futex)|(sleep) << runtime.stopm|runtime.stoplockedm|runtime.sysmon|runtime.templateThread|"
     "os/signal.signal_recv|runtime/pprof.readProfile", IDLE},
    /* But a dump has them. */
    {PASSIVE " << runtime.forcegchelper|runtime.bgsweep|runtime.bgscavenge|runtime.runfinq|runtime.runFinalizers|"
     "runtime.runCleanups|runtime.gcBgMarkWorker|runtime.updateMaxProcsGoroutine|runtime.ensureSigM*|"
     "os/signal.signal_recv|internal/poll.(*FD).Accept", IDLE},
    {0}};

static const struct activity_rule any_program[] = {
    {"(mutex)", LOCK("a mutex")},
    {"(rwlock)", LOCK("a read-write lock")},
    {"(lock)|(server lock)", LOCK("a lock")},
    {"(file lock)", LOCK("a file lock")},
    {"(futex) << std::sys::sync::mutex::*|std::sys::unix::locks::futex_mutex::*|"
     "parking_lot::raw_mutex::*|absl::Mutex::LockSlow*", LOCK("a mutex")},
    {"(sync)", DISK(CAUSE_SYNC)},
    {"(file write)", DISK(CAUSE_WRITE)},
    {"(file read)", DISK("a read from the disk")},
    {"(state D)", DISK("the disk or the kernel, in state D")},
    {"(send)", NETWORK("a peer that does not read")},
    {"(connect)", NETWORK("a peer to accept a connection")},
    {"(receive)", NETWORK(NULL)},
    {"(write)", WAIT("a write that is blocked")},
    {"(events)|(accept)", IDLE},
    /* Only its background threads use conditions. */
    {"(condition) < libjemalloc.so*|background_thread_*|background_work_sleep_once", IDLE},
    {0}};

const struct known_program known_programs[] = {
    {NULL, stopped},
    {NULL, dump},
    /* Before the servers that embed it. */
    {"rocksdb::*", rocksdb},
    {"mariadbd*|mysqld*|do_handle_one_connection|handle_one_connection|mysql_execute_command|"
     "my_net_read*|MDL_wait::timed_wait", mysql},
    {"postgres|postmaster|PostmasterMain|PostgresMain", postgres},
    {"redis-server|valkey-server|aeMain|bioProcessBackgroundJobs", redis},
    {"ngx_*", nginx},
    {"libjvm.so|JavaCalls::*|VMThread::run", jvm},
    {"java.*|jdk.*|sun.*|java", java},
    {"_PyEval_EvalFrameDefault|PyEval_*|take_gil", python},
    {"runtime.*|internal/poll.*|os/signal.*", go},
    {NULL, any_program},
    {0}};
// clang-format on

_Static_assert(COUNT_OF(known_programs) <= MOST_KNOWN_PROGRAMS, "each has a bit in a word");
