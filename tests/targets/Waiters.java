// Waiters rest|monitor: threads that wait in the usual ways, and perhaps four more for a monitor.
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

public class Waiters {
    static final Object monitor = new Object();

    static void start(String name, Thread.State state, Callable<?> work) {
        Thread thread = new Thread(new FutureTask<>(work), name);
        thread.start();
        while (thread.getState() != state)
            Thread.yield();
    }

    static Object waitForEver() throws InterruptedException {
        Object own = new Object();
        synchronized (own) {
            while (true)
                own.wait();
        }
    }

    static Object parkForEver() {
        while (true)
            LockSupport.park();
    }

    static Object sleepForEver() throws InterruptedException {
        while (true)
            Thread.sleep(3600_000);
    }

    static Object holdMonitor() throws InterruptedException {
        synchronized (monitor) {
            return sleepForEver();
        }
    }

    public static void main(String[] arguments) {
        start("waiter", Thread.State.WAITING, Waiters::waitForEver);
        start("parker", Thread.State.WAITING, Waiters::parkForEver);
        start("sleeper", Thread.State.TIMED_WAITING, Waiters::holdMonitor);
        for (int i = 0; i < 4 && arguments[0].equals("monitor"); i++)
            start("blocked", Thread.State.BLOCKED, Waiters::holdMonitor);
        System.gc();
        System.out.println("ready");
    }
}
