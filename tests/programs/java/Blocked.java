import java.io.*;
import java.net.*;
import java.nio.*;
import java.nio.channels.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** Threads that block in known ways. The first argument chooses the scene. */
public class Blocked {
    interface Action { void run() throws Throwable; }

    static final Object monitor = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static final Object gate = new Object();
    static volatile long nap;
    static volatile int sink;

    static Thread start(String name, Action action) {
        Thread thread = new Thread(() -> {
            try { action.run(); } catch (Throwable e) { e.printStackTrace(); System.exit(1); }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void awaitRest(Thread thread) throws Exception {
        while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(5);
    }

    // Scene "traces": prints each thread's stack as the JVM tells it, outermost first.

    static class Shape { int size(int n) throws Exception { return apart(n) + 1; } }
    static class Other extends Shape { int size(int n) { return 0; } }
    static Shape shape = new Shape();

    static int inner(int n) throws Exception {
        if (n % 1000 == 999) {
            synchronized (gate) { sink++; }
            Thread.sleep(nap);
        }
        return n;
    }

    // Run with -XX:CompileCommand=dontinline for this one, so that its caller has a frame to void.
    static int apart(int n) throws Exception {
        return inner(n);
    }

    static int middle(int n) throws Exception {
        return inner(n) + 2;
    }

    static int hot(int n) throws Exception {
        return middle(n) + 3;
    }

    static int doomed(int n) throws Exception {
        return shape.size(n) + 4;
    }

    static void recurse(int depth) throws Exception {
        if (depth == 0) new CountDownLatch(1).await();
        recurse(depth - 1);
    }

    static void enter() { synchronized (monitor) { sink++; } }
    static synchronized void enterMethod() { sink++; }
    public static void reflected() throws Exception { new SynchronousQueue<Object>().take(); }

    static void traces() throws Exception {
        for (int i = 0; i < 100_000; i++) sink += hot(i) + doomed(i);
        nap = 100_000;
        Pipe pipe = Pipe.open();
        List<Thread> threads = new ArrayList<>();
        lock.lock();
        synchronized (monitor) { synchronized (Blocked.class) {
            // A second subclass voids the compiled code of a frame, which then goes on to sleep.
            synchronized (gate) {
                threads.add(start("deoptimised", () -> doomed(999)));
                awaitRest(threads.get(0));
                shape = (Shape) Class.forName("Blocked$Other").getDeclaredConstructor().newInstance();
            }
            while (threads.get(0).getState() == Thread.State.BLOCKED) Thread.sleep(5);
            threads.add(start("compiled", () -> hot(999)));
            threads.add(start("deep", () -> recurse(300)));
            threads.add(start("monitor", Blocked::enter));
            threads.add(start("method", Blocked::enterMethod));
            threads.add(start("lock", lock::lock));
            threads.add(start("semaphore", () -> new Semaphore(0).acquire()));
            threads.add(start("wait", () -> { Object o = new Object(); synchronized (o) { o.wait(); } }));
            threads.add(start("future", () -> new CompletableFuture<Object>().get()));
            threads.add(start("join", () -> Thread.currentThread().join()));
            threads.add(start("reflected", () -> Blocked.class.getMethod("reflected").invoke(null)));
            for (Thread thread : threads) awaitRest(thread);
            threads.add(start("pipe", () -> pipe.source().read(ByteBuffer.allocate(1))));
            Thread last = threads.get(threads.size() - 1);
            while (!Arrays.toString(last.getStackTrace()).contains("read0")) Thread.sleep(5);
            Thread.sleep(700);
            for (Thread thread : threads) {
                StringBuilder text = new StringBuilder();
                for (StackTraceElement frame : thread.getStackTrace())
                    if (!frame.getClassName().contains("/")) // a hidden class
                        text.insert(0, ";" + frame.getClassName() + "." + frame.getMethodName() + ":"
                            + Math.max(frame.getLineNumber(), 0));
                System.out.println(thread.getName() + " " + text.substring(1));
            }
            System.exit(0);
        } }
    }

    // Scene "planted": prints for how long each method was blocked, which is its elapsed time less
    // its CPU time and its wait for a CPU. The second argument is a file to make.

    static final int PAGE = 4096, PAGES = 2048;
    static FileChannel file;

    static double blockedSoFar() throws IOException {
        Thread.yield(); // brings the kernel's figures up to date
        try (FileInputStream in = new FileInputStream("/proc/thread-self/schedstat")) {
            String[] fields = new String(in.readAllBytes()).split(" ");
            return (System.nanoTime() - Long.parseLong(fields[0]) - Long.parseLong(fields[1])) / 1e9;
        }
    }

    static void onMonitor() { synchronized (monitor) { sink++; } }
    static void onLock() { lock.lock(); }
    static void onPipe(Pipe pipe) throws IOException { pipe.source().read(ByteBuffer.allocate(1)); }
    static void onSleep() throws Exception { Thread.sleep(1000); }

    static void onSync() throws IOException {
        file.write(ByteBuffer.allocate(PAGE), 0);
        file.force(true);
    }

    static int touch(ByteBuffer bytes, int page) { return bytes.get(page * PAGE); }

    static void onFault(ByteBuffer bytes) {
        for (int page = 0; page < PAGES; page += 4) sink += touch(bytes, page);
    }

    static native void evict(ByteBuffer bytes, String path);

    static double measure(Action action) throws Throwable {
        double before = blockedSoFar();
        action.run();
        return blockedSoFar() - before;
    }

    static void repeat(String name, Action prepare, Action action) throws Throwable {
        double sum = 0;
        for (long end = System.nanoTime() + 4_000_000_000L; sum < 1 && System.nanoTime() < end;) {
            prepare.run();
            sum += measure(action);
        }
        System.out.println(name + " " + sum);
    }

    static void planted(String path) throws Throwable {
        System.loadLibrary("blocked");
        Pipe pipe = Pipe.open();
        CountDownLatch holds = new CountDownLatch(1);
        file = new RandomAccessFile(path, "rw").getChannel();
        file.write(ByteBuffer.allocate(PAGE * PAGES));
        file.force(true);
        ByteBuffer bytes = file.map(FileChannel.MapMode.READ_ONLY, 0, PAGE * PAGES);
        for (int i = 0; i < 500; i++) onFault(bytes);
        blockedSoFar();
        start("helper", () -> {
            lock.lock();
            synchronized (monitor) { holds.countDown(); Thread.sleep(1000); }
            Thread.sleep(1000);
            lock.unlock();
            Thread.sleep(1000);
            pipe.sink().write(ByteBuffer.allocate(1));
        });
        holds.await();
        double[] times = {measure(Blocked::onMonitor), measure(Blocked::onLock),
                          measure(() -> onPipe(pipe)), measure(Blocked::onSleep)};
        System.out.printf(Locale.ROOT, "onMonitor %f%nonLock %f%nonPipe %f%nonSleep %f%n", times[0],
                          times[1], times[2], times[3]);
        repeat("onSync", () -> {}, () -> { for (int i = 0; i < 50; i++) onSync(); });
        repeat("onFault", () -> evict(bytes, path), () -> onFault(bytes));
    }

    // Scene "unloading": classes of one shape take each other's memory. Each sleeps on a thread
    // that bears its name.

    public static class Guest00 implements Callable<Object> {
        public Object call() throws Exception { Thread.sleep(60); return null; }
    }

    static void host(byte[] template, String name) throws Exception {
        byte[] bytes = new String(template, "ISO-8859-1").replace("Guest00", name).getBytes("ISO-8859-1");
        Class<?> guest = new ClassLoader() {
            Class<?> make() { return defineClass(null, bytes, 0, bytes.length); }
        }.make();
        Callable<?> task = (Callable<?>) guest.getConstructor().newInstance();
        start(name, task::call).join();
    }

    static void unloading() throws Exception {
        byte[] template = Blocked.class.getResourceAsStream("Blocked$Guest00.class").readAllBytes();
        for (int i = 10; i < 26; i++) {
            host(template, "Guest" + i);
            System.gc();
        }
    }

    // Scene "pool": one task sleeps and one reads a socket, while two workers and a timer rest.

    static void sleepingTask() throws Exception { Thread.sleep(600); }
    static int readingTask(Socket socket) throws Exception { return socket.getInputStream().read(); }

    static void pool() throws Exception {
        ThreadPoolExecutor pool = (ThreadPoolExecutor) Executors.newFixedThreadPool(4);
        pool.prestartAllCoreThreads();
        Timer timer = new Timer();
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
             Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
             Socket served = server.accept()) {
            Future<Integer> reply = pool.submit(() -> readingTask(client));
            pool.submit(() -> { sleepingTask(); return 0; }).get();
            served.getOutputStream().write(1);
            reply.get();
        }
        timer.cancel();
        pool.shutdown();
    }

    // Scene "lost": native code that cannot be unwound.

    static native void lost();

    public static void main(String[] arguments) throws Throwable {
        switch (arguments[0]) {
            case "traces" -> traces();
            case "planted" -> planted(arguments[1]);
            case "unloading" -> unloading();
            case "lost" -> { System.loadLibrary("blocked"); lost(); }
            default -> pool();
        }
    }
}
