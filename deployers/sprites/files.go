package sprites

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/internal/hostapi"
)

const (
	home    = "/home/sprite/cast"
	envFile = home + "/env"
	// notePrograms lists the generations whose program has arrived whole, the oldest first.
	notePrograms = "programs"
)

func programPath(generation string) string { return home + "/runtime-" + generation }

func (s sprite) generation() string { return strconv.Itoa(s.site.Runtime.Generation) }

func (s sprite) file(verb, path string) string {
	return s.path + "/fs/" + verb + "?" + url.Values{"path": {path}, "workingDir": {"/"}}.Encode()
}

// write names its flag twice, since Sprites' SDK and its reference differ.
func (s sprite) write(ctx context.Context, path, mode string, content []byte) error {
	return s.api.Do(ctx, http.MethodPut, s.file("write", path)+"&mkdirParents=true&mkdir=true&mode="+mode, content, nil)
}

// ship leaves a program that is there alone: to undo a replacement is to go back to it.
func (s sprite) ship(ctx context.Context, settings deployers.Settings) error {
	present := strings.Fields(s.site.Kept(notePrograms))
	if slices.Contains(present, s.generation()) {
		return nil
	}
	program, err := deployers.ReadBinary(settings, arch)
	if err != nil {
		return err
	}
	s.site.Report("uploading the runtime")
	if err := s.write(ctx, programPath(s.generation()), "0755", program); err != nil {
		return err
	}
	return s.site.Keep(notePrograms, strings.Join(append(present, s.generation()), " "))
}

// prune keeps the program in use, and the one before it in case this one fails. A later one has failed.
func (s sprite) prune(ctx context.Context) error {
	present := strings.Fields(s.site.Kept(notePrograms))
	now := slices.Index(present, s.generation())
	from := max(0, now-1)
	if err := s.site.Keep(notePrograms, strings.Join(present[from:now+1], " ")); err != nil {
		return err
	}
	for _, generation := range slices.Concat(present[:from], present[now+1:]) {
		err := s.api.Do(ctx, http.MethodDelete, s.file("delete", programPath(generation)), nil, nil)
		if err := hostapi.Ignore(err, http.StatusNotFound); err != nil {
			return err
		}
	}
	return nil
}

// writeEnv keeps the secrets out of the service's definition, which the API shows.
func (s sprite) writeEnv(ctx context.Context) error {
	return s.write(ctx, envFile, "0600", deployers.EnvFile(s.site.Runtime.EnvWith(map[string]string{
		"PORT": strconv.Itoa(deployers.Port), "CAST_HOST": "127.0.0.1", "CAST_SPRITE_SOCKET": "/.sprite/api.sock",
		"CAST_AGENT_PATH": home + "/agent", "CAST_DATA_PATH": home + "/state",
	})))
}

// tail returns the last lines of a file of any length.
func (s sprite) tail(ctx context.Context, path string, lines int) (string, error) {
	response, err := s.api.Open(ctx, http.MethodGet, s.file("read", path), nil)
	if err != nil {
		return "", hostapi.Ignore(err, http.StatusNotFound)
	}
	defer response.Body.Close()
	var last []string
	for text := bufio.NewReader(response.Body); ; {
		line, err := text.ReadString('\n')
		if line != "" {
			last = append(last, line)
			last = last[max(0, len(last)-lines):]
		}
		if errors.Is(err, io.EOF) {
			return strings.Join(last, ""), nil
		} else if err != nil {
			return "", s.api.Refusal(0, "the log broke off")
		}
	}
}
