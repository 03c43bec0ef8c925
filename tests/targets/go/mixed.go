// Holds what C has allocated: by a pointer, by an integer, and not at all.
package main

/*
#include <stdlib.h>
struct opaque;
static struct opaque *open_handle(void) { return calloc(1, 200); }
static void lose(void) { void *volatile lost = calloc(1, 312); lost = NULL; }
*/
import "C"

import "unsafe"

type Buffer struct {
	Data unsafe.Pointer
	Size [3]int
}

type Handle struct {
	Opaque *C.struct_opaque
	Number [4]int
}

var (
	buffers []*Buffer
	handles []*Handle
)

func main() {
	for i := 0; i < 500; i++ {
		buffers = append(buffers, &Buffer{Data: C.calloc(1, 104)})
		handles = append(handles, &Handle{Opaque: C.open_handle()})
		C.lose()
	}
	serve(func(string) int { return 0 })
}
