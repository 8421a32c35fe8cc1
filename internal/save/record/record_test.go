package record

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"flag"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/greenroom/greenroom/saveload"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil { // the command line may still choose another
		panic(err)
	}
	os.Exit(m.Run())
}

const limit = 1 << 20

var (
	key        = saveload.Key{Slot: saveload.Slot{User: "ana", Name: "options"}}
	repetitive = bytes.Repeat([]byte("ore "), 1024)
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// withChecksum makes an intact record of key from any bytes, by the package comment and not by the code.
func withChecksum(sealed []byte) []byte {
	sum := crc32.Checksum(slices.Concat([]byte("\x00\x03ana\x07options"), sealed), crc32.MakeTable(crc32.Castagnoli))
	return binary.LittleEndian.AppendUint32(slices.Clone(sealed), sum)
}

func openError(key saveload.Key, data []byte) error {
	_, _, _, err := Open(key, data, limit)
	return err
}

func TestTheStoredBytesNeverChange(t *testing.T) {
	plain := Seal(key, "opt", 2, []byte("hi"))
	assert.Equal(t, withChecksum([]byte("\x01\x00\x04\x03opt\x02hi")), plain)
	assert.Equal(t, "010004036f707402686911b2e1ca", hex.EncodeToString(plain))

	// A compressor may change its output, but this must always open.
	for _, stored := range []string{"01010000802080200c6f72652011041900f00ea559fcc2", "010200008020008020206f7265206ff900f4cb0fd41197ed"} {
		compressed, err := hex.DecodeString(stored)
		require.NoError(t, err)
		_, _, payload, err := Open(key, compressed, limit)
		require.NoError(t, err)
		assert.Equal(t, repetitive, payload)
	}
}

// The checksum is of the compressed bytes, so nothing else would catch a compressor's mistake.
func TestPayloadsOfEverySizeAndShapeComeBack(t *testing.T) {
	random, source := rand.New(rand.NewPCG(1, 2)), noise(1<<16)
	sizes := []int{8<<20 - 1, 8 << 20, 8<<20 + 1}
	for range 1500 {
		sizes = append(sizes, random.IntN(1<<(8+random.IntN(11))))
	}
	for _, size := range sizes {
		var payload []byte
		for len(payload) < size {
			from := source
			if len(payload) > 0 && random.IntN(3) > 0 {
				from = payload[max(0, len(payload)-1<<random.IntN(23)):]
			}
			from = from[random.IntN(len(from)):]
			payload = append(payload, from[:min(len(from), 1+random.IntN(1<<random.IntN(11)))]...)
		}
		data := Seal(key, "", 0, payload[:size])
		_, _, got, err := Open(key, data, int64(size))
		require.NoError(t, err)
		require.True(t, bytes.Equal(payload[:size], got), "%d bytes", size)
		require.True(t, size < 1<<20 || len(data) < size*9/10, "%d bytes were not compressed", size)
	}
}

func TestOnlyWhatShrinksIsCompressed(t *testing.T) {
	assert.Less(t, len(Seal(key, "", 0, repetitive)), 100)
	assert.Equal(t, withChecksum(slices.Concat([]byte("\x01\x00\x00\x00\x80\x20"), noise(4096))), Seal(key, "", 0, noise(4096)))
}

func drawPayload(t *rapid.T) []byte {
	return bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "unit"), rapid.IntRange(1, 60).Draw(t, "repeats"))
}

func TestWhatIsSealedOpensAndSharesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key, payload := rapid.Make[saveload.Key]().Draw(t, "key"), drawPayload(t)
		schema, version := rapid.String().Draw(t, "schema"), rapid.Int().Draw(t, "version")
		data := Seal(key, schema, version, payload)
		require.Equal(t, len(data), cap(data))

		gotSchema, gotVersion, got, err := Open(key, data, int64(len(payload)))
		require.NoError(t, err)
		clear(data)
		require.Equal(t, schema, gotSchema)
		require.Equal(t, version, gotVersion)
		require.Equal(t, payload, got)
		require.Equal(t, len(got), cap(got))
	})
}

