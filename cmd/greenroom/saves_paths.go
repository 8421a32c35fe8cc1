package main

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// maxExportNameBytes keeps a user and a name together within the path limit of Windows.
const maxExportNameBytes = 100

var (
	windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`)
	notPlain      = regexp.MustCompile(`[^A-Za-z0-9_]+`)
)

// exportPaths gives out paths that stay inside a folder, and stay apart on any common file system. Its keys are the
// folded paths in use, and its values their spellings, with a final slash for a folder.
type exportPaths map[string]string

func newExportPaths() exportPaths { return exportPaths{foldPath(manifestName): manifestName} }

// folder returns the folder of a user.
func (taken exportPaths) folder(user string) string {
	if isPortable(user) && taken.take(user+"/") {
		return user
	}
	return standIn(user)
}

// file returns the path of a name in a folder. Slashes in the name make subfolders, as when it was imported.
func (taken exportPaths) file(folder, name string) string {
	if len(name) > maxExportNameBytes {
		return path.Join(folder, standIn(name))
	}
	at, parts := folder, strings.Split(name, "/")
	for i, part := range parts {
		at = path.Join(at, part)
		spelling := at
		if i < len(parts)-1 {
			spelling += "/"
		}
		if !isPortable(part) || !taken.take(spelling) {
			return path.Join(folder, standIn(name))
		}
	}
	return at
}

func (taken exportPaths) take(spelling string) bool {
	folded := foldPath(strings.TrimSuffix(spelling, "/"))
	if earlier, ok := taken[folded]; ok {
		return earlier == spelling && strings.HasSuffix(spelling, "/")
	}
	taken[folded] = spelling
	return true
}

// foldPath makes equal the paths that macOS or Windows would take for one.
func foldPath(p string) string {
	return norm.NFD.String(cases.Fold().String(strings.ToUpper(norm.NFD.String(p))))
}

// isPortable refuses a tilde too, which keeps real names apart from stand-ins and from the short names of Windows.
func isPortable(name string) bool {
	forbidden := func(r rune) bool {
		return strings.ContainsRune(`<>:"/\|?*~`, r) || !unicode.IsPrint(r) || r == unicode.ReplacementChar
	}
	return name != "" && len(name) <= maxExportNameBytes && strings.Trim(name, ". ") == name &&
		!strings.ContainsFunc(name, forbidden) && !windowsDevice.MatchString(name)
}

func standIn(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.32s~%x", notPlain.ReplaceAllString(name, "_"), sum[:16])
}
