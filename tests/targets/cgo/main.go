// Goroutines that call C: one sleeps there, one spins there, and one is called back and then sleeps.
// With an argument, many goroutines make short calls instead.
package main

// #include "calls.h"
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
)

//go:noinline
func sleeper() { C.c_sleep() }

//go:noinline
func spinner() { C.c_spin() }

//go:noinline
func caller() { C.c_call_back() }

//export calledBack
func calledBack() { sleeper() }

//go:noinline
func worker() {
	for {
		C.c_work()
		runtime.Gosched()
	}
}

//go:noinline
func outer(body func()) { body() }

func main() {
	syscall.RawSyscall(syscall.SYS_PRCTL, 0x59616d61, ^uintptr(0), 0) // anybody may trace it
	if len(os.Args) > 1 {
		runtime.GOMAXPROCS(1)
		for i := 0; i < 100; i++ {
			go worker()
		}
		fmt.Println("ready")
		select {}
	}
	go outer(sleeper)
	go outer(spinner)
	go outer(caller)
	for C.c_arrived() < 3 {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("ready")
	select {}
}
