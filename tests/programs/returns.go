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

func main() {
	sum([]int{4, 5, 6})
	println(fetch(6))
}
