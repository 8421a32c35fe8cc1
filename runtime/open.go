package runtime

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/greenroom/greenroom/experience"
	"github.com/greenroom/greenroom/internal/engine"
	"github.com/greenroom/greenroom/internal/settings"
	"github.com/greenroom/greenroom/internal/text/suggest"
	"github.com/greenroom/greenroom/internal/world/driver"
	"github.com/greenroom/greenroom/messages"
	"github.com/greenroom/greenroom/saveload"
)

// Open creates or resumes the world of a name, and waits until its experience has loaded. If the world is open already,
// it returns a handle to that one.
//
// url is a travel URL such as "L_Valley?Experience=B_Mining", or empty. An experience's name may stand in place of the map.
// A resumed world keeps its checkpoint's experience and map, unless [Rechoose] is given, and its whole URL if url is empty.
// A world that fails to open has overwritten nothing.
func (rt *Runtime) Open(ctx context.Context, name, url string, options ...WorldOption) (*World, error) {
	w, err := rt.OpenAsync(ctx, name, url, options...)
	if err != nil {
		return nil, err
	}
	err = w.Wait(ctx)
	if errors.Is(err, ErrFailed) {
		if chosen, _ := withOptions(rt.cfg.Worlds, options); chosen.Revive { // OpenAsync has checked them
			return rt.reopen(ctx, w, url, options)
		}
	}
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (rt *Runtime) reopen(ctx context.Context, failed *World, url string, options []WorldOption) (*World, error) {
	if err := failed.Close(ctx); err != nil {
		return nil, err
	}
	once := setting(func(o *messages.WorldOptions) { o.Revive = false }, nil)
	return rt.Open(ctx, failed.Name(), url, append(slices.Clip(options), once)...)
}

// OpenAsync is [Runtime.Open] without the wait for the experience. The handle works at once: joins and commands wait until
// the world has loaded, and [World.Wait] says how that went.
func (rt *Runtime) OpenAsync(ctx context.Context, name, url string, options ...WorldOption) (*World, error) {
	open, err := rt.checkOpen(name, url, options)
	if err != nil {
		return nil, err
	}
	var opener receiver = localOpener{rt.tree.GameInstance}
	if peers := rt.cfg.Peers.Get(); peers != nil {
		opener = clusterOpener{peers}
	}
	link, err := call(ctx, rt, opener, "a world to start", func(ask messages.Ask[*messages.World]) any {
		open.Ask = ask
		return open
	})
	if err != nil {
		return nil, about(name, err)
	}
	return &World{rt: rt, link: link}, nil
}

type localOpener struct{ instance *engine.Ref }

func (l localOpener) Tell(open any) { l.instance.TellRoutine(open) }

type clusterOpener struct{ peers settings.Peers }

func (c clusterOpener) Tell(open any) { c.peers.Open(open.(*messages.Open)) }

// checkOpen finds what it can before anything is claimed. A mistyped experience is refused even for a world that would
// resume with its own.
func (rt *Runtime) checkOpen(name, url string, options []WorldOption) (open *messages.Open, err error) {
	if err := driver.CheckName("world", name); err != nil {
		return nil, err
	}
	edition := rt.cfg.Edition.Get()
	if edition == nil {
		return nil, about(name, invalidUnless(false, "the runtime has no content; set Config.Content"))
	}
	open = &messages.Open{Name: name, Options: rt.cfg.Worlds}
	open.Options.TickRate, open.Options.MaxPlayers = 0, 0 // so that a checkpoint's values win over the defaults
	open.Options, err = withOptions(open.Options, options)
	if err != nil {
		return nil, about(name, err)
	}
	open.URL, err = rt.readTravel(edition.Content, name, url, false)
	if err != nil {
		return nil, about(name, err)
	}
	sources := rt.cfg.Sources
	sources.URL, sources.Matchmaking = open.URL, open.Options.Assigned
	if _, err := edition.Content.Choose(sources); err != nil && !errors.Is(err, experience.ErrNoChoice) {
		return nil, about(name, err)
	}
	return open, nil
}

// Lookup returns a handle to a world that is open in this runtime, or saveload.ErrNotFound. It opens and wakes nothing, and
// keeps nothing open: a world that was opened only for its alarms closes after them, unless the handle has been used by then to
// send a command, join, subscribe, open a view, set the clock or switch.
func (rt *Runtime) Lookup(ctx context.Context, name string) (*World, error) {
	link, err := call(ctx, rt, rt.tree.GameInstance, "a world", func(ask messages.Ask[*messages.World]) any {
		return &messages.Lookup{Ask: ask, Name: name}
	})
	if err == nil && link == nil {
		err = saveload.ErrNotFound
	}
	if err != nil {
		return nil, about(name, err)
	}
	return &World{rt: rt, link: link}, nil
}

func (rt *Runtime) openWorlds(ctx context.Context) (messages.WorldList, error) {
	tree, err := rt.started.Wait(ctx)
	if err != nil {
		return messages.WorldList{}, err
	}
	return call(ctx, rt, tree.GameInstance, "the list of worlds", func(ask messages.Ask[messages.WorldList]) any {
		return &messages.ListWorlds{Ask: ask}
	})
}

// readTravel is parseTravel with a warning for a name that chooses nothing, since it may be a mistake.
func (rt *Runtime) readTravel(content *experience.Content, world, text string, switching bool) (experience.URL, error) {
	url, err := parseTravel(content, text, switching)
	if _, chosen := url.Option("Experience"); err == nil && !chosen && url.Map != "" && !content.HasMap(url.MapName()) {
		rt.engine.Log().Warn("the name in a URL is neither a map nor an experience of the content, so it chooses nothing", "world", world, "name", url.Map)
	}
	return url, err
}

// parseTravel reads a travel URL. A lone experience's name, or a near miss of one, would parse as a map that nothing
// defines, and so silently choose the default; it is read as what it means. In a switch, so is any lone name that is not
// a map with an experience of its own.
func parseTravel(content *experience.Content, text string, switching bool) (experience.URL, error) {
	if text == "" || strings.ContainsAny(text, "?#") {
		return parseWithOptions(content, text)
	}
	_, err := content.Plan(text)
	if err == nil || !strings.Contains(text, "/") && (switching || suggest.Hint(text, content.Experiences()) != "") {
		choice, err := content.Choose(experience.Sources{URL: experience.URL{Map: text}})
		if err != nil || choice.Source != experience.SourceMap {
			text = "?Experience=" + text
		}
	}
	return experience.ParseURL(text)
}

// parseWithOptions reads "Dungeon?Party=ana" as "?Experience=Dungeon?Party=ana", unless Dungeon is a map, or an option
// chooses the experience.
func parseWithOptions(content *experience.Content, text string) (experience.URL, error) {
	url, err := experience.ParseURL(text)
	_, hasExperience := url.Option("Experience")
	_, hasPlaylist := url.Option("Playlist")
	if err != nil || url.Map == "" || hasExperience || hasPlaylist || content.HasMap(url.MapName()) {
		return url, err
	}
	if _, err := content.Plan(url.Map); err == nil {
		return experience.ParseURL("?Experience=" + url.String())
	}
	return url, nil
}
