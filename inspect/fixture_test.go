package inspect_test

import (
	"context"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/greenroom/greenroom/inspect"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload/memstore"
	"github.com/greenroom/greenroom/world"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const content = `
{kind: Experience, name: B_Vault, default: true, gameFeatures: [Banking]}
---
{kind: GameFeature, name: Banking, actions: [{type: AddComponents, world: [Vault]}]}
`

// markup is a name that would do harm in a page or in a link if it did not stay text.
const markup = `<img src=x onerror="document.title='run'"></bdi>&view=slots#?/+%41`

type (
	Vault struct{ Secret string }
	Hide  struct{ Secret string }
	Panic struct{}
	Hang  struct{}
)

type fixture struct {
	testing.TB
	rt      *runtime.Runtime
	handler http.Handler
	hanging chan struct{}
	release func() // ends a Hang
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
	world.Handle(reg, "Panic", func(*Vault, *world.World, Panic) (bool, error) { panic("the vault caved in") })
	world.Handle(reg, "Hang", func(*Vault, *world.World, Hang) (bool, error) {
		close(f.hanging)
		<-released
		return true, nil
	})
	config := runtime.Config{
		Content: fstest.MapFS{"vault.yaml": {Data: []byte(content)}}, Registry: reg, Store: memstore.New(),
		Worlds: []runtime.WorldOption{runtime.Stepped, runtime.Autosave(0)}, Limits: runtime.Limits{Restarts: -1},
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
	f.handler = inspect.Handler(f.rt, options)
	return f
}

func (f *fixture) open(name string, options ...runtime.WorldOption) *runtime.World {
	w, err := f.rt.Open(f.Context(), name, "B_Vault", options...)
	require.NoError(f, err)
	return w
}

func (f *fixture) join(w *runtime.World, user string) {
	_, err := w.Join(f.Context(), user)
	require.NoError(f, err)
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
	nextLink  = regexp.MustCompile(`href="([^"]*)" rel="next"`)
)

func (d document) text() string {
	return html.UnescapeString(strings.Join(strings.Fields(notText.ReplaceAllString(string(d), " ")), " "))
}

func (d document) names() (names []string) {
	for _, match := range worldLink.FindAllStringSubmatch(string(d), -1) {
		names = append(names, html.UnescapeString(match[1]))
	}
	return names
}

// walk follows the links to the next page, and returns the names in all rows.
func (f *fixture) walk(query string) (names []string, pages int) {
	for pages = 1; ; pages++ {
		require.Less(f, pages, 100, "the pages never end")
		page := f.get(query)
		names = append(names, page.names()...)
		next := nextLink.FindStringSubmatch(string(page))
		if next == nil {
			return names, pages
		}
		query = html.UnescapeString(next[1])
	}
}
