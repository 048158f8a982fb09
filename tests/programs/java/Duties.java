import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/* Keeps the JVM's own threads busy, and prints as JSON the CPU seconds that the kernel counted for
 * the compilers and for the collector. The collector is every thread that is not known to be
 * something else, so it includes the VM thread. */
public class Duties {
    static final String OTHERS =
        "java|VM Periodic.*|Service Thread|Monitor Deflati|Sweeper thread|Reference Handl|Finalizer"
        + "|Signal Dispatch|Notification Th|Common-Cleaner|RuntimeWorker.*|Safepoint Clean";
    static final long DURATION = Long.getLong("milliseconds", 300) * 1000000;
    static Object[] live;

    static void collect() {
        for (int i = 0; i < 200000; i++)
            live = new Object[] {live};
        for (long end = System.nanoTime() + DURATION; System.nanoTime() < end;)
            System.gc();
    }

    /* The VM thread does this too, and collects nothing. */
    static void dumpStacks(int depth) {
        if (depth > 0)
            dumpStacks(depth - 1);
        else
            for (long end = System.nanoTime() + DURATION; System.nanoTime() < end;)
                Thread.getAllStackTraces();
    }

    static void compile() {
        List<String> words = new ArrayList<>();
        for (long end = System.nanoTime() + DURATION; System.nanoTime() < end; words.clear())
            words.add(String.format("%08x %s", end, words).replaceAll("[0-9]+", "#"));
    }

    public static void main(String[] arguments) throws IOException {
        for (String argument : arguments) {
            switch (argument) {
                case "collect" -> collect();
                case "dump" -> dumpStacks(500);
                default -> compile();
            }
        }
        long compilers = 0, collector = 0;
        try (DirectoryStream<Path> threads = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
            for (Path thread : threads) {
                String name, times;
                try {
                    name = Files.readString(thread.resolve("comm")).strip();
                    times = Files.readString(thread.resolve("schedstat"));
                } catch (IOException hasEnded) {
                    continue;
                }
                long time = Long.parseLong(times.split(" ")[0]);
                if (name.contains("Compiler"))
                    compilers += time;
                else if (!name.matches(OTHERS))
                    collector += time;
            }
        }
        System.out.println(new StringBuilder("{\"compilers\": ").append(compilers / 1e9)
            .append(", \"collector\": ").append(collector / 1e9).append('}'));
        Runtime.getRuntime().halt(0);
    }
}
