package experience

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/content/document"
)

const (
	maxFileBytes = 8 << 20
	maxTreeBytes = 128 << 20
	// maxDefinitions also bounds the depth of the walks along dependencies.
	maxDefinitions = 200_000
	maxLinkHops    = 40

	descriptorExt = ".uplugin"
)

var errLeavesTree = errors.New("a symbolic link leaves the content tree")

// folderRole says whether a folder may also hold files for other tools.
type folderRole uint8

const (
	// ownFolder holds only definitions.
	ownFolder folderRole = iota
	// betweenPlugins is in a Plugins or GameFeatures folder that holds descriptors, but in no plugin's own folder.
	betweenPlugins
	// inPlugin is a folder with a descriptor, or is under one.
	inPlugin
)

// walk reads the files under dir in order of name. It is given the role of the folder above.
func (l *loader) walk(dir string, role folderRole) {
	children, err := fs.ReadDir(l.fsys, dir)
	if err != nil {
		l.file = dir
		l.errorf(0, "cannot read the folder: %v", cause(err))
	}
	isPlugin := slices.ContainsFunc(children, func(c fs.DirEntry) bool { return extension(c.Name()) == descriptorExt })
	if isPlugin {
		role = inPlugin
	} else if role == ownFolder && isPluginsFolder(l.fsys, dir) {
		role = betweenPlugins
	}
	for _, child := range children {
		l.file = path.Join(dir, child.Name())
		switch name := strings.ToLower(child.Name()); {
		case isHidden(name), dir == "." && name == assetsDir:
		case isPlugin && (name == "binaries" || name == "intermediate" || name == "saved"):
		case child.IsDir():
			l.walk(l.file, role)
		case slices.Contains([]string{".yaml", ".yml", ".json", descriptorExt}, extension(name)):
			l.readFile(child, role)
		case child.Type()&fs.ModeSymlink != 0:
			if info, err := fs.Stat(l.fsys, l.file); err != nil || info.IsDir() {
				l.warnf(0, "passed over: a symbolic link is followed only to a file")
			}
		}
	}
}

func isHidden(name string) bool { return name[0] == '.' || strings.EqualFold(name, "__MACOSX") }

func (l *loader) readFile(file fs.DirEntry, role folderRole) {
	if l.pastLimit {
		return
	}
	data, err := l.readBytes(file)
	if err != nil {
		l.errorf(0, "cannot read the file: %v", cause(err))
		return
	}
	l.bytesRead += len(data)
	if l.bytesRead > maxTreeBytes {
		l.pastLimit = true
		l.errorf(0, "the tree's definition files pass the limit of %d MiB", maxTreeBytes>>20)
		return
	}
	text, ext := document.Normalize(data), extension(l.file)
	var documents []*document.Node
	var fault *document.Fault
	switch {
	case len(data) > maxFileBytes:
		fault = &document.Fault{Message: fmt.Sprintf("the file is larger than the limit of %d MiB", maxFileBytes>>20)}
	case ext == descriptorExt:
		documents, fault = document.ReadDescriptor(text)
	case ext == ".json":
		documents, fault = document.ReadJSON(text)
	default:
		documents, fault = document.ReadYAML(text)
	}
	switch {
	case ext == descriptorExt:
		l.descriptors = append(l.descriptors, newDescriptor(l.file, text, documents, fault))
	case fault != nil && mayPassOver(text, role):
		l.warnf(fault.Line, `passed over: the file has no "kind" of definition (%s)`, fault.Message)
	case hasForeignKind(documents) && mayPassOver(text, role):
		l.warnf(1, `passed over: the file's "kind" is none of %s`, strings.Join(kindNames(), ", "))
	case fault != nil:
		l.errorf(fault.Line, "%s", fault.Message)
		l.collect(documents, false)
	default:
		l.collect(documents, true)
	}
}

// readBytes returns at most one byte more than a file may have.
func (l *loader) readBytes(entry fs.DirEntry) ([]byte, error) {
	if !entry.Type().IsRegular() {
		if _, err := statInside(l.fsys, l.file); err != nil {
			return nil, err
		}
	}
	file, err := l.fsys.Open(l.file)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	return data, errors.Join(err, file.Close())
}

// statInside describes a regular file, and refuses anything else and any way to it that leads out of the tree.
func statInside(fsys fs.FS, name string) (fs.FileInfo, error) {
	resolved, rest := ".", strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		if !fs.ValidPath(next) {
			return nil, errLeavesTree
		}
		info, err := fs.Lstat(fsys, next)
		if err != nil {
			return nil, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			resolved = next
			continue
		}
		target, err := fs.ReadLink(fsys, next)
		if err != nil {
			return nil, err
		}
		target = filepath.ToSlash(target)
		if path.IsAbs(target) || filepath.IsAbs(target) {
			return nil, fmt.Errorf("%w, or is absolute", errLeavesTree)
		}
		if hops++; hops > maxLinkHops {
			return nil, errors.New("symbolic links form a loop")
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	info, err := fs.Stat(fsys, resolved)
	if err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return info, err
}

// cause drops the path from an error, since a problem names its file already.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

func stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }
