// Goroutines whose small stacks grow and move, under collection, preemption and profiling.
package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
)

const goroutines, turns, maxDepth = 40, 500, 60

const factor = 1000003 // Multiplying by it takes an instruction that has room for a jump.

//go:noinline
func leaf(n int) int {
	return n * factor
}

//go:noinline
func descend(depth int, sum *int) {
	var own int
	if depth > 0 {
		descend(depth-1, &own)
	}
	*sum += own + len(make([]byte, leaf(depth)/factor))
}

func work(results chan<- bool) {
	isRight := true
	for turn := 0; turn < turns; turn++ {
		depth, sum := turn%maxDepth, 0
		descend(depth, &sum)
		isRight = isRight && sum == depth*(depth+1)/2
		if turn%250 == 0 {
			runtime.GC()
		}
	}
	results <- isRight
}

func main() {
	fmt.Println("ready")
	io.ReadAll(os.Stdin)
	if pprof.StartCPUProfile(io.Discard) != nil {
		os.Exit(2)
	}
	results := make(chan bool)
	for i := 0; i < goroutines; i++ {
		go work(results)
	}
	for i := 0; i < goroutines; i++ {
		if !<-results {
			os.Exit(1)
		}
	}
	pprof.StopCPUProfile()
}
