// Package benchdata supplies the payloads of benchmarks.
package benchdata

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
)

const maxBytes = 1 << 30

// Source turns numbers into payloads, without copying.
type Source struct {
	// About says where the payloads come from.
	About string

	size   int
	starts uint64 // how many offsets into joined a slice may have
	joined []byte
	files  [][]byte
}

// New returns slices of size bytes from the files of a tree, or for size 0 the files themselves. With a nil tree it
// makes bytes up.
func New(tree fs.FS, size int) (*Source, error) {
	s := &Source{size: size, About: "generated"}
	if tree == nil {
		s.joined = generate(size + 2<<20)
	} else if err := s.read(tree); err != nil {
		return nil, fmt.Errorf("reading the payloads: %w", err)
	}
	if have := len(s.joined); have <= size {
		s.About += ", repeated to reach the size"
		for len(s.joined) < size+have {
			s.joined = append(s.joined, s.joined[:have]...)
		}
	}
	s.starts = uint64(len(s.joined)-size) + 1
	return s, nil
}

// Payload returns the payload for a number. The caller must not change it.
func (s *Source) Payload(n uint64) []byte {
	if s.size == 0 {
		return s.files[n%uint64(len(s.files))]
	}
	start := int(n % s.starts)
	return s.joined[start : start+s.size : start+s.size]
}

func (s *Source) read(tree fs.FS) error {
	var ends []int
	err := fs.WalkDir(tree, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := fs.Stat(tree, path) // through a link
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		if int64(len(s.joined))+info.Size() > maxBytes {
			return fmt.Errorf("the files have more than %d bytes, which is the limit", maxBytes)
		}
		data, err := fs.ReadFile(tree, path)
		s.joined = append(s.joined, data...)
		ends = append(ends, len(s.joined))
		return err
	})
	if err == nil && len(s.joined) == 0 {
		return errors.New("there is no file with anything in it")
	}
	start := 0
	for _, end := range ends {
		s.files, start = append(s.files, s.joined[start:end:end]), end
	}
	s.About = fmt.Sprintf("%d files of %d bytes in all", len(s.files), len(s.joined))
	return err
}

// generate makes names that repeat and values that do not, as a game's save has.
func generate(size int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	data := make([]byte, 0, size+64)
	for len(data) < size {
		data = fmt.Appendf(data, "Item%d.StructProperty\x00\x00\x00\x00", random.IntN(16))
		data = binary.LittleEndian.AppendUint64(data, random.Uint64())
	}
	return data
}
