/* Reads the text of `analyzer -trace_show kernel -trace`. Replays its writes, compares each read
 * with them, and checks that the lines are in order. Prints what it counted, as JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096, BUCKETS = 1 << 16, UNKNOWN = -1 };

static struct page {
    struct page *next;
    uint64_t number;
    short bytes[PAGE];
} * pages[BUCKETS];

static uint64_t instructions, predicted, wrong, misplaced;

static short *cell(uint64_t address, int creates)
{
    struct page **bucket = &pages[address / PAGE % BUCKETS], *page = *bucket;
    while (page && page->number != address / PAGE)
        page = page->next;
    if (!page && creates) {
        page = memset(malloc(sizeof *page), UNKNOWN, sizeof *page);
        page->next = *bucket;
        page->number = address / PAGE;
        *bucket = page;
    }
    return page ? &page->bytes[address % PAGE] : NULL;
}

static uint64_t field(const char *line, const char *label, int base)
{
    return strtoull(strstr(line, label) + strlen(label), NULL, base);
}

static int digit(char letter)
{
    return letter <= '9' ? letter - '0' : letter - 'a' + 10;
}

static void replay(const char *line)
{
    const uint64_t start = field(line, "START_ADDRESS: ", 16), length = field(line, "LENGTH: ", 10);
    const char *data = strstr(line, "DATA: ");
    const int writes = strstr(line, "MODE: W") != NULL;
    for (uint64_t i = 0; i < length; i++) {
        short *known = cell(start + i, writes);
        const int value = data ? digit(data[6 + 2 * i]) << 4 | digit(data[7 + 2 * i]) : UNKNOWN;
        if (!known)
            continue;
        if (writes || !data)
            *known = (short)value;
        else if (*known == value)
            predicted++;
        else if (*known != UNKNOWN && wrong++ < 5)
            fprintf(stderr, "byte %" PRIu64 " should be %02x: %s", i, *known, line);
    }
}

int main(void)
{
    uint64_t pc = 0, first = 0, last = 0, block = 0;
    size_t room = 0;
    for (char *line = NULL; getline(&line, &room, stdin) > 0;) {
        if (line[1] == 'I') {
            pc = strtoull(line + 4, NULL, 16);
            misplaced += first && pc != first;
            first = 0;
            instructions++;
        } else if (line[1] == 'B') {
            misplaced += pc != last;
            block = field(line, "EXEC_ID: ", 10);
            first = field(line, "START_ADDRESS: ", 16);
            last = field(line, "END_ADDRESS: ", 16);
        } else if (line[1] == 'M') {
            misplaced += field(line, "INS_ADDRESS: ", 16) != pc || field(line, "ID: ", 10) != block;
            replay(line);
        } else if (line[1] == 'K') {
            replay(line);
        } else if (strncmp(line, "[!] PROCESS", 11) == 0) {
            memset(pages, 0, sizeof pages);
        }
    }
    printf("{\"instructions\": %" PRIu64 ", \"predicted\": %" PRIu64 ", \"wrong\": %" PRIu64
           ", \"misplaced\": %" PRIu64 "}\n",
           instructions, predicted, wrong, misplaced);
    return 0;
}
