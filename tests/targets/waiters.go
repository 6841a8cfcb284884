// A Go server at rest, but for one thread that is blocked in a read.
package main

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

func main() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	listener, err := net.Listen("unix", "go.socket")
	if err != nil {
		panic(err)
	}
	go listener.Accept()

	pipe := make([]int, 2)
	syscall.Pipe(pipe)
	go syscall.Read(pipe[0], make([]byte, 1))

	runtime.GC()
	fmt.Println("ready")
	time.Sleep(time.Hour)
}
