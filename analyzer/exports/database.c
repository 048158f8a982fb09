#include "analyzer/exports/database.h"

#include "common/host/late_library.h"
#include "common/host/text.h"

#include <sqlite3.h>

/* The functions that run for each value or row, which are looked up once. */
#define FOR_EACH_HOT_FUNCTION(DO) DO(bind_int64) DO(bind_double) DO(bind_text) DO(step) DO(reset)
#define DECLARE(name) __typeof__(sqlite3_##name) *(name);
#define LOOK_UP(name) database->name = LATE(database->library, sqlite3_##name);

struct database {
    void *library;
    sqlite3 *connection;
    sqlite3_stmt *insertion;
    int columns, filled; /* of the row in hand */
    char *problem;       /* the first, or NULL */
    FOR_EACH_HOT_FUNCTION(DECLARE)
};

static void check(struct database *database, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE && !database->problem)
        database->problem = g_strdup(LATE(database->library, sqlite3_errmsg)(database->connection));
}

struct database *database_new(GError **error)
{
    void *library = late_library_open(SQLITE_SONAME, "-export sqlite", error);
    if (!library)
        return NULL;
    struct database *database = g_new0(struct database, 1);
    database->library = library;
    FOR_EACH_HOT_FUNCTION(LOOK_UP)
    check(database,
          LATE(library, sqlite3_open_v2)(":memory:", &database->connection,
                                         SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    database_run(database, "BEGIN");
    return database;
}

void database_run(struct database *database, const char *statements)
{
    if (!database->problem)
        check(database, LATE(database->library, sqlite3_exec)(database->connection, statements,
                                                              NULL, NULL, NULL));
}

static void prepare(struct database *database, const char *statement)
{
    LATE(database->library, sqlite3_finalize)(g_steal_pointer(&database->insertion));
    if (!database->problem)
        check(database, LATE(database->library, sqlite3_prepare_v2)(
                            database->connection, statement, -1, &database->insertion, NULL));
}

void database_begin_table(struct database *database, const char *name, const char *columns)
{
    g_autofree char *creation = g_strdup_printf("CREATE TABLE %s (%s\n)", name, columns);
    g_autofree char *selection = g_strconcat("SELECT * FROM ", name, NULL);
    database_run(database, creation);
    prepare(database, selection);
    database->columns = LATE(database->library, sqlite3_column_count)(database->insertion);
    g_autoptr(GString) insertion = g_string_new(NULL);
    g_string_printf(insertion, "INSERT INTO %s VALUES (?", name);
    for (int i = 1; i < database->columns; i++)
        g_string_append(insertion, ", ?");
    prepare(database, g_string_append_c(insertion, ')')->str);
}

/* Takes the status of binding a value. */
static void advance(struct database *database, int status)
{
    check(database, status);
    if (database->problem || ++database->filled < database->columns)
        return;
    database->filled = 0;
    check(database, database->step(database->insertion));
    database->reset(database->insertion);
}

void database_put_integer(struct database *database, uint64_t value)
{
    advance(database,
            database->bind_int64(database->insertion, database->filled + 1, (int64_t)value));
}

void database_put_real(struct database *database, double value)
{
    advance(database, database->bind_double(database->insertion, database->filled + 1, value));
}

void database_put_if_known(struct database *database, bool is_known, uint64_t value)
{
    if (is_known)
        database_put_integer(database, value);
    else
        database_put_text(database, NULL);
}

void database_put_text(struct database *database, const char *text)
{
    advance(database, database->bind_text(database->insertion, database->filled + 1,
                                          text ? text_printable(text) : NULL, -1, g_free));
}

static bool write_out(const struct database *database, FILE *out, GError **error)
{
    if (database->problem)
        return fail(error, FAILURE_INPUT, "cannot make the database: %s", database->problem);
    sqlite3_int64 size = 0;
    void *bytes =
        LATE(database->library, sqlite3_serialize)(database->connection, "main", &size, 0);
    if (!bytes)
        return fail(error, FAILURE_INPUT,
                    "the database is over 2 GiB, or memory is short; export a part, with -time or "
                    "-process_select");
    fwrite(bytes, 1, (size_t)size, out);
    LATE(database->library, sqlite3_free)(bytes);
    return true;
}

bool database_finish(struct database *database, FILE *out, GError **error)
{
    LATE(database->library, sqlite3_finalize)(database->insertion);
    database_run(database, "COMMIT");
    const bool is_written = write_out(database, out, error);
    LATE(database->library, sqlite3_close)(database->connection);
    g_free(database->problem);
    g_free(database);
    return is_written;
}
