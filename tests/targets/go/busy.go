// Passes a fixed number of tokens between stacks, channels, maps and closures, while it allocates
// and collects without rest. Each token checks itself; "check" answers once all workers have gone on.
package main

import (
	"runtime"
	"sync"
	"sync/atomic"
)

const workers = 8

// With the argument "small", the heap is as small as a fuzzer needs it.
var tokens, deepest, largest = func() (int, int, int) {
	if argument(1) == "small" {
		return 140, 4, 80
	}
	return 3000, 60, 5000
}()

type Token struct {
	number  int
	payload *Payload
	pad     [5]int
	noise   []byte
	scratch []*Payload
}

type Payload struct {
	pad    [11]int
	number int
	text   string
}

var (
	pool   = make(chan *Token, tokens)
	lock   sync.Mutex
	parked = map[int]any{}
	rounds [workers]int64
)

//go:noinline
func (token *Token) renew(round int) {
	if token.payload.number != token.number || token.payload.pad[10] != ^token.number {
		fail("a payload is damaged")
	}
	for _, b := range token.noise {
		if b != byte(token.number) {
			fail("a buffer is damaged")
		}
	}
	token.payload = &Payload{number: token.number}
	token.payload.pad[10] = ^token.number
	token.noise = make([]byte, round%300)
	for i := range token.noise {
		token.noise[i] = byte(token.number)
	}
	if token.scratch = nil; round%64 == 0 {
		token.scratch = make([]*Payload, round%largest)
	}
}

type carrier struct {
	depth int
	token *Token
}

// Each level holds a token that nothing else does, and the stack grows and is moved.
//
//go:noinline
func descend(above *carrier, round int) {
	var guard [24]int
	for i := range guard {
		guard[i] = round + i
	}
	own := carrier{above.depth - 1, <-pool}
	defer func() { pool <- own.token }()
	if own.depth > 0 {
		descend(&own, round+1)
	}
	own.token.renew(round)
	own.token, above.token = above.token, own.token
	for i := range guard {
		if guard[i] != round+i {
			fail("a stack is damaged")
		}
	}
}

func exchange(token *Token, round int) *Token {
	lock.Lock()
	defer lock.Unlock()
	other := parked[round%100].(*Token)
	parked[round%100] = token
	return other
}

func work(index int) {
	for round := index; ; round += 7 {
		token := exchange(<-pool, round)
		done := make(chan *Token)
		go func() {
			top := carrier{round % deepest, token}
			descend(&top, round)
			done <- top.token
		}()
		last := <-done
		// With no call in it, this can only be preempted by a signal.
		for i := 0; i < 20000; i++ {
			last.pad[i%5] += i
		}
		pool <- last
		atomic.AddInt64(&rounds[index], 1)
	}
}

func main() {
	for i := 0; i < tokens; i++ {
		token := &Token{number: i, payload: &Payload{number: i}}
		token.payload.pad[10] = ^i
		if i < 100 {
			parked[i] = token
		} else {
			pool <- token
		}
	}
	for i := 0; i < workers; i++ {
		go work(i)
	}
	go func() {
		for {
			runtime.GC()
		}
	}()
	serve(func(string) int {
		for i := range rounds {
			for before := atomic.LoadInt64(&rounds[i]); atomic.LoadInt64(&rounds[i]) == before; {
				runtime.Gosched()
			}
		}
		return 0
	})
}
