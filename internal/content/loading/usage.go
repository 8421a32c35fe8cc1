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

// users counts each world's leases on each feature, since a world holds two while it switches.
type users map[string]map[uint64]int

func (u users) count(by *lease, item Item, change int) {
	if !by.forWorld || item.Level != experience.Loaded {
		return
	}
	name, world := item.Feature.Name, by.id.Holder
	if u[name] == nil {
		u[name] = map[uint64]int{}
	}
	u[name][world] += change
	if u[name][world] == 0 {
		delete(u[name], world)
	}
	if len(u[name]) == 0 {
		delete(u, name)
	}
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
			if worlds := len(l.worlds[f.Name]); item.Level == experience.Loaded && worlds > 0 {
				f.State, f.Worlds = experience.Active, worlds
			}
		}
	}
	return u
}

// Empty reports whether nothing is held or being worked on.
func (l *Library) Empty() bool { return len(l.entries) == 0 && len(l.leases) == 0 }
