/* What the stacks of the JVM mean: HotSpot's native ones, and Java's own in a thread dump. */
#include "profile/activity_rules.h"
#include "runtimes/runtime.h"

// clang-format off
#define CLASS_INITIALIZER ON_LOCK("a class to be initialized")
#define JVM_SLEEP ASLEEP " << Monitor::wait*|PosixSemaphore::wait"

/*
 * HotSpot keeps its symbols. Java's own frames mostly have no names, so a thread in Object.wait or
 * LockSupport.park may be a pool's idle worker as well as a lock's waiter, unless it is
 * alone there, and hardly inside anything.
 */
static const struct activity_rule hotspot_rules[] = {
    {ASLEEP " << SafepointSynchronize::block|VMThread::wait_until_executed",
     ON_OTHER("a pause of the JVM, as for garbage collection")},
    {JVM_SLEEP " < VMThread::execute", ON_OTHER("a pause of the JVM, as for garbage collection")},
    {ASLEEP " << ZPageAllocator::alloc_page*|ShenandoahControlThread::handle_alloc_failure|"
     "ShenandoahController::handle_alloc_failure|GCLocker::stall_until_clear",
     ON_OTHER("the garbage collector to free memory")},
    {PASSIVE " << ObjectMonitor::enter*|ObjectMonitor::EnterI|ObjectMonitor::reenter*|ObjectMonitor::ReenterI",
     ON_LOCK("a Java monitor")},
    {PASSIVE " << InstanceKlass::initialize_impl|InstanceKlass::link_class_impl", CLASS_INITIALIZER},
    /* The collector's threads, but not one that waits for its workers or for its turn. */
    {"(mutex) << ConcurrentGCThread::run", EXPECTED},
    {ASLEEP " << WorkGang::run_task|WorkerThreads::run_task", EXPECTED},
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
    {"(child) << Java_java_lang_ProcessHandleImpl_*|Java_java_lang_UNIXProcess_*", UNEXPLAINED},
    {PASSIVE " << JVM_MonitorWait|JVM_Sleep*|Unsafe_Park << (alone) << (short)", EXPECTED},
    {PASSIVE " << JVM_MonitorWait|JVM_Sleep*|Unsafe_Park", UNEXPLAINED},
    {0}};

static const struct activity_rule java_rules[] = {
    {"(server lock)", CLASS_INITIALIZER},
    {"(lock) << java.util.concurrent.locks.LockSupport.park*", ON_LOCK("a lock of java.util.concurrent")},
    {"(lock)", ON_LOCK("a Java monitor")},
    {PASSIVE " << java.util.concurrent.ThreadPoolExecutor.getTask|java.util.concurrent.ForkJoinPool.awaitWork|"
     "java.lang.ref.*|java.util.TimerThread.mainLoop|jdk.internal.ref.CleanerImpl.run", IDLE},
    {0}};

static const struct sleep_functions sleeps[] = {
    {"(condition)", "java.lang.ref.Reference.waitForReferencePendingList"},
    {"(child)", "java.lang.ProcessHandleImpl.waitForProcessExit0|"
     "java.lang.UNIXProcess.waitForProcessExit"},
    {"(events)", "sun.nio.ch.EPoll.wait|sun.nio.ch.EPollArrayWrapper.epollWait|sun.nio.ch.KQueue*|"
     "io.netty.channel.epoll.Native.epollWait*"},
    {"(accept)", "sun.nio.ch.Net.accept|sun.nio.ch.*.accept0|"
     "java.net.PlainSocketImpl.socketAccept"},
    {"(poll)", "sun.nio.ch.Net.poll|sun.nio.*.poll0|sun.nio.fs.LinuxWatchService.poll"},
    {"(sleep)", "java.lang.Thread.sleep*"},
    {"(sync)", "java.io.FileDescriptor.sync*|sun.nio.ch.FileDispatcherImpl.force0|"
     "sun.nio.ch.UnixFileDispatcherImpl.force0"},
    {"(receive)", "java.net.SocketInputStream.socketRead0|sun.nio.ch.SocketDispatcher.read*0|sun.nio.ch.*.receive0|"
     "java.net.*SocketImpl.receive*|java.net.*SocketImpl.peek*|sun.nio.ch.DatagramDispatcher.read*0"},
    {"(connect)", "sun.nio.ch.*.connect0|java.net.*SocketImpl.socketConnect|java.net.Inet*AddressImpl.lookupAllHostAddr"},
    {"(send)", "java.net.SocketOutputStream.socketWrite0|sun.nio.ch.SocketDispatcher.write*0"},
    {"(file lock)", "sun.nio.ch.*FileDispatcherImpl.lock0"},
    {"(write)", "java.io.FileOutputStream.write*"},
    {"(read)", "java.io.FileInputStream.read*"},
    {0}};
// clang-format on

static const struct known_program hotspot_activity = {
    .signs = "libjvm.so|JavaCalls::*|VMThread::run",
    .rules = hotspot_rules,
    .is_general = true,
    .wrappers =
        "JavaCalls::*|JavaThread::*|Thread::call_run|thread_entry|thread_native_entry|os::*|Parker::*|PlatformEvent::*|"
        "JVM_*|Unsafe_Park|ObjectMonitor::wait|ObjectSynchronizer::*|jni_*|JavaMain|ThreadJavaMain"};
static const struct known_program java_activity = {
    .signs = "java.*|jdk.*|sun.*|java",
    .rules = java_rules,
    .sleeps = sleeps,
    .wrappers = "java.lang.*|java.util.*|java.io.*|java.net.*|jdk.*|sun.*|*$$Lambda*"};

const struct runtime hotspot_runtime = {
    .activity = &hotspot_activity,
    .marker_function = "VMThread::run",
    .diagnosis_limit = "Java's own frames have no names here: give pmp why a dump from jstack."};
const struct runtime java_runtime = {.activity = &java_activity};
