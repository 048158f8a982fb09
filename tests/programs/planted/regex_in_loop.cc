// Totals the bytes served for each status in a web server's log. It compiles the same regular
// expression again for every line.
// Kind: none

#include <iostream>
#include <map>
#include <random>
#include <regex>
#include <string>
#include <vector>

using Totals = std::map<int, long>;

static const char request_pattern[] = "(GET|POST|PUT) (/[a-z0-9/]*) ([0-9]{3}) ([0-9]+)";

static std::vector<std::string> make_log(int count)
{
    const char *methods[] = {"GET", "GET", "POST", "PUT", "BREW"};
    const char *statuses[] = {"200", "200", "304", "404", "500"};
    std::mt19937 random(1);
    std::vector<std::string> lines;
    for (int i = 0; i < count; i++) {
        std::string line = methods[random() % 5];
        line += " /items/" + std::to_string(random() % 1000) + " ";
        line += statuses[random() % 5];
        line += " " + std::to_string(random() % 50000);
        lines.push_back(std::move(line));
    }
    return lines;
}

static void add_request(const std::string &line, const std::regex &request, Totals &totals)
{
    std::smatch fields;
    if (std::regex_match(line, fields, request))
        totals[std::stoi(fields[3])] += std::stol(fields[4]);
}

static Totals summarise(const std::vector<std::string> &lines)
{
    Totals totals;
    for (const std::string &line : lines) {
        std::regex request(request_pattern); // guilty
        add_request(line, request, totals);
    }
    return totals;
}

static Totals summarise_mended(const std::vector<std::string> &lines)
{
    static const std::regex request(request_pattern);
    Totals totals;
    for (const std::string &line : lines)
        add_request(line, request, totals);
    return totals;
}

int main(int argc, char **argv)
{
    bool mended = argc > 1 && std::string(argv[1]) == "mended";
    int repeats = mended ? 70 : 1;
    const std::vector<std::string> lines = make_log(18000);
    Totals totals;
    for (int r = 0; r < repeats; r++)
        totals = mended ? summarise_mended(lines) : summarise(lines);
    for (const auto &[status, bytes] : totals)
        std::cout << status << ": " << bytes << " bytes\n";
}
