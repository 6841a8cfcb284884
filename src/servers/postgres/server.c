/* PostgreSQL: its hooks, its SQL, and what its stacks mean. */
#include "servers/postgres/locks.h"

// clang-format off
#define POSTGRES_WORK "PortalRun|standard_ExecutorRun|standard_ProcessUtility|CommitTransactionCommand|(statement)"

#define REPLAY_CONFLICT ON_LOCK("a query with an old snapshot to end, which holds up replay")

static const struct remark remarks[] = {
    {"BufFile*|LogicalTape*|ExecHashJoinSaveTuple|ExecHashJoinGetSavedTuple|PathNameCreateTemporaryFile", REMARK_SPILL},
    {"InitPostgres|BackendInitialize|PerformAuthentication|fork_process", REMARK_LOGINS},
    {0}};

static const struct activity_rule rules[] = {
    {"(server lock) < transactionid lock*|tuple lock*|spectoken lock", ON_LOCK("a row lock")},
    {"(server lock) < " RECOVERY_CONFLICT, REPLAY_CONFLICT},
    {"(server lock) < relation lock* << StartupProcessMain", ON_LOCK("a table lock, which holds up replay")},
    {"(server lock) < relation lock*", ON_LOCK("a table lock")},
    {"(server lock) < advisory lock", ON_LOCK("an advisory lock")},
    {"(server lock) < virtualxid lock", ON_LOCK("an older transaction to end")},
    {"(server lock) < extend lock*", ON_LOCK("the lock for extending a table")},
    {"(server lock)", ON_LOCK("a lock")},
    {PASSIVE " << ResolveRecoveryConflictWith*", REPLAY_CONFLICT},
    {"IPC:RecoveryPause", ON_OTHER("replay to be resumed, as it is paused")},
    {"Timeout:RecoveryApplyDelay|Timeout:BaseBackupThrottle|IPC:BackupWaitWalArchive", EXPECTED},
    {PASSIVE " << ProcSleep << XactLockTableWait|LockTuple|heap_lock_tuple|heap_update|heap_delete", ON_LOCK("a row lock")},
    {PASSIVE " << ProcSleep << LockRelationOid|LockRelation|LockRelationId", ON_LOCK("a table lock")},
    {PASSIVE " << ProcSleep|LockAcquireExtended", ON_LOCK("a lock")},
    {"(sync) << XLogFlush|issue_xlog_fsync", ON_DISK(CAUSE_SYNC ", of the write-ahead log")},
    {"(semaphore)|(futex)|(sleep)|(unknown) << XLogFlush", ON_DISK(CAUSE_COMMIT)},
    {"(semaphore)|(futex)|(unknown) << PGSemaphoreLock|LWLock*", ON_LOCK("a lightweight lock")},
    {PASSIVE " << perform_spin_delay", ON_LOCK("a spinlock")},
    {PASSIVE " << LockBufferForCleanup", ON_LOCK("a pinned buffer")},
    {PASSIVE " << ReadBufferExtended|ReadBuffer|WaitReadBuffers", ON_DISK("a page that is being read")},
    {PASSIVE " << SyncRepWaitForLSN", ON_NETWORK("a synchronous standby")},
    {PASSIVE "|(send) << " WRITE_TO_CLIENT, SLOW_CLIENT},
    {PASSIVE " << pg_sleep|vacuum_delay_point|ExecGather*|WaitForParallelWorkers*|shm_mq_*", EXPECTED},
    {"Timeout:PgSleep|IPC:ExecuteGather|IPC:MessageQueue*", EXPECTED},
    {"Activity:*", IDLE},
    {"(events)|(poll) << exec_replication_command", IDLE},
    {PASSIVE " << secure_read << " POSTGRES_WORK, SILENT_CLIENT},
    {PASSIVE " << " POSTGRES_WORK, IN_STATEMENT},
    {PASSIVE "|(receive) << secure_read", IDLE},
    {"(events)|(poll) << WaitLatch*|WaitEventSetWait", IDLE},
    {"(sleep) << CheckpointWriteDelay", IDLE},
    {"(poll)|(receive) < ServerLoop|PostmasterMain|PgstatCollectorMain", IDLE},
    {"(poll) < postgres+*|?? < PostmasterMain", IDLE},
    {0}};
// clang-format on

static const struct known_program activity = {
    .signs = "postgres|postmaster|PostmasterMain|PostgresMain",
    .rules = rules,
    .remarks = remarks,
    .wrappers = "WaitEventSet*|WaitLatch*",
    .ending = {"SELECT pg_terminate_backend(", ")",
               "pg_prepared_xacts lists it; then COMMIT PREPARED or ROLLBACK PREPARED",
               .is_by_process = true}};

const struct server_type postgres_server = {
    .name = "PostgreSQL",
    .activity = &activity,
    .recognize = postgres_recognize,
    .layout_size = sizeof(struct postgres_layout),
    .locate_session = postgres_locate_session,
    .read_session = postgres_read_session,
    .title_prefix = POSTGRES_TITLE,
    /* The server has converted a statement to its own character set before it keeps it. */
    .dialect = {.ends_comment_at_return = true,
                .has_nested_comments = true,
                .has_escape_strings = true,
                .has_dollar_strings = true},
    .name_event = postgres_name_event,
    .read_connection_limit = postgres_read_connection_limit,
    .create_state = postgres_create_state,
    .destroy_state = postgres_destroy_state,
    .read_wait = postgres_read_wait,
    .find_holders = postgres_find_holders,
};
