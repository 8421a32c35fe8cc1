package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/saveload"
)

// importFolder is a folder to import: an export, or plain files.
type importFolder struct {
	root     *os.Root // refuses any path that leads out of the folder
	maxBytes uint32
	entries  []manifestEntry
}

// survey finds the folder's slots and reads each once, so that a bad file stops the import before its first write.
func (f *importFolder) survey(cmd *cobra.Command, user string) error {
	files, err := f.files(cmd)
	if err != nil {
		return err
	}
	switch data, err := f.root.ReadFile(manifestName); {
	case errors.Is(err, fs.ErrNotExist):
		if len(files) == 0 {
			return errors.New("the folder holds no files")
		}
		for _, file := range files {
			f.entries = append(f.entries, manifestEntry{keyJSON: keyJSON{User: user, Name: file}, File: file})
		}
	case err != nil:
		return err
	case cmd.Flags().Changed("user"):
		return usageErrorf("--user is for plain folders, and this one's %s names its users", manifestName)
	default:
		f.entries, err = parseManifest(data)
		if err != nil {
			return fmt.Errorf("%s: %w", manifestName, err)
		}
		f.noticeUnlisted(cmd, files)
	}
	return f.check(cmd)
}

func (f *importFolder) files(cmd *cobra.Command) (files []string, err error) {
	err = fs.WalkDir(f.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Type().IsRegular():
			files = append(files, name)
		case !entry.IsDir():
			notice(cmd, "skipping %q: it is not a regular file", name)
		}
		return cmd.Context().Err()
	})
	return files, err
}

func parseManifest(data []byte) ([]manifestEntry, error) {
	var m manifest
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte(byteOrderMark)), &m)
	switch {
	case m.Format > manifestFormat:
		return nil, fmt.Errorf("format %d is %w", m.Format, saveload.ErrTooNew)
	case err != nil:
		return nil, fmt.Errorf("it is damaged, or the export did not finish: %w", err)
	case m.Format != manifestFormat:
		return nil, errors.New("it states no format")
	}
	return m.Slots, nil
}

func (f *importFolder) noticeUnlisted(cmd *cobra.Command, files []string) {
	listed := map[string]bool{manifestName: true}
	for _, entry := range f.entries {
		listed[entry.File] = true
	}
	for _, file := range files {
		if !listed[file] {
			notice(cmd, "skipping %q: %s does not list it", file, manifestName)
		}
	}
}

func (f *importFolder) check(cmd *cobra.Command) error {
	seen, checked := map[keyJSON]bool{}, newTally(cmd, "reading")
	for i := range f.entries {
		entry := &f.entries[i]
		if err := errors.Join(cmd.Context().Err(), checkKey(entry.key())); err != nil {
			return fmt.Errorf("%q: %w", entry.File, err)
		}
		if seen[entry.keyJSON] {
			return fmt.Errorf("%s lists %v twice", manifestName, entry.key())
		}
		seen[entry.keyJSON] = true
		size, err := f.checkFile(entry)
		if err != nil {
			return err
		}
		checked.add(1, size)
	}
	return nil
}

// checkFile reads an entry's file, and notes its digest.
func (f *importFolder) checkFile(entry *manifestEntry) (size int64, err error) {
	if !isChained(entry.key(), entry.info()) {
		saved, err := f.read(*entry)
		entry.SHA256 = digest(saved.payload)
		return int64(len(saved.payload)), err
	}
	read, err := f.readWorld(*entry, checkRows)
	if err != nil {
		return 0, fmt.Errorf("%q: %w", entry.File, err)
	}
	entry.SHA256 = read.digest()
	return read.bytes, nil
}

func (f *importFolder) open(entry manifestEntry) (*os.File, error) {
	info, err := f.root.Lstat(entry.File)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is not a regular file", entry.File)
	}
	return f.root.Open(entry.File)
}

func (e manifestEntry) checkDigest(found string) error {
	if e.SHA256 != "" && e.SHA256 != found {
		return fmt.Errorf("%q has changed; if that is intended, remove its sha256 from %s", e.File, manifestName)
	}
	return nil
}

func (f *importFolder) read(entry manifestEntry) (contents, error) {
	file, err := f.open(entry)
	if err != nil {
		return contents{}, err
	}
	defer func() { _ = file.Close() }()
	payload, err := readPayload(file, f.maxBytes)
	if err != nil {
		return contents{}, fmt.Errorf("%q: %w", entry.File, err)
	}
	return contents{entry.info(), payload}, entry.checkDigest(digest(payload))
}

// readWorld passes a world's file to use, as a stream, since it may be of any size. Its rows fail if the file has changed.
func (f *importFolder) readWorld(entry manifestEntry, use func(chain.Content) error) (*digester, error) {
	file, err := f.open(entry)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	read := newDigester()
	content, err := chain.ReadFile(io.TeeReader(file, read), limitsOf(f.maxBytes))
	if err != nil {
		return nil, err
	}
	rows := content.Rows
	content.Rows = func(maxBytes int, yield func(chain.Batch) error) error {
		if err := rows(maxBytes, yield); err != nil {
			return err
		}
		return entry.checkDigest(read.digest())
	}
	return read, use(content)
}
