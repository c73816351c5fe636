package main

//go:noinline
func fetch(request int) int {
	return request * 7
}

//go:noinline
func sum(xs []int) int {
	println(xs)
	return xs[0] + len(xs)
}

type path string

//go:noinline
func serve(name path) int {
	return len(name)
}

func main() {
	for _, letter := range "aba" {
		serve("/" + path(letter))
	}
	sum([]int{4, 5, 6})
	println(fetch(6))
}
