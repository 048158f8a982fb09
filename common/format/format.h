/* The constants of the experiment format, which stacktally-experiment(5) specifies.
 *
 * Released values never change meaning. New record types, notes and trailing fields may be added
 * without a new version, since readers skip what they do not know. Safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "streams are written in native order");

#define FORMAT_NAME "stacktally-experiment"
#define MANIFEST_FILE "manifest.json"
#define TREE_FILE "tree"
#define STREAMS_FOLDER "streams"
#define STREAM_SUFFIX ".stream"
#define RUNS_FOLDER "runs"
#define ARCHIVE_FOLDER "archive"
#define WATCH_PREFIX "watch:" /* begins the name of a watched variable's metric */
#define KERNEL_NAME "[kernel.kallsyms]"

enum {
    FORMAT_VERSION = 1,
    BLOCK_MAGIC = 0x424b5453, /* "STKB" */
    BLOCK_UNIT = 4096,
    MAX_BLOCK_SIZE = 1 << 22,
    MAX_STACK_DEPTH = 16384,
    MAX_METRICS = 16,
    MAX_BRANCHES = 2730, /* as many as one of the kernel's records can hold */
    MAX_BUILD_ID_SIZE = 64,
};

/* Facts about the whole process are written twice, so that no single block is indispensable. */
enum block_kind {
    BLOCK_PROCESS = 1,
    BLOCK_SAMPLES = 2,
    /* Side blocks, which only the reports that need them read. */
    FIRST_SIDE_BLOCK = 3,
    BLOCK_HEAP = 3,
    BLOCK_TRACE = 5,
    BLOCK_COMMUNICATION = 6,
    BLOCK_CODE = 7,
    BLOCK_KINDS
};

struct block_header {
    uint32_t magic;
    uint32_t kind;
    uint32_t size;   /* with this header; a multiple of BLOCK_UNIT */
    uint32_t unit;   /* the block's offset in the file, in units */
    uint64_t commit; /* low half: bytes of records; high half: their checksum. One atomic store. */
};
_Static_assert(sizeof(struct block_header) == 24, "on-disk layout");

enum record_type {
    /* In process blocks. Each starts with a serial number, by which copies are recognised. */
    RECORD_START = 1,
    RECORD_MAPPING = 2,
    RECORD_SAMPLED = 3,
    RECORD_END = 4,
    RECORD_NOTE = 5,
    RECORD_UNPROFILED = 6,
    RECORD_PHASE = 7,
    RECORD_CHILD_KILLED = 8,
    RECORD_LANGUAGE_FACT = 9,
    RECORD_RANK = 10,
    RECORD_MERGED = 11,
    RECORD_THREAD_TIMES = 12,
    RECORD_FILE = 13,
    RECORD_JIT_DUMP = 14,
    RECORD_TITLE = 15,
    /* In sample blocks. */
    RECORD_THREAD = 16,
    RECORD_SAMPLE = 17,
    RECORD_TALLY = 18,
    RECORD_SUM = 19,
    RECORD_NODE = 20,
    /* In process blocks again. */
    RECORD_WAIT_TOTAL = 24,
};

enum mapping_kind {
    MAPPING_ELF,
    MAPPING_VDSO,
    MAPPING_ANONYMOUS,
    MAPPING_FILE,
    MAPPING_ELF_PART, /* of a file that was not at hand: its bias leads to offsets in the file */
    MAPPING_KERNEL,   /* or one of its modules */
    MAPPING_KINDS
};

/* What a data address pointed into when its sample was taken. */
enum data_place { PLACE_UNKNOWN, PLACE_STACK, PLACE_HEAP, PLACE_MAPPING };

enum end_reason { END_EXIT, END_EXEC, END_RESUMED /* the exec failed */ };

enum language {
    LANGUAGE_NONE,
    LANGUAGE_OPENMP,
    LANGUAGE_JAVA,
    LANGUAGE_PYTHON,
    LANGUAGE_NODE,
    LANGUAGES
};

