// The known call chain in Java: interpreted frames over a compiled one.
public class Chain {
    static volatile long sink;

    static void inner() {
        for (int i = 0; i < 100000; i++)
            sink += i;
    }

    static void outer() {
        for (int i = 0;; i++) {
            inner();
            if (i == 3000)
                System.out.println("ready");
        }
    }

    public static void main(String[] arguments) {
        new Thread(Chain::outer, "spinner").start();
    }
}
