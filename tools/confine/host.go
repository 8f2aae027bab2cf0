package confine

import (
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/netguard"
)

// systemPaths are the patterns of what programs need in order to run. /etc is not opened whole: it
// holds services' credentials, often Cast's own, and root owns them.
const systemPaths = `
	/bin /sbin /lib* /usr/bin /usr/sbin /usr/lib* /usr/include /usr/share /usr/*-linux-* /nix/store
	/usr/local/bin /usr/local/lib* /usr/local/include /usr/local/share
	/proc /sys/devices/system/cpu /sys/devices/system/node /sys/fs/cgroup /sys/kernel/mm/transparent_hugepage
	/etc/ld.so.* /etc/ld-musl-* /etc/passwd /etc/group /etc/nsswitch.conf /etc/*-release /etc/debian_version
	/etc/resolv.conf /etc/hosts /etc/host.conf /etc/hostname /etc/gai.conf /etc/services /etc/protocols
	/etc/localtime /etc/timezone /etc/locale.alias /etc/mime.types /etc/magic /etc/terminfo /etc/fonts /etc/papersize
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
	/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/openssl.cnf
	/etc/ssh/ssh_config /etc/ssh/ssh_config.d /etc/ssh/ssh_known_hosts /etc/gitconfig /etc/gitattributes
	/etc/profile /etc/bash.bashrc /etc/inputrc /etc/python* /etc/perl /etc/php /etc/java* /etc/R
	/etc/ImageMagick-* /etc/texmf /etc/matplotlibrc /var/lib/texmf /var/lib/ghostscript /var/cache/fontconfig`

// prefixParts are what a program in PREFIX/bin may need of PREFIX. The rest stays closed, since that
// is where the likes of cargo keep their credentials.
const prefixParts = `bin lib lib32 lib64 libexec include share pyvenv.cfg Cellar conf/security conf/*.properties release ssl/cacert.pem`

// homeParts takes the place of prefixParts for the home folder and ~/.local, where every program
// keeps its data under share.
const homeParts = `lib/python* lib/node_modules share/uv/python share/uv/tools share/pipx/venvs pipx/venvs`

// passedOn are the server's variables that commands get too.
const passedOn = `LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES LC_NUMERIC LC_TIME TZ USER LOGNAME
	HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy
	GOROOT JAVA_HOME PYENV_VERSION RBENV_VERSION RUSTUP_TOOLCHAIN VIRTUAL_ENV`

// trustVariables are passed on too, and name certificates that commands must be able to read.
const trustVariables = `SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE`

// host is what every command gets from this machine. It is worked out once.
type host struct {
	protected []string
	// home and shared have the operator's home and the sessions' common workspace, where those exist.
	home, shared []string
	readable     []string
	env          []string
	tempRoot     string
	metadata     []netip.Prefix
}

func surveyHost(options Options) *host {
	h := &host{tempRoot: resolve(os.TempDir()), shared: resolveAll([]string{options.Workspace}), metadata: netguard.Metadata()}
	for _, folder := range options.Protected {
		if absolute, err := filepath.Abs(folder); err == nil && folder != "" {
			h.protected = append(h.protected, absolute)
		}
	}
	if home, err := os.UserHomeDir(); err == nil && resolve(home) != "/" {
		h.home = []string{resolve(home)}
	}
	h.open("/", systemPaths)
	h.env = []string{"EMAIL=cast@localhost"} // git's last resort, without which it commits nothing from a new home
	h.openWgetrc()
	h.passVariables()
	h.openPath()
	h.readable = outermost(h.readable, h.home)
	return h
}

// openWgetrc opens wget's settings, without which it complains, unless they may hold a credential.
func (h *host) openWgetrc() {
	settings, _ := os.ReadFile("/etc/wgetrc") // most machines have none
	for line := range strings.Lines(strings.ToLower(string(settings))) {
		setting := strings.TrimSpace(line)
		if !strings.HasPrefix(setting, "#") && (strings.Contains(setting, "@") || strings.Contains(setting, "passw") || strings.HasPrefix(setting, "header")) {
			return
		}
	}
	h.open("/etc", "wgetrc")
}

