// Uses 0.1 s of CPU time in `work`.
package main

import "syscall"

var sum int

func cpuTime() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() + usage.Stime.Nano()
}

//go:noinline
func work() {
	for end := cpuTime() + 100e6; cpuTime() < end; {
		for i := 0; i < 500000; i++ {
			sum += i
		}
	}
}

func main() {
	work()
}
