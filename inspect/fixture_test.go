package inspect_test

import (
	"context"
	"fmt"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

func TestMain(m *testing.M) {
	code := m.Run()
	// A cluster's connections sleep for up to 2 s before they end.
	leaks := goleak.Find()
	for deadline := time.Now().Add(10 * time.Second); leaks != nil && time.Now().Before(deadline); {
		leaks = goleak.Find()
	}
	if code == 0 && leaks != nil {
		fmt.Println(leaks)
		code = 1
	}
	os.Exit(code)
}

const content = `
{kind: Experience, name: B_Vault, default: true, gameFeatures: [Banking]}
---
{kind: GameFeature, name: Banking, actions: [{type: AddComponents, world: [Vault], player: [Purse]}]}
`

// markup is a name that would do harm in a page or in a link if it did not stay text.
const markup = `<img src=x onerror="document.title='run'"></bdi>&view=slots#?/+%41`

type (
	Vault  struct{ Secret string }
	Hide   struct{ Secret string }
	Panic  struct{}
	Hang   struct{}
	Refuse struct{ Secret string }

	// Post sends a Refuse to a world, and Remind sets an alarm for one.
	Post   struct{ To, Secret string }
	Remind struct{ Secret string }

	Purse struct{ Secret string }
	Gift  struct{ Secret string }
	// Plan sends so many letters to a world that does not exist, and sets so many alarms.
	Plan struct {
		Secret string
		Count  int
	}
)

type fixture struct {
	testing.TB
	rt      *runtime.Runtime
	handler http.Handler
	hanging chan struct{}
	release func() // ends a Hang
	// onRefuse, if set, runs at the start of each Refuse.
	onRefuse func()
}

// start runs worlds that tick only when they are stepped, and fail for good at their first panic.
func start(t testing.TB, options inspect.Options, adjust ...func(*runtime.Config)) *fixture {
	released := make(chan struct{})
	f := &fixture{TB: t, hanging: make(chan struct{}), release: sync.OnceFunc(func() { close(released) })}
	reg := world.NewRegistry()
	world.Component[Vault](reg, "Vault", world.Version(1))
	world.Handle(reg, "Hide", func(v *Vault, _ *world.World, c Hide) (bool, error) {
		v.Secret = c.Secret
		return true, nil
	})
	world.PlayerComponent[Purse](reg, "Purse")
	world.Handle(reg, "Gift", func(p *Purse, _ *world.Player, c Gift) (bool, error) {
		p.Secret = c.Secret
		return true, nil
	})
	world.Handle(reg, "Plan", func(_ *Vault, w *world.World, c Plan) (_ bool, err error) {
		for i := 0; i < c.Count && err == nil; i++ {
			world.At(w, w.Now().Add(3*time.Hour), Hide{c.Secret})
			err = world.Send(w, "nowhere", Hide{c.Secret})
		}
		return true, err
	})
	world.Handle(reg, "Refuse", func(_ *Vault, _ *world.World, c Refuse) (bool, error) {
		if f.onRefuse != nil {
			f.onRefuse()
		}
		return false, fmt.Errorf("there are no %s", c.Secret)
	})
	world.Handle(reg, "Post", func(_ *Vault, w *world.World, c Post) (bool, error) {
		return true, world.Send(w, c.To, Refuse{c.Secret})
	})
	world.Handle(reg, "Remind", func(_ *Vault, w *world.World, c Remind) (bool, error) {
		world.At(w, w.Now(), Refuse(c))
		return true, nil
	})
	world.Handle(reg, "Panic", func(*Vault, *world.World, Panic) (bool, error) { panic("the vault caved in") })
	world.Handle(reg, "Hang", func(*Vault, *world.World, Hang) (bool, error) {
		close(f.hanging)
		<-released
		return true, nil
	})
	config := runtime.Config{
		Content: fstest.MapFS{"vault.yaml": {Data: []byte(content)}}, Registry: reg, Store: memstore.New(),
		Worlds: []runtime.WorldOption{runtime.Stepped, runtime.Autosave(0)}, Limits: runtime.Limits{Restarts: -1},
		Logger: slog.New(slog.DiscardHandler),
	}
	for _, change := range adjust {
		change(&config)
	}
	var err error
	f.rt, err = runtime.Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() {
		f.release()
		assert.NoError(t, f.rt.Stop(context.Background()))
	})
	f.serve(options)
	return f
}

