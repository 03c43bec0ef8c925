// What the Go test programs share. They import little, since each import is compiled for each
// version of Go.
package main

import (
	"runtime"
	"strconv"
	"syscall"
)

func say(line string) {
	syscall.Write(1, []byte(line+"\n"))
}

func fail(why string) {
	println(why)
	syscall.Exit(1)
}

func argument(index int) string {
	if index >= len(arguments) {
		return ""
	}
	return arguments[index]
}

var arguments = readArguments()

func readArguments() (words []string) {
	var text [4096]byte
	file, _ := syscall.Open("/proc/self/cmdline", syscall.O_RDONLY, 0)
	length, _ := syscall.Read(file, text[:])
	syscall.Close(file)
	for start, i := 0, 0; i < length; i++ {
		if text[i] == 0 {
			words = append(words, string(text[start:i]))
			start = i + 1
		}
	}
	return words
}

var statistics runtime.MemStats

// Says "ready", and answers each line of input with "= NUMBER", until the input ends. The commands
// "objects" and "bytes" collect, and give the runtime's own figures.
func serve(obey func(command string) int) {
	say("ready")
	var line []byte
	for next := make([]byte, 1); ; {
		count, err := syscall.Read(0, next)
		if err == syscall.EINTR {
			continue
		}
		if count <= 0 {
			syscall.Exit(0)
		}
		if next[0] != '\n' {
			line = append(line, next[0])
			continue
		}
		say("= " + strconv.Itoa(answer(string(line), obey)))
		line = line[:0]
	}
}

func answer(command string, obey func(string) int) int {
	if command != "objects" && command != "bytes" {
		return obey(command)
	}
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&statistics)
	if command == "objects" {
		return int(statistics.HeapObjects)
	}
	return int(statistics.HeapAlloc)
}
