#include "servers/mysql/activity.h"

#include "profile/pattern.h"

/*
 * The functions in which a session waits for a lock. The sampler knows a (server lock) by them. The
 * rules use them too, for dumps and for other samples whose waits were not read.
 */
#define METADATA_LOCK_WAIT "MDL_context::acquire_lock"
#define ROW_LOCK_WAIT "lock_wait|lock_wait_suspend_thread"
#define TABLE_LOCK_WAIT "thr_multi_lock"
#define TABLE_FLUSH_WAIT "TABLE_SHARE::wait_for_old_version|tdc_wait_for_old_version"

const char *mysql_lock_awaited_in(const char *function)
{
    return pattern_matches_name(METADATA_LOCK_WAIT, function) ? METADATA_LOCK
           : pattern_matches_name(ROW_LOCK_WAIT, function)    ? ROW_LOCK
           : pattern_matches_name(TABLE_LOCK_WAIT, function)  ? TABLE_LOCK
           : pattern_matches_name(TABLE_FLUSH_WAIT, function) ? TABLE_FLUSH
                                                              : NULL;
}

// clang-format off
#define MYSQL_WORK "mysql_execute_command|dispatch_command|mysql_parse|Log_event::apply_event|" \
    "apply_event_and_update_pos*|Rows_log_event::*|Query_log_event::*|(statement)"
#define MYSQL_COMMIT "ha_commit_trans|ha_commit_one_phase|trans_commit*|MYSQL_BIN_LOG::*"
#define MYSQL_ROW_ACCESS "handler::ha_index_*|handler::ha_rnd_*|handler::ha_write_row|" \
    "handler::ha_update_row|handler::ha_delete_row|handler::read_range_*"

#define BINARY_LOG_SYNC "MYSQL_BIN_LOG::flush_and_sync|MYSQL_BIN_LOG::sync_binlog_file"
#define GALERA "galera::*|gcs_*|gu::*|libgalera*|wsrep::*|wsrep_before_*|wsrep_ordered_commit"
#define CAUSE_GALERA "replication in the Galera cluster"
#define CAUSE_REPLICA "a semi-synchronous replica"
#define CAUSE_EARLIER "an earlier transaction to commit"

static const struct cause_link links[] = {
    {CAUSE_COMMIT, CAUSE_REPLICA}, {CAUSE_COMMIT, CAUSE_GALERA},
    {CAUSE_EARLIER, "* lock|* lock of *|" CAUSE_SYNC "*|" CAUSE_COMMIT},
    {0}};

