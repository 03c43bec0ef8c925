// The reference heap of the benchmarks, as tests/targets/shuffled_tree.c has it, and with the same
// commands: watch, stall and fork. Times are in microseconds.
package main

import (
	"runtime"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

type Node struct {
	Left, Right *Node
	Key         int
	Weight      float64
	Name        [16]byte
}

var (
	tree     *Node
	watching int32
	stalls   = make(chan time.Duration)
)

//go:noinline
func build(count int) {
	nodes := make([]*Node, count)
	state := uint64(88172645463325252)
	for i := range nodes {
		state ^= state << 13
		state ^= state >> 7
		state ^= state << 17
		other := state % uint64(i+1)
		nodes[i] = nodes[other]
		nodes[other] = &Node{Weight: 1.5}
	}
	for i := 1; i < count; i++ {
		if parent := nodes[(i-1)/2]; i%2 == 1 {
			parent.Left = nodes[i]
		} else {
			parent.Right = nodes[i]
		}
	}
	tree = nodes[0]
}

func watch() {
	runtime.LockOSThread()
	syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, 1, 0)
	var longest time.Duration
	for before := time.Now(); atomic.LoadInt32(&watching) != 0; {
		syscall.Nanosleep(&syscall.Timespec{Nsec: 50000}, nil)
		now := time.Now()
		if now.Sub(before) > longest {
			longest = now.Sub(before)
		}
		before = now
	}
	stalls <- longest
}

func timeFork() time.Duration {
	start := time.Now()
	child, _, failure := syscall.RawSyscall(syscall.SYS_FORK, 0, 0, 0)
	if failure != 0 {
		fail("there is no fork")
	}
	if child == 0 {
		syscall.RawSyscall(syscall.SYS_EXIT_GROUP, 0, 0, 0)
	}
	took := time.Since(start)
	syscall.Wait4(int(child), nil, 0, nil)
	return took
}

func main() {
	count, _ := strconv.Atoi(argument(1))
	debug.SetGCPercent(-1)
	build(count)
	debug.FreeOSMemory()
	serve(func(command string) int {
		switch command {
		case "watch":
			atomic.StoreInt32(&watching, 1)
			go watch()
		case "stall":
			atomic.StoreInt32(&watching, 0)
			return int((<-stalls).Microseconds())
		case "fork":
			return int(timeFork().Microseconds())
		}
		return 0
	})
}
