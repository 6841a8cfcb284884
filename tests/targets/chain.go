// The known call chain in Go: one goroutine spins, and one sleeps in a system call.
package main

import (
	"fmt"
	"syscall"
)

var count int

//go:noinline
func tick() { count++ }

//go:noinline
func inner(spin bool) {
	for spin {
		tick()
	}
	var pipe [2]int
	syscall.Pipe(pipe[:])
	fmt.Println("ready")
	syscall.Read(pipe[0], make([]byte, 1))
}

//go:noinline
func middle(spin bool) { inner(spin) }

//go:noinline
func outer(spin bool) { middle(spin) }

func main() {
	syscall.RawSyscall(syscall.SYS_PRCTL, 0x59616d61, ^uintptr(0), 0) // anybody may trace it
	go outer(true)
	outer(false)
}
