/* Built once for each NAME, so that two libraries have different functions at one address. */
static void NAME(void (*mark)(void))
{
    mark();
    __asm__ volatile("");
}

void (*start)(void (*)(void)) = NAME;
