package server

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/cast-runtime/cast/internal/termtext"
	"github.com/cast-runtime/cast/internal/version"
	"github.com/cast-runtime/cast/server/console"
)

// greet logs the start, and tells a person how to get the tokens and send a first message. It never
// prints a token.
func (s *Server) greet(w io.Writer, listening net.Addr) {
	config, agent := s.config.on(listening), s.engine.Definition()
	s.log.Info("agent ready", "agent", agent.Config.Name, "model", agent.Config.Brain.Model, "revision", agent.Revision,
		"address", config.Address(), "version", version.String())

	fmt.Fprintf(w, `
%s is ready at %s, on the model %s.

  # The token to chat with, and the one that can also change the agent:
  %s
  %s

  curl %s/ -H "Authorization: Bearer $AUTH_TOKEN" \
    -d '{"jsonrpc":"2.0","id":1,"method":"message/send","params":{"message":{"role":"user","parts":[{"text":"Hello"}]}}}'

Or open the console at %s and sign in with ADMIN_TOKEN.

`, termtext.Line(agent.Config.Name), config.LocalURL(), termtext.Line(agent.Config.Brain.Model),
		s.howToRead("AUTH_TOKEN", config.AuthToken, authTokenFile),
		s.howToRead("ADMIN_TOKEN", config.AdminToken, adminTokenFile),
		config.LocalURL(), config.LocalURL()+console.Path)
}

func (s *Server) howToRead(variable, given, file string) string {
	if given != "" {
		return "# " + variable + " is the one that you set."
	}
	command := "cat " + shellQuote(filepath.Join(s.config.DataPath, file))
	if _, err := os.Stat("/.dockerenv"); err == nil && os.Getppid() <= 1 {
		container, _ := os.Hostname() // Docker makes it the container's id
		command = "docker exec " + shellQuote(container) + " " + command
	}
	return variable + "=$(" + command + ")"
}

func shellQuote(word string) string {
	if strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789/._-") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
