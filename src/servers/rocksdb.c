/* RocksDB, in whatever program embeds it. */
#include "servers/server.h"

// clang-format off
#define CAUSE_WRITE_QUEUE "another writer in RocksDB's write queue"
#define CAUSE_WRITE_STALL "a write stall in RocksDB to end"
#define ROCKSDB_STALL ON_OTHER(CAUSE_WRITE_STALL)

static const struct cause_link links[] = {
    {CAUSE_WRITE_QUEUE, CAUSE_SYNC "*"},
    {CAUSE_WRITE_QUEUE, CAUSE_WRITE_STALL},
    {0}};

static const struct activity_rule rules[] = {
    {PASSIVE " << rocksdb::DBImpl::DelayWrite|rocksdb::DBImpl::WriteBufferManagerStallWrites", ROCKSDB_STALL},
    {"(condition) < rocksdb::port::CondVar::Wait < rocksdb::WriteThread::LinkOne|"
     "rocksdb::WriteThread::JoinBatchGroup", ROCKSDB_STALL},
    {"(condition) << rocksdb::WriteThread::AwaitState|rocksdb::WriteThread::BlockingAwaitState",
     ON_LOCK(CAUSE_WRITE_QUEUE)},
    {"(condition) << rocksdb::PointLockManager::*|rocksdb::TransactionLockMgr::*", ON_LOCK("a row lock")},
    {PASSIVE " << rocksdb::GenericRateLimiter::Request|rocksdb::Benchmark::RunBenchmark", EXPECTED},
    {"(condition) < rocksdb::port::CondVar::Wait < db_bench+*", EXPECTED},
    {"(condition) < rocksdb::ThreadPoolImpl::Impl::BGThread*", IDLE},
    {"(condition) << rocksdb::InstrumentedCondVar::*|rocksdb::port::CondVar::* < rocksdb::Timer::Run|"
     "rocksdb::DeleteScheduler::BackgroundEmptyTrash", IDLE},
    {0}};
// clang-format on

static const struct known_program activity = {
    .signs = "rocksdb::*", .rules = rules, .links = links};

const struct server_type rocksdb_server = {.activity = &activity};