/* A sample's language if several describe it. Its words are then, for each of them and outermost
 * first: the language, its state, the number of its words, and those. */
enum { SEVERAL_LANGUAGES = 127, LANGUAGE_HEADER_WORDS = 3 };

/* A frame that is no address. The frames outside it were found by a guess that may well be wrong.
 */
enum { GUESS_MARK = 2 };

enum walk_status { WALK_WHOLE, WALK_GUESSED, WALK_FAILED, WALK_TRUNCATED };

/* A sample's first field. Optional fields follow the stack in the order of their bits. */
enum sample_flag {
    SAMPLE_WALK_MASK = 3,
    SAMPLE_HAS_WEIGHT = 1 << 2, /* else that of the block's last sample of this metric */
    SAMPLE_HAS_EVENT_PC = 1 << 3,
    SAMPLE_EXACT_PC = 1 << 4,
    SAMPLE_HAS_DATA_ADDRESS = 1 << 5,
    SAMPLE_HAS_DATA_SOURCE = 1 << 6,
    SAMPLE_HAS_LATENCY = 1 << 7,
    SAMPLE_HAS_LAST_BRANCH = 1 << 8,
    SAMPLE_MULTIPLEXED = 1 << 9,
    SAMPLE_MID_INSTRUCTION = 1 << 10, /* a repeated string instruction was under way */
    SAMPLE_HAS_LANGUAGE = 1 << 11,
    SAMPLE_HAS_BRANCHES = 1 << 12,
    SAMPLE_HAS_SUBJECT = 1 << 13,
    SAMPLE_IS_FURTHER = 1 << 14,    /* another metric of an event that has its sample already */
    SAMPLE_IS_UNFINISHED = 1 << 15, /* a wait whose end was not seen */
    SAMPLE_IS_UNCHECKED =
        1 << 16, /* another tool gave the stack, and nothing says if it is whole */
    SAMPLE_HAS_LEAPS = 1 << 17,
    SAMPLE_HAS_KERNEL_STACK = 1 << 18, /* only in sums */
};

/* What a register has done since the thread's last sample. It has leapt if it has moved by more
 * than POINTER_LEAP, or if it is too small for a pointer, INDEX_LEAP. */
enum leap_sign {
    LEAP_FORWARD,
    LEAP_BACKWARD,
    LEAP_SEEN_BEFORE, /* it has leapt to a value that was lately leapt to */
    LEAP_FAR_STEP, /* it has not leapt, fits 32 bits, and is at least SHORTEST_FAR_STEP in size */
    LEAP_SIGNS
};

enum { LEAP_REGISTERS = 16, POINTER_LEAP = 1 << 22, INDEX_LEAP = 1 << 21, SHORTEST_FAR_STEP = 256 };

static inline uint64_t leap_bit(enum leap_sign sign, uint32_t register_number)
{
    return UINT64_C(1) << (sign * LEAP_REGISTERS + register_number);
}

/* What the hardware said about a branch. */
enum branch_fact {
    BRANCH_MISPREDICTED = 1 << 0,
    BRANCH_PREDICTED = 1 << 1,
    BRANCH_IN_TRANSACTION = 1 << 2,
    BRANCH_ABORTED = 1 << 3,
    BRANCH_NOT_TAKEN = 1 << 4,
    BRANCH_TYPE_SHIFT = 5,    /* five bits: PERF_BR_*, or 16 plus PERF_BR_NEW_* */
    BRANCH_CYCLES_SHIFT = 10, /* the rest: cycles since the branch before, or 0 */
};

/* Amounts that belong to no stack. */
enum tally_kind {
    TALLY_OVERHEAD,     /* caused by the runtime */
    TALLY_UNSAMPLED,    /* counted, but no sample says where */
    TALLY_PAUSED,       /* happened while recording was paused */
    TALLY_LOST_RECORDS, /* a number of records that the kernel dropped */
    TALLY_THROTTLES,    /* a number of times that the kernel stopped the event */
    TALLY_IN_STEP,   /* of what samples have, the part that a tick in step with the thread took */
    TALLY_ESTIMATED, /* missed without a counter or in a pause; and no sample makes up for it */
    TALLY_KINDS
};

