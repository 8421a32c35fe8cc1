package journal

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/internal/store/diskguard"
)

const testSegmentBytes = 4 * pageBytes

type opening struct {
	*Journal
	start  Position
	redone []string
	err    error
}

func reopen(t *testing.T, disk vfs.FS, indexed Position, segmentBytes int64) *opening {
	j, err := Open(diskguard.New(disk, func() { t.Error("the disk tripped") }), "", SegmentSizes{Least: segmentBytes, Most: segmentBytes})
	require.NoError(t, err)
	t.Cleanup(j.Close)
	o := &opening{Journal: j}
	o.start, o.err = j.Replay(Recovery{
		Indexed: indexed,
		Rewrite: func(string, int64, []byte) error { return nil },
		Redo: func(summary []byte) error {
			o.redone = append(o.redone, string(summary))
			return nil
		},
	})
	return o
}

func (j *Journal) write(summary string, record []byte, durable uint64) (Location, Position) {
	f := j.Begin(headerBytes + len(record))
	room, at := f.Add(len(record))
	copy(room, record)
	end := f.End([]byte(summary), durable)
	f.Write()
	return at, end
}

// writeInTurn writes frames "0", "1" and so on, each after the one before is durable, and returns their ends.
func (o *opening) writeInTurn(count int) (ends []Position) {
	end := o.start
	for i := range count {
		_, end = o.write(fmt.Sprint(i), []byte("record"), end.Stamp)
		ends = append(ends, end)
	}
	return ends
}

func flip(t *testing.T, disk vfs.FS, segment uint64, offset int64) {
	file, err := disk.OpenReadWrite(fileName(segment), vfs.WriteCategoryUnspecified)
	require.NoError(t, err)
	content, err := io.ReadAll(file)
	require.NoError(t, err)
	_, err = file.WriteAt([]byte{^content[offset]}, offset)
	require.NoError(t, err)
	require.NoError(t, file.Close())
}

func TestReplayGoesOnFromAnyPositionAcrossSegments(t *testing.T) {
	disk := vfs.NewMem()
	first := reopen(t, disk, Position{}, testSegmentBytes)
	all := []string{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"}
	ends := first.writeInTurn(len(all))
	assert.EqualValues(t, 3, ends[9].Segment)
	for i, indexed := range append([]Position{first.start}, ends[:9]...) {
		assert.Equal(t, all[i:], reopen(t, disk, indexed, testSegmentBytes).redone)
	}
}

func TestDamageToAnyByteOfAFrameIsAnErrorUnlessTheFrameIsTheLast(t *testing.T) {
	disk := vfs.NewMem()
	first := reopen(t, disk, Position{}, testSegmentBytes)
	ends := first.writeInTurn(7)
	for i, end := range ends {
		for offset := range int64(headerBytes + len("record") + 1) {
			flip(t, disk, end.Segment, end.Offset-pageBytes+offset)
			o := reopen(t, disk, first.start, testSegmentBytes)
			if i == len(ends)-1 {
				require.NoError(t, o.err)
				require.Len(t, o.redone, i)
			} else {
				require.ErrorIs(t, o.err, ErrDamaged, "byte %d of frame %d", offset, i)
			}
			flip(t, disk, end.Segment, end.Offset-pageBytes+offset)
		}
	}
}

func TestAFrameThatFollowedATornOneNeverComesBack(t *testing.T) {
	disk := vfs.NewMem()
	first := reopen(t, disk, Position{}, pageBytes)
	at, _ := first.write("torn", []byte("record"), first.start.Stamp)
	first.write("abandoned", nil, first.start.Stamp)
	flip(t, disk, at.Segment, at.Offset)

	second := reopen(t, disk, first.start, pageBytes)
	require.NoError(t, second.err)
	assert.Empty(t, second.redone)
	second.writeInTurn(1)
	assert.Equal(t, []string{"0"}, reopen(t, disk, second.start, pageBytes).redone)
}

func TestAnOldRecordThatImitatesAFrameIsNotReplayed(t *testing.T) {
	disk := vfs.NewMem()
	o := reopen(t, disk, Position{}, testSegmentBytes)
	forged := make([]byte, 2*pageBytes)
	header{salt: 1, stamp: o.start.Stamp + 3}.put(forged[pageBytes-headerBytes:])
	_, indexed := o.write("carrier", forged, o.start.Stamp)
	o.EndSegment()
	o.Retire(indexed.Segment, indexed.Stamp)
	_, end := o.write("new", nil, indexed.Stamp)
	require.Equal(t, indexed.Segment, end.Segment)
	assert.Equal(t, []string{"new"}, reopen(t, disk, indexed, testSegmentBytes).redone)
}

func TestSmallFramesSeldomGrowTheirFileAndKeepEveryByte(t *testing.T) {
	disk := vfs.NewMem()
	o := reopen(t, disk, Position{}, 64<<20)
	record := func(i int) []byte { return bytes.Repeat([]byte{byte(i%255 + 1)}, 1000) }
	var places []Location
	sizes := map[int64]bool{}
	for i := range 500 {
		at, _ := o.write("", record(i), 0)
		info, err := disk.Stat(fileName(at.Segment))
		require.NoError(t, err)
		places, sizes[info.Size()] = append(places, at), true
	}
	assert.Less(t, len(sizes), 30)
	for i, at := range places {
		got, err := o.Read(at)
		require.NoError(t, err)
		require.Equal(t, record(i), got)
	}
}

func TestMoreSegmentsThanOpenFilesCanAllBeRead(t *testing.T) {
	o := reopen(t, vfs.NewMem(), Position{}, pageBytes)
	for i := range maxOpenReaders + 5 {
		at, _ := o.write("", fmt.Append(nil, i), 0)
		got, err := o.Read(at)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(i), string(got))
	}
	assert.Equal(t, maxOpenReaders, o.readers)
}
