#include "collector/outside/ledger.h"

#include "collector/outside/target.h"
#include "collector/outside/totals.h"
#include "collector/record/process.h"

struct account {
    pid_t pid;
    struct target_state first, last; /* `first` is zero for one that was born later */
    bool is_head;
    bool is_top; /* a head that descends from no other, so no account will take over its time */
    bool is_gone;
};

struct ledger {
    GPtrArray *accounts; /* parents before their children */
    GHashTable *by_pid;
    bool has_children;
};

static struct account *account_of(const struct ledger *ledger, pid_t pid)
{
    return g_hash_table_lookup(ledger->by_pid, GINT_TO_POINTER(pid));
}

static struct account *add_account(struct ledger *ledger, pid_t pid)
{
    struct account *account = g_new0(struct account, 1);
    account->pid = pid;
    g_ptr_array_add(ledger->accounts, account);
    g_hash_table_insert(ledger->by_pid, GINT_TO_POINTER(pid), account);
    return account;
}

/* Of pid_t: those that descend from no other. */
static GArray *tops_of(const GArray *heads)
{
    g_autoptr(GHashTable) is_head = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < heads->len; i++)
        g_hash_table_add(is_head, GINT_TO_POINTER(g_array_index(heads, pid_t, i)));
    GArray *tops = g_array_new(false, false, sizeof(pid_t));
    for (guint i = 0; i < heads->len; i++) {
        pid_t ancestor = process_parent(g_array_index(heads, pid_t, i));
        while (ancestor && !g_hash_table_contains(is_head, GINT_TO_POINTER(ancestor)))
            ancestor = process_parent(ancestor);
        if (!ancestor)
            g_array_append_val(tops, g_array_index(heads, pid_t, i));
    }
    return tops;
}

struct ledger *ledger_open(const GArray *heads, const GArray *descendants)
{
    struct ledger *ledger = g_new(struct ledger, 1);
    *ledger = (struct ledger){g_ptr_array_new_with_free_func(g_free), g_hash_table_new(NULL, NULL),
                              descendants != NULL};
    g_autoptr(GArray) tops = descendants ? tops_of(heads) : g_array_copy((GArray *)heads);
    g_autoptr(GArray) known = g_array_append_vals(g_array_copy(tops), heads->data, heads->len);
    if (descendants)
        g_array_append_vals(known, descendants->data, descendants->len);
    g_autoptr(GArray) all = descendants ? target_descendants(known) : g_array_ref(tops);
    for (guint i = 0; i < all->len; i++)
        add_account(ledger, g_array_index(all, pid_t, i));
    for (guint i = 0; i < heads->len; i++)
        account_of(ledger, g_array_index(heads, pid_t, i))->is_head = true;
    for (guint i = 0; i < tops->len; i++)
        account_of(ledger, g_array_index(tops, pid_t, i))->is_top = true;
    /* Children first: one that is reaped in between is then subtracted twice, and not never. */
    for (guint i = all->len; i--;) {
        struct account *account = ledger->accounts->pdata[i];
        account->is_gone = !target_state(account->pid, &account->first);
        account->last = account->first;
    }
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    g_hash_table_unref(ledger->by_pid);
    g_ptr_array_unref(ledger->accounts);
    g_free(ledger);
}

static void update(struct account *account)
{
    struct target_state state;
    if (account->is_gone || !target_state(account->pid, &state) || state.is_reaped ||
        (account->last.birth && state.birth != account->last.birth))
        account->is_gone = true;
    else
        account->last = state;
}

bool ledger_glance(struct ledger *ledger)
{
    bool has_runner = false;
    for (guint i = 0; i < ledger->accounts->len; i++) {
        struct account *account = ledger->accounts->pdata[i];
        if (!account->is_head)
            continue;
        update(account);
        has_runner |= !account->is_gone && !account->last.has_ended;
    }
    return has_runner;
}

static void add_newcomers(struct ledger *ledger)
{
    g_autoptr(GArray) living = g_array_new(false, false, sizeof(pid_t));
    for (guint i = 0; i < ledger->accounts->len; i++) {
        const struct account *account = ledger->accounts->pdata[i];
        if (!account->is_gone)
            g_array_append_val(living, account->pid);
    }
    g_autoptr(GArray) all = target_descendants(living);
    for (guint i = 0; i < all->len; i++) {
        const struct account *known = account_of(ledger, g_array_index(all, pid_t, i));
        if (!known || known->is_gone) /* IDs are reused */
            update(add_account(ledger, g_array_index(all, pid_t, i)));
    }
}

struct times {
    uint64_t user, system, both;
};

static void add_times(struct times *sum, const struct target_state *state, bool has_children)
{
    const uint64_t user = has_children ? state->children_user_time : 0,
                   system = has_children ? state->children_system_time : 0;
    sum->user += state->user_time + user;
    sum->system += state->system_time + system;
    sum->both += state->cpu_time + user + system;
}

void ledger_close(struct ledger *ledger, struct run_summary *summary)
{
    /* Parents first: a child that is reaped in between is then missed, and not added twice. */
    for (guint i = 0; i < ledger->accounts->len; i++)
        update(ledger->accounts->pdata[i]);
    if (ledger->has_children)
        add_newcomers(ledger);
    struct times before = {0}, after = {0};
    for (guint i = 0; i < ledger->accounts->len; i++) {
        const struct account *account = ledger->accounts->pdata[i];
        add_times(&before, &account->first, ledger->has_children);
        if (account->is_top || !account->is_gone)
            add_times(&after, &account->last, ledger->has_children);
    }
    summary->user_time = excess(after.user, before.user);
    summary->system_time = excess(after.system, before.system);
    totals_rescale(summary, excess(after.both, before.both));
}

uint64_t ledger_own_time(const struct ledger *ledger, pid_t pid)
{
    const struct account *account = account_of(ledger, pid);
    return account ? excess(account->last.cpu_time, account->first.cpu_time) : 0;
}
