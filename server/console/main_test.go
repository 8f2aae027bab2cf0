package console_test

import (
	"testing"

	"github.com/cast-runtime/cast/internal/browsertest"
	"github.com/cast-runtime/cast/server"
)

func TestMain(m *testing.M) {
	server.ServeAsChild()
	defer browsertest.Close()
	m.Run()
}
