#include "common/store/notes.h"

#include <errno.h>
#include <glib.h>

/* `usual` is about disk space, which is not always the cause. */
static const char *advice_on_writing(int error, const char *usual)
{
    if (error == EMFILE)
        return "raise 'ulimit -n'";
    if (error == EACCES || error == ENOENT || error == EROFS || error == ESTALE)
        return "the experiment was out of their reach, and collect had ended or was in another "
               "network namespace; keep the program in the foreground, or start collect as its "
               "user and in its namespaces";
    return usual;
}

char *note_text(enum note note, int error)
{
    static const char *const texts[NOTE_KINDS][2] = {
        [NOTE_THREAD_ON_TIMER] =
            {"some threads got no perf event",
             "they were sampled by the timer, at most once a kernel tick; a "
             "higher 'ulimit -l', 'ulimit -n' or vm.max_map_count allows more events"},
        [NOTE_EVENT_NOT_OPENED] =
            {"some threads could not open a counter",
             "their events are missing; a higher 'ulimit -l', 'ulimit -n' or vm.max_map_count "
             "allows more counters"},
        [NOTE_THREAD_NOT_SAMPLED] =
            {"some threads could not be sampled",
             "their time is under <Unsampled>; check 'ulimit -i' and 'ulimit -v'"},
        [NOTE_CANNOT_WRITE] = {"recording stopped because a stream could not grow",
                               "free some disk space, raise 'ulimit -f', or sample less often"},
        [NOTE_NO_STREAM] = {"some processes could not start a stream and were not recorded",
                            "check the experiment's disk space and permissions, and 'ulimit -f'"},
        [NOTE_NO_MAPS] = {"a process could not read its mappings from /proc",
                          "code that it loaded may be unnamed and its stacks broken"},
        [NOTE_NO_LIBUNWIND] = {"libunwind could not be loaded",
                               "stacks through unusual frames may be guessed; install libunwind"},
        [NOTE_NO_DECODER] =
            {"Zydis could not be loaded",
             "stacks through code without unwind tables may be broken; install Zydis"},
        [NOTE_SIGNAL_HELD] = {"the program kept pending a signal of its own that we sample with",
                              "threads that blocked it were not sampled meanwhile"},
        [NOTE_PERIOD_RAISED] =
            {"a period was so short that the profiler itself kept overflowing it",
             "it was raised; give a longer one"},
        [NOTE_TOO_MANY_OBJECTS] = {"a process had over 4096 libraries and code regions at once",
                                   "stacks through the others are broken"},
        [NOTE_CONFINED] =
            {"a process installed a seccomp filter that could kill it for being sampled",
             "it was not recorded from then on; turn its sandbox off to profile it"},
        [NOTE_BUILT_WITHOUT_JAVA] = {"a JVM ran, but this Stacktally was built without jvmti.h",
                                     "it has no Java stacks; install a JDK and build again"},
        [NOTE_UNKNOWN_JVM] = {"a JVM is not HotSpot, or is a version whose tables cannot be read",
                              "it has no Java stacks; run the program on OpenJDK 17 to 25"},
        [NOTE_NO_JVMTI] = {"a JVM denied the JVMTI events that Java stacks need",
                           "its time is under <JVM-System>; use a server VM, or -viewmode machine"},
        [NOTE_NO_JAVA_NAMES] = {"the names of some Java methods could not be kept",
                                "they show as <Unknown-Java-method>; check 'ulimit -v'"},
        [NOTE_OWN_ALLOCATOR] = {"a program has a malloc of its own, whose blocks -H cannot see",
                                "only what it takes from mmap or libc is counted; link the "
                                "allocator as a shared library"},
        [NOTE_STDIO_UNSEEN] = {"this libc's stdio cannot be watched",
                               "the io metrics leave out what goes through a FILE"},
        [NOTE_RECURSION_FOLDED] = {"recursion made too many stacks, or too deep ones",
                                   "some of its rounds are folded together, which changes call "
                                   "trees but no function's, line's or instruction's totals"},
        [NOTE_STACKS_CUT] = {"a process had too many distinct stacks to count each",
                             "later ones keep only their last call, so inclusive metrics are too "
                             "low and exclusive ones exact; give the program less to do"},
        [NOTE_UNKNOWN_INSTRUCTION] =
            {"the program got SIGILL for an instruction unknown to Valgrind",
             "build it for an older CPU: without -march=native, AVX-512 "
             "or SVE"},
        [NOTE_TRACE_FULL] = {"the trace stopped at its size limit, though the metrics are whole",
                             "record a part with --trace=WHERE, or raise --trace-limit"},
        [NOTE_OUTSIDE_LACKS_METRICS] = {"some programs could only be sampled from outside, as "
                                        "static, musl and Go programs are",
                                        "-s, -i, -H and watched variables leave them out"},
        [NOTE_OUTSIDE_LACKS_SYSTEM] =
            {"some programs were sampled from outside, and their system time is under <Unsampled>",
             "sampling it there takes root or kernel.perf_event_paranoid=1"},
        [NOTE_RAW_THREAD] =
            {"a program made threads with clone, and not through libc's thread functions",
             "their time is under <Unsampled>; 'collect --outside' samples them too"},
        [NOTE_WATCH_IN_TURNS] =
            {"a watched variable is accessed so often that it was watched in turns",
             "its counts are estimates; --strict counts every access, however long that takes"},
        [NOTE_WATCH_WITHOUT_PACE] =
            {"nothing in the program showed how many accesses were missed between those turns",
             "the counts are only lower bounds, and may be hundreds of times too low"},
        [NOTE_COUNTER_NOT_READ] =
            {"some threads could keep no descriptor for a counter",
             "what they counted after their last sample is an estimate; a higher 'ulimit -n' "
             "makes it exact"},
        [NOTE_UNKNOWN_PYTHON] =
            {"a Python ran that is too old, too new, or built so that its frames cannot be read",
             "it has native stacks only; run the program on CPython 3.9 to 3.15"},
        [NOTE_NO_PYTHON_FRAMES] = {"some threads had no memory for reading Python's frames",
                                   "they have native stacks only; check 'ulimit -v'"},
        [NOTE_UNUSABLE_V8] =
            {"a node is too old, or is a build whose frames cannot be read, as Electron's is",
             "its JavaScript is under <Generated-code>; use node 18 or later, or give it "
             "--perf-prof --interpreted-frames-native-stack"},
        [NOTE_UNKNOWN_V8] = {"a node has a version of V8 whose tables of lines are unknown",
                             "its functions have names, but no lines or inlined calls; use node "
                             "18, 20, 22, or 24 to 26"},
        [NOTE_OUTSIDE_LACKS_PYTHON] =
            {"a Python process was sampled from outside, so where it ran, its Python functions and "
             "lines are missing, unless it writes a perf map of the functions",
             "to get them, start the program under collect, without -P or --outside"},
        [NOTE_OUTSIDE_LACKS_JAVASCRIPT] =
            {"a node process was sampled from outside, so its JavaScript functions are missing, "
             "unless it writes a perf map",
             "to get them, start the program under collect, without -P or --outside, or give node "
             "--perf-basic-prof --interpreted-frames-native-stack"},
        [NOTE_OUTSIDE_LACKS_JAVA] =
            {"a JVM was sampled from outside, so its Java stacks are missing, and its methods show "
             "as <Generated-code> unless it writes a perf map",
             "to get them, start the program under collect, without -P or --outside"},
        [NOTE_JAVA_HEAP_TAKEN] =
            {"a JVM has an agent that samples its heap, as only one can",
             "java-alloc-bytes lacks what was allocated from then on; run it without that agent"},
        [NOTE_JAVA_HEAP_UNKNOWN] =
            {"a JVM is not a version whose heap can be sampled",
             "java-alloc-bytes leaves it out; run the program on OpenJDK 17 to 25"},
        [NOTE_JAVA_HEAP_NO_ROOM] =
            {"a JVM ran, but the run had no room for the Java heap's two metrics",
             "record some events of -h, or -s or -i, in another run"},
        [NOTE_NO_WATCHER] = {"collect could not watch for blocked threads",
                             "their time is under <Blocked-unseen>; check the experiment's disk "
                             "space, 'ulimit -f' and 'ulimit -u'"},
        [NOTE_BLOCKED_UNSEEN] =
            {"collect could not look into some threads through /proc",
             "the time in which they were blocked is in wall, but under <Blocked-unseen>; that "
             "takes the right to trace them, so run collect as root, or check "
             "kernel.yama.ptrace_scope and that the program is dumpable"},
    };
    if (!texts[note][0])
        return NULL;
    const char *advice = note == NOTE_NO_STREAM || note == NOTE_CANNOT_WRITE
                             ? advice_on_writing(error, texts[note][1])
                             : texts[note][1];
    return error ? g_strdup_printf("%s (%s): %s", texts[note][0], g_strerror(error), advice)
                 : g_strdup_printf("%s: %s", texts[note][0], advice);
}

