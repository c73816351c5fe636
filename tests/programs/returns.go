package main

//go:noinline
func fetch(request int) int {
	return request * 7
}

func main() {
	println(fetch(6))
}
