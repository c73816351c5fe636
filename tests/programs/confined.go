// After a line of input, installs a filter that kills for process_vm_readv, and calls mark at once.
package main

import (
	"fmt"
	"runtime"
	"syscall"
	"unsafe"
)

type item struct{ id int }

var last *item

//go:noinline
func mark(it *item) { last = it }

//go:noinline
func installSeccomp() {
	const setNoNewPrivs, setSeccomp, modeFilter = 38, 22, 2
	reading := map[string]uint32{"amd64": 310, "arm64": 270}[runtime.GOARCH]
	filter := []syscall.SockFilter{
		{Code: syscall.BPF_LD | syscall.BPF_W | syscall.BPF_ABS},
		{Code: syscall.BPF_JMP | syscall.BPF_JEQ, Jf: 1, K: reading},
		{Code: syscall.BPF_RET, K: 0x80000000},
		{Code: syscall.BPF_RET, K: 0x7fff0000},
	}
	program := syscall.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	syscall.RawSyscall6(syscall.SYS_PRCTL, setNoNewPrivs, 1, 0, 0, 0, 0)
	_, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, setSeccomp, modeFilter,
		uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		panic(errno)
	}
}

func main() {
	runtime.LockOSThread()
	fmt.Println("ready")
	fmt.Scanln()
	installSeccomp()
	for id := 0; id < 10; id++ {
		mark(&item{id})
	}
}
