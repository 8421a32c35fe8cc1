package tape

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// A batch is its number and its length in bytes, as uvarints, and then its entries. An entry is its kind, a uvarint that says
// which fields it has, its moment as three varints that count from the entry before, and those fields.

// The bits that say which fields an entry has. The usual ones come first, to fit in one byte.
const (
	hasUser = 1 << iota
	hasName
	hasData
	hasReply
	hasVersion
	hasKey
	hasNow
	hasError
	hasReceipt
	hasWork
	hasFlags
	hasRefusals
)

// Users is a set of users that can be wrong only by including too many.
type Users uint64

// UsersOf returns the set of one user.
func UsersOf(user string) Users {
	sum := uint32(0)
	for i := range len(user) {
		sum = crc32.IEEETable[byte(sum)^user[i]] ^ sum>>8
	}
	return 1<<(sum&63) | 1<<(sum>>6&63)
}

// MayInclude reports whether a user may be in the set.
func (u Users) MayInclude(user string) bool { return UsersOf(user)&^u == 0 }

// Summary describes a run of entries, so that a reader can pass over it.
type Summary struct {
	From, To Moment
	Users    Users
	Panics   bool
	Closed   bool // its last entry ends a life
}

// Extend adds the run that follows.
func (s *Summary) Extend(next Summary) {
	s.To, s.Users, s.Panics, s.Closed = next.To, s.Users|next.Users, s.Panics || next.Panics, next.Closed
}

// Writer collects the entries of a batch. The zero value is ready.
type Writer struct {
	entries []byte
	summary Summary
}

// Len returns the size of the entries so far, in bytes.
func (w *Writer) Len() int { return len(w.entries) }

// Add writes an entry, and keeps none of its memory.
func (w *Writer) Add(e *Entry) {
	s := &w.summary
	if len(w.entries) == 0 {
		s.From = e.Moment
	}
	has := fieldsOf(e)
	out := binary.AppendUvarint(append(w.entries, byte(e.Kind)), has)
	out = binary.AppendVarint(out, int64(e.Time-s.To.Time))
	out = binary.AppendVarint(out, int64(e.Tick-s.To.Tick))
	out = binary.AppendVarint(out, int64(e.Number-s.To.Number))
	out = appendBytes(appendBytes(appendBytes(appendBytes(out, e.User), e.Name), e.Data), e.Reply)
	out = appendBytes(appendNumber(out, e.Version), e.Key)
	if has&hasNow != 0 {
		out = binary.AppendVarint(out, e.Now-1000*int64(e.Time))
	}
	if has > hasNow {
		out = appendNumber(appendBytes(appendBytes(out, e.Error), e.Receipt), e.Work)
		out = appendBytes(appendNumber(out, uint64(e.Flags)), e.Refusals)
	}
	w.entries = out
	s.To, s.Panics, s.Closed = e.Moment, s.Panics || e.Kind == Panic, e.Kind == Close
	if e.User != "" {
		s.Users |= UsersOf(e.User)
	}
}

func fieldsOf(e *Entry) uint64 {
	return bitIf(e.User != "", hasUser) | bitIf(e.Name != "", hasName) | bitIf(len(e.Data) > 0, hasData) |
		bitIf(len(e.Reply) > 0, hasReply) | bitIf(e.Version != 0, hasVersion) | bitIf(e.Key != "", hasKey) |
		bitIf(e.Now != 0, hasNow) | bitIf(e.Error != "", hasError) | bitIf(e.Receipt != "", hasReceipt) |
		bitIf(e.Work != 0, hasWork) | bitIf(e.Flags != 0, hasFlags) | bitIf(len(e.Refusals) > 0, hasRefusals)
}

func bitIf(set bool, bit uint64) uint64 {
	if set {
		return bit
	}
	return 0
}

// appendBytes and appendNumber write nothing for a field that the entry does not have.
func appendBytes[T string | []byte](out []byte, field T) []byte {
	if len(field) == 0 {
		return out
	}
	return append(binary.AppendUvarint(out, uint64(len(field))), field...)
}

func appendNumber(out []byte, field uint64) []byte {
	if field == 0 {
		return out
	}
	return binary.AppendUvarint(out, field)
}

// keptBufferBytes is the largest buffer that a writer keeps though its last batch has used little of it.
const keptBufferBytes = 4 << 10

// Take returns the entries so far as the batch of a number, and begins another.
func (w *Writer) Take(number uint64) ([]byte, Summary) {
	batch := make([]byte, 0, 2*binary.MaxVarintLen32+len(w.entries))
	batch = append(binary.AppendUvarint(binary.AppendUvarint(batch, number), uint64(len(w.entries))), w.entries...)
	summary := w.summary
	if cap(w.entries) > max(keptBufferBytes, 4*len(w.entries)) {
		w.entries = nil
	}
	*w = Writer{entries: w.entries[:0]}
	return batch, summary
}

// Batch is the entries that a world has handed over together. The batches under one claim on a world are numbered from 1.
type Batch struct {
	Number  uint64
	Entries []Entry
}

var errMalformed = errors.New("its entries are malformed")

// Read returns the batches in data. Their entries share its memory.
func Read(data []byte) (batches []Batch, err error) {
	for outer := (reader{rest: data}); len(outer.rest) > 0; {
		batch := Batch{Number: outer.number(true)}
		inner := reader{rest: outer.bytes(true)}
		for last := (Moment{}); len(inner.rest) > 0; last = batch.Entries[len(batch.Entries)-1].Moment {
			batch.Entries = append(batch.Entries, inner.entry(last))
		}
		if outer.malformed || inner.malformed {
			return nil, errMalformed
		}
		batches = append(batches, batch)
	}
	return batches, nil
}

// reader has nothing left once it has met something malformed.
type reader struct {
	rest      []byte
	malformed bool
}

func (r *reader) entry(last Moment) Entry {
	e := Entry{Kind: Kind(r.number(true))}
	has := r.number(true)
	e.Time, e.Tick, e.Number = last.Time+Time(r.signed()), last.Tick+uint64(r.signed()), last.Number+uint64(r.signed())
	e.User, e.Name = string(r.bytes(has&hasUser != 0)), string(r.bytes(has&hasName != 0))
	e.Data, e.Reply = r.bytes(has&hasData != 0), r.bytes(has&hasReply != 0)
	e.Version, e.Key = r.number(has&hasVersion != 0), string(r.bytes(has&hasKey != 0))
	if has&hasNow != 0 {
		e.Now = r.signed() + 1000*int64(e.Time)
	}
	e.Error, e.Receipt = string(r.bytes(has&hasError != 0)), string(r.bytes(has&hasReceipt != 0))
	e.Work, e.Flags, e.Refusals = r.number(has&hasWork != 0), Flags(r.number(has&hasFlags != 0)), r.bytes(has&hasRefusals != 0)
	return e
}

func (r *reader) number(present bool) uint64 {
	if !present {
		return 0
	}
	n, size := binary.Uvarint(r.rest)
	r.advance(size)
	return n
}

func (r *reader) signed() int64 {
	n, size := binary.Varint(r.rest)
	r.advance(size)
	return n
}

func (r *reader) advance(size int) {
	if size <= 0 {
		*r = reader{malformed: true}
		return
	}
	r.rest = r.rest[size:]
}

func (r *reader) bytes(present bool) []byte {
	size := r.number(present)
	if size > uint64(len(r.rest)) {
		*r = reader{malformed: true}
	}
	if size == 0 || r.malformed {
		return nil
	}
	field := r.rest[:size:size]
	r.rest = r.rest[size:]
	return field
}
