package tools

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // these register their formats with image.Decode
	"image/jpeg"
	_ "image/png"
	"net/http"
	"path"
	"sync"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/wording"
)

// An image that a provider refuses would fail every later turn of its session, so each is held to what all
// of them take: PNG or JPEG, 5 MB once in base64, and 2000 pixels a side.
const (
	maxImageBytes = 5_000_000 / 4 * 3
	maxImageSide  = 2000
	maxPixels     = 52_000_000
)

// decoding lets one large image at a time take up memory.
var decoding sync.Mutex

// show is the result for a file that is not text.
func show(name string, data []byte) (Result, error) {
	picture, err := ForModel(name, data)
	if errors.Is(err, image.ErrFormat) {
		return Result{}, fmt.Errorf("%s is neither text nor an image that can be shown: it is %s of %s",
			name, wording.Count(len(data), "byte"), http.DetectContentType(data))
	}
	if err != nil {
		return Result{}, fmt.Errorf("the image %s cannot be shown: %w", name, err)
	}
	return Result{Text: fmt.Sprintf("[The image %s.]", name), Images: []chat.File{picture}}, nil
}

// ForModel returns an image as it is if it can, and otherwise as a smaller JPEG.
func ForModel(name string, data []byte) (chat.File, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	side := max(size.Width, size.Height)
	most := maxPixels
	if size.ColorModel == color.RGBA64Model || size.ColorModel == color.NRGBA64Model || size.ColorModel == color.Gray16Model {
		most /= 2 // each can take twice the memory
	}
	switch {
	case err != nil:
		return chat.File{}, err
	case side > most || size.Width*size.Height > most:
		return chat.File{}, fmt.Errorf("it has more than %d megapixels", most/1_000_000)
	case whole(format, data) && side <= maxImageSide && len(data) <= maxImageBytes:
		return chat.NewFile(path.Base(name), "image/"+format, data), nil
	}

	decoding.Lock()
	defer decoding.Unlock()
	source, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return chat.File{}, err
	}
	fit := func(n int) int { return max(1, n*maxImageSide/max(side, maxImageSide)) }
	canvas := image.NewRGBA(image.Rect(0, 0, fit(size.Width), fit(size.Height)))
	draw.Draw(canvas, canvas.Rect, image.White, image.Point{}, draw.Src) // JPEG has no transparency
	draw.ApproxBiLinear.Scale(canvas, canvas.Rect, source, source.Bounds(), draw.Over, nil)
	if format == "jpeg" {
		canvas = upright(canvas, orientation(data))
	}
	var out bytes.Buffer
	err = jpeg.Encode(&out, canvas, &jpeg.Options{Quality: 85})
	return chat.NewFile(path.Base(name), "image/jpeg", out.Bytes()), err
}

// whole reports whether data is a PNG or a JPEG that ends as one should. A provider refuses one that was cut short,
// which its header does not show.
func whole(format string, data []byte) bool {
	return format == "png" && bytes.HasSuffix(data, []byte("IEND\xae\x42\x60\x82")) ||
		format == "jpeg" && bytes.HasSuffix(data, []byte("\xff\xd9"))
}
