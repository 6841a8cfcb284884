// Two threads in a deadlock, three behind a lock of main's, an idle pool, and a spinner.
import java.util.concurrent.Executors;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.ReentrantLock;

public class Knot {
    static final Phaser both = new Phaser(2);
    static volatile long turns;

    static void cross(Object first, Object second) {
        synchronized (first) {
            both.arriveAndAwaitAdvance();
            synchronized (second) {
                turns++;
            }
        }
    }

    static void spin() {
        while (true)
            turns++;
    }

    static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.start();
        return thread;
    }

    static void await(Thread thread, Thread.State state) {
        while (thread.getState() != state)
            Thread.yield();
    }

    public static void main(String[] arguments) throws Exception {
        Object a = new Object(), b = new Object();
        Thread left = start("left \"1\"", () -> cross(a, b)), right = start("right", () -> cross(b, a));
        await(left, Thread.State.BLOCKED);
        await(right, Thread.State.BLOCKED);
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        for (int i = 0; i < 3; i++)
            await(start("waiter", lock::lock), Thread.State.WAITING);
        await(Executors.newFixedThreadPool(1).submit(Thread::currentThread).get(), Thread.State.WAITING);
        start("spinner", Knot::spin);
        while (turns == 0)
            Thread.yield();
        System.out.println("ready");
        Thread.sleep(3600_000);
    }
}
