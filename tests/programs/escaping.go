// An argument that moves to the heap, and a result that is not set yet.
package main

var kept *int

//go:noinline
func increase(n int) int {
	n++
	kept = &n // moved
	return n
}

func main() {
	increase(41)
}
