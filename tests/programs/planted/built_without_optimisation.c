// Simulates a cluster of stars under gravity. The code is sound, but it is built without
// optimisation; the marked line is the inner loop's body, which pays most for that.
// Kind: unoptimised
// Flags: -O0 -g -pthread
// Mended flags: -O2 -g -pthread

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { STARS = 300, STEPS = 350 };

typedef struct {
    double x, y;
} vec;

static vec position[STARS], velocity[STARS];

static vec add(vec a, vec b)
{
    return (vec){a.x + b.x, a.y + b.y};
}

static vec scale(vec a, double factor)
{
    return (vec){a.x * factor, a.y * factor};
}

static double dot(vec a, vec b)
{
    return a.x * b.x + a.y * b.y;
}

// In two dimensions, gravity falls off with the distance rather than with its square.
static vec pull(vec on, vec from)
{
    vec offset = add(from, scale(on, -1));
    return scale(offset, 1 / (dot(offset, offset) + 0.01));
}

static void scatter(void)
{
    uint32_t state = 11;
    for (int i = 0; i < STARS; i++) {
        state = state * 1664525 + 1013904223;
        position[i] = (vec){(state >> 16) / 32768.0 - 1, (state & 0xffff) / 32768.0 - 1};
        velocity[i] = (vec){-position[i].y, position[i].x};
    }
}

static void advance(double dt)
{
    for (int i = 0; i < STARS; i++) {
        vec force = {0, 0};
        for (int j = 0; j < STARS; j++)
            force = add(force, pull(position[i], position[j])); // guilty
        velocity[i] = add(velocity[i], scale(force, dt / STARS));
    }
    for (int i = 0; i < STARS; i++)
        position[i] = add(position[i], scale(velocity[i], dt));
}

static double spread(void)
{
    double sum = 0;
    for (int i = 0; i < STARS; i++)
        sum += dot(position[i], position[i]);
    return sum / STARS;
}

int main(int argc, char **argv)
{
    int repeats = argc > 1 && strcmp(argv[1], "mended") == 0 ? 36 : 1;
    for (int r = 0; r < repeats; r++) {
        scatter();
        for (int step = 0; step < STEPS; step++)
            advance(0.001);
    }
    printf("mean square radius %.5f\n", spread());
    return 0;
}
