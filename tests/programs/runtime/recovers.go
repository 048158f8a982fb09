// A library whose one function needs Go's handler for SIGSEGV.
package main

import "C"

var nowhere *C.int

//export recovers
func recovers() (result C.int) {
	defer func() {
		if recover() != nil {
			result = 1
		}
	}()
	return *nowhere
}

func main() {}
