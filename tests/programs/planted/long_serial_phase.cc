// Renders the Mandelbrot set, then shades it. The cheap shading is shared among threads, but the
// rendering, which is most of the work and as easy to share, runs on the main thread alone.
// Kind: serial

#include <algorithm>
#include <atomic>
#include <cmath>
#include <iostream>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

constexpr int width = 1200, height = 900, limit = 1000;

template <typename Job> static void for_rows_in_parallel(Job job)
{
    std::atomic<int> next{0};
    std::vector<std::thread> threads(std::clamp(std::thread::hardware_concurrency(), 2u, 4u));
    for (std::thread &thread : threads) {
        thread = std::thread([&] {
            for (int y = next++; y < height; y = next++)
                job(y);
        });
    }
    for (std::thread &thread : threads)
        thread.join();
}

static int escape_time(double re, double im)
{
    double x = 0, y = 0;
    int steps = 0;
    for (; steps < limit && x * x + y * y <= 4; steps++) {
        double next_x = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next_x;
    }
    return steps;
}

static void render_row(std::vector<int> &image, int y)
{
    for (int x = 0; x < width; x++)
        image[y * width + x] = escape_time(3.0 * x / width - 2.2, 2.2 * y / height - 1.1);
}

static long shade_row(const std::vector<int> &image, int y)
{
    long light = 0;
    for (int x = 0; x < width; x++) {
        double depth = double(image[y * width + x]) / limit;
        for (int band = 1; band <= 8; band++)
            light += std::lround(16 + 15 * std::sin(band * std::pow(depth, 0.1 * band)));
    }
    return light;
}

int main(int argc, char **argv)
{
    bool mended = argc > 1 && std::string(argv[1]) == "mended";
    std::vector<int> image(width * height);
    std::vector<long> light(height);

    if (mended) {
        for_rows_in_parallel([&](int y) { render_row(image, y); });
    } else {
        for (int y = 0; y < height; y++) // guilty
            render_row(image, y);        // guilty
    }
    for_rows_in_parallel([&](int y) { light[y] = shade_row(image, y); });

    std::cout << "total light " << std::accumulate(light.begin(), light.end(), 0L) << '\n';
}
