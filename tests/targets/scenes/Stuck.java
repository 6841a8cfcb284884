import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;

/** Stuck locks|class|pool|native: threads that are held up, or that rest in native calls. */
public class Stuck {
    static final CyclicBarrier both = new CyclicBarrier(2);
    static final Semaphore free = new Semaphore(0);

    interface Job {
        void run() throws Exception;
    }

    static class Settings {
        static {
            try {
                for (int i = 0; i < 3; i++)
                    start("reader", Stuck::readSettings);
                new java.net.DatagramSocket(0, java.net.InetAddress.getLoopbackAddress()).receive(new java.net.DatagramPacket(new byte[1], 1));
            } catch (java.io.IOException error) {
                System.exit(1);
            }
        }

        static void touch() {}
    }

    static void start(String name, Job job) {
        new Thread(() -> {
            try {
                job.run();
            } catch (Exception error) {
                System.exit(1);
            }
        }, name).start();
    }

    static void readSettings() {
        Settings.touch();
    }

    static void moveGoods(ReentrantLock held, ReentrantLock wanted) throws Exception {
        held.lock();
        both.await();
        wanted.lock();
    }

    static void getConnection() throws Exception {
        free.acquire();
    }

    static void addToCart() throws Exception {
        getConnection();
    }

    public static void main(String[] words) throws Exception {
        ReentrantLock stock = new ReentrantLock(), orders = new ReentrantLock();
        switch (words[0]) {
            case "locks" -> {
                start("left", () -> moveGoods(stock, orders));
                start("right", () -> moveGoods(orders, stock));
            }
            case "class" -> start("loader", Stuck::readSettings);
            case "pool" -> {
                for (int i = 0; i < 4; i++)
                    start("worker", Stuck::addToCart);
            }
            default -> start("listener", () -> new java.net.DatagramSocket(0, java.net.InetAddress.getLoopbackAddress()).receive(new java.net.DatagramPacket(new byte[1], 1)));
        }
        System.out.println("ready");
    }
}
