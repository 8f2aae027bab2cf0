package a2a

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/http"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/memory"
)

// readParts takes the parts of either dialect.
func readParts(parts []part) ([]memory.Part, error) {
	read := make([]memory.Part, len(parts))
	for i, p := range parts {
		f := file{p.Raw, p.URL, p.Filename, p.MediaType}
		if p.File != nil {
			f = *p.File
		}
		hasData := firstGiven(p.Data) != nil
		hasFile := f.Bytes != nil && len(*f.Bytes) > 0 || f.URI != ""
		switch {
		case f.Bytes != nil && *f.Bytes == nil:
			return nil, invalidParams.because("the file in part %d is not base64", i+1)
		case hasData && hasFile, (hasData || hasFile) && p.Text != nil && *p.Text != "":
			return nil, invalidParams.because("part %d has more than one of text, data and a file: give each a part of its own", i+1)
		case p.Text != nil && !hasData && !hasFile:
			read[i].Text = *p.Text
		case hasData:
			read[i].Data = p.Data
		case f.Bytes != nil && (len(*f.Bytes) > 0 || f.URI == ""):
			upload := chat.NewFile(f.Name, cmp.Or(f.MimeType, http.DetectContentType(*f.Bytes)), *f.Bytes)
			read[i].File = &upload
		case f.URI != "":
			read[i].Link = &memory.Link{URL: f.URI, Name: f.Name, MediaType: f.MimeType}
		default:
			return nil, invalidParams.because(`part %d has no content: give it "text", "data" or a file`, i+1)
		}
	}
	return read, nil
}

// content is a file's bytes. They go between base64 and the JSON text directly, since each string on the way
// would be another copy of a large file.
type content []byte

// UnmarshalJSON takes what ProtoJSON allows: either alphabet, padded or not. Anything else leaves c nil.
func (c *content) UnmarshalJSON(data []byte) error {
	text, err := jsonx.Unquote(data)
	if err != nil {
		return err
	}
	encoding := base64.RawStdEncoding
	if bytes.IndexByte(text, '-') >= 0 || bytes.IndexByte(text, '_') >= 0 {
		encoding = base64.RawURLEncoding
	}
	if *c, err = encoding.AppendDecode(content{}, bytes.TrimRight(text, "=\r\n")); err != nil {
		*c = nil
	}
	return nil
}

func (d dialect) parts(parts ...memory.Part) []part {
	spelled := make([]part, len(parts))
	for i, p := range parts {
		switch {
		case p.Data != nil:
			spelled[i] = part{Kind: d.kind("data"), Data: p.Data}
		case p.File != nil:
			spelled[i] = d.file(file{Bytes: new(content(p.File.Data)), Name: p.File.Name, MimeType: p.File.MediaType})
		case p.Link != nil:
			spelled[i] = d.file(file{URI: p.Link.URL, Name: p.Link.Name, MimeType: p.Link.MediaType})
		default:
			spelled[i] = part{Kind: d.kind("text"), Text: new(p.Text)}
		}
	}
	return spelled
}

func (d dialect) file(f file) part {
	if d == v0 {
		return part{Kind: "file", File: &f}
	}
	return part{Raw: f.Bytes, URL: f.URI, Filename: f.Name, MediaType: f.MimeType}
}
