package deployers

import (
	"cmp"
	"encoding/binary"
	"io"
	"os"

	"github.com/cast-runtime/cast/internal/fault"
)

// Binary returns the path of the program to ship to a Linux host whose architecture is amd64 or arm64:
// CAST_RUNTIME_BINARY, or else the server's own. It fails if that would not run there.
func Binary(settings Settings, arch string) (string, error) {
	own, _ := os.Executable() // without it, opening fails below
	path := cmp.Or(settings("CAST_RUNTIME_BINARY"), own)
	file, err := os.Open(path)
	if err != nil {
		return "", fault.New(fault.Invalid, "the runtime to ship cannot be read (%v): set CAST_RUNTIME_BINARY to a cast-runtime", err)
	}
	defer file.Close()
	if !isStatic(file, arch) {
		return "", fault.New(fault.Invalid,
			"the host needs a static cast-runtime for linux/%s, and %s is not one: set CAST_RUNTIME_BINARY to such a build", arch, path)
	}
	return path, nil
}

// ReadBinary returns the content of [Binary].
func ReadBinary(settings Settings, arch string) ([]byte, error) {
	path, err := Binary(settings, arch)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// isStatic reads the few fields that it needs, since debug/elf would bring DWARF into the program.
func isStatic(program io.ReaderAt, arch string) bool {
	const interpreter = 3 // the segment that names a dynamic loader
	var header [64]byte
	order := binary.LittleEndian
	if _, err := program.ReadAt(header[:], 0); err != nil || string(header[:4]) != "\x7fELF" ||
		order.Uint16(header[18:]) != map[string]uint16{"amd64": 62, "arm64": 183}[arch] {
		return false
	}
	table, size, count := int64(order.Uint64(header[32:])), int64(order.Uint16(header[54:])), int64(order.Uint16(header[56:]))
	for i := range count {
		var kind [4]byte
		if _, err := program.ReadAt(kind[:], table+i*size); err != nil || order.Uint32(kind[:]) == interpreter {
			return false
		}
	}
	return true
}
