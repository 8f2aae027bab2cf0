package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"io/fs"
	"mime"
	"path"
	"strings"
	"unicode"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/wording"
	"github.com/cast-runtime/cast/tools/sandbox"
)

const (
	maxNameBytes = 200
	maxImages    = 20
)

// Receive puts a message's files in the workspace. It returns a note that tells the model where they are,
// and the images to show it. Called again after a crash, it makes no second copies.
func Receive(ctx context.Context, box sandbox.Sandbox, files []chat.File) (note string, images []chat.File, _ error) {
	var lines []string
	for _, file := range files {
		name, err := place(ctx, box, safeName(file), file)
		if err != nil {
			return "", nil, err
		}
		line := fmt.Sprintf("[Attached, and saved in the workspace: %q, %s.", name, wording.Count(len(file.Data), "byte"))
		if len(images) < maxImages {
			if picture, err := ForModel(name, file.Data); err == nil {
				images = append(images, picture)
			} else if !errors.Is(err, image.ErrFormat) {
				line += fmt.Sprintf(" It cannot be shown as an image: %v.", err)
			}
		}
		lines = append(lines, line+"]")
	}
	return strings.Join(lines, "\n"), images, nil
}

// place never replaces anything. When the name is taken it adds the start of the content's hash, which finds
// a free one at once however many files share the name.
func place(ctx context.Context, box sandbox.Sandbox, name string, file chat.File) (string, error) {
	extension := path.Ext(name)
	stem := strings.TrimSuffix(name, extension) + "-" + file.Hash[:6]
	for n := 1; ctx.Err() == nil; n++ {
		err := box.Create(ctx, name, file.Data)
		if !errors.Is(err, fs.ErrExist) {
			return name, err
		}
		if there, err := box.Read(ctx, name); err == nil && bytes.Equal(there, file.Data) {
			return name, nil
		}
		if name = stem + extension; n > 1 {
			name = fmt.Sprintf("%s-%d%s", stem, n, extension)
		}
	}
	return "", ctx.Err()
}

// safeName keeps the last step of the name that a client gave. It never starts with a dot or a dash: such a
// file would set up git or a shell, or pass for a command's option.
func safeName(file chat.File) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || strings.ContainsRune("$`\"", r) {
			return '_'
		}
		return r
	}, file.Name[strings.LastIndexAny(file.Name, `/\`)+1:])
	name = strings.TrimSpace(name)
	if strings.Trim(name, ".") == "" {
		return "upload" + extensionOf(file.MediaType)
	}
	if name[0] == '.' || name[0] == '-' {
		name = "_" + name
	}
	if extension := path.Ext(name); len(name) > maxNameBytes {
		return name[:boundary(name, maxNameBytes-20)] + extension[:boundary(extension, 20)]
	}
	return name
}

// extensionOf prefers the extension that repeats the subtype, as the system's list has several for most.
func extensionOf(mediaType string) string {
	kind, _, _ := mime.ParseMediaType(mediaType)
	if kind == "text/plain" {
		return ".txt"
	}
	extensions, _ := mime.ExtensionsByType(kind)
	for _, extension := range extensions {
		if len(extensions) == 1 || extension[1:] == path.Base(kind) {
			return extension
		}
	}
	return ""
}
