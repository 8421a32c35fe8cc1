package loading

import "github.com/greenroom/greenroom/experience"

// Usage is what the library holds at one instant.
type Usage struct {
	Features []FeatureUsage
	Assets   int
}

// FeatureUsage is one feature's state across all worlds.
type FeatureUsage struct {
	Name   string
	State  experience.FeatureState
	Worlds int
}

// Usage describes the features of an edition, adding up their namesakes in older ones.
func (l *Library) Usage(edition *Edition) (u Usage) {
	index := map[string]int{}
	for i, f := range edition.Content.Features() {
		index[f.Name] = i
		u.Features = append(u.Features, FeatureUsage{Name: f.Name})
	}
	for item, e := range l.entries {
		if e.state != up {
			continue
		}
		if item.Feature == nil {
			u.Assets++
		} else if i, ok := index[item.Feature.Name]; ok {
			f := &u.Features[i]
			f.State = max(f.State, item.Level)
			if item.Level == experience.Loaded && e.worlds > 0 {
				f.State, f.Worlds = experience.Active, f.Worlds+e.worlds
			}
		}
	}
	return u
}

// Empty reports whether nothing is held or being worked on.
func (l *Library) Empty() bool { return len(l.entries) == 0 && len(l.leases) == 0 }
