/* What the stacks of a Go program mean. */
#include "profile/activity_rules.h"

// clang-format off
static const struct sleep_functions sleeps[] = {
    {"(futex)", "runtime.futex*"},
    {"(events)", "runtime.epollwait*|runtime/internal/syscall.EpollWait|"
     "internal/runtime/syscall.EpollWait|internal/runtime/syscall/linux.EpollWait"},
    {"(sleep)", "runtime.usleep*|time.Sleep"},
    {"(sync)", "syscall.Fsync|syscall.Fdatasync"},
    {"(other)", "syscall.Syscall*|syscall.RawSyscall*|runtime/internal/syscall.Syscall6|"
     "internal/runtime/syscall.Syscall6|internal/runtime/syscall/linux.Syscall6"},
    {0}};

#define PARKED PASSIVE "|(receive)|(read)"
#define POLLS PARKED " << internal/poll.runtime_pollWait"
#define HANDLER "net/http.serverHandler.ServeHTTP|google.golang.org/grpc.(*Server).processUnaryRPC"

/* First the runtime's threads, and then goroutines. */
static const struct activity_rule rules[] = {
    {"(futex) << runtime.lock2", ON_LOCK("a lock inside Go's runtime")},
    {"(futex)|(sleep) << runtime.stopm|runtime.stoplockedm|runtime.sysmon|runtime.templateThread|"
     "os/signal.signal_recv|runtime/pprof.readProfile", IDLE},
    /* A dump has the parked goroutines too, and these are the helpers among them. */
    {PASSIVE " << runtime.forcegchelper|runtime.bgsweep|runtime.bgscavenge|runtime.runfinq|runtime.runFinalizers|"
     "runtime.runCleanups|runtime.gcBgMarkWorker|runtime.updateMaxProcsGoroutine|runtime.ensureSigM*|"
     "os/signal.signal_recv|internal/poll.(*FD).Accept|runtime.unique_runtime_register*|unique.runtime_register*|runtime.main.func*", IDLE},
    {PARKED " << database/sql.(*DB).conn", ON_LOCK("a connection from database/sql's pool, which is used up")},
    {PARKED " << net/http.(*Transport).getConn", ON_NETWORK("a connection to an HTTP server")},
    {PARKED " << net/http.(*persistConn).roundTrip", ON_NETWORK("an HTTP server to answer")},
    {POLLS " << internal/poll.(*FD).Write*", ON_NETWORK("a peer that does not read")},
    {POLLS " << net.(*netFD).connect", ON_NETWORK("a peer to accept a connection")},
    {POLLS " << database/sql.*", ON_NETWORK("a database to answer")},
    /* One sender alone may just be ahead of its receiver, as a generator is. */
    {PARKED " << runtime.chansend|runtime.chansend1 << (alone)", UNEXPLAINED},
    {PARKED " << runtime.chansend|runtime.chansend1", ON_OTHER("room in a channel that is full")},
    {PARKED " << " HANDLER, UNEXPLAINED},
    {PARKED " << sync.(*WaitGroup).Wait", EXPECTED},
    {PARKED " << net/http.(*conn).serve|net/http.(*connReader).backgroundRead|net/http.(*persistConn).*Loop|*http2*.readFrames|"
     "*http2*.readLoop|*http2*.serve|google.golang.org/grpc/internal/transport.*", IDLE},
    {"(futex)|(condition)|(other)|(sleep) << runtime.goexit*|runtime.gopark << (job name)", UNEXPLAINED},
    {PARKED " << time.Sleep << (near start)", EXPECTED},
    {"(condition)|(other) << runtime.goexit* << (near start)", IDLE},
    {"(condition)|(other)|(sleep) << runtime.goexit* << (alone)", EXPECTED},
    {0}};
// clang-format on

const struct known_program go_activity = {
    .signs = "runtime.*|internal/poll.*|os/signal.*",
    .rules = rules,
    .sleeps = sleeps,
    .is_general = true,
    .wrappers =
        "runtime.*|runtime/*|internal/*|sync.*|syscall.*|time.*|net.*|bufio.*|io.*|os.*|crypto/tls.*|database/sql.*|*.gowrap*"};
