package install

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// Anyone can publish an entry, so these bound what one costs. Real ones have a few options and hundreds of values.
const (
	maxEntryValues = 20_000
	maxOptions     = 20
)

// entry is a server.json, with what the registry says of it.
type entry struct {
	Server struct {
		Name        string `json:"name"`
		Version     string `json:"version"`
		Description string `json:"description"`
		Repository  struct {
			URL string `json:"url"`
		} `json:"repository"`
		Packages []pack   `json:"packages"`
		Remotes  []remote `json:"remotes"`
	} `json:"server"`
	Meta struct {
		Official struct {
			Status string `json:"status"`
		} `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

func readEntry(raw jsonx.Raw) (*entry, error) {
	if jsonx.Exceeds(raw, maxEntryValues) {
		return nil, fmt.Errorf("it has more than %d JSON values", maxEntryValues)
	}
	var e entry
	if err := jsonx.Unmarshal(raw, &e); err != nil {
		return nil, errors.New(line(jsonx.Explain(err)))
	}
	return &e, nil
}

func (e *entry) withdrawn() bool { return e.Meta.Official.Status == "deleted" }

type pack struct {
	Type       string  `json:"registryType"`
	Registry   string  `json:"registryBaseUrl"`
	Identifier string  `json:"identifier"`
	Version    string  `json:"version"`
	Transport  remote  `json:"transport"`
	ForRunner  []field `json:"runtimeArguments"`
	Arguments  []field `json:"packageArguments"`
	Env        []field `json:"environmentVariables"`
}

type remote struct {
	Type      string           `json:"type"`
	URL       string           `json:"url"`
	Headers   []field          `json:"headers"`
	Variables map[string]field `json:"variables"`
}

// field is an argument, an environment variable, a header, or a variable within one of those.
type field struct {
	Type        string           `json:"type"`
	Name        string           `json:"name"`
	Hint        string           `json:"valueHint"`
	Description string           `json:"description"`
	Value       string           `json:"value"`
	Default     string           `json:"default"`
	Format      string           `json:"format"`
	Choices     []string         `json:"choices"`
	Required    bool             `json:"isRequired"`
	Secret      bool             `json:"isSecret"`
	Variables   map[string]field `json:"variables"`
}

// option is one way to install a server. It has a remote or a package.
type option struct {
	name   string
	remote *remote
	pack   *pack
}

// options puts remotes first: they run no stranger's code here, and need no runner in a deployment.
func (e *entry) options() (all []option) {
	seen := map[string]int{}
	add := func(kind string, o option) {
		kind = line(kind)
		if seen[kind]++; seen[kind] > 1 {
			kind += "-" + strconv.Itoa(seen[kind])
		}
		o.name = kind
		all = append(all, o)
	}
	remotes := slices.Clone(e.Server.Remotes)
	slices.SortStableFunc(remotes, func(a, b remote) int { return strings.Compare(b.Type, a.Type) }) // sse last
	for _, r := range remotes {
		add("remote", option{remote: &r})
	}
	for _, p := range e.Server.Packages {
		add(p.Type, option{pack: &p})
	}
	return all[:min(len(all), maxOptions)]
}

func (e *entry) listing() Listing {
	s := &e.Server
	listing := Listing{line(s.Name), line(s.Version), line(s.Description), line(s.Repository.URL), e.Meta.Official.Status == "deprecated", nil}
	for _, o := range e.options() {
		listing.Options = append(listing.Options, o.name)
	}
	return listing
}
