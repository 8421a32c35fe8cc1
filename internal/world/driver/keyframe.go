package driver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/codec"
	"github.com/greenroom/greenroom/internal/world/chain"
	"github.com/greenroom/greenroom/internal/world/tape"
	"github.com/greenroom/greenroom/saveload"
)

// Keyframe is a world at one instant of its recording, with all that a replay needs to go on from there. Its checkpoint holds
// the profiles of the present players as private ones.
type Keyframe struct {
	*Checkpoint
	Circumstances
}

// Circumstances is what a keyframe holds beside the world's state. The names of its fields are the stored format.
type Circumstances struct {
	Build     Build
	Goal      Goal
	Limits    Limits
	Ephemeral bool
	// Loaded is false at the start of a life, when the recording goes on with its Loads.
	Loaded  bool
	Present []Presence
	Fatal   []fatalCount
}

// Build describes the program that recorded.
type Build struct {
	Version  string // for people
	Checksum uint32 // of the executable, or 0 if that could not be read
	Arch     string
	// FusesFloats says that it multiplies and adds with one rounding, which other builds do with two.
	FusesFloats bool
}

// Presence is what a keyframe holds of a present player, beside their seat and their components.
type Presence struct {
	User    string
	Private bool
	Books   Books
	Inbox   Inbox
	States  map[string]InitState // of the pawn's components that are not ready
}

type fatalCount struct {
	ID    commandID
	Lives int
}

// HasUnfinishedBusiness reports whether game code waits for something that a keyframe cannot hold: background work, or the
// end of a switch.
func (w *World) HasUnfinishedBusiness() bool { return len(w.work) > 0 || w.switching != nil }

// Size returns about how many bytes the world's checkpoint holds.
func (w *World) Size() int64 { return w.size() }

// Keyframe takes the world's state, without secret fields. Tables share their memory with the world until it changes them.
func (w *World) Keyframe() (*Keyframe, error) {
	c, outcome := w.freeze()
	if outcome.Panic != nil {
		return nil, outcome.Panic
	}
	c.Mail.Outbox, c.Mail.Received = slices.Clone(w.stored.Mail.Outbox), maps.Clone(w.stored.Mail.Received)
	k := &Keyframe{c, Circumstances{Limits: w.host.Limits, Ephemeral: w.host.Ephemeral, Loaded: w.loaded}}
	if w.loaded {
		k.Goal = goalOf(w.setup.Experience)
	} else {
		k.Goal = Goal{Experience: w.choice.Experience, URL: w.choice.URL.String(), Source: string(w.choice.Source)}
		if w.choice.Source == experience.SourceCheckpoint {
			k.Goal.Overrides = c.Features
		}
	}
	for _, p := range w.players {
		presence := Presence{User: p.User(), Private: p.private, Books: p.books}
		presence.Inbox = w.game.inboxWithoutSecrets(Inbox{Origin: p.inbox.Origin, Last: p.inbox.Last, Entries: p.inbox.After(p.books.Inbox)}, new(tape.Entry))
		for _, component := range p.pawn.live {
			if component.state != GameplayReady {
				setIn(&presence.States, component.kind.Name, component.state)
			}
		}
		k.Present = append(k.Present, presence)
	}
	for id, lives := range w.host.fatal {
		k.Fatal = append(k.Fatal, fatalCount{id, lives})
	}
	slices.SortFunc(k.Fatal, func(a, b fatalCount) int { return a.ID.compare(b.ID) })
	k.dropSecrets(w.game)
	return k, outcome.Err
}

// Bytes returns about how large the keyframe is once it is encoded.
func (k *Keyframe) Bytes() int64 {
	size := int64(rowOverhead * (8 + len(k.Seats) + len(k.Timers) + len(k.Replies) + len(k.Mail.Outbox)))
	add := func(components map[string]Saved) {
		for _, saved := range components {
			size += int64(len(saved.Data)) + saved.tableBytes()
		}
	}
	add(k.Components)
	for _, seat := range k.Seats {
		add(seat.Pawn)
	}
	for _, profile := range k.Private {
		add(profile.Components)
	}
	return size
}

// Encode returns the length of the circumstances as a uvarint, then those, and then the world as a root that lists no pieces.
func (k *Keyframe) Encode() ([]byte, error) {
	circumstances, err := codec.Marshal(&k.Circumstances)
	content, contentErr := k.Content()
	if err = cmp.Or(err, contentErr); err != nil {
		return nil, err
	}
	root := chain.Root{Header: content.Header}
	data := append(binary.AppendUvarint(make([]byte, 0, k.Bytes()), uint64(len(circumstances))), circumstances...)
	data = append(data, root.Encode()...)
	err = content.Rows(1<<20, func(b chain.Batch) error {
		data = chain.AppendBatch(data, b)
		return nil
	})
	return data, err
}

// DecodeKeyframe reads back what Encode wrote.
func DecodeKeyframe(ctx context.Context, world string, data []byte) (*Keyframe, error) {
	length, size := binary.Uvarint(data)
	if size <= 0 || length > uint64(len(data)-size) {
		return nil, fmt.Errorf("%w: a kept checkpoint is cut short", saveload.ErrCorrupt)
	}
	k, end := new(Keyframe), size+int(length)
	if err := decodeStored(data[size:end], &k.Circumstances); err != nil {
		return nil, err
	}
	s, err := chain.NewSnapshot(noPieces{}, world, saveload.Info{Schema: CheckpointSchema, Version: CheckpointVersion}, data[end:])
	if err == nil {
		k.Checkpoint, err = ReadCheckpoint(ctx, s)
	}
	return k, err
}

// noPieces is the store of a keyframe, which lists none unless it is damaged.
type noPieces struct{ chain.Store }

func (noPieces) StartLoad(context.Context, saveload.Key, uint64) chain.Pending {
	return func() (saveload.Loaded[[]byte], error) { return saveload.Loaded[[]byte]{}, saveload.ErrCorrupt }
}

// TakeEntrants returns the present players, bots apart, as they would come back after a restart. Their profiles leave the checkpoint.
func (k *Keyframe) TakeEntrants() (entrants []Entrant, err error) {
	for _, seat := range k.Seats {
		i := slices.IndexFunc(k.Present, func(p Presence) bool { return p.User == seat.User })
		if i < 0 || seat.Bot {
			continue
		}
		entrant := Entrant{User: seat.User, Dropped: seat.Expires != 0, Inbox: k.Present[i].Inbox}
		if !k.Present[i].Private {
			profile := k.Private[seat.User]
			profile.Books = k.Present[i].Books
			entrant.Profile, err = profile.Encode()
			if err != nil {
				return nil, err
			}
			delete(k.Private, seat.User)
		}
		entrants = append(entrants, entrant)
	}
	return entrants, nil
}

// Seed returns the seed of a world that has never run.
func (k *Keyframe) Seed() uint64 {
	return binary.BigEndian.Uint64(bytes.TrimPrefix(k.Random, []byte("pcg:"))) // see NewCheckpoint, and rand.PCG.MarshalBinary
}
