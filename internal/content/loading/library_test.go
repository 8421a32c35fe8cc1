package loading

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/greenroom/greenroom/experience"
)

// TestLibraryTranscripts replays testdata/library; -rewrite renews it. A lease is a world's letter and a digit.
//
//	acquire LEASE NAME...    of features and assets
//	release LEASE
//	done JOB, fail JOB       end one job
//	run                      let every job succeed
//	usage
func TestLibraryTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata/library", func(t *testing.T, path string) {
		s := newShelf(t, newEdition(t))
		datadriven.RunTest(t, path, func(_ *testing.T, d *datadriven.TestData) string {
			s.lines = nil
			var args []string
			for _, arg := range d.CmdArgs {
				args = append(args, arg.Key)
			}
			s.command(d.Cmd, args)
			return strings.Join(s.lines, "\n")
		})
	})
}

func (s *shelf) command(verb string, args []string) {
	lease := func() LeaseID { return LeaseID{Holder: uint64(args[0][0]), Number: uint64(args[0][1])} }
	job := func() int { return slices.IndexFunc(s.jobs, func(item Item) bool { return short(item) == args[0] }) }
	switch verb {
	case "acquire":
		s.acquire(lease(), args[1:]...)
	case "release":
		s.release(lease())
	case "done":
		s.finish(job(), nil)
	case "fail":
		s.finish(job(), errInjected)
	case "run":
		s.run()
	default:
		s.Equal("usage", verb)
		s.say("%v, empty: %v", s.library.Usage(s.edition), s.library.Empty())
	}
}

// shelf plays the actor around a Library, and fails on any job that is out of order.
type shelf struct {
	*require.Assertions
	edition *Edition
	library Library
	jobs    []Item
	up      map[Item]bool // raised, and not yet lowered
	waiting map[LeaseID][]Item
	granted map[LeaseID][]Item
	leaving map[LeaseID]bool
	lines   []string
}

func newShelf(t *testing.T, edition *Edition) *shelf {
	return &shelf{
		Assertions: require.New(t), edition: edition, up: map[Item]bool{},
		waiting: map[LeaseID][]Item{}, granted: map[LeaseID][]Item{}, leaving: map[LeaseID]bool{},
	}
}

func (s *shelf) say(format string, args ...any) {
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
}

func (s *shelf) acquire(id LeaseID, names ...string) {
	var items []Item
	for _, name := range names {
		item := Item{Edition: s.edition, Asset: experience.Asset{Path: name, File: "assets/" + name}}
		if feature, ok := s.edition.Content.Feature(name); ok {
			item = s.edition.featureItem(feature, experience.Loaded)
		}
		items = append(items, item)
	}
	s.waiting[id] = items
	s.take(s.library.Acquire(id, items, true))
}

func (s *shelf) release(id LeaseID) {
	delete(s.waiting, id)
	delete(s.granted, id)
	s.leaving[id] = true
	s.take(s.library.Release(id))
}

func (s *shelf) run() {
	for len(s.jobs) > 0 {
		s.finish(0, nil)
	}
}

func (s *shelf) finish(job int, err error) {
	item := s.jobs[job]
	s.jobs = slices.Delete(s.jobs, job, job+1)
	if s.up[item] {
		delete(s.up, item)
		s.take(s.library.Lowered(item))
		return
	}
	var value Value
	if err == nil {
		s.up[item] = true
		if item.Feature != nil {
			value.Actions = actionsOf(item.Feature)
		}
	}
	s.take(s.library.Raised(item, value, err))
}

func (s *shelf) ready(item Item) bool { return s.up[item] && !slices.Contains(s.jobs, item) }

func (s *shelf) take(effects []LibraryEffect) {
	for _, effect := range effects {
		switch e := effect.(type) {
		case Raise:
			s.False(s.up[e.Item], "%v is raised twice", e.Item)
			s.start("raise", e.Item)
		case Lower:
			s.True(s.up[e.Item], "%v is not up", e.Item)
			s.start("lower", e.Item)
		case Cancel:
			s.True(slices.Contains(s.jobs, e.Item), "%v has no job to cancel", e.Item)
			s.say("cancel %s", short(e.Item))
		case Waiting:
			s.say("%c%c has %d of %d, and waits for %s", e.Lease.Holder, e.Lease.Number, e.Done, e.Total, e.For)
		case Granted:
			s.answer(e)
		case Released:
			s.True(s.leaving[e.Lease])
			delete(s.leaving, e.Lease)
			s.say("%c%c is released", e.Lease.Holder, e.Lease.Number)
		}
	}
	inUse := slices.Concat(s.jobs, slices.Collect(maps.Keys(s.up)))
	for _, item := range inUse {
		for _, need := range item.needs() {
			s.True(s.ready(need), "%v lacks %v", item, need)
		}
	}
	for _, item := range slices.Concat(slices.Collect(maps.Values(s.granted))...) {
		s.True(s.ready(item), "%v is granted and not up", item)
	}
}

