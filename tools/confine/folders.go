package confine

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// grant fills in the folders that a command may use.
func (h *host) grant(o *order, c Command) error {
	protected := protectedPaths(h.protected)
	own := c.Write
	if c.Home != "" {
		if err := os.MkdirAll(c.Home, 0o700); err != nil {
			return fmt.Errorf("make the command's home: %w", err)
		}
		o.Home, own = resolve(c.Home), append(slices.Clip(own), c.Home)
	}
	o.Own, o.Read = resolveAll(own), resolveAll(c.Read)
	for _, folder := range slices.Concat(o.Own, o.Read) {
		if path, holds := firstWithin(protected, folder); holds {
			return fmt.Errorf("a command cannot be given %s, because it holds %s", folder, path)
		}
	}
	if program := resolve(o.Program); isProgram(program) && !withinAny(program, protected) {
		o.Read = append(o.Read, program)
	}
	// Opening a folder above these must not open the disks, or the kernel's settings.
	closed := slices.Concat(protected, []string{"/dev", "/proc", "/sys"})
	writable := slices.Concat(h.shared, o.Own, resolveAll(c.Opened.Write))
	opened := func(paths []string) []string {
		return around(outside(resolveAll(unplanted(paths, writable)), protected), closed)
	}

	o.Read = slices.Concat(o.Read, around(outside(h.readable, protected), slices.Concat(protected, h.home)), opened(c.Opened.Read))
	o.Write = slices.Concat(o.Own, opened(c.Opened.Write))
	if c.Blind {
		o.Read = append(outside(o.Read, []string{"/proc"}), kernelFacts()...)
	}
	return nil
}

// kernelFacts is /proc without the processes' folders.
func kernelFacts() (paths []string) {
	entries, _ := os.ReadDir("/proc") // what cannot be listed stays closed
	for _, entry := range entries {
		if strings.Trim(entry.Name(), "0123456789") != "" && entry.Type()&fs.ModeSymlink == 0 {
			paths = append(paths, "/proc/"+entry.Name())
		}
	}
	return paths
}

// protectedPaths returns where the folders really are, and the links on the way to them: whoever
// could replace one of those could choose the agent.
func protectedPaths(folders []string) []string {
	var paths []string
	for _, folder := range folders {
		paths = append(append(paths, resolve(folder)), links(folder)...)
	}
	return paths
}

// links returns where each symbolic link in an absolute path lies.
func links(path string) []string {
	var found []string
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Readlink(path); err == nil {
			found = append(found, filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path)))
		}
	}
	return found
}

// unplanted leaves out the paths that go through a link which an earlier command could have made.
func unplanted(paths, writable []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(links(filepath.Clean(path)), func(link string) bool { return withinAny(link, writable) })
	})
}

// outside leaves out the paths that lie within the folders.
func outside(paths, folders []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return withinAny(path, folders) })
}

// around replaces each path that holds a closed one by its other entries. Landlock can only add
// rights to a folder, never take them from a part of it.
func around(paths, closed []string) []string {
	var open []string
	for _, path := range paths {
		if _, holds := firstWithin(closed, path); !holds {
			open = append(open, path)
			continue
		}
		if slices.Contains(closed, path) {
			continue
		}
		entries, _ := os.ReadDir(path) // what cannot be listed stays closed
		for _, entry := range entries {
			if entry.Type()&fs.ModeSymlink == 0 {
				open = append(open, around([]string{filepath.Join(path, entry.Name())}, closed)...)
			}
		}
	}
	return open
}

// resolve returns a path as an absolute one with no links, as far as it exists.
func resolve(path string) string {
	path, _ = filepath.Abs(path) // on failure it is empty, which names nothing
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	if parent := filepath.Dir(path); path != "" && parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// resolveAll leaves out empty paths, which would otherwise mean the server's working folder.
func resolveAll(paths []string) []string {
	var real []string
	for _, path := range paths {
		if path != "" {
			real = append(real, resolve(path))
		}
	}
	return real
}

// Within reports whether path is folder or lies beneath it. Both are clean and absolute.
func Within(path, folder string) bool {
	rest, found := strings.CutPrefix(path, folder)
	return found && (rest == "" || rest[0] == '/' || folder == "/")
}

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return Within(path, folder) })
}

func firstWithin(paths []string, folder string) (string, bool) {
	for _, path := range paths {
		if Within(path, folder) {
			return path, true
		}
	}
	return "", false
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