const char *obstacle_text(uint64_t obstacle)
{
    switch (obstacle) {
    case OBSTACLE_STATIC:
        return "it is statically linked, so nothing can be preloaded into it; "
               "'collect --outside' samples it too";
    case OBSTACLE_PRIVILEGED:
        return "it is setuid, setgid or has file capabilities, so the loader ignores preloaded "
               "libraries; profile a copy without them";
    case OBSTACLE_FOREIGN:
        return "it is built for another architecture or word size; use a Stacktally built for that";
    case OBSTACLE_OTHER_LIBC:
        return "it does not use glibc's loader; 'collect --outside' samples it too";
    case OBSTACLE_RUNTIME_UNREADABLE:
        return "its user or root directory has no access to Stacktally's runtime or the "
               "experiment; "
               "start collect as that user";
    case OBSTACLE_UNREADABLE:
        return "its file cannot be read, so nothing tells how to sample it or names its functions; "
               "make it readable";
    case OBSTACLE_NO_COLLECT:
        return "it needed sampling from outside when collect had ended; keep it in the foreground";
    case OBSTACLE_NO_ANSWER:
        return "it needed sampling from outside, and collect was stopped or in another network "
               "namespace; start collect inside that, or give --outside";
    case OBSTACLE_NO_DESCRIPTORS:
        return "it needed sampling from outside when collect had no descriptors to spare; raise "
               "'ulimit -Hn', or give --outside";
    case OBSTACLE_NO_PERF_EVENTS:
        return "it needed sampling from outside where perf events are denied; 'collect -h' says "
               "how to allow them";
    case OBSTACLE_ATTACH_REFUSED:
        return "it needed sampling from outside and the kernel refused; run collect as its user or "
               "as root, and check 'ulimit -l' and 'ulimit -Hn'";
    case OBSTACLE_TOO_BRIEF:
        return "it ended before it could be sampled from outside; 'collect --outside' samples it "
               "from its start";
    default:
        return "the runtime could not be preloaded into it";
    }
}
