// Scores the mood of reviews with a lexicon of loaded words. It learns that a word is not in the
// lexicon by catching the exception from at(), and most words are not.
// Kind: exceptions

#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

using Lexicon = std::unordered_map<std::string, int>;
using Review = std::vector<std::string>;

static std::string make_word(std::mt19937 &random)
{
    std::string word;
    for (int syllable = 0; syllable < 2; syllable++) {
        word += "bdfgklmnprst"[random() % 12];
        word += "aeiou"[random() % 5];
    }
    return word;
}

static Lexicon make_lexicon(std::mt19937 &random)
{
    Lexicon lexicon;
    while (lexicon.size() < 900) {
        int mood = int(random() % 11) - 5;
        lexicon.emplace(make_word(random), mood);
    }
    return lexicon;
}

static std::vector<Review> make_reviews(std::mt19937 &random, int count)
{
    std::vector<Review> reviews(count, Review(100));
    for (Review &review : reviews)
        for (std::string &word : review)
            word = make_word(random);
    return reviews;
}

static int mood_of(const std::string &word, const Lexicon &lexicon)
{
    try {
        return lexicon.at(word); // guilty
    } catch (const std::out_of_range &) {
        return 0;
    }
}

static int mood_of_mended(const std::string &word, const Lexicon &lexicon)
{
    auto entry = lexicon.find(word);
    return entry == lexicon.end() ? 0 : entry->second;
}

int main(int argc, char **argv)
{
    bool mended = argc > 1 && std::string(argv[1]) == "mended";
    int repeats = mended ? 35 : 1;
    std::mt19937 random(5);
    const Lexicon lexicon = make_lexicon(random);
    const std::vector<Review> reviews = make_reviews(random, 7000);

    long favourable = 0;
    for (int r = 0; r < repeats; r++) {
        for (const Review &review : reviews) {
            int mood = 0;
            for (const std::string &word : review)
                mood += mended ? mood_of_mended(word, lexicon) : mood_of(word, lexicon);
            favourable += mood > 0;
        }
    }
    std::cout << favourable / repeats << " of " << reviews.size() << " are favourable\n";
}
