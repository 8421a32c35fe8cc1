package storetest

import (
	"cmp"
	"slices"

	"github.com/greenroom/greenroom/internal/store/headrules"
	"github.com/greenroom/greenroom/saveload"
)

// The plain forms leave out what the contract leaves open: time zones, nil against empty, and the order of a dump.

func mapped[T any](list []T, plain func(T) T) (out []T) {
	for _, item := range list {
		out = append(out, plain(item))
	}
	return out
}

func plainSlice[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

func plainInfo(info saveload.Info) saveload.Info {
	info.SavedAt = info.SavedAt.UTC()
	return info
}

func plainHead(h saveload.Head) saveload.Head {
	h.Kept, h.Recent = mapped(h.Kept, plainInfo), plainSlice(h.Recent)
	return h
}

func plainRecord(r saveload.Record) saveload.Record {
	return saveload.Record{Info: plainInfo(r.Info), Data: plainSlice(r.Data)}
}

func plainListing(l saveload.Listing) saveload.Listing {
	l.Info = plainInfo(l.Info)
	return l
}

func plainOutcome(out saveload.Outcome) saveload.Outcome {
	out.Heads, out.Records = mapped(out.Heads, plainHead), mapped(out.Records, plainRecord)
	return out
}

func plainEntries(entries []saveload.Entry) []saveload.Entry {
	entries = mapped(entries, func(e saveload.Entry) saveload.Entry {
		e.Head, e.Records = plainHead(e.Head), mapped(e.Records, plainSlice[byte])
		return e
	})
	bucket := func(e saveload.Entry) int64 {
		if e.Floor == nil {
			return 1 << 32
		}
		return int64(e.Floor.Bucket)
	}
	slices.SortFunc(entries, func(a, b saveload.Entry) int {
		return cmp.Or(cmp.Compare(bucket(a), bucket(b)), headrules.Compare(a.Key, b.Key))
	})
	return entries
}
