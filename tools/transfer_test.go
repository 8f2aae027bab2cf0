package tools_test

import (
	"bytes"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/tools"
	"github.com/cast-runtime/cast/tools/sandbox"
)

func picture(width, height int) []byte {
	var out bytes.Buffer
	check(png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height))))
	return out.Bytes()
}

func TestReadShowsImages(t *testing.T) {
	w := newWorkspace(t)
	w.put("small.jpg", string(picture(3, 2)))
	got := w.call("read", args{"path": "small.jpg"}).Images
	if len(got) != 1 || got[0].MediaType != "image/png" || !bytes.Equal(got[0].Data, picture(3, 2)) {
		t.Errorf("a small image: got %v", got)
	}
	w.put("wide.png", string(picture(4000, 10)))
	got = w.call("read", args{"path": "wide.png"}).Images
	if size, format, _ := image.DecodeConfig(bytes.NewReader(got[0].Data)); size.Width != 2000 || size.Height != 5 || "image/"+format != got[0].MediaType {
		t.Errorf("a wide image: got %s of %v", format, size)
	}
	w.put("broken.png", string(picture(3, 2)[:20]))
	w.fails("read", args{"path": "broken.png"}, "cannot be shown")
	w.put("half.png", string(picture(3, 2)[:45])) // its header is whole
	w.fails("read", args{"path": "half.png"}, "cannot be shown")
	w.put("vast.gif", "GIF89a\xff\xff\xff\xff\x00\x00\x00")
	w.fails("read", args{"path": "vast.gif"}, "megapixels")
}

func TestAShrunkPhotoIsUpright(t *testing.T) {
	photo := image.NewGray(image.Rect(0, 0, 2400, 48))
	draw.Draw(photo, image.Rect(0, 0, 24, 24), image.White, image.Point{}, draw.Src)
	var plain bytes.Buffer
	check(jpeg.Encode(&plain, photo, nil))
	// Each note leads to where the white corner belongs, in a picture of 2000 by 40 or of 40 by 2000.
	notes := map[string]image.Point{"": {}, "MM\x00*\xff\xff\xff\xff": {}, "II*\x00\x08\x00\x00\x00\x01\x00\x12\x01\x03\x00\x01\x00\x00\x00\x06\x00\x00\x00": image.Pt(39, 0)}
	for value, corner := range [][2]int{1: {0, 0}, {1999, 0}, {1999, 39}, {0, 39}, {0, 0}, {39, 0}, {39, 1999}, {0, 1999}, {0, 0}} {
		notes["MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"+string(rune(value))+"\x00\x00"] = image.Pt(corner[0], corner[1])
	}
	for note, corner := range notes {
		data := slices.Concat([]byte{0xff, 0xd8, 0xff, 0xe1, 0, byte(8 + len(note))}, []byte("Exif\x00\x00"+note), plain.Bytes()[2:])
		shown := must(jpeg.Decode(bytes.NewReader(must(tools.ForModel("photo.jpg", data)).Data)))
		if red, _, _, _ := shown.At(corner.X, corner.Y).RGBA(); red < 0x8000 || !corner.In(shown.Bounds()) {
			t.Errorf("%q: %v of %v is not white", note, corner, shown.Bounds())
		}
	}
}

func TestUploadsGetSafeFreeNames(t *testing.T) {
	w := newWorkspace(t)
	w.put("taken.txt", "mine")
	check(os.Symlink("../escaped", w.path("link")))
	upload := func(name, mediaType, content string) chat.File { return chat.NewFile(name, mediaType, []byte(content)) }
	for want, file := range map[string]chat.File{
		"résumé 1.pdf":                    upload(`C:\Users\me\résumé 1.pdf`, "", "\x00\xff"),
		"up":                              upload("../../up", "", "b"),
		"_.bashrc":                        upload(".bashrc", "", "c"),
		"_-rf":                            upload("-rf", "", "d"),
		"a_b_(c)":                         upload("a\nb$(c)", "", "e"),
		"upload.txt":                      upload("..", "text/plain; charset=utf-8", "f"),
		"upload.png":                      upload("", "image/png", string(picture(1, 1))),
		"taken-ca9781.txt":                upload("taken.txt", "", "a"),
		"link-ca9781":                     upload("link", "", "a"),
		strings.Repeat("é", 90) + ".json": upload(strings.Repeat("é", 300)+".json", "", "g"),
	} {
		for range 2 { // as after a crash
			note, images, err := tools.Receive(t.Context(), w.Sandbox, []chat.File{file})
			if err != nil || !strings.Contains(note, fmt.Sprintf("%q", want)) || w.get(want) != string(file.Data) || (len(images) == 1) != (want == "upload.png") {
				t.Errorf("%q: got %q, %d images, %v", file.Name, note, len(images), err)
			}
		}
	}
	if entries := must(os.ReadDir(w.path(".."))); len(entries) != 1 || w.get("taken.txt") != "mine" {
		t.Errorf("an upload replaced a file or left the workspace: %v", entries)
	}
}

func (w *workspace) artifacts(change func()) (names []string, files []chat.File, leftOut []string) {
	since := time.Now()
	sandbox.ClockPasses(since)
	change()
	files, leftOut, err := tools.Artifacts(w.t.Context(), w.Scope, since)
	check(err)
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names, files, leftOut
}

func TestArtifacts(t *testing.T) {
	w := newWorkspace(t)
	if names, _, _ := w.artifacts(func() {}); names != nil {
		t.Errorf("with no workspace: got %v", names)
	}
	w.put("same", "a")
	w.put("changed", "a")
	names, files, leftOut := w.artifacts(func() {
		w.put("changed", "b")
		check(os.Chtimes(w.path("changed"), time.Unix(1, 0), time.Unix(1, 0)))
		w.put("a/deep.png", "\x00\xff\r\n")
		w.put(".git/HEAD", "no")
		w.put("../outside", "no")
		check(os.Symlink("../outside", w.path("link")))
		w.put("key", secret)
		w.put("huge", "")
		check(os.Truncate(w.path("huge"), sandbox.MaxFile+1))
	})
	if !slices.Equal(names, []string{"changed", "a/deep.png"}) || string(files[1].Data) != "\x00\xff\r\n" || files[1].MediaType != "image/png" {
		t.Errorf("got %v", files)
	}
	if want := []string{"huge: it is larger than 32 MiB", "key: it holds a secret"}; !slices.Equal(leftOut, want) {
		t.Errorf("left out %q", leftOut)
	}

	names, _, leftOut = w.artifacts(func() {
		for i := range 100 {
			w.put(fmt.Sprintf("build/%02d", i), "")
		}
		w.put("report.md", "")
	})
	if len(names) != 100 || names[0] != "report.md" || !slices.Equal(leftOut, []string{"build/99: a run returns at most 100 files"}) {
		t.Errorf("got %d files from %s, and left out %q", len(names), names[0], leftOut)
	}
}