func TestAnyDamageIsCorrupt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := Seal(key, "options", 1, drawPayload(t))
		for at := range data {
			require.ErrorIs(t, openError(key, data[:at]), saveload.ErrCorrupt)
			require.ErrorIs(t, openError(key, make([]byte, at)), saveload.ErrCorrupt)
		}
		require.ErrorIs(t, openError(key, append(slices.Clone(data), 0)), saveload.ErrCorrupt)
		data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] ^= rapid.ByteMin(1).Draw(t, "flip")
		require.ErrorIs(t, openError(key, data), saveload.ErrCorrupt)
	})
}

func TestARecordUnderAnotherKeyIsCorrupt(t *testing.T) {
	data := Seal(key, "", 0, nil)
	for _, other := range []saveload.Key{
		{Space: saveload.SpaceProfiles, Slot: key.Slot},
		{Slot: saveload.Slot{User: "bob", Name: "options"}},
		{Slot: saveload.Slot{User: "an", Name: "aoptions"}},
	} {
		assert.ErrorIs(t, openError(other, data), saveload.ErrCorrupt)
	}
}

func TestOnlyAnIntactRecordIsTooNew(t *testing.T) {
	data := withChecksum([]byte("\x02anything"))
	assert.ErrorIs(t, openError(key, data), saveload.ErrTooNew)
	data[3]++
	assert.ErrorIs(t, openError(key, data), saveload.ErrCorrupt)
}

func TestAPayloadPastTheLimitIsTooLarge(t *testing.T) {
	assert.NoError(t, openError(key, Seal(key, "", 0, make([]byte, limit))))
	assert.ErrorIs(t, openError(key, Seal(key, "", 0, make([]byte, limit+1))), saveload.ErrTooLarge)
}

func TestAClaimedSizeAllocatesNothing(t *testing.T) {
	gigabyte := binary.AppendUvarint(nil, 1<<30)
	for _, sealed := range [][]byte{
		slices.Concat([]byte{1, 0, 0, 0}, gigabyte),
		slices.Concat([]byte{1, 0, 0}, gigabyte),
		slices.Concat([]byte{1, 1, 0, 0, 5}, gigabyte),
		slices.Concat([]byte{1, 1, 0, 0}, gigabyte, gigabyte, []byte{0, 0}),
		slices.Concat([]byte{1, 2, 0, 0}, gigabyte, []byte{0}, gigabyte, []byte{0, 0}),
		slices.Concat([]byte{1, 2, 0, 0}, gigabyte, gigabyte, []byte{0, 0}),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, _, err := Open(key, withChecksum(sealed), math.MaxInt64)
		runtime.ReadMemStats(&after)
		assert.ErrorIs(t, err, saveload.ErrCorrupt)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<16))
	}
}

func TestSealAndOpenAllocateOnce(t *testing.T) {
	// The fewest of several runs, because a pool may drop its memory, and does at random under the race detector.
	fewest := func(call func()) float64 {
		least := math.Inf(1)
		for range 30 {
			least = min(least, testing.AllocsPerRun(1, call))
		}
		return least
	}
	for _, payload := range [][]byte{[]byte("hi"), repetitive, noise(100_000)} {
		var data []byte
		assert.Equal(t, 1.0, fewest(func() { data = Seal(key, "options", 1, payload) }))
		assert.Equal(t, 1.0, fewest(func() { _ = openError(key, data) }))
	}
}

// FuzzOpen gives each input a good checksum too, or nothing would get past it.
func FuzzOpen(f *testing.F) {
	for _, payload := range [][]byte{nil, []byte("hi"), repetitive, noise(200)} {
		data := Seal(key, "options", 3, payload)
		f.Add(data)
		f.Add(data[:len(data)-crc32.Size])
	}
	for _, seed := range []string{"", "\x01", "\x02", "\x01\x07\x00\x00\x00", "\x01\x01\x00\x00\x04\x04\xff", "\x01\x00\xff\xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		for _, data := range [][]byte{input, withChecksum(input)} {
			schema, version, payload, err := Open(key, data, limit)
			if err != nil {
				known := errors.Is(err, saveload.ErrCorrupt) || errors.Is(err, saveload.ErrTooNew) || errors.Is(err, saveload.ErrTooLarge)
				require.True(t, known, "%v", err)
				continue
			}
			_, _, again, err := Open(key, Seal(key, schema, version, payload), limit)
			require.NoError(t, err)
			require.Equal(t, payload, again)
		}
	})
}
