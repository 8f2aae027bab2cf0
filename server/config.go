package server

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/caarlos0/env/v11"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/secrets"
)

// Config is the server's settings, which all come from the environment.
type Config struct {
	Port      uint16 `env:"PORT" envDefault:"8080"`
	Host      string `env:"CAST_HOST" envDefault:"127.0.0.1"`
	PublicURL string `env:"CAST_PUBLIC_URL"`

	AgentPath string `env:"CAST_AGENT_PATH"`
	DataPath  string `env:"CAST_DATA_PATH"`
	Workspace string `env:"CAST_WORKSPACE"`

	DatabaseURL string `env:"DATABASE_URL"`
	// SharedPath holds the sessions' folders. It is DataPath unless it is given.
	SharedPath string `env:"CAST_SHARED_PATH"`

	BuilderModel string `env:"CAST_BUILDER_MODEL"`
	BuilderPath  string `env:"CAST_BUILDER_PATH"`

	AuthToken    string `env:"AUTH_TOKEN"`
	AdminToken   string `env:"ADMIN_TOKEN"`
	MetricsToken string `env:"METRICS_TOKEN"`
	SecretKey    string `env:"CAST_SECRET_KEY"`

	OAuthIssuer   string `env:"CAST_OAUTH_ISSUER"`
	OAuthAudience string `env:"CAST_OAUTH_AUDIENCE"`

	MaxRuns       int            `env:"CAST_MAX_RUNS" envDefault:"4096"`
	MaxSandboxes  int            `env:"CAST_MAX_SANDBOXES" envDefault:"64"`
	DrainTimeout  time.Duration  `env:"CAST_DRAIN_TIMEOUT" envDefault:"8s"` // Docker kills after ten
	ApprovalWait  time.Duration  `env:"CAST_APPROVAL_TIMEOUT" envDefault:"24h"`
	Retention     Span           `env:"CAST_RETENTION"`
	AllowNetworks []netip.Prefix `env:"CAST_ALLOW_NETWORKS"`
	Unconfined    bool           `env:"CAST_UNCONFINED"`
	LandlockABI   int            `env:"CAST_LANDLOCK_ABI"`
	LogLevel      slog.Level     `env:"CAST_LOG_LEVEL" envDefault:"info"`

	RegistryURL string `env:"CAST_MCP_REGISTRY_URL" envDefault:"https://registry.modelcontextprotocol.io"`

	// These replace the chat platforms' own addresses.
	SlackURL    string `env:"CAST_SLACK_URL"`
	DiscordURL  string `env:"CAST_DISCORD_URL"`
	TelegramURL string `env:"CAST_TELEGRAM_URL"`

	// Passive is for a server that lives as long as one command: it does what it is asked, and nothing by
	// itself. Whatever resumes, schedules, polls or listens elsewhere must check it.
	Passive bool `env:"CAST_PASSIVE"`
	// Attended stops the server once no cast command uses it.
	Attended bool `env:"CAST_ATTENDED"`
	// SpriteSocket is set by the sprites host, for the runtimes that it deploys.
	SpriteSocket string `env:"CAST_SPRITE_SOCKET"`

	// Env is the whole environment, for model keys, OTEL_* and an agent's ${NAME} references.
	Env map[string]string
	// Clock times schedules, retries and the pace of bots.
	Clock clock.Clock
}

// ParseConfig reads the settings from an environment, as os.Environ gives it.
func ParseConfig(environ []string) (Config, error) {
	c := Config{Env: env.ToMap(environ), Clock: clock.System{}}
	err := env.ParseWithOptions(&c, env.Options{Environment: c.Env, FuncMap: map[reflect.Type]env.ParserFunc{
		reflect.TypeFor[[]netip.Prefix](): parseNetworks,
	}})
	if bad, ok := errors.AsType[env.ParseError](err); ok {
		field, _ := reflect.TypeFor[Config]().FieldByName(bad.Name)
		return c, fmt.Errorf("%s: %w", field.Tag.Get("env"), bad.Err)
	} else if err != nil {
		return c, err
	}
	// A value from a mounted file or a Windows .env often ends in a line break, which no header can carry.
	for _, value := range []*string{&c.AuthToken, &c.AdminToken, &c.MetricsToken, &c.SecretKey, &c.DatabaseURL, &c.PublicURL, &c.OAuthIssuer, &c.OAuthAudience} {
		*value = strings.TrimSpace(*value)
	}
	return c, errors.Join(c.check(), c.checkReplica(), c.settlePaths())
}

// Address is where the server listens.
func (c Config) Address() string { return net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))) }

// on returns the settings with the port that was really taken, which differs when PORT is 0.
func (c Config) on(listening net.Addr) Config {
	if address, ok := listening.(*net.TCPAddr); ok {
		c.Port = uint16(address.Port)
	}
	return c
}

// LocalURL is where a client on the same machine finds the server.
func (c Config) LocalURL() string {
	if ip := net.ParseIP(c.Host); ip != nil && ip.IsUnspecified() {
		c.Host = "127.0.0.1"
	}
	return "http://" + c.Address()
}

func parseNetworks(list string) (any, error) {
	var networks []netip.Prefix
	for entry := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		if address, err := netip.ParseAddr(entry); err == nil {
			entry += "/" + strconv.Itoa(address.BitLen())
		}
		network, err := netip.ParsePrefix(entry)
		if err != nil {
			return nil, fmt.Errorf("%q is neither an IP address nor a network such as 10.0.0.0/8", entry)
		}
		networks = append(networks, network)
	}
	return networks, nil
}

// Span is a length of time that can also be written in days, as 30d.
type Span time.Duration

// UnmarshalText reads a setting.
func (s *Span) UnmarshalText(text []byte) error {
	written := strings.TrimSpace(string(text))
	if days, err := strconv.ParseUint(strings.TrimSuffix(written, "d"), 10, 32); err == nil && strings.HasSuffix(written, "d") {
		written = fmt.Sprint(24*days, "h")
	}
	length, err := time.ParseDuration(written)
	if err != nil || length < time.Second && length != 0 {
		return fmt.Errorf("%q is not a time of a second or more, such as 30d or 12h", text)
	}
	*s = Span(length)
	return nil
}

func (c *Config) check() error {
	if c.MaxRuns < 1 {
		return errors.New("CAST_MAX_RUNS must be at least 1")
	}
	if c.MaxSandboxes < 1 {
		return errors.New("CAST_MAX_SANDBOXES must be at least 1")
	}
	if c.ApprovalWait <= 0 {
		return errors.New("CAST_APPROVAL_TIMEOUT must be a time such as 24h")
	}
	if u, err := url.Parse(c.PublicURL); c.PublicURL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("CAST_PUBLIC_URL must be an address such as https://agent.example.com")
	}
	if c.SecretKey != "" {
		_, err := secrets.NewCipher(c.SecretKey)
		return err
	}
	return nil
}
