package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenroom/greenroom/internal/store/folderlock"
	"github.com/greenroom/greenroom/internal/store/indexedjournal"
)

func (o *savesOptions) repairCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "repair",
		Short: "Rebuild a directory store's damaged index from its journal",
		Long: `Rebuild a directory store's damaged index from its journal, and say what is lost. Exit with 1 if anything is.
The damaged files are kept, in a folder beside the store. It needs as much free space as the kept saves take.
A store whose index is sound is left as it is. If the command is interrupted, run it again.`,
		Example: "  greenroom saves repair --store data",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.store == "" || !isDirectoryStore(o.store) {
				return usageErrorf("name a directory with --store; other stores have no index of ours to repair")
			}
			dir, err := realPath(o.store)
			var report *indexedjournal.Repaired
			if err == nil {
				report, err = indexedjournal.Repair(cmd.Context(), folderlock.Disk(), dir)
			}
			if err != nil {
				return fmt.Errorf("repairing the store in %q: %w", o.store, explainInUse(err))
			}
			return o.showRepair(cmd, report)
		},
	}
}

type repairJSON struct {
	Rebuilt          bool   `json:"rebuilt"`
	Slots            int    `json:"slots"`
	FromJournal      int    `json:"from_journal"`
	Lost             int    `json:"lost"`
	Unsure           int    `json:"unsure"`
	JournalUnchecked bool   `json:"journal_unchecked,omitempty"`
	MarkerRewritten  bool   `json:"marker_rewritten,omitempty"`
	DamagedFiles     string `json:"damaged_files,omitempty"`
	UnsureStore      string `json:"unsure_store,omitempty"`
}

func (o *savesOptions) showRepair(cmd *cobra.Command, r *indexedjournal.Repaired) error {
	findings := r.Lost
	for _, key := range r.Unsure {
		findings = append(findings, indexedjournal.Damage{Key: &key, Reason: "left out, since it may have been deleted or erased"})
	}
	for _, finding := range findings {
		if err := o.result(cmd, damageJSONOf(finding), "%v", finding); err != nil {
			return err
		}
	}
	if r.Erasing {
		notice(cmd, "an erasure was unfinished, so the damaged files may hold the bytes of an erased user")
	}
	summary := repairJSON{
		Rebuilt: r.Rebuilt, Slots: r.Slots, FromJournal: r.FromJournal, Lost: len(r.Lost), Unsure: len(r.Unsure),
		JournalUnchecked: r.JournalUnchecked, MarkerRewritten: r.MarkerRewritten, DamagedFiles: r.DamagedFiles, UnsureStore: r.UnsureStore,
	}
	err := o.result(cmd, summary, "%v", summary)
	if err == nil && len(findings) > 0 {
		return errReported
	}
	return err
}

func (r repairJSON) String() string {
	var text strings.Builder
	changed := "nothing"
	if r.MarkerRewritten {
		text.WriteString("wrote the file GREENROOM anew\n")
		changed = "nothing else"
	}
	if !r.Rebuilt {
		fmt.Fprintf(&text, "the index is sound, and %s was changed; `greenroom saves verify` checks the records", changed)
		return text.String()
	}
	fmt.Fprintf(&text, "rebuilt the index of %s, %d of them from the journal: %d lost, %d left out\n",
		countOf(r.Slots, "slot"), r.FromJournal, r.Lost, r.Unsure)
	if r.JournalUnchecked {
		text.WriteString("the index no longer said how far the journal goes: if a .records file is missing or cut short too, " +
			"slots are gone or out of date without being named, so compare them with a backup\n")
	}
	if r.Unsure > 0 {
		fmt.Fprintf(&text, "those left out are in the store %s\n", r.UnsureStore)
	}
	fmt.Fprintf(&text, "the damaged files are in %s, where no erasure reaches; delete them when you are done", r.DamagedFiles)
	return text.String()
}
