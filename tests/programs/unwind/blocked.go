// Threads that block on a goroutine's stack, on the system stack, and in C.
package main

/*
#include <unistd.h>
static void sleep_in_c(void) { for (;;) pause(); }
*/
import "C"

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

func main() {
	var ends [2]int
	syscall.Pipe(ends[:])
	go syscall.Read(ends[0], make([]byte, 1))
	go func() { C.sleep_in_c() }()
	polled, _, _ := os.Pipe()
	go polled.Read(make([]byte, 1))
	time.Sleep(50 * time.Millisecond)
	fmt.Println("ready")
	time.Sleep(time.Minute)
}
