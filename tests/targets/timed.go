// Calls that outgrow their stacks, change threads and panic, in known numbers.
package main

import (
	"fmt"
	"runtime"
	"sync"
)

//go:noinline
func deep(depth int) int {
	var room [64]int
	room[depth%64] = depth
	if depth == 1 {
		runtime.Gosched()
		return room[1]
	}
	return deep(depth-1) + room[depth%64]
}

//go:noinline
func panics() {
	panic("planned")
}

//go:noinline
func recovers() {
	defer func() { _ = recover() }()
	panics()
}

func main() {
	var group sync.WaitGroup
	sums := make([]int, 20)
	for i := range sums {
		group.Add(1)
		go func(i int) {
			defer group.Done()
			sums[i] = deep(200)
			recovers()
		}(i)
	}
	group.Wait()
	fmt.Println("sum", sums[0]+sums[19])
}
