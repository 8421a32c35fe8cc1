package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

const (
	manifestName   = "greenroom-export.json"
	manifestFormat = 1
	byteOrderMark  = "\ufeff"
)

// manifest says which slot each file of an export belongs to.
type manifest struct {
	Format int             `json:"format"`
	Slots  []manifestEntry `json:"slots"`
}

type manifestEntry struct {
	keyJSON
	File    string `json:"file"`
	Schema  string `json:"schema,omitempty"`
	Version int    `json:"version,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
}

func (e manifestEntry) info() saveload.Info {
	return saveload.Info{Schema: e.Schema, Version: e.Version}
}

func digest(payload []byte) string { return fmt.Sprintf("%x", sha256.Sum256(payload)) }

// digester is digest for a stream, and counts its bytes.
type digester struct {
	hash  hash.Hash
	bytes int64
}

func newDigester() *digester { return &digester{hash: sha256.New()} }

func (d *digester) Write(p []byte) (int, error) {
	d.bytes += int64(len(p))
	return d.hash.Write(p)
}

func (d *digester) digest() string { return fmt.Sprintf("%x", d.hash.Sum(nil)) }

func (o *savesOptions) exportCommand() *cobra.Command {
	var q saveload.Query
	cmd := &cobra.Command{
		Use:   "export DIR",
		Short: "Write each slot's newest revision as a file",
		Long: `Write each slot's newest revision to DIR/USER/NAME, or with --user to DIR/NAME. DIR must be missing or empty.
A name that is not safe as a file name everywhere gets a stand-in. ` + manifestName + ` holds the true names, the
schemas and the versions, so that import reads everything back exactly.`,
		Example: `  greenroom saves export out --store data
  greenroom saves export SaveGames --user ana --store data`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !isDirectoryStore(args[0]) {
				return usageErrorf("an export goes into a directory; `greenroom saves copy` fills other stores")
			}
			q.AllUsers = !cmd.Flags().Changed("user")
			if err := o.space.checkQuery(q); err != nil {
				return err
			}
			return o.withWhatIsReadable(cmd, func(ctx context.Context, store saveload.Store) error {
				e := exporter{cmd: cmd, store: store, query: q, paths: newExportPaths(), done: newTally(cmd, "exporting")}
				if err := e.run(ctx, args[0], saveload.Space(o.space)); err != nil {
					return err
				}
				err := o.result(cmd, e.done, "exported %v", e.done)
				if err == nil && e.damaged > 0 {
					return fmt.Errorf("the export lacks %s", countOf(e.damaged, "damaged slot"))
				}
				return err
			})
		},
	}
	cmd.Flags().StringVar(&q.User, "user", "", "only this user's slots, straight into DIR")
	cmd.Flags().StringVar(&q.Prefix, "prefix", "", "only names that begin with this")
	return o.addSpaceFlag(cmd)
}

type exporter struct {
	cmd     *cobra.Command
	store   saveload.Store
	query   saveload.Query
	paths   exportPaths
	done    *tally
	damaged int

	root     *os.Root // refuses any path that leads out of the folder
	manifest *bufio.Writer
}

// run writes the manifest as it goes, so an export that was cut short has one that import refuses.
func (e *exporter) run(ctx context.Context, dir string, space saveload.Space) (err error) {
	if err := checkVacant(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	e.root, err = os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.root.Close()) }()
	file, err := e.create(manifestName)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	e.manifest = bufio.NewWriter(file)
	fmt.Fprintf(e.manifest, `{"format":%d,"slots":[`, manifestFormat)
	err = eachListing(ctx, e.store, space, e.query, func(key saveload.Key, _ saveload.Listing) error {
		if err := e.slot(ctx, key); err != nil {
			return fmt.Errorf("the export stopped at %v: %w", key, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	fmt.Fprint(e.manifest, "\n]}\n")
	return e.manifest.Flush()
}

func (e *exporter) slot(ctx context.Context, key saveload.Key) error {
	entry := manifestEntry{keyJSON: keyJSONOf(key), File: e.pathOf(key)}
	size, err := e.writeFile(ctx, &entry)
	for attempt := 1; errors.Is(err, chain.ErrMovedOn) && attempt < chain.ReadAttempts; attempt++ {
		size, err = e.writeFile(ctx, &entry)
	}
	switch {
	case errors.Is(err, chain.ErrMovedOn):
		return err
	case errors.Is(err, saveload.ErrNotFound):
		return nil // a running backend has deleted it
	case isUnreadable(err):
		e.damaged++
		notice(e.cmd, "%v: %v", key, err)
		return nil
	case err != nil:
		return err
	}
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	if e.done.Slots > 0 {
		fmt.Fprint(e.manifest, ",")
	}
	e.done.add(1, size)
	_, err = fmt.Fprintf(e.manifest, "\n%s", line)
	return err
}

// writeFile writes a slot's newest value, and completes its entry. After a failure it leaves no file.
func (e *exporter) writeFile(ctx context.Context, entry *manifestEntry) (size int64, err error) {
	saved, err := load(ctx, e.store, entry.key(), 0)
	if err != nil {
		return 0, err
	}
	file, err := e.create(entry.File)
	if err != nil {
		return 0, err
	}
	written := newDigester()
	if err := errors.Join(writeValue(ctx, e.store, entry.key(), saved, io.MultiWriter(file, written)), file.Close()); err != nil {
		return 0, errors.Join(err, e.root.Remove(entry.File))
	}
	entry.Schema, entry.Version, entry.SHA256 = saved.info.Schema, saved.info.Version, written.digest()
	return written.bytes, nil
}

func (e *exporter) pathOf(key saveload.Key) string {
	switch {
	case driver.IsInbox(key):
		return e.paths.file(e.paths.folder("inboxes"), key.User)
	case key.Space == saveload.SpaceProfiles:
		return e.paths.file("", key.User)
	case key.Space == saveload.SpaceWorlds || !e.query.AllUsers:
		return e.paths.file("", key.Name)
	}
	return e.paths.file(e.paths.folder(key.User), key.Name)
}

func (e *exporter) create(name string) (*os.File, error) {
	if err := e.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return nil, err
	}
	return e.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func checkVacant(dir string) error {
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new folder", dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