/* MariaDB hides InnoDB's names, so some rules go by the server's call into the engine. */
static const struct activity_rule rules[] = {
    {"(server lock)|(condition) << Item_func_get_lock::val_int", ON_LOCK("a lock of GET_LOCK()")},
    {"(server lock) < " METADATA_LOCK "*", ON_LOCK("a metadata lock")},
    {"(server lock) < " GLOBAL_LOCK, ON_LOCK("a server-wide lock, such as the global read lock")},
    {"(server lock) < " ROW_LOCK "*", ON_LOCK("a row lock")},
    {"(server lock) < " TABLE_LOCK "*", ON_LOCK("a table lock")},
    {"(server lock)|(condition) << " TABLE_FLUSH_WAIT, ON_LOCK("a table to be flushed")},
    {"(condition) << MDL_wait::timed_wait|" METADATA_LOCK_WAIT, ON_LOCK("a metadata lock")},
    {"(condition) << rocksdb::PointLockManager::*|" ROW_LOCK_WAIT, ON_LOCK("a row lock")},
    {"(condition) << thr_lock|wait_for_lock|" TABLE_LOCK_WAIT, ON_LOCK("a table lock")},
    {PASSIVE " << sync_array_wait_event|ssux_lock_impl*|srw_mutex_impl*|rw_lock_*", ON_LOCK("a latch inside InnoDB")},
    {PASSIVE " << srv_conc_enter_innodb*|innobase_srv_conc_enter_innodb", ON_LOCK("a place under innodb_thread_concurrency")},
    {PASSIVE " << Repl_semi_sync_master::commit_trx|Repl_semi_sync_master::wait_after_*|ReplSemiSyncMaster::commitTrx|"
     "Active_tranx::*|semisync_source.so*|semisync_master.so*|call_after_sync_hook", ON_NETWORK(CAUSE_REPLICA)},
    {PASSIVE " << gcs_recv|gu_fifo_get_head|galera::ServiceThd::*|gcs_core_recv|gcomm::*|GCommConn::*", IDLE},
    {PASSIVE " << " GALERA " << " MYSQL_COMMIT "|" MYSQL_WORK "|Wsrep_*_service::*|galera::ReplicatorSMM::process_*", ON_NETWORK(CAUSE_GALERA)},
    {"(condition) << wsrep_replication_process|wsrep_rollback_process", IDLE},
    {PASSIVE " << wait_for_commit::*|Commit_order_manager::*", ON_OTHER(CAUSE_EARLIER)},
    {PASSIVE " << log_free_check*|log_checkpoint_margin|buf_flush_wait*", ON_DISK("pages to be flushed, to make room in the redo log")},
    {PASSIVE " << buf_LRU_get_free_block|buf_wait_for_read|buf_page_read_complete", ON_DISK("a page of the buffer pool")},
    {"(condition)|(sleep) << mysql_binlog_send|Binlog_sender::run|MYSQL_BIN_LOG::wait_for_update*", IDLE},
    {"(sync) << " BINARY_LOG_SYNC, ON_DISK(CAUSE_SYNC ", of the binary log")},
    {"(sync) << log_write_up_to|log_flusher|log_flush_low|ha_prepare*|" MYSQL_COMMIT, ON_DISK(CAUSE_SYNC ", of the redo log")},
    {"(condition)|(futex)|(sleep) << log_write_up_to|" MYSQL_COMMIT " << " MYSQL_WORK, ON_DISK(CAUSE_COMMIT)},
    {"(mutex) < MYSQL_BIN_LOG::trx_group_commit_leader|MYSQL_BIN_LOG::change_stage|Commit_stage_manager::*", ON_DISK(CAUSE_COMMIT)},
    {"(condition) << thd_async_state::*|net_real_write", ON_DISK(CAUSE_COMMIT)},
    /* A row's lock has a timeout, and a wait for flushing has none. A live sample would know the lock. */
    {"(condition) << " MYSQL_ROW_ACCESS " << (dump) << (timed)", ON_LOCK("the storage engine, most likely for a row lock")},
    {"(condition) << " MYSQL_ROW_ACCESS, UNEXPLAINED},
    {"(futex) << " MYSQL_ROW_ACCESS, ON_LOCK("a latch inside the storage engine")},
    {"(poll)|(send) << vio_write*|vio_ssl_write|net_real_write|net_write_packet", SLOW_CLIENT},
    {PASSIVE " << Item_func_sleep::val_int << (unread)", WHILE_UNREAD("SLEEP() to end")},
    {PASSIVE " << Item_func_sleep::val_int", EXPECTED},
    {"(poll)|(receive)|(read) << cli_safe_read*|ma_net_read << " MYSQL_WORK, ON_NETWORK("a reply from another server")},
    {"(poll)|(receive)|(read) << my_net_read* << " MYSQL_WORK, SILENT_CLIENT},
    {PASSIVE " << " MYSQL_WORK, IN_STATEMENT},
    {"(poll)|(receive)|(read) << my_net_read*", IDLE},
    {"(poll)|(receive)|(read) << check_connection|acl_authenticate|handle_slave_io", EXPECTED},
    {"(condition) << Thread_cache::park|cache_thread|one_thread_per_connection_end|"
     "Per_thread_connection_handler::block_until_new_connection|get_event|"
     "tpool::thread_pool_generic::get_task|Event_queue::cond_wait|handle_rpl_parallel_thread|"
     "Rpl_applier_reader::wait_for_new_event|pop_jobs_item|os_aio_simulated_handler|ib_wqueue_*", IDLE},
    {"(aio) << io_handler_thread|tpool::aio*|LinuxAIOHandler::*", IDLE},
    /* MySQL's helpers are std::threads, whose stacks are deep with plumbing. */
    {ASLEEP " << os_event::*|Detached_thread::*|Runnable::*|ngs::Scheduler_dynamic::*", IDLE},
    {"(condition)|(poll)|(sleep)|(signal)|(aio) << (shallow)", IDLE},
    {0}};

static const struct remark remarks[] = {
    {"ha_rollback_trans|trans_rollback*|trx_rollback*|row_undo*", REMARK_ROLLBACK},
    {"merge_buffers|merge_many_buff|merge_index|write_keys|create_internal_tmp_table_from_heap|create_ondisk_from_heap", REMARK_SPILL},
    {"my_b_flush_io_cache|_my_b_write|_my_b_read|my_b_pread << filesort", REMARK_SPILL},
    {"login_connection|check_connection|thd_prepare_connection|acl_authenticate|handle_accepted_socket|CONNECT::create_thd|"
     "Connection_handler_manager::process_new_connection", REMARK_LOGINS},
    {0}};
// clang-format on

const struct known_program mysql_activity = {
    .signs = "mariadbd*|mysqld*|do_handle_one_connection|handle_one_connection|"
             "mysql_execute_command|my_net_read*|MDL_wait::timed_wait|os_event::*",
    .rules = rules,
    .links = links,
    .remarks = remarks,
    .wrappers = "os_event::*",
    .ending = {"KILL ", "", "XA RECOVER lists it; then XA COMMIT or XA ROLLBACK", false}};
