// Heap blocks that C++ allocates, and a task that an exception leaves.
#include <vector>

namespace image
{
int histogram[8];

struct alignas(128) tile {
    volatile char bytes[128];
};

__attribute__((noinline)) void paint(volatile char *bytes, int size)
{
    while (size--)
        bytes[size] = 1;
}

__attribute__((noinline)) void fail(int *count)
{
    *count = 1;
    throw 1;
}
} // namespace image

__attribute__((noinline)) int recover()
{
    try {
        image::fail(&image::histogram[1]);
    } catch (int) {
    }
    return image::histogram[1];
}

int main()
{
    std::vector<char> pixels(300); // VECTOR
    image::paint(pixels.data(), 300);
    char *row = new char[70]; // ARRAY
    image::paint(row, 70);
    delete[] row;
    image::tile *tile = new image::tile; // ALIGNED
    image::paint(tile->bytes, 128);
    delete tile;
    return recover() - 1;
}
