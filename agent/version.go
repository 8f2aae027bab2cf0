package agent

import (
	"strconv"
	"strings"

	"github.com/cast-runtime/cast/internal/fault"
)

// Version is a release's major, minor and patch numbers. 1.10 and 1.10.0 are one version.
type Version [3]int

// ParseVersion reads MAJOR.MINOR or MAJOR.MINOR.PATCH.
func ParseVersion(text string) (Version, error) {
	var version Version
	parts := strings.SplitN(text, ".", len(version))
	for i, part := range parts {
		number, err := strconv.ParseUint(part, 10, 31)
		if err != nil || len(parts) < 2 || part != strconv.FormatUint(number, 10) {
			return Version{}, fault.New(fault.Invalid, "%s is not a version; write two or three numbers with no leading zeros, like 1.10 or 2.0.1", quote(text))
		}
		version[i] = int(number)
	}
	return version, nil
}
