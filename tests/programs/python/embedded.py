import ctypes


def guest():
    ctypes.CDLL(None).host_work()


guest()