static inline bool tally_is_in_total(uint64_t kind)
{
    return kind == TALLY_OVERHEAD || kind == TALLY_UNSAMPLED || kind == TALLY_ESTIMATED;
}

/* Trouble inside the runtime. */
enum note {
    NOTE_THREAD_ON_TIMER,
    NOTE_EVENT_NOT_OPENED,
    NOTE_THREAD_NOT_SAMPLED,
    NOTE_CANNOT_WRITE,
    NOTE_NO_STREAM,
    NOTE_NO_MAPS,
    NOTE_NO_LIBUNWIND,
    NOTE_NO_DECODER,
    NOTE_SIGNAL_HELD,
    NOTE_PERIOD_RAISED,
    NOTE_TOO_MANY_OBJECTS,
    NOTE_CONFINED,
    NOTE_BUILT_WITHOUT_JAVA,
    NOTE_UNKNOWN_JVM,
    NOTE_NO_JVMTI,
    NOTE_NO_JAVA_NAMES,
    NOTE_OWN_ALLOCATOR,
    NOTE_STDIO_UNSEEN,
    NOTE_RECURSION_FOLDED,
    NOTE_STACKS_CUT,
    NOTE_UNKNOWN_INSTRUCTION,
    NOTE_TRACE_FULL,
    NOTE_HEAP_SAMPLED, /* no trouble: the process has gone past its exactly recorded allocations */
    NOTE_OUTSIDE_LACKS_METRICS,
    NOTE_OUTSIDE_LACKS_SYSTEM,
    NOTE_RAW_THREAD,
    NOTE_WATCH_IN_TURNS,
    NOTE_WATCH_WITHOUT_PACE,
    NOTE_COUNTER_NOT_READ,
    NOTE_UNKNOWN_PYTHON,
    NOTE_NO_PYTHON_FRAMES,
    NOTE_UNUSABLE_V8,
    NOTE_UNKNOWN_V8,
    NOTE_OUTSIDE_LACKS_PYTHON,
    NOTE_OUTSIDE_LACKS_JAVASCRIPT,
    NOTE_OUTSIDE_LACKS_JAVA,
    NOTE_JAVA_HEAP_TAKEN,
    NOTE_JAVA_HEAP_UNKNOWN,
    NOTE_JAVA_HEAP_NO_ROOM,
    NOTE_BLOCKED_UNSEEN,
    NOTE_NO_WATCHER,
    NOTE_KINDS
};

/* Why a program cannot have the runtime preloaded. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_STATIC,
    OBSTACLE_PRIVILEGED,
    OBSTACLE_FOREIGN,
    OBSTACLE_OTHER_LIBC,
    OBSTACLE_RUNTIME_UNREADABLE,
    /* Nothing could be preloaded, and these kept it from being sampled from outside. */
    OBSTACLE_NO_COLLECT,
    OBSTACLE_NO_PERF_EVENTS,
    OBSTACLE_ATTACH_REFUSED,
    OBSTACLE_TOO_BRIEF,
    OBSTACLE_NO_ANSWER,
    OBSTACLE_NO_DESCRIPTORS,
    OBSTACLE_UNREADABLE, /* which rules out both ways */
};

#define CHECKSUM_SEED UINT32_C(2166136261)

/* FNV-1a, which can be extended one record at a time without a table or a library. */
static inline uint32_t checksum_add(uint32_t sum, uint8_t byte)
{
    return (sum ^ byte) * UINT32_C(16777619);
}

static inline uint32_t checksum_extend(uint32_t sum, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        // NOLINTNEXTLINE(*CallAndMessage): it cannot see a field's later bytes
        sum = checksum_add(sum, ((const uint8_t *)bytes)[i]);
    return sum;
}

static inline uint32_t block_checksum_start(const struct block_header *header)
{
    return checksum_extend(CHECKSUM_SEED, header, offsetof(struct block_header, commit));
}
