// Writes a table of what savings accounts will hold when they mature. It ends every row with
// std::endl, which flushes the stream and so makes one system call for each row.
// Kind: small-io

#include <cstdio>
#include <fstream>
#include <iostream>
#include <random>
#include <string>
#include <vector>

struct Account {
    int number;
    int basis_points;
    long deposit;
};

static std::vector<Account> make_accounts(int count)
{
    std::mt19937 random(4);
    std::vector<Account> accounts;
    accounts.reserve(count);
    for (int i = 0; i < count; i++)
        accounts.push_back({i, int(50 + random() % 500), long(1000 + random() % 50000)});
    return accounts;
}

// Interest is rounded down to a whole cent every month.
static long at_maturity(const Account &account)
{
    long balance = 0;
    for (int month = 0; month < 60; month++)
        balance += account.deposit + balance * account.basis_points / 120000;
    return balance;
}

static void write_table(std::ostream &out, const std::vector<Account> &accounts)
{
    for (const Account &account : accounts) {
        long balance = at_maturity(account);
        out << account.number << ',' << balance << std::endl; // guilty
    }
}

static void write_table_mended(std::ostream &out, const std::vector<Account> &accounts)
{
    for (const Account &account : accounts) {
        long balance = at_maturity(account);
        out << account.number << ',' << balance << '\n';
    }
}

int main(int argc, char **argv)
{
    bool mended = argc > 1 && std::string(argv[1]) == "mended";
    int repeats = mended ? 3 : 1;
    const char *path = "endl_every_line.csv";
    const std::vector<Account> accounts = make_accounts(800000);
    std::streamoff size = 0;
    for (int r = 0; r < repeats; r++) {
        std::ofstream out(path);
        if (mended)
            write_table_mended(out, accounts);
        else
            write_table(out, accounts);
        if (!out.flush()) {
            std::cerr << "cannot write " << path << '\n';
            return 1;
        }
        size = out.tellp();
        std::remove(path);
    }
    std::cout << accounts.size() << " rows, " << size << " bytes\n";
}
