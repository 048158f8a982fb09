// Go calls C, which calls Go again.
package main

/*
void c_outer(void);
*/
import "C"

var sink uint64

//export goInner
func goInner() {
	for i := uint64(1); i < 30000000; i++ {
		sink += sink / i
	}
}

//go:noinline
func goOuter() {
	C.c_outer()
}

func main() {
	goOuter()
}
