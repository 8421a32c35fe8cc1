package world

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/greenroom/greenroom/internal/world/driver"
)

// Assets are the loaded assets that a world or an action may read. Worlds share them, so they must not be changed.
type Assets struct{ loaded driver.Assets }

// AssetLoader registers how files with an extension, such as ".csv", become values. An asset with no loader is a []byte.
//
// A loader runs in the background, once for all the worlds that use the asset, and should return when ctx ends. A value
// that is an io.Closer is closed when its last user has gone. The file is closed when the loader returns.
func AssetLoader[T any](r *Registry, extension string, load func(ctx context.Context, path string, file io.Reader) (T, error)) {
	if strings.LastIndex(extension, ".") != 0 {
		r.core().Fail("asset loader", extension, errors.New(`an extension has one dot, at its start, as in ".csv"`))
	}
	r.core().AddLoader(driver.Loader{
		Extension: extension,
		Load:      func(ctx context.Context, path string, file io.Reader) (any, error) { return load(ctx, path, file) },
	})
}

// Asset returns the value that was loaded from a path under the content's assets folder. A switch can replace or close
// it, so a component should ask where it uses it, rather than keep it.
func Asset[T any](assets Assets, path string) (T, error) {
	loaded, found := assets.loaded.Find(path)
	value, ok := loaded.(T)
	switch {
	case !found:
		return value, fmt.Errorf("the asset %q is not loaded: list it under assets, in a bundle that this process loads", path)
	case !ok:
		return value, fmt.Errorf("the asset %q is a %T, not a %v", path, loaded, reflect.TypeFor[T]())
	}
	return value, nil
}
