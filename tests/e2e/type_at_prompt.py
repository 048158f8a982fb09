"""type_at_prompt.py KEYS... -- COMMAND...: types each KEYS at the analyzer's prompt, and prints the screen."""
import os
import pty
import select
import sys
import termios
import time

split = sys.argv.index("--")
child, terminal = pty.fork()
if child == 0:
    os.execvp(sys.argv[split + 1], sys.argv[split + 1:])


def read_until_prompt():
    screen = b""
    while not (screen.endswith(b"(analyzer) ") and (b"\n" in screen)):
        assert select.select([terminal], [], [], 120)[0], screen
        try:
            screen += os.read(terminal, 65536)
        except OSError:
            break
    sys.stdout.buffer.write(screen.replace(b"\r", b""))


read_until_prompt()
for keys in sys.argv[1:split]:
    # The editor prints its prompt before it takes over the terminal, which would swallow a Ctrl-D.
    while termios.tcgetattr(terminal)[3] & termios.ICANON:
        time.sleep(0.01)
    os.write(terminal, keys.encode().decode("unicode_escape").encode())
    read_until_prompt()
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
