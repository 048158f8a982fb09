// The Go twin of planted.c. A goroutine that is parked has no thread, so each wait is a system call.
package main

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

const page, pages, enough = 4096, 2048, 0.8

var word int32
var ends [2]int
var file *os.File
var start = time.Now()

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func blockedSoFar() float64 {
	var running, queued float64
	var cpu syscall.Timespec
	text, err := os.ReadFile("/proc/thread-self/schedstat")
	check(err)
	fmt.Sscan(string(text), &running, &queued)
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, 3, uintptr(unsafe.Pointer(&cpu)), 0)
	return time.Since(start).Seconds() - (float64(cpu.Nano())+queued)/1e9
}

//go:noinline
func on_futex() {
	for word == 0 {
		syscall.Syscall6(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(&word)), 128, 0, 0, 0, 0)
	}
}

//go:noinline
func on_pipe() {
	_, err := syscall.Read(ends[0], make([]byte, 1))
	check(err)
}

//go:noinline
func on_sleep() {
	rest := syscall.Timespec{Nsec: 2e8}
	for syscall.Nanosleep(&rest, &rest) != nil {
	}
}

func until(action func()) {
	began, blocked := time.Now(), blockedSoFar()
	for blockedSoFar()-blocked < enough && time.Since(began).Seconds() < 3 {
		action()
	}
}

//go:noinline
func on_sync() {
	until(func() {
		_, err := file.WriteAt(make([]byte, page), page)
		check(err)
		check(file.Sync())
	})
}

//go:noinline
func on_fault() {
	until(func() {
		syscall.Syscall6(syscall.SYS_FADVISE64, file.Fd(), 0, 0, 4, 0, 0)
		bytes, err := syscall.Mmap(int(file.Fd()), 0, page*pages, syscall.PROT_READ, syscall.MAP_SHARED)
		check(err)
		check(syscall.Madvise(bytes, syscall.MADV_RANDOM))
		for i := 0; i < pages; i += 4 {
			word += int32(bytes[i*page])
		}
		check(syscall.Munmap(bytes))
	})
}

func measure(name string, wait func()) {
	before := blockedSoFar()
	wait()
	fmt.Println(name, blockedSoFar()-before)
}

func main() {
	runtime.LockOSThread()
	var err error
	file, err = os.Create(os.Args[1])
	check(err)
	_, err = file.Write(make([]byte, page*pages))
	check(err)
	check(file.Sync())
	check(syscall.Pipe(ends[:]))
	go func() {
		time.Sleep(300 * time.Millisecond)
		word = 1
		syscall.Syscall(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(&word)), 129, 1)
		time.Sleep(400 * time.Millisecond)
		syscall.Write(ends[1], []byte{0})
	}()
	measure("on_futex", on_futex)
	measure("on_pipe", on_pipe)
	measure("on_sleep", on_sleep)
	measure("on_sync", on_sync)
	measure("on_fault", on_fault)
}
