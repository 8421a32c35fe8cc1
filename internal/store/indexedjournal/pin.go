package indexedjournal

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/internal/store/diskguard"
)

// The pin holds the name and checksum of the manifest at the last good close. Pebble never appends to a manifest that
// an earlier opening wrote, so a pin stays true.
const (
	pinFile = "CLOSED"
	pinText = "%s %d.\n"
)

func (f folder) newestManifest() (name string, sum uint32, err error) {
	names, err := f.fs.List(f.dir)
	names = slices.DeleteFunc(names, func(name string) bool { return !diskguard.IsManifest(name) })
	if err != nil || len(names) == 0 {
		return "", 0, err
	}
	name = slices.MaxFunc(names, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	content, err := f.read(name, math.MaxInt64)
	return name, crc32.ChecksumIEEE(content), err
}

func (f folder) pinManifest() error {
	name, sum, err := f.newestManifest()
	if err != nil {
		return err
	}
	return f.write(pinFile, strings.NewReader(fmt.Sprintf(pinText, name, sum)))
}

func (f folder) checkManifest() error {
	pin, err := f.read(pinFile, 256)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	name, sum, manifestErr := f.newestManifest()
	if err := errors.Join(err, manifestErr); err != nil {
		return diskError(err)
	}
	var pinnedName string
	var pinnedSum uint32
	if _, err := fmt.Sscanf(string(pin), pinText, &pinnedName, &pinnedSum); err == nil && name == pinnedName && sum != pinnedSum {
		return indexDamage(fmt.Errorf("%s has changed since the store was closed", name))
	}
	return nil
}
