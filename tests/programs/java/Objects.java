import java.lang.management.ManagementFactory;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/* Allocates in the ways that its arguments name, and prints as JSON what the JVM counted for each
 * method, and for the whole of the main thread. */
public class Objects {
    static final com.sun.management.ThreadMXBean THREADS =
        (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    static final int ROUNDS = Integer.getInteger("rounds", 1000);
    static final String[] METHODS = {"pairs", "buffers", "medium", "large", "first", "second"};
    static final long[] counted = new long[METHODS.length];
    static volatile Object sink;

    static final class Pair {
        long left, right;
    }

    static void pairs() {
        for (int i = 0; i < 3000; i++)
            sink = new Pair(); // the line of pairs
    }

    static void buffers() {
        for (int i = 0; i < 30; i++)
            sink = new int[1000];
    }

    /* Often too large for what is left of the thread's buffer. */
    static void medium() {
        sink = new String[10000];
        sink = new String[10000];
    }

    static void large() {
        sink = new byte[3 << 20];
    }

    static void first() {
        for (int i = 0; i < 100; i++)
            sink = new long[10];
    }

    static void second() {
        for (int i = 0; i < 300; i++)
            sink = new long[10];
    }

    static void count(int method) {
        long before = THREADS.getCurrentThreadAllocatedBytes();
        switch (method) {
            case 0 -> pairs();
            case 1 -> buffers();
            case 2 -> medium();
            case 3 -> large();
            case 4 -> first();
            default -> second();
        }
        counted[method] += THREADS.getCurrentThreadAllocatedBytes() - before;
    }

    static void mixed() {
        for (int round = 0; round < ROUNDS; round++)
            for (int method = 0; method < (round % 32 == 0 ? 4 : 3); method++)
                count(method);
    }

    static void both() {
        count(4);
        count(5);
    }

    /* Each has the address of the one before, and allocates less than an interval. */
    static void threads() throws InterruptedException {
        for (int round = 0; round < ROUNDS; round++) {
            Thread thread = new Thread(Objects::both);
            thread.start();
            thread.join();
        }
    }

    static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
        } else {
            Thread.yield();
            pairs();
        }
    }

    static void virtual() throws Exception {
        ExecutorService pool =
            (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        for (int round = 0; round < ROUNDS; round++)
            pool.submit(() -> descend(20)).get();
    }

    /* Once compiled, this allocates nothing. */
    static long unescaped() {
        long sum = 0;
        for (int i = 0; i < 100000; i++) {
            Pair pair = new Pair();
            pair.left = i;
            sum += pair.left;
        }
        return sum;
    }

    static long eliminated() {
        for (int round = 0; round < 100; round++)
            unescaped();
        long before = THREADS.getCurrentThreadAllocatedBytes();
        unescaped();
        return THREADS.getCurrentThreadAllocatedBytes() - before;
    }

    static long exhaust() {
        Object[] chain = null;
        try {
            for (;;)
                chain = new Object[] {chain, new byte[1000]};
        } catch (OutOfMemoryError error) {
            chain = null;
            return 1;
        }
    }

    static int overflow() {
        try {
            sink = new long[100];
            return overflow();
        } catch (StackOverflowError error) {
            return 1;
        }
    }

    /* These two have an agent of the program's own sample the heap, and count its events. */
    static native void startSampling();

    static native long samples();

    /* Calls both() from one native thread that joins the JVM anew each time. */
    static native void visit(int times);

    static native Object fromC();

    public static void main(String[] arguments) throws Exception {
        Map<String, Long> facts = new TreeMap<>();
        for (String argument : arguments) {
            switch (argument) {
                case "mixed" -> mixed();
                case "threads" -> threads();
                case "virtual" -> virtual();
                case "eliminated" -> facts.put(argument, eliminated());
                case "exhaust" -> facts.put(argument, exhaust());
                case "overflow" -> facts.put(argument, (long) overflow());
                case "sample" -> startSampling();
                case "samples" -> facts.put(argument, samples());
                case "visit" -> visit(ROUNDS);
                case "resume" -> new ProcessBuilder("sh", "-c", "kill -USR1 $PPID").start().waitFor();
                case "native" -> sink = fromC();
                default -> System.load(argument);
            }
        }
        for (int method = 0; method < METHODS.length; method++)
            facts.put(METHODS[method], counted[method]);
        StringBuilder json = new StringBuilder("{");
        for (Map.Entry<String, Long> fact : facts.entrySet())
            json.append('"').append(fact.getKey()).append("\": ").append(fact.getValue()).append(", ");
        System.out.println(json.append("\"thread\": ").append(THREADS.getCurrentThreadAllocatedBytes()).append('}'));
        System.exit(0);
    }
}