func (h *host) passVariables() {
	for name := range strings.FieldsSeq(passedOn) {
		value := os.Getenv(name)
		hasPassword := strings.HasSuffix(strings.ToLower(name), "_proxy") && strings.Contains(value, "@")
		if value != "" && !hasPassword {
			h.env = append(h.env, name+"="+value)
		}
	}
	for name := range strings.FieldsSeq(trustVariables) {
		if value := os.Getenv(name); filepath.IsAbs(value) {
			h.env, h.readable = append(h.env, name+"="+value), append(h.readable, resolve(value))
		}
	}
}

// openPath opens the programs on PATH, with what they need to run.
func (h *host) openPath() {
	var path []string
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(folder) && !slices.Contains(path, folder) {
			path = append(path, folder)
		}
	}
	h.env = append(h.env, "PATH="+strings.Join(path, ":"))

	folders := outside(resolveAll(unplanted(path, h.shared)), h.shared)
	folders = slices.Compact(slices.Sorted(slices.Values(folders)))
	for _, folder := range folders {
		if slices.Contains(h.home, folder) {
			continue
		}
		h.readable = append(h.readable, folder)
		h.openToolchain(folder)
	}
	for _, folder := range folders {
		h.openLinkedPrograms(folder)
	}
}

// openLinkedPrograms follows links such as /usr/local/bin/node to a toolchain kept elsewhere.
func (h *host) openLinkedPrograms(folder string) {
	entries, _ := os.ReadDir(folder) // PATH often names folders that do not exist
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		if program := resolve(filepath.Join(folder, entry.Name())); !withinAny(program, h.readable) && isProgram(program) {
			h.readable = append(h.readable, program)
			h.openToolchain(filepath.Dir(program))
		}
	}
}

// openToolchain opens what the programs in a folder keep beside it.
func (h *host) openToolchain(folder string) {
	prefix, name := filepath.Dir(folder), filepath.Base(folder)
	switch {
	case slices.Contains(h.home, prefix), filepath.Base(prefix) == ".local":
		h.open(prefix, homeParts)
	case prefix == "/":
	case name == "shims", name == "bin" && exists(prefix, "pkg/tool"): // a version manager, or Go itself
		h.readable = append(h.readable, prefix)
	case name == "bin" || name == "sbin":
		h.open(prefix, prefixParts)
	}
	if exists(folder, "rustup") {
		h.openRustup()
	}
}

// openRustup names rustup's folder, which it would otherwise look for in the command's own home.
func (h *host) openRustup() {
	root := os.Getenv("RUSTUP_HOME")
	if root == "" && len(h.home) > 0 {
		root = filepath.Join(h.home[0], ".rustup")
	}
	if filepath.IsAbs(root) {
		h.env = append(h.env, "RUSTUP_HOME="+root)
		h.open(root, "toolchains settings.toml")
	}
}

// open makes readable what the patterns match under root.
func (h *host) open(root, patterns string) {
	for pattern := range strings.FieldsSeq(patterns) {
		matches, _ := fs.Glob(os.DirFS(root), strings.TrimPrefix(pattern, "/")) // the patterns are well formed
		for _, match := range matches {
			h.readable = append(h.readable, resolve(filepath.Join(root, match)))
		}
	}
}

func exists(folder, name string) bool {
	_, err := os.Stat(filepath.Join(folder, name))
	return err == nil
}

// outermost leaves out each path that another already covers, since every rule costs every command.
// A folder that holds the home does not cover what is in there.
func outermost(paths, home []string) []string {
	var kept []string
	for _, path := range slices.Sorted(slices.Values(paths)) {
		covered := slices.ContainsFunc(kept, func(folder string) bool {
			_, holdsHome := firstWithin(home, folder)
			return Within(path, folder) && !holdsHome
		})
		if !covered {
			kept = append(kept, path)
		}
	}
	return kept
}