func (s *shelf) start(verb string, item Item) {
	s.False(slices.Contains(s.jobs, item), "%v has two jobs", item)
	s.jobs = append(s.jobs, item)
	s.say("%s %s", verb, short(item))
}

func (s *shelf) answer(e Granted) {
	items, waits := s.waiting[e.Lease]
	s.True(waits, "a lease is answered twice, or after its release")
	delete(s.waiting, e.Lease)
	if e.Err != nil {
		s.say("%c%c fails: %v", e.Lease.Holder, e.Lease.Number, e.Err)
		return
	}
	s.granted[e.Lease] = items
	s.say("%c%c gets %s and %v", e.Lease.Holder, e.Lease.Number, list(e.Grant.Actions, typeOf), slices.Sorted(maps.Keys(e.Grant.Assets)))
}

func TestAnyCourseOfALibraryEndsWithNothingUp(t *testing.T) {
	editions := []*Edition{newEdition(t), newEdition(t)}
	names := []string{"Core", "Duels", "Shop", "ores", "tools", "hud"}
	for seed := range uint64(500) {
		s, random := newShelf(t, nil), rand.New(rand.NewPCG(seed, 0))
		var held []LeaseID
		for step := range uint64(60) {
			switch roll := random.IntN(10); {
			case roll < 2:
				s.edition = editions[random.IntN(4)/3]
				held = append(held, LeaseID{Holder: step % 3, Number: step})
				s.acquire(held[len(held)-1], names[random.IntN(len(names))], names[random.IntN(len(names))])
			case roll < 4 && len(held) > 0:
				i := random.IntN(len(held))
				s.release(held[i])
				held = slices.Delete(held, i, i+1)
			case roll == 4 && len(s.jobs) > 0:
				s.finish(random.IntN(len(s.jobs)), errInjected)
			case len(s.jobs) > 0:
				s.finish(random.IntN(len(s.jobs)), nil)
			}
		}
		s.run()
		s.Empty(s.waiting, "seed %d", seed)
		for _, id := range held {
			s.release(id)
		}
		s.run()
		s.Empty(s.leaving, "seed %d", seed)
		s.Empty(s.up, "seed %d", seed)
		s.Empty(s.library.worlds, "seed %d", seed)
		s.True(s.library.Empty(), "seed %d", seed)
	}
}

func TestAFeatureLoadsWithTheAssetsOfThoseThatItNeedsActive(t *testing.T) {
	edition := newEdition(t)
	var library Library
	seen := map[string][]string{}
	effects := library.Acquire(LeaseID{}, edition.FeatureItems(edition.Content.Features()), true)
	for ; len(effects) > 0; effects = effects[1:] {
		if raise, ok := effects[0].(Raise); ok {
			for _, path := range []string{"ORES", "tools", "hud"} {
				if asset, found := raise.Assets.Find(path); found {
					seen[short(raise.Item)] = append(seen[short(raise.Item)], asset.(string))
				}
			}
			effects = append(effects, library.Raised(raise.Item, Value{Asset: raise.Item.Asset.Path}, nil)...)
		}
	}
	require.Equal(t, map[string][]string{"Core:Loaded": {"tools"}, "Duels:Loaded": {"ores", "tools"}}, seen)
}

func TestOnlySoManyAssetsAreReadAtOnce(t *testing.T) {
	s := newShelf(t, newEdition(t))
	var names []string
	for i := range 3 * maxParallelAssets {
		names = append(names, fmt.Sprint(i))
	}
	all, dropped := LeaseID{Holder: 1}, LeaseID{Holder: 2}
	s.acquire(all, names...)
	s.acquire(dropped, "unread")
	s.release(dropped)
	for left := len(names); left > 0; left-- {
		s.Len(s.jobs, min(left, maxParallelAssets))
		s.finish(0, nil)
	}
	s.Contains(s.granted, all)
	s.NotContains(s.lines, "raise unread")
}
