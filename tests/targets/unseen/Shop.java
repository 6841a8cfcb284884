// Shop token PORT|classes|rest: a refresh under a monitor that gets no answer, two classes that
// initialize each other, or a service with nothing to do.
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Arrays;
import java.util.Timer;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Phaser;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

public class Shop {
    static final Phaser both = new Phaser(2);

    static class Settings {
        static {
            both.arriveAndAwaitAdvance();
            Metrics.load();
        }

        static void load() {}
    }

    static class Metrics {
        static {
            both.arriveAndAwaitAdvance();
            Settings.load();
        }

        static void load() {}
    }

    static synchronized int refreshToken(int port) throws IOException {
        try (Socket socket = new Socket("127.0.0.1", port)) {
            socket.getOutputStream().write("GET /token HTTP/1.0\r\n\r\n".getBytes());
            return socket.getInputStream().read();
        }
    }

    static long blocked() {
        return Arrays.stream(ManagementFactory.getThreadMXBean().dumpAllThreads(false, false))
            .filter(thread -> thread.getThreadState() == Thread.State.BLOCKED).count();
    }

    public static void main(String[] arguments) throws Exception {
        var pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(8);
        switch (arguments[0]) {
        case "token" -> {
            for (int i = 0; i < 20; i++)
                pool.submit(() -> refreshToken(Integer.parseInt(arguments[1])));
            while (blocked() < 7)
                Thread.sleep(10);
        }
        case "classes" -> {
            pool.execute(() -> Settings.load());
            pool.execute(() -> Metrics.load());
            both.awaitAdvance(0);
        }
        default -> {
            var listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
            pool.prestartAllCoreThreads();
            pool.submit(() -> listener.accept());
            new Timer("evictor");
            Executors.newScheduledThreadPool(2).scheduleAtFixedRate(pool::purge, 0, 200, TimeUnit.MILLISECONDS);
        }
        }
        System.out.println("ready");
        new CountDownLatch(1).await();
    }
}
