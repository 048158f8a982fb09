package demo;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.ManagementFactory;

/** Works in Java and in C, which calls Java again. Its arguments say what to do, in order. */
public class Mixed {
    static long state = 1;

    static native void inC(int rounds);

    static native void lost(int rounds);

    static long step(long x) {
        x++;
        for (int i = 0; i < 2000; i++) x = (x ^ x >>> 7) * 31 + i; // the hot line
        return x;
    }

    static void spin(int rounds) {
        for (int i = 0; i < rounds; i++) state = step(state); // the call of step
    }

    static void three(int rounds) {
        spin(3 * rounds);
    }

    static void one(int rounds) {
        spin(rounds);
    }

    static void fromC(int rounds) {
        spin(rounds);
    }

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    /** What the JVM does with signals of its own, and at the end of a stack. */
    static void fault() {
        int caught = 0;
        for (int i = 0; i < 3; i++) {
            try {
                recurse(0);
            } catch (StackOverflowError expected) {
                caught++;
            }
        }
        for (int i = 0; i < 300_000; i++) {
            try {
                state += (i % 1000 == 999 ? null : "text").length();
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        System.out.println("caught " + caught);
    }

    /** With -XX:-OmitStackTraceInFastThrow, each null deoptimises the compiled frame. */
    static int trap(String text) {
        try {
            return text.length();
        } catch (NullPointerException expected) {
            return 0;
        }
    }

    static void descend(int depth, int rounds) {
        if (depth > 0) descend(depth - 1, rounds);
        for (int i = 0; i < 4 && depth == 0; i++) {
            Thread.yield();
            spin(rounds);
        }
    }

    /** By reflection, so that this file compiles on a JDK without virtual threads. */
    static void virtual(int rounds) throws Exception {
        for (int i = 0; i < 100; i++) {
            Runnable body = () -> descend(200, rounds);
            ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, body))
                .join();
        }
    }

    public static void main(String[] arguments) throws Throwable {
        int rounds = Integer.getInteger("rounds", 100);
        for (String what : arguments) {
            switch (what) {
            case "shares":
                for (int i = 0; i < 300; i++) {
                    three(rounds);
                    one(rounds);
                }
                break;
            case "native":
                System.loadLibrary("mixed");
                for (int i = 0; i < 300; i++) inC(rounds);
                lost(300 * rounds);
                break;
            case "thread":
                Thread thread = new Thread(() -> spin(200 * rounds));
                thread.start();
                thread.join();
                break;
            case "virtual":
                virtual(rounds);
                break;
            case "handle":
                MethodHandle handle = MethodHandles.lookup().findStatic(
                    Mixed.class, "fromC", MethodType.methodType(void.class, int.class));
                handle.invokeExact(200 * rounds);
                break;
            case "trap":
                for (int i = 0; i < 300 * rounds; i++) state += trap(i % 4 == 0 ? "text" : null);
                break;
            case "fault":
                fault();
                break;
            case "show":
                System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
                System.out.println(new java.util.TreeSet<>(System.getenv().keySet()));
                break;
            case "child":
                new ProcessBuilder(System.getProperty("java.home") + "/bin/java", "-cp",
                        System.getProperty("java.class.path"), "demo.Mixed", "thread")
                    .inheritIO().start().waitFor();
                break;
            case "die":
                new ProcessBuilder("sh", "-c", "kill -9 $PPID").start().waitFor();
                break;
            default:
                throw new IllegalArgumentException(what);
            }
        }
        System.out.println(state);
    }
}
