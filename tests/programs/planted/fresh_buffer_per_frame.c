// Renders the frames of an animation and measures their brightness. It maps a new frame buffer
// for every frame, so drawing the background faults every page in again.
// Kind: page-faults

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { WIDTH = 1920, HEIGHT = 1080, FRAMES = 200, SPRITES = 40, SPRITE_SIZE = 48 };
static const size_t frame_bytes = sizeof(uint32_t) * WIDTH * HEIGHT;

static uint32_t *new_frame(void)
{
    void *p = mmap(NULL, frame_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (p == MAP_FAILED) {
        perror("mmap");
        exit(1);
    }
    return p;
}

static void draw_sprites(uint32_t *pixels, int frame)
{
    for (int s = 0; s < SPRITES; s++) {
        int left = (s * 211 + frame * 5) % (WIDTH - SPRITE_SIZE);
        int top = (s * 97 + frame * 3) % (HEIGHT - SPRITE_SIZE);
        for (int y = top; y < top + SPRITE_SIZE; y++)
            for (int x = left; x < left + SPRITE_SIZE; x++)
                pixels[y * WIDTH + x] = (pixels[y * WIDTH + x] + s * 6) / 2;
    }
}

static uint32_t brightness(const uint32_t *pixels)
{
    uint32_t sum = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        sum += pixels[i] & 0xff;
    return sum;
}

static uint64_t animate(void)
{
    uint64_t total = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        uint32_t *pixels = new_frame();     // guilty
        memset(pixels, frame, frame_bytes); // guilty
        draw_sprites(pixels, frame);
        total += brightness(pixels);
        munmap(pixels, frame_bytes);
    }
    return total;
}

static uint64_t animate_mended(void)
{
    uint64_t total = 0;
    uint32_t *pixels = new_frame();
    for (int frame = 0; frame < FRAMES; frame++) {
        memset(pixels, frame, frame_bytes);
        draw_sprites(pixels, frame);
        total += brightness(pixels);
    }
    munmap(pixels, frame_bytes);
    return total;
}

int main(int argc, char **argv)
{
    int mended = argc > 1 && strcmp(argv[1], "mended") == 0;
    int repeats = mended ? 8 : 1;
    uint64_t total = 0;
    for (int r = 0; r < repeats; r++)
        total += mended ? animate_mended() : animate();
    printf("mean brightness %.4f\n", (double)total / repeats / FRAMES / (WIDTH * HEIGHT));
    return 0;
}
