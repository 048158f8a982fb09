/** Runs some overloads; then, as its own agent, swaps in the class file that it is given and runs one again. */
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.Path;

public class Twice {
    static Instrumentation instrumentation;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    static void redefined() {
        Work.spin(1);
    }

    public static void main(String[] arguments) throws Exception {
        Work.spin(1);
        Work.spin(new String[1], 1L);
        Work.spin(new java.util.Date(1));
        Work.spin(new java.sql.Date(1));
        instrumentation.redefineClasses(new ClassDefinition(Work.class, Files.readAllBytes(Path.of(arguments[0]))));
        redefined();
    }
}

class Work {
    static volatile long sink;

    static void spin(int step) {
        for (int i = 0; i < 20000000; i++) sink += step;
    }

    static void spin(java.util.Date date) {
        for (int i = 0; i < 20000000; i++) sink += i;
    }

    static void spin(java.sql.Date date) {
        for (int i = 0; i < 20000000; i++) sink -= i;
    }

    static void spin(String[] words, long step) {
        for (int i = 0; i < 20000000; i++) sink += step + words.length;
    }
}
