// Waits in a system call, two calls deep.
package main

import (
	"fmt"
	"runtime"
	"syscall"
)

func init() { runtime.LockOSThread() }

//go:noinline
func awaitInput() {
	syscall.Read(0, make([]byte, 1))
}

func main() {
	fmt.Println("ready")
	awaitInput()
}
