// A service with a steady heap, garbage, and the leak that its argument names.
package main

import (
	"strconv"
	"time"
	"unsafe"
)

type Session struct {
	ID      int
	User    string
	History [20]int64
	Parent  *Session
}

type Job struct {
	Number int
	Input  [9]int
	Next   *Job
}

var (
	sessions = map[int]*Session{}
	headers  [][]byte
	recent   [5000]*Session
	requests int
)

//go:noinline
func remember(session *Session) {
	sessions[session.ID] = session
}

// The header keeps the whole message alive.
//
//go:noinline
func keepHeader(message []byte) {
	headers = append(headers, message[:16])
}

//go:noinline
func lookUp(key int, result chan int) {
	result <- key // nobody receives this
}

func collectJobs(arrivals chan int) {
	var backlog *Job
	for number := range arrivals {
		backlog = &Job{Number: number, Next: backlog}
	}
	recent[0].ID = backlog.Number
}

func handle(kind string, arrivals chan int) {
	requests++
	session := &Session{ID: requests, User: "user " + strconv.Itoa(requests)}
	recent[requests%len(recent)] = &Session{ID: requests}
	switch {
	case kind == "map":
		remember(session)
	case kind == "slice" && requests%100 == 0:
		keepHeader(make([]byte, 40000))
	case kind == "goroutines" && requests%10 == 0:
		go lookUp(requests, make(chan int))
	case kind == "local":
		arrivals <- requests
	}
}

func main() {
	arrivals := make(chan int, 100)
	go collectJobs(arrivals)
	for range recent {
		handle("", arrivals)
	}
	go func() {
		for range time.Tick(5 * time.Millisecond) {
			for i := 0; i < 100; i++ {
				handle(argument(1), arrivals)
			}
		}
	}()
	addresses := map[string]unsafe.Pointer{
		"main.sessions": unsafe.Pointer(&sessions),
		"main.headers":  unsafe.Pointer(&headers),
	}
	serve(func(variable string) int { return int(uintptr(addresses[variable])) })
}