// serve makes a new handler, which waits long enough for a loaded machine.
func (f *fixture) serve(options inspect.Options) {
	f.handler = inspect.Handler(f.rt, options)
	inspect.SetPartTimeout(f.handler, 4*time.Second)
}

// await waits until a page has some text.
func (f *fixture) await(query, text string) {
	f.Helper()
	require.EventuallyWithT(f, func(t *assert.CollectT) {
		assert.Contains(t, document(f.request("GET", query).Body.String()).text(), text)
	}, 40*time.Second, 50*time.Millisecond)
}

func (f *fixture) plan(w *runtime.World, secret string, count int) {
	_, err := runtime.Ask[bool](f.Context(), w, Plan{secret, count}, runtime.Durable())
	require.NoError(f, err)
}

func (f *fixture) open(name string, options ...runtime.WorldOption) *runtime.World {
	w, err := f.rt.Open(f.Context(), name, "B_Vault", options...)
	require.NoError(f, err)
	return w
}

func (f *fixture) join(w *runtime.World, user string) *runtime.Player {
	p, err := w.Join(f.Context(), user)
	require.NoError(f, err)
	return p
}

func (f *fixture) hide(w *runtime.World, secret string) {
	_, err := runtime.Ask[bool](f.Context(), w, Hide{secret}, runtime.Durable())
	require.NoError(f, err)
}

// until runs cause, and waits for a notice.
func (f *fixture) until(matches func(runtime.Notice) bool, cause func()) {
	watcher := f.rt.Watch()
	defer watcher.Close()
	cause()
	for {
		notice, err := watcher.Next(f.Context())
		require.NoError(f, err)
		if matches(notice) {
			return
		}
	}
}

func kind(k runtime.NoticeKind) func(runtime.Notice) bool {
	return func(n runtime.Notice) bool { return n.Kind == k }
}

func (f *fixture) fail(w *runtime.World) {
	f.until(func(n runtime.Notice) bool { return n.State == runtime.Failed }, func() { runtime.AskAsync[bool](w, Panic{}) })
}

func (f *fixture) request(method, query string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	f.handler.ServeHTTP(recorder, httptest.NewRequest(method, "/any/path"+query, nil))
	return recorder
}

type document string

func (f *fixture) get(query string) document {
	f.Helper()
	response := f.request(http.MethodGet, query)
	require.Equal(f, http.StatusOK, response.Code, document(response.Body.String()).text())
	return document(response.Body.String())
}

func worldQuery(view, name string) string { return "?view=" + view + "&name=" + url.QueryEscape(name) }

var (
	notText   = regexp.MustCompile(`(?s)<head>.*</head>|<script>.*</script>|<[^>]*>`)
	worldLink = regexp.MustCompile(`href="\?view=(?:world|slot)&[^"]*"><bdi>([^<]*)`)
)

// link returns where the first link with a text leads, or "".
func (d document) link(text string) string {
	match := regexp.MustCompile(`<a href="([^"]*)"[^>]*>(?:<bdi>)?` + regexp.QuoteMeta(text) + `<`).FindStringSubmatch(string(d))
	if match == nil {
		return ""
	}
	query, _, _ := strings.Cut(html.UnescapeString(match[1]), "#")
	return query
}

func (d document) text() string {
	return html.UnescapeString(strings.Join(strings.Fields(notText.ReplaceAllString(string(d), " ")), " "))
}

func (d document) names() (names []string) {
	for _, match := range worldLink.FindAllStringSubmatch(string(d), -1) {
		names = append(names, html.UnescapeString(match[1]))
	}
	return names
}

// walk follows the links to the next page, and returns the names in all rows. It calls meanwhile after each page.
func (f *fixture) walk(query string, meanwhile ...func()) (names []string, pages int) {
	for pages = 1; ; pages++ {
		require.Less(f, pages, 100, "the pages never end")
		page := f.get(query)
		names = append(names, page.names()...)
		query = page.link("Next")
		if query == "" {
			return names, pages
		}
		for _, change := range meanwhile {
			change()
		}
	}
}
