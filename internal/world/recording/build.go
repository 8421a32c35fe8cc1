package recording

import (
	"cmp"
	"hash/crc32"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// CurrentBuild describes the running program. The first call reads its executable.
var CurrentBuild = sync.OnceValue(func() driver.Build {
	const x = 1 + 1.0/(1<<30) // its square has a last bit that only a fused operation keeps
	build := driver.Build{Arch: runtime.GOARCH, Checksum: executableChecksum(), FusesFloats: multiplyAdd(x, x, -(1+1.0/(1<<29))) != 0}
	if info, ok := debug.ReadBuildInfo(); ok {
		build.Version = cmp.Or(info.Main.Version, "(devel)") + " " + info.GoVersion
	}
	return build
})

//go:noinline
func multiplyAdd(x, y, z float64) float64 { return x*y + z }

func executableChecksum() uint32 {
	path, _ := os.Executable() // without one, the open fails
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close() //nolint:errcheck // it was only read
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, file); err != nil {
		return 0
	}
	return sum.Sum32()
}

// encodeCatching is for a keyframe whose rows may have marshalers of the game's.
func encodeCatching(k *driver.Keyframe) (data []byte, err error) {
	err = engine.Catch(func() (err error) {
		data, err = k.Encode()
		return err
	})
	return data, err
}
