package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
)

// scope is as much of a test as the project's fakes and clients ask for, so that a program can use them.
type scope struct {
	testing.TB
	name     string
	failed   atomic.Bool
	cleanups []func()
}

// within runs work as a test is run, cleans up after it, and reports whether it passed.
func within(name string, work func(*scope)) bool {
	t, done := &scope{name: name}, make(chan struct{})
	go func() {
		defer close(done)
		work(t)
	}()
	<-done
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	return !t.Failed()
}

func (t *scope) Helper()                  {}
func (t *scope) Name() string             { return t.name }
func (t *scope) Context() context.Context { return context.Background() }
func (t *scope) Cleanup(cleanup func())   { t.cleanups = append(t.cleanups, cleanup) }
func (t *scope) Fail()                    { t.failed.Store(true) }
func (t *scope) Failed() bool             { return t.failed.Load() }
func (t *scope) Fatal(args ...any)        { t.Fatalf("%s", fmt.Sprint(args...)) }

// Skip fails, since a table with holes would pass for a whole one.
func (t *scope) Skip(args ...any) { t.Fatal(args...) }

func (t *scope) Logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", t.name, fmt.Sprintf(format, args...))
}

func (t *scope) Errorf(format string, args ...any) {
	t.Logf(format, args...)
	t.Fail()
}

func (t *scope) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	runtime.Goexit()
}

// scratch is on a disk, as /tmp may not be.
func scratch(t *scope) string { return built(t, "bench/scratch") }

func (t *scope) TempDir() string {
	dir, err := os.MkdirTemp(scratch(t), "")
	t.check(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (t *scope) check(err error) {
	if err != nil {
		t.Fatal(err)
	}
}
