package loading

import (
	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/internal/world/driver"
)

// featureAssets is what a feature may read while it loads: its own assets, and those of the features that it needs
// active. It points to theirs, since copies would make a chain of features quadratic. It never changes.
type featureAssets struct {
	own    driver.AssetMap
	needed []*featureAssets
}

// newFeatureAssets is given the entries that a feature needs directly, all of which are up.
func newFeatureAssets(needs []*entry) *featureAssets {
	assets := &featureAssets{own: assetsAmong(needs)}
	for _, need := range needs {
		if need.assets != nil {
			assets.needed = append(assets.needed, need.assets)
		}
	}
	return assets
}

// Asset looks in the nearest features first.
func (f *featureAssets) Asset(path string) (any, bool) {
	seen := map[*featureAssets]bool{}
	for queue := []*featureAssets{f}; len(queue) > 0; queue = queue[1:] {
		if value, ok := queue[0].own[path]; ok {
			return value, true
		}
		for _, needed := range queue[0].needed {
			if !seen[needed] {
				seen[needed] = true
				queue = append(queue, needed)
			}
		}
	}
	return nil, false
}

func assetsAmong(entries []*entry) (assets driver.AssetMap) {
	for _, e := range entries {
		if e.item.Feature == nil {
			if assets == nil {
				assets = driver.AssetMap{}
			}
			assets[names.Fold(e.item.Asset.Path)] = e.value.Asset
		}
	}
	return assets
}
