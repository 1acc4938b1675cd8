// As hazard.h describes, for a goroutine whose stack moves, that waits, and that panics.
package main

import (
	"fmt"
	"os"
	"sync"
	"time"
)

const middle = 1 << 16

var inside, after [3 * middle]byte

//go:noinline
func descend(depth int) int {
	var frame [256]byte
	if depth == 0 {
		return 0
	}
	frame[depth%len(frame)] = 1
	return descend(depth-1) + int(frame[depth%len(frame)])
}

//go:noinline
func work(hazard string, first bool) {
	if descend(200) != 200 {
		os.Exit(1)
	}
	if hazard == "wait" {
		time.Sleep(time.Millisecond)
	}
	if !first {
		return
	}
	inside[middle]++
	if hazard == "panic" {
		panic(hazard)
	}
}

//go:noinline
func call(hazard string, first bool) {
	defer func() { _ = recover() }()
	work(hazard, first)
}

func main() {
	var group sync.WaitGroup

	group.Add(1)
	go func() {
		for i := 0; i < 2; i++ {
			call(os.Args[1], i == 0)
			after[middle]++
		}
		group.Done()
	}()
	group.Wait()
	if inside[middle] == 1 && after[middle] == 2 {
		fmt.Println("ok")
	}
}
