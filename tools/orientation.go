package tools

import (
	"bytes"
	"encoding/binary"
	"image"
)

// orientation returns a JPEG's EXIF orientation, from 1 to 8. Cameras store a photo as the sensor saw it, and note
// there how to turn it. 1 is upright, and stands for a note that is missing or broken too.
func orientation(jpeg []byte) int {
	_, exif, _ := bytes.Cut(jpeg[:min(len(jpeg), 1<<17)], []byte("Exif\x00\x00"))
	if len(exif) < 8 {
		return 1
	}
	var order binary.ByteOrder = binary.BigEndian
	if exif[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := exif[min(uint64(order.Uint32(exif[4:])), uint64(len(exif)-2)):]
	const entrySize, orientationTag = 12, 0x112
	for count, entry := order.Uint16(directory), directory[2:]; count > 0 && len(entry) >= entrySize; count, entry = count-1, entry[entrySize:] {
		if value := order.Uint16(entry[8:]); order.Uint16(entry) == orientationTag && value >= 1 && value <= 8 {
			return int(value)
		}
	}
	return 1
}

// upright turns and mirrors a picture as its orientation asks.
func upright(picture *image.RGBA, orientation int) *image.RGBA {
	if orientation == 1 {
		return picture
	}
	right, bottom := picture.Rect.Dx()-1, picture.Rect.Dy()-1
	turned := image.NewRGBA(picture.Rect)
	if orientation >= 5 {
		turned = image.NewRGBA(image.Rect(0, 0, bottom+1, right+1))
	}
	for y := range bottom + 1 {
		for x := range right + 1 {
			to := [...]image.Point{
				2: {X: right - x, Y: y}, 3: {X: right - x, Y: bottom - y}, 4: {X: x, Y: bottom - y},
				5: {X: y, Y: x}, 6: {X: bottom - y, Y: x}, 7: {X: bottom - y, Y: right - x}, 8: {X: y, Y: right - x},
			}[orientation]
			turned.SetRGBA(to.X, to.Y, picture.RGBAAt(x, y))
		}
	}
	return turned
}
