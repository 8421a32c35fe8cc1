package experience

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/greenroom/greenroom/internal/content/document"
)

// folder is a listing, kept so that paths ignore letter case on every system and each folder is read once.
type folder struct {
	names     []string                 // sorted
	spellings map[string][]fs.DirEntry // by folded name
	err       error
}

func (l *loader) assets(list *document.Node) []Asset {
	var assets []Asset
	for _, item := range items(list) {
		written, bundle := item, 0
		bundles := []string{string(BundleEquipped), string(BundleServer), string(BundleClient)}
		if item.Kind == document.Map {
			keys := l.keys(item)
			written = keys.required("path")
			bundle = max(l.oneOf(keys.get("bundle"), "bundle", bundles), 0)
			keys.done()
		}
		name, ok := l.text(written, "asset path")
		if !ok {
			continue
		}
		file, size, err := l.findAsset(name)
		if err != nil {
			l.errorf(written.Line, "asset %s %v", document.Quote(name), err)
			continue
		}
		l.addToVersion(strconv.FormatInt(size, 10))
		_, relative, _ := strings.Cut(file, "/")
		assets = append(assets, Asset{Path: relative, File: file, Bundle: Bundle(bundles[bundle])})
	}
	return firstOfEach(assets)
}

// findAsset returns the file as the tree spells it. Its errors continue a sentence about the asset.
func (l *loader) findAsset(written string) (file string, size int64, err error) {
	name := path.Clean(strings.ReplaceAll(written, `\`, "/"))
	if hasDrive := len(name) > 1 && name[1] == ':'; hasDrive || !fs.ValidPath(name) {
		return "", 0, fmt.Errorf("leaves %s/; give a path inside that folder", assetsDir)
	}
	file = "."
	var entry fs.DirEntry
	linked := false
	for part := range strings.SplitSeq(assetsDir+"/"+name, "/") {
		if entry, err = l.spell(file, part); err != nil {
			return "", 0, err
		}
		file, linked = path.Join(file, entry.Name()), linked || entry.Type()&fs.ModeSymlink != 0
	}
	// The listings have shown whether there is a link on the way. Asking again would cost some file systems a whole
	// listing for each asset.
	var info fs.FileInfo
	if linked || !entry.Type().IsRegular() {
		info, err = statInside(l.fsys, file)
	} else {
		info, err = entry.Info()
	}
	if err != nil {
		return "", 0, fmt.Errorf("cannot be read: %w", cause(err))
	}
	return file, info.Size(), nil
}

// spell finds name in dir: as written, or else in any letter case.
func (l *loader) spell(dir, name string) (fs.DirEntry, error) {
	listing := l.list(dir)
	spellings := listing.spellings[fold(name)]
	exact := slices.IndexFunc(spellings, func(entry fs.DirEntry) bool { return entry.Name() == name })
	switch {
	case listing.err != nil:
		return nil, fmt.Errorf("cannot be read: %s: %w", dir, cause(listing.err))
	case exact >= 0:
		return spellings[exact], nil
	case len(spellings) == 1:
		return spellings[0], nil
	case len(spellings) > 1:
		return nil, fmt.Errorf("is ambiguous: %s/ has both %q and %q", dir, spellings[0].Name(), spellings[1].Name())
	case dir == ".":
		return nil, errors.New("is missing: the tree has no " + assetsDir + "/ folder")
	case fold(name) == assetsDir:
		return nil, errors.New("is missing; paths are relative to " + assetsDir + "/, so leave that part out")
	}
	return nil, fmt.Errorf("is missing from %s/%s", dir, l.hint(name, listing.names))
}

func (l *loader) list(dir string) *folder {
	if listing, ok := l.folders[dir]; ok {
		return listing
	}
	children, err := fs.ReadDir(l.fsys, dir)
	listing := &folder{spellings: make(map[string][]fs.DirEntry, len(children)), err: err}
	for _, child := range children {
		name := child.Name()
		listing.names = append(listing.names, name)
		listing.spellings[fold(name)] = append(listing.spellings[fold(name)], child)
	}
	l.folders[dir] = listing
	return listing
}
