/* Exports what a Python of the future would, and then works for a while. */
const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[4096], PyCode_Type[4096];

const char *Py_GetVersion(void)
{
    return "3.99.0";
}

__attribute__((noinline)) void _PyEval_EvalFrameDefault(void)
{
    for (volatile long i = 0; i < 100000000; i++)
        continue;
}

int main(void)
{
    _PyEval_EvalFrameDefault();
    return 0;
}
