// parked SCENE [COUNT]: goroutines in known places. It writes its own debug=2 dump to the file `truth` on SIGUSR2.
package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync"
	"syscall"
	"time"
)

//go:noinline
func work(jobs chan int) {
	for range jobs {
	}
}

//go:noinline
func submit(jobs chan int) {
	jobs <- 1
	runtime.KeepAlive(jobs)
}

//go:noinline
func update(lock sync.Locker) {
	lock.Lock()
	checksum()
	lock.Unlock()
}

//go:noinline
func checksum() {
	time.Sleep(time.Hour)
}

//go:noinline
func takeBoth(first, second *sync.Mutex, barrier *sync.WaitGroup) {
	first.Lock()
	barrier.Done()
	barrier.Wait()
	second.Lock()
}

type database struct{ driver.Conn }

func (d database) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (d database) Driver() driver.Driver                        { return nil }

//go:noinline
func lookUp(pool *sql.DB) {
	pool.Conn(context.Background())
	checksum()
}

//go:noinline
func leafA() { runtime.Gosched(); time.Sleep(time.Microsecond) }

//go:noinline
func leafB() { time.Sleep(time.Microsecond); runtime.Gosched() }

//go:noinline
func outerA(depth int) {
	if depth > 0 {
		outerA(depth - 1)
	} else {
		leafA()
	}
}

//go:noinline
func outerB(depth int) {
	if depth > 0 {
		outerB(depth - 1)
	} else {
		leafB()
	}
}

func flip() {
	for i := 0; ; i++ {
		outerA(i % 300)
		outerB(i % 300)
		if i%100 == 0 {
			runtime.GC() // which shrinks stacks
		}
	}
}

func serveIdly() {
	listener, _ := net.Listen("unix", "socket")
	go http.Serve(listener, http.NotFoundHandler())
	client, _ := net.Dial("unix", "socket")
	fmt.Fprint(client, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
	client.Read(make([]byte, 999))
	keep = client
}

var keep interface{}

func main() {
	count, jobs := 6, make(chan int)
	if len(os.Args) > 2 {
		count, _ = strconv.Atoi(os.Args[2])
	}
	var a, b sync.Mutex
	var both sync.RWMutex
	var barrier sync.WaitGroup
	pool := sql.OpenDB(database{})
	pool.SetMaxOpenConns(1)
	barrier.Add(2)
	for i := 0; i < count; i++ {
		switch os.Args[1] {
		case "idle":
			go work(jobs)
		case "mutex":
			go update(&a)
		case "rwmutex":
			go update([]sync.Locker{&both, both.RLocker()}[(i+count-1)/count])
			time.Sleep(time.Millisecond)
		case "channel":
			go submit(jobs)
		case "pool":
			go lookUp(pool)
		case "chains":
			go flip()
		}
	}
	if os.Args[1] == "deadlock" {
		go takeBoth(&a, &b, &barrier)
		go takeBoth(&b, &a, &barrier)
	}
	os.Remove("socket")
	serveIdly()
	syscall.RawSyscall(syscall.SYS_PRCTL, 0x59616d61, ^uintptr(0), 0) // PR_SET_PTRACER, to any
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR2)
	runtime.GC()
	fmt.Println("ready")
	for range signals {
		file, _ := os.Create("truth.new")
		pprof.Lookup("goroutine").WriteTo(file, 2)
		os.Rename("truth.new", "truth")
	}
}
