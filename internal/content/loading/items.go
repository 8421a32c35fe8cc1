package loading

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/saveload"
)

// Edition is one reading of a content tree. Its address is its identity, so nothing is shared across a reload.
type Edition struct {
	Content *experience.Content
	Files   fs.FS
	Bundles []experience.Bundle // loaded besides Equipped
}

// Item is something that worlds share: an asset, or a feature at Registered or Loaded.
type Item struct {
	Edition *Edition
	Asset   experience.Asset // with no Bundle
	Feature *experience.Feature
	Level   experience.FeatureState
}

func (i Item) String() string {
	switch {
	case i.Feature == nil:
		return "asset " + i.Asset.Path
	case i.Level == experience.Registered:
		return "the registering of game feature " + i.Feature.Name
	default:
		return "the loading of game feature " + i.Feature.Name
	}
}

// needs returns what must be up before the item.
func (i Item) needs() (needs []Item) {
	if i.Feature == nil {
		return nil
	}
	if i.Level == experience.Loaded {
		needs = append(i.Edition.AssetItems(i.Feature.Assets), i.Edition.featureItem(i.Feature, experience.Registered))
	}
	for _, dependency := range i.Feature.Dependencies {
		if i.Level == experience.Registered || dependency.Activate {
			needs = append(needs, i.Edition.featureItem(dependency.Feature, i.Level))
		}
	}
	return needs
}

func (e *Edition) featureItem(f *experience.Feature, level experience.FeatureState) Item {
	return Item{Edition: e, Feature: f, Level: level}
}

// AssetItems returns the assets that are in the edition's bundles.
func (e *Edition) AssetItems(assets []experience.Asset) (items []Item) {
	for _, asset := range assets {
		if asset.Bundle == experience.BundleEquipped || slices.Contains(e.Bundles, asset.Bundle) {
			asset.Bundle = ""
			items = append(items, Item{Edition: e, Asset: asset})
		}
	}
	return items
}

// FeatureItems returns what a world needs before it can activate features.
func (e *Edition) FeatureItems(features []*experience.Feature) (items []Item) {
	for _, f := range features {
		items = append(items, e.featureItem(f, experience.Loaded))
	}
	return items
}

// InitialItems returns what takes each feature to its initial state, short of activating it.
func (e *Edition) InitialItems() (items []Item) {
	for _, f := range e.Content.Features() {
		if f.InitialState >= experience.Registered {
			items = append(items, e.featureItem(f, min(f.InitialState, experience.Loaded)))
		}
	}
	return items
}

// Resolve returns the experience of a choice, with the features that the host has switched on or off. An override of a
// feature that the content no longer has is dropped.
func (e *Edition) Resolve(choice experience.Choice, overrides map[string]bool) (*driver.Experience, error) {
	plan, err := e.Content.Plan(choice.Experience)
	if err != nil {
		return nil, err
	}
	x := &driver.Experience{Content: e.Content, Plan: plan, Choice: choice, Features: plan.Activation}
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		extra, err := e.Content.Activation(name)
		if err != nil {
			continue
		}
		if x.Overrides == nil {
			x.Overrides = map[string]bool{}
		}
		x.Overrides[extra.Features[len(extra.Features)-1].Name] = overrides[name]
		if overrides[name] {
			x.Features = experience.Activation{Features: union(x.Features.Features, extra.Features), Registered: union(x.Features.Registered, extra.Registered)}
		}
	}
	if x.Overrides == nil {
		return x, nil
	}
	return x, removeSwitchedOff(x)
}

// Resume is Resolve for a checkpoint's overrides. A feature that is off, and that newer content needs, is on again and is
// named in restored: the host could not switch it on in a world that will not open.
func (e *Edition) Resume(choice experience.Choice, overrides map[string]bool) (x *driver.Experience, restored []string, err error) {
	for {
		x, err = e.Resolve(choice, overrides)
		needed, is := errors.AsType[neededError](err)
		if !is {
			return x, restored, err
		}
		overrides, restored = x.Overrides, append(restored, needed.feature)
		delete(overrides, needed.feature)
	}
}

type neededError struct{ feature, by string }

func (n neededError) Unwrap() error { return saveload.ErrInvalid }

func (n neededError) Error() string {
	return fmt.Sprintf("%v: game feature %s needs %s, which would be off", saveload.ErrInvalid, n.by, n.feature)
}

func union(first, second []*experience.Feature) []*experience.Feature {
	present := make(map[*experience.Feature]bool, len(first))
	for _, f := range first {
		present[f] = true
	}
	return slices.Concat(first, slices.DeleteFunc(slices.Clone(second), func(f *experience.Feature) bool { return present[f] }))
}

func removeSwitchedOff(x *driver.Experience) error {
	off := func(f *experience.Feature) bool {
		on, set := x.Overrides[f.Name]
		return set && !on
	}
	x.Features.Features = slices.DeleteFunc(slices.Clone(x.Features.Features), off)
	for _, f := range x.Features.Features {
		for _, dependency := range f.Dependencies {
			if dependency.Activate && off(dependency.Feature) {
				return neededError{feature: dependency.Feature.Name, by: f.Name}
			}
		}
	}
	return nil
}
