// The part of the zoo that needs Go 1.24: what only a cleanup or a weak pointer refers to.
package main

import (
	"runtime"
	"weak"
)

type InCleanup struct {
	a [22]int
	p *int
}

var (
	watched []*[7]*Inner
	weakly  []weak.Pointer[Dead]
)

// Half are for objects that live on. The others are due, and the first of those never returns.
func addCleanups() {
	for i := 0; i < 400; i++ {
		object := new([7]*Inner)
		if i%2 == 0 {
			watched = append(watched, object)
		}
		runtime.AddCleanup(object, func(argument *InCleanup) { <-never; escape(argument) }, &InCleanup{})
		weakly = append(weakly, weak.Make(escape(&Dead{})))
	}
	cleanups = 400
}

func init() { newerParts = addCleanups }
