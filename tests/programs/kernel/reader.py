"""Two functions read through the same machine code."""
import os
import time

zeros, noise = os.open("/dev/zero", os.O_RDONLY), os.open("/dev/urandom", os.O_RDONLY)


def read_zeros():
    os.read(zeros, 100000)


def read_noise():
    os.read(noise, 8192)


end = time.process_time() + 0.4
while time.process_time() < end:
    for _ in range(200):
        read_zeros()
        read_noise()
