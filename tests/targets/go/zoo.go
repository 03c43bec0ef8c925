// Holds a known number of objects in each way that Go has. tests/system/go_test.c has the numbers.
package main

import (
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
)

type Session struct {
	ID     int
	User   string
	Orders []Order
	Tags   map[string]int
	Score  float64
	Extra  any
}

type Order struct {
	Item  string
	Count int32
	Paid  bool
}

type Link struct {
	Weight [3]int
	Next   *Link
}

type Shape interface{ Area() int }

type Circle struct {
	Radius [4]int
	Name   string
}

type Square struct{ Sides [5]int }

func (c *Circle) Area() int { return c.Radius[0] }
func (s Square) Area() int  { return s.Sides[0] }

type Tree[T any] struct {
	Value       T
	Count       [2]int
	Left, Right *Tree[T]
}

// Large enough for a header from Go 1.22 on, and for a span of its own.
type Wide struct {
	Pad  [100]int
	Leaf *InWide
}

type Huge struct {
	Pad    [40000]int
	Leaves [3]*InHuge
}

// Its first field fits the same size class, and has the same pointers.
type Outer struct {
	Inner
	More int
}

type Inner struct {
	Name string
	Pad  [9]int
}

// Each has a layout of its own, so that a stripped program tells them apart.
type (
	InWide struct {
		a, b int
		p    *int
		q    [3]int
	}
	InHuge struct {
		a, b, c int
		p       *int
		q       [3]int
	}
	InChannel struct {
		a [6]int
		p *int
	}
	InClosure struct {
		a [7]int
		p *int
	}
	InLocal struct {
		a [8]int
		p *int
	}
	InAddressed struct {
		a [9]int
		p *int
	}
	InDefer struct {
		a [10]int
		p *int
	}
	InAtomic struct {
		a [11]int
		p *int
	}
	InLiteral struct {
		a [12]int
		p *int
	}
	InTable struct {
		a [13]int
		p *int
	}
	InKey struct {
		a [14]int
		p *int
	}
	InBigValue struct {
		a [15]int
		p *int
	}
	InSyncMap struct {
		a [16]int
		p *int
	}
	Finalized struct {
		a [17]int
		p *int
	}
	InSender struct {
		a [18]int
		p *int
	}
	Garbage struct {
		a [19]int
		p *int
	}
	Dead struct {
		a [20]int
		p *int
	}
)

// These two have one layout, so only an interface tells them apart.
type (
	Sender struct {
		a [21]int
		p *int
	}
	Receiver Sender
)

func (s *Sender) Area() int   { return s.a[0] }
func (r *Receiver) Area() int { return r.a[1] }

type BigValue struct {
	Pad  [20]int
	Leaf *InBigValue
}

type Registry struct {
	Name  string
	Items []*InLiteral
}

var (
	sessions  = map[string]*Session{}
	chain     *Link
	shapes    []Shape
	forest    *Tree[string]
	wides     []*Wide
	huge      *Huge
	inners    []*Inner
	outers    []*Outer
	queue     chan *InChannel
	callbacks []func() int
	current   atomic.Pointer[[]*InAtomic]
	registry  = &Registry{Name: "static"}
	table     [700]*InTable
	byKey     = map[*InKey]struct{}{}
	bigValues = map[int]BigValue{}
	numbers   = map[int32]int64{}
	shared    sync.Map
	copies    []string
	discard   any

	never   = make(chan struct{})
	unread  = make(chan *InSender)
	started sync.WaitGroup
)

//go:noinline
func grow[T any](depth int, value T) *Tree[T] {
	if depth == 0 {
		return nil
	}
	return &Tree[T]{Value: value, Left: grow(depth-1, value), Right: grow(depth-1, value)}
}

//go:noinline
func escape[T any](pointer *T) *T {
	discard = pointer
	discard = nil
	return pointer
}

