// Three goroutines wait for a mutex, and one deep down for ever. It writes their profile, and panics.
package main

import (
	"bytes"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
)

type box[T any] struct{ lock sync.Mutex }

//go:noinline
func (b *box[T]) fill(T) {
	b.lock.Lock()
}

//go:noinline
func descend(depth int) {
	if depth == 0 {
		select {}
	}
	descend(depth - 1)
}

func haveParked() bool {
	dump := make([]byte, 1<<20)
	dump = dump[:runtime.Stack(dump, true)]
	return bytes.Count(dump, []byte("[runn")) == 1
}

func main() {
	debug.SetTraceback("all")
	b := &box[int]{}
	b.fill(0)
	for i := 0; i < 3; i++ {
		go b.fill(i)
	}
	go descend(200)
	for !haveParked() {
		runtime.Gosched()
	}
	pprof.Lookup("goroutine").WriteTo(os.Stdout, 1)
	panic("knot")
}
