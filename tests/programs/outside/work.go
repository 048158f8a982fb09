// Spends time in each of the places where Go's stacks are hard to walk, and prints the CPU time
// that the kernel says it used.
package main

import (
	"fmt"
	"runtime"
	"sync"
	"syscall"
	"time"
)

var sink uint64
var kept [][]byte

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func mix(value uint64) uint64 {
	return (value ^ value>>29) * 0xbf58476d1ce4e5b9 / (value | 1) // inlined line
}

//go:noinline
func compute() {
	value := sink
	for i := uint64(0); i < 200000; i++ {
		value = mix(value + i)
	}
	sink = value
}

// It reads the clock. In C, its symbol would be that of a copy of main.
//
//go:noinline
func clone() {
	for i := 0; i < 10000; i++ {
		sink += uint64(time.Now().Nanosecond())
	}
}

//go:noinline
func allocate() {
	for i := 0; i < 64; i++ {
		kept = append(kept[:len(kept)%256], make([]byte, 40000))
	}
}

//go:noinline
func descend(levels int) uint64 {
	var frame [64]uint64
	if levels == 0 {
		compute()
		return 0
	}
	frame[levels%64] = descend(levels - 1)
	return frame[sink%64]
}

// Each goroutine outgrows its stack, and the copy of it too.
//
//go:noinline
func growStacks() {
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go func() {
			descend(100)
			runtime.Gosched()
			group.Done()
		}()
	}
	group.Wait()
}

//go:noinline
func takeSignals() {
	runtime.LockOSThread()
	for i := 0; i < 100; i++ {
		syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGURG)
	}
	runtime.UnlockOSThread()
}

func main() {
	for _, work := range []func(){compute, clone, allocate, growStacks, takeSignals} {
		for end := cpuTime() + 150*time.Millisecond; cpuTime() < end; {
			work()
		}
	}
	fmt.Println(cpuTime().Seconds())
}
