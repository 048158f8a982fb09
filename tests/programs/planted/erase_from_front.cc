// Measures how many introductions apart people are in a social network, breadth first. The queue
// is a vector whose first element is erased at every step, which moves all the others.
// Kind: none

#include <algorithm>
#include <iostream>
#include <numeric>
#include <random>
#include <string>
#include <vector>

constexpr int people = 50000, contacts_each = 6;

struct Network {
    std::vector<int> contacts;

    Network() : contacts(people * contacts_each)
    {
        std::mt19937 random(3);
        for (int &contact : contacts)
            contact = random() % people;
    }

    void visit(int person, std::vector<int> &distance, std::vector<int> &queue) const
    {
        for (int i = 0; i < contacts_each; i++) {
            int other = contacts[person * contacts_each + i];
            if (distance[other] < 0) {
                distance[other] = distance[person] + 1;
                queue.push_back(other);
            }
        }
    }
};

static void search(const Network &network, std::vector<int> &distance, std::vector<int> &queue)
{
    while (!queue.empty()) {
        int person = queue.front();
        queue.erase(queue.begin()); // guilty
        network.visit(person, distance, queue);
    }
}

static void search_mended(const Network &network, std::vector<int> &distance,
                          std::vector<int> &queue)
{
    for (size_t next = 0; next < queue.size(); next++)
        network.visit(queue[next], distance, queue);
}

int main(int argc, char **argv)
{
    bool mended = argc > 1 && std::string(argv[1]) == "mended";
    int repeats = mended ? 30 : 1;
    const Network network;
    std::vector<int> distance(people), queue;
    long total = 0;
    for (int r = 0; r < repeats; r++) {
        for (int start = 0; start < 25; start++) {
            std::fill(distance.begin(), distance.end(), -1);
            distance[start] = 0;
            queue.assign(1, start);
            if (mended)
                search_mended(network, distance, queue);
            else
                search(network, distance, queue);
            total += std::accumulate(distance.begin(), distance.end(), 0L,
                                     [](long sum, int d) { return sum + std::max(d, 0); });
        }
    }
    std::cout << total / repeats << " introductions in all\n";
}