//go:noinline
func holdLocally() {
	dead := escape(&Dead{})
	kept := escape(&InLocal{})
	started.Done()
	escape(dead)
	<-never // waits with a local
	escape(kept)
}

type pair struct {
	count int
	item  *InAddressed
}

//go:noinline
func waitWith(both *pair) {
	started.Done()
	<-never
	both.count = both.item.a[0]
}

func holdAddressed() {
	waitWith(&pair{item: escape(&InAddressed{})})
}

func holdDeferred(times int) {
	for i := 0; i < times; i++ {
		item := escape(&InDefer{})
		defer func() { escape(item) }()
	}
	started.Done()
	select {}
}

//go:noinline
func holdArgument(shape Shape) {
	started.Done()
	<-never
	shape.Area()
}

func send() {
	item := &InSender{}
	started.Done()
	unread <- item
}

func fillCollections() {
	for i := 0; i < 20000; i++ {
		name := "user number " + strconv.Itoa(100000+i)
		session := &Session{ID: i, User: name, Score: 1.5, Extra: Square{[5]int{i}}, Orders: make([]Order, 3)}
		session.Orders[0] = Order{"tea", -2, true}
		if i%10 == 0 {
			session.Tags = map[string]int{"level": 7}
		}
		sessions[name] = session
	}
	for i := 0; i < 1001; i++ {
		byKey[&InKey{}] = struct{}{}
		bigValues[i] = BigValue{Leaf: &InBigValue{}}
		shared.Store(i, &InSyncMap{})
	}
	for i := int32(0); i < 30000; i++ {
		numbers[i] = 1
	}
	for i := 0; i < 500; i++ {
		copies = append(copies, string([]byte("the same text, and not a short one")))
	}
}

func fillStructures() {
	for i := 0; i < 30000; i++ {
		chain = &Link{Next: chain}
	}
	for i := 0; i < 1002; i++ {
		shapes = append(shapes, &Circle{Name: "round"})
		wides = append(wides, &Wide{Leaf: &InWide{}})
		outer := &Outer{}
		inners = append(inners, &outer.Inner)
		outers = append(outers, outer)
	}
	forest = grow(10, "leaf")
	huge = &Huge{Leaves: [3]*InHuge{{}, {}, {}}}
	queue = make(chan *InChannel, 2000)
	var atomics []*InAtomic
	for i := 0; i < 1003; i++ {
		queue <- &InChannel{}
		item := &InClosure{}
		callbacks = append(callbacks, func() int { return item.a[0] })
		atomics = append(atomics, &InAtomic{})
		registry.Items = append(registry.Items, &InLiteral{})
	}
	current.Store(&atomics)
	for i := range table {
		table[i] = &InTable{}
	}
}

func startGoroutines() {
	started.Add(100 + 50 + 1 + 25 + 2*30)
	for i := 0; i < 100; i++ {
		go holdLocally() // starts the holders
	}
	for i := 0; i < 50; i++ {
		go holdAddressed()
	}
	go holdDeferred(40)
	for i := 0; i < 25; i++ {
		go send()
	}
	for i := 0; i < 30; i++ {
		go holdArgument(&Sender{})
		go holdArgument(&Receiver{})
	}
	started.Wait()
}

// The first finalizer to run never returns, so the others queue up behind it.
func finalizeSome() {
	for i := 0; i < 150; i++ {
		runtime.SetFinalizer(&Finalized{}, func(object *Finalized) { <-never; escape(object) })
	}
}

// cleanups.go sets these.
var (
	newerParts = func() {}
	cleanups   int
)

func main() {
	fillCollections()
	fillStructures()
	startGoroutines()
	finalizeSome()
	newerParts()
	runtime.GC()
	finalizeSome()
	debug.SetGCPercent(-1)
	serve(func(command string) int {
		for i := 0; command == "litter" && i < 50000; i++ {
			escape(&Garbage{a: [19]int{1}})
		}
		return cleanups
	})
}
